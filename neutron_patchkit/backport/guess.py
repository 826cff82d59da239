"""A stand-in for the files that a patch was made from, when only its hunks are at hand."""

from difflib import SequenceMatcher

from ..patch.match import Text, place, text_of
from ..patch.model import Commit, File, Files, Hunk, encode

_SLACK = 10


def guess_sides(commit: Commit, base: Files) -> tuple[dict[str, File], dict[str, File]]:
    """Return the base with each hunk's old text put where it belongs, and the same with its new text.

    Where no place is clearly the hunk's, its text is inserted instead, which a merge reports as a conflict.
    """
    before, after = ({path: base[path] for path in commit.paths if path in base} for _ in range(2))
    for diff in commit.diffs:
        source = base.get(diff.old_path or "", File(b"")) if diff.new_path else File(b"")
        text, old, new, done = text_of(source), [], [], 0
        for hunk in diff.hunks:
            start, end = _region(text, hunk, done)
            old += text.lines[done:start] + hunk.old
            new += text.lines[done:start] + hunk.new
            done = end
        before.pop(diff.new_path or "", None)
        if diff.old_path and not diff.is_copy:
            before[diff.old_path] = File(
                encode("".join(old + text.lines[done:])), diff.old_mode or source.mode
            )
            after.pop(diff.old_path, None)
        if diff.new_path:
            after[diff.new_path] = File(
                encode("".join(new + text.lines[done:])), diff.new_mode or source.mode
            )
    return before, after


def _region(text: Text, hunk: Hunk, floor: int) -> tuple[int, int]:
    placement = place(text, hunk, 0, floor, same_file=None)
    if placement.outcome in ("fits", "already-applied"):
        return placement.starts[0], placement.starts[0] + len(
            hunk.old if placement.outcome == "fits" else hunk.new
        )
    old = hunk.old
    near, shared = text.nearest(old, hunk.old_start)
    low = max(near - _SLACK, floor)
    around = range(near - _SLACK, near + len(old) + _SLACK)
    window = text.lines[low : near + len(old) + _SLACK]
    runs = SequenceMatcher(None, old, window, autojunk=False).get_matching_blocks()
    runs = [run for run in runs if "".join(old[run.a : run.a + run.size]).strip()]
    is_majority = 2 * sum(run.size for run in runs) > len(old)
    if placement.outcome != "mismatch" or not is_majority or text.nearest(old, 0, around)[1] >= shared:
        return max(near, floor), max(near, floor)
    first, last = runs[0], runs[-1]
    return max(low + first.b - first.a, floor), min(low + last.b + len(old) - last.a, len(text.lines))
