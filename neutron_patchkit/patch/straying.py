"""Hunks whose text fits a file, but in another function than the one that they were made for."""

from collections.abc import Callable, Iterator

from .match import Text, owners, place, text_of
from .model import Commit, FileDiff, Files
from .problems import Problem
from .scope import is_test


def strays(commit: Commit, files: Files, ancestor_of: Callable[[Commit], Files | None]) -> Iterator[Problem]:
    """Yield a problem for each such hunk. The old file tells, and is read only if a hunk has moved."""
    for diff in commit.diffs:
        file = files.get(diff.old_path or "")
        if not file or not diff.path.endswith(".py") or is_test(diff.path) or diff.was_made_for(file):
            continue
        text = text_of(file)
        for number, (start, owner) in _places(diff, text).items():
            hunk = diff.hunks[number]
            is_doubtful = owner and (start != hunk.old_start or diff.old_blob)
            old = (ancestor_of(commit) or {}).get(diff.old_path or "") if is_doubtful else None
            _, meant = _places(diff, text_of(old)).get(number, (0, owner)) if old else (0, owner)
            if meant != owner:
                made_for = ".".join(meant) or "the module"
                message = f"the hunk was made for {made_for}, and fits only {'.'.join(owner)}"
                yield Problem("", hunk.patch_line, diff.path, "other-function", message, start + 1)


def _places(diff: FileDiff, text: Text) -> dict[int, tuple[int, list[str]]]:
    """Return, by each fitting hunk's index, where it starts and the definitions that its change is in."""
    found, offset = {}, 0
    for number, hunk in enumerate(diff.hunks):
        placement = place(text, hunk, offset, 0, same_file=None)
        if placement.outcome == "fits":
            start = placement.starts[0]
            found[number] = start, owners(text, start + hunk.leading_context, hunk.first_change)
            offset = start - hunk.old_start
    return found
