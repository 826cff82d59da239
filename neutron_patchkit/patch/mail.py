"""Cutting a patch file into messages and their diffs, before any diff parser sees it."""

import codecs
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
_HUNK_WITH_CHANGES = r"@@ -\d.*\n(?: .*\n|\n)*(?!---\n|--- .*\n\+\+\+ )[-+]"
_DIFF_START = re.compile(
    rf"^(?:diff -|Index: .*\n===|--- .*\n\+\+\+ |{_HUNK_WITH_CHANGES}|{NOTICE_START})", re.M
)
_TRACE_OF_A_DIFF = re.compile(r"^ \d+ files? changed|^\W*\+\+\+ |^\d+(?:,\d+)?[acd]\d+(?:,\d+)?\n[<>]", re.M)
_FORMAT_PATCH = re.compile(r"From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001\n")
_LOG_RECORD = (
    r"commit (?:[0-9a-f]{40,64}(?: \(.*\))?\n|[0-9a-f]{7,64}(?: \(.*\))?\n(?=Author:|Merge:))"
    r"|[0-9a-f]{7,64} .*\n(?=diff --git | \S.* \| +(?:\d|Bin))|changeset: +\d+:[0-9a-f]{12}"
)
_LOGGED = re.compile(rf"^(?:{_LOG_RECORD})", re.M)
_SIGNATURE = "\n-- \n"
_HG_EXPORT = "# HG changeset patch\n"
_NEXT_COMMIT = re.compile(rf"\n(?={_LOG_RECORD}|{_HG_EXPORT}|(?:(?:From|Date): .*\n){{0,2}}Subject: )")
_COVER_LETTER = re.compile(r"^Subject: \[[^]\n]*\b0+/\d+\]", re.M)


class Mail(NamedTuple):
    message: str
    diff: str
    """Empty for a cover letter, a merge or an empty commit."""
    diff_line: int
    is_logged: bool = False
    """Whether it is a record of `git log` or `hg log`, which print the newest first."""
    was_crlf: bool = False
    """Whether the whole file had CRLF line ends, which are LF here."""
    ends_mid_line: bool = False

    @property
    def is_cover_letter(self) -> bool:
        headers = _HEADERS.match(self.message)
        return bool(headers and _COVER_LETTER.search(headers[0]))

    @property
    def has_headers(self) -> bool:
        return self.is_logged or self.message.startswith(_HG_EXPORT) or bool(_HEADERS.match(self.message))


def split_mails(data: bytes, where: object) -> Iterator[Mail]:
    """Yield each mail, log record and changeset of a patch file, as written."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        hint = "save it as UTF-8; in PowerShell, use git's --output=FILE instead of >"
        raise PatchkitError("the patch is saved as UTF-16", where=where, hint=hint)
    if b"\r" in data and b"\n" not in data:
        raise PatchkitError(
            "the patch's lines end with CR alone", where=where, hint="save it with LF or CRLF"
        )
    saved = decode(data).removeprefix("\ufeff")
    was_crlf = _is_all_crlf(saved)
    mails = list(_mails(_restore_line_ends(saved), where))
    for mail in mails:
        yield mail._replace(was_crlf=was_crlf, ends_mid_line=mail is mails[-1] and not saved.endswith("\n"))


def _mails(text: str, where: object) -> Iterator[Mail]:
    starts = [0, *(m.end() for m in re.finditer("\n(?=From )", text) if _MBOX_LINE.match(text, m.end()))]
    line, note, last_signature = 1, "", text.rfind(_SIGNATURE)
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        raw = text[start:end]
        plain = _unwrap_mime(raw, f"{where}:{line}")
        is_followed, is_signed = end < len(text), _SIGNATURE in plain
        is_prose = _is_prose(plain)
        # git signs all of its mails or none. An unsigned one at the end may be a download cut short.
        is_complete = is_signed or (is_followed and last_signature < end)
        if is_prose and is_complete and _FORMAT_PATCH.match(plain):
            yield Mail(plain, "", line + plain.count("\n"))
        elif is_prose and is_followed:
            note += plain if raw.strip() else ""  # it quotes the mail header that follows
        elif raw.strip():
            for mail in _commits(plain, line, where):
                yield mail._replace(message=note + mail.message)
                note = ""
        line += raw.count("\n")


def _is_prose(text: str) -> bool:
    """Tell whether the text has no diff, no sign of having lost one, and is no log or cover letter."""
    return not any(each.search(text) for each in (_DIFF_START, _TRACE_OF_A_DIFF, _COVER_LETTER)) and not (
        _LOGGED.match(text)
    )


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
                if _FORMAT_PATCH.match(commit):
                    hint = "fetch it again, as it may be cut short; if the commit is empty, delete this mail"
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


def _is_all_crlf(text: str) -> bool:
    # diff never ends its own lines with CR, so if they all do, an editor converted the whole file.
    return "\r\n" in text and not re.search(r"^(?:diff --git |\+\+\+ |From ).*(?<!\r)\n", text, re.M)


def _restore_line_ends(text: str) -> str:
    if _is_all_crlf(text):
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
