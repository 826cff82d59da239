"""The check that no hunk of a patch file is passed over in silence."""

import re
from collections.abc import Iterator

from ..errors import PatchkitError
from .mail import Mail
from .model import FileDiff, split_lines

_HUNK_HEADER = re.compile(r"(\W*?)@@+ -\d+(?:,\d+)? [-+]\d")
_CHANGED_LINE = re.compile(r"(?!---\n)\s*[-+]")
_LEFT_OUT_BY_A_MERGE = "#| "
_COMPARES_REVISIONS = ("Interdiff", "Range-diff")


def unread_hunks(mail: Mail, diffs: list[FileDiff], where: object) -> Iterator[tuple[int, str]]:
    """Yield the line of each hunk that is not in `diffs`, and why. Raise if one may be meant to apply."""
    if mail.message.count("@@ -") + mail.diff.count("@@ -") == sum(len(diff.hunks) for diff in diffs):
        return
    read = {diff.patch_line + offset for diff in diffs for offset in range(diff.text.count("\n"))}
    first_line = mail.diff_line - mail.message.count("\n")
    compares_revisions = False
    message = enumerate(split_lines(mail.message), first_line)
    last_change = max((number for number, line in message if _CHANGED_LINE.match(line)), default=0)
    for number, line in enumerate(split_lines(mail.message + mail.diff), first_line):
        compares_revisions |= line.startswith(_COMPARES_REVISIONS)
        header = _HUNK_HEADER.match(line)
        if not header or number in read or line.startswith(_LEFT_OUT_BY_A_MERGE):
            continue
        if compares_revisions:
            yield number, "a hunk that compares two revisions of the patch"
        elif number < mail.diff_line and mail.has_headers:
            yield number, "a hunk that the message quotes"
        elif header[1].strip():
            yield number, f"a hunk that is quoted with {header[1].strip()[:8]!r}"
        elif last_change < number < mail.diff_line:
            yield number, "a hunk header that the message quotes"
        else:
            hint = "remove the indentation to apply it, or start its lines with > to leave it out"
            raise PatchkitError(
                "an indented hunk may be a change or a quotation", where=f"{where}:{number}", hint=hint
            )
