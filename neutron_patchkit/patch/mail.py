"""Cutting a patch file into messages and their diffs, before any diff parser sees it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import PatchkitError
from .model import decode, encode

_MBOX_LINE = re.compile(r"From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d.*\n(?=[\w-]+:)")
_FORMAT_PATCH = re.compile(r"From [0-9a-f]{40,64} ")
_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_ENCODED = re.compile(r"^content-(?:transfer-encoding: *(?:quoted|base64)|type: *multipart)", re.M | re.I)
_STAT_TOTAL = re.compile(r"\n \d+ files? changed.*\n(?: \w.*\n)*\n*(?=diff |Index: |--- )")
_DIFF_START = re.compile(
    r"^(?:diff -|Index: .*\n===|--- .*\n\+\+\+ |\*\*\* .*\n--- |Binary files |Only in .*: |@@ -\d)", re.M
)
_COVER_LETTER = re.compile(r"^Subject: \[[^]\n]*\b0+/\d+\]", re.M)


class Mail(NamedTuple):
    message: str
    diff: str
    diff_line: int


def split_mails(data: bytes, where: object) -> Iterator[Mail]:
    text = _restore_line_ends(decode(data).removeprefix("\ufeff"))
    starts = [0, *(m.end() for m in re.finditer("\n(?=From )", text) if _MBOX_LINE.match(text, m.end()))]
    line = 1
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        raw = text[start:end]
        if raw.strip():
            mail = _unwrap_mime(raw, f"{where}:{line}")
            cut = _diff_start(mail)
            if cut is not None:
                yield Mail(mail[:cut], mail[cut:], line + mail.count("\n", 0, cut))
            elif not _COVER_LETTER.search(mail):
                hint = "expected the output of git format-patch, git diff or diff -u, saved as UTF-8"
                raise PatchkitError("holds no diff", where=f"{where}:{line}", hint=hint)
        line += raw.count("\n")


def _restore_line_ends(text: str) -> str:
    # diff never ends its own lines with CR, so if they all do, an editor converted the whole file.
    if "\r\n" in text and not re.search(r"^(?:diff --git |\+\+\+ |From ).*(?<!\r)\n", text, re.M):
        text = text.replace("\r\n", "\n")
    return text if text.endswith("\n") else text + "\n"


def _unwrap_mime(mail: str, where: str) -> str:
    headers = _HEADERS.match(mail)
    if not headers or not _ENCODED.search(headers[0]):
        return mail
    import email

    try:
        parts = [part for part in email.message_from_bytes(encode(mail)).walk() if not part.is_multipart()]
    except RecursionError:
        raise PatchkitError("the mail's parts nest too deeply", where=where) from None
    bodies = [part.get_payload(decode=True) for part in parts if part.get_content_type() != "text/html"]
    if any(part.defects for part in parts):
        raise PatchkitError("the mail's encoding is damaged", where=where)
    plain = re.sub(
        r"^content-(?:transfer-encoding|type):.*\n(?:[ \t].*\n)*", "", headers[0], flags=re.M | re.I
    )
    return (
        plain + "\n" + "".join(_restore_line_ends(decode(body)) for body in bodies if isinstance(body, bytes))
    )


def _diff_start(mail: str) -> int | None:
    """A commit message may quote a diff. The real one follows the diffstat."""
    if _FORMAT_PATCH.match(mail):
        if totals := list(_STAT_TOTAL.finditer(mail)):
            return totals[-1].end()
    elif (
        (headers := _HEADERS.match(mail)) and "Subject:" in headers[0] and (total := _STAT_TOTAL.search(mail))
    ):
        return total.end()
    start = _DIFF_START.search(mail)
    return start.start() if start else None
