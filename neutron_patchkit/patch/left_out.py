"""The record, in a patch's message, of the hunks that a merge left out.

Without it, a refreshed patch could apply to the old base and ship half a fix.
"""

import re
from collections.abc import Iterable

from .diff import parse_diff
from .mail import split_mails
from .model import FileDiff, encode, split_lines

_MARK = "#| "
_HEADING = "Left out of this patch by a merge. A base to which they still apply is refused:\n"


def recorded(message: str, where: object) -> list[FileDiff]:
    """Return the hunks that the message records, each as a diff of its own."""
    if _MARK not in message:
        return []
    lines = [line[len(_MARK) :] or "\n" for line in split_lines(message) if line.startswith(_MARK.strip())]
    if not lines or _HEADING not in message:
        return []
    mails = split_mails(encode("".join(lines)), where)
    return [diff for mail in mails for diff in parse_diff(mail, 0, "", where)[0]]


def with_record(message: str, left_out: Iterable[FileDiff]) -> str:
    """Return the message with these hunks added, above its diffstat. `new_blob` is their `place_digest`."""
    text = "".join(
        f"diff --git {diff.path} {diff.path}\nindex 0000000..{diff.new_blob}\n"
        f"--- {diff.old_path or '/dev/null'}\n+++ {diff.new_path or '/dev/null'}\n{hunk.text()}"
        for diff in left_out
        for hunk in diff.hunks
    )
    if not text:
        return message
    record = f"\n{_HEADING}" + "".join(_MARK + line for line in split_lines(text))
    cut = max((found.start() for found in re.finditer(r"^---\n", message, re.M)), default=len(message))
    return message[:cut] + record + message[cut:]
