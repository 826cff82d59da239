"""Cutting a patch file into messages and their diffs, before any diff parser sees it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import PatchkitError
from .model import decode, encode
from .notices import NOTICE_START

_MBOX_LINE = re.compile(r"From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d.*\n(?=[\w-]+:)")
_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_ENCODED = re.compile(r"^content-(?:transfer-encoding: *(?:quoted|base64)|type: *multipart)", re.M | re.I)
_STAT_TOTAL = re.compile(r"\n \d+ files? changed.*\n(?: \w.*\n)*\n*(?=diff |Index: |--- )")
_DIFF_START = re.compile(rf"^(?:diff -|Index: .*\n===|--- .*\n\+\+\+ |@@ -\d|{NOTICE_START})", re.M)
_LOG_RECORD = (
    r"commit (?:[0-9a-f]{40,64}(?: \(.*\))?\n|[0-9a-f]{7,64}(?: \(.*\))?\n(?=Author:|Merge:))"
    r"|[0-9a-f]{7,64} .*\n(?=diff --git )|changeset: +\d+:[0-9a-f]{12}"
)
_LOGGED = re.compile(rf"^(?:{_LOG_RECORD})", re.M)
_SIGNATURE = "\n-- \n"
_HG_EXPORT = "# HG changeset patch\n"
_NEXT_COMMIT = re.compile(rf"\n(?={_LOG_RECORD}|{_HG_EXPORT}|(?:(?:From|Date): .*\n){{0,2}}Subject: )")
_COVER_LETTER = re.compile(r"^Subject: \[[^]\n]*\b0+/\d+\]", re.M)


class Mail(NamedTuple):
    message: str
    diff: str
    """Empty for a cover letter, and for a merge or an empty commit in a log."""
    diff_line: int
    is_logged: bool = False
    """Whether it is a record of `git log` or `hg log`, which print the newest first."""

    @property
    def has_headers(self) -> bool:
        return self.is_logged or self.message.startswith(_HG_EXPORT) or bool(_HEADERS.match(self.message))


def split_mails(data: bytes, where: object) -> Iterator[Mail]:
    """Yield each mail, log record and changeset of a patch file, as written."""
    text = _restore_line_ends(decode(data).removeprefix("\ufeff"))
    starts = [0, *(m.end() for m in re.finditer("\n(?=From )", text) if _MBOX_LINE.match(text, m.end()))]
    line = 1
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        raw = text[start:end]
        if raw.strip():
            yield from _commits(_unwrap_mime(raw, f"{where}:{line}"), line, where)
        line += raw.count("\n")


def _commits(text: str, line: int, where: object) -> Iterator[Mail]:
    start = 0
    while start < len(text):
        # A mail's message may cite a log record, so only its diff can be followed by another commit.
        is_record = bool(_LOGGED.match(text, start))
        first_diff = None if is_record else _DIFF_START.search(text, start)
        following = _NEXT_COMMIT.search(text, first_diff.start() if first_diff else start)
        end = following.end() if following and (is_record or first_diff) else len(text)
        commit = text[start:end]
        headers = _HEADERS.match(commit)
        is_mail = headers is not None and (commit.startswith("From ") or "Subject:" in headers[0])
        cut = first_diff.start() - start if first_diff else None
        if is_record and (found := _DIFF_START.search(commit)):
            cut = found.start()
        is_cover = headers is not None and bool(_COVER_LETTER.search(headers[0]))
        if is_cover and "\nInterdiff" in commit[:cut]:
            cut = None
        if cut is None:
            if not is_record and not is_cover:
                hint = "expected the output of git format-patch, git diff or diff -u, saved as UTF-8"
                raise PatchkitError("holds no diff", where=f"{where}:{line}", hint=hint)
            cut = len(commit)
        elif is_mail:
            cut = _after_quoted_diffs(commit, cut, f"{where}:{line}")
            # The diffstat and signature that this mail lacks may follow a record that its message cites.
            is_open = start == 0 and end < len(text) and "\n---\n" not in commit and _SIGNATURE not in commit
            if is_open and _LOGGED.match(text, end) and _SIGNATURE in text and _STAT_TOTAL.search(text, end):
                raise _ambiguous(f"{where}:{line}")
        is_logged = is_record or (not is_mail and bool(_LOGGED.search(commit, 0, cut)))
        yield Mail(commit[:cut], commit[cut:], line + commit.count("\n", 0, cut), is_logged)
        start, line = end, line + commit.count("\n")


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


def _after_quoted_diffs(mail: str, first_diff: int, where: str) -> int:
    """Return where the mail's own diff starts. One above its `---` and diffstat is only quoted."""
    own, searched = [], 0
    for total in _STAT_TOTAL.finditer(mail):
        dashes = mail.rfind("\n---\n", searched, total.start() + 1)
        if dashes >= 0 and not _DIFF_START.search(mail, dashes, total.start()):
            own.append(total.end())
        searched = total.start()
    if not own:
        return first_diff
    if len(own) > 1 or _SIGNATURE in mail[first_diff : own[0]]:
        raise _ambiguous(where)
    return own[0]


def _ambiguous(where: str) -> PatchkitError:
    hint = "put each patch in a file of its own, or start the lines of a quoted diff with >"
    message = "cannot tell whether the diff above the last diffstat is a change or a quotation"
    return PatchkitError(message, where=where, hint=hint)
