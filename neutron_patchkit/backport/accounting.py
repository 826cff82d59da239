"""What a merge kept of a commit's changed lines."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain

from ..patch.apply import fits
from ..patch.match import text_of
from ..patch.model import Commit, FileDiff, Files


def _pieces(commit: Commit) -> Iterator[FileDiff]:
    """Yield each hunk as a diff of its own, and each change that has no hunk."""
    for diff in commit.diffs:
        if not diff.hunks:
            yield diff
        old_path = diff.old_path and diff.path
        yield from (FileDiff(old_path, diff.new_path, (hunk,), hunk.patch_line) for hunk in diff.hunks)


def _counted(files: Files) -> Counter[str]:
    return Counter(map(str.strip, chain.from_iterable(text_of(file).lines for file in files.values())))


def _changed(piece: FileDiff, sign: str) -> list[str]:
    others = " +-".replace(sign, "")
    return [line.strip() for hunk in piece.hunks for line in hunk.without(others) if line.strip()]


def _owed(pieces: list[FileDiff], base: Files, merged: Files) -> Counter[str]:
    """Return how many more of each line the files would have if the hunks had applied as they are.

    Lines are counted, not placed, as a merge may follow code into another function or file.
    """
    owed = _counted(base)
    owed.subtract(_counted(merged))
    for piece in pieces:
        owed.update(_changed(piece, "+"))
        owed.subtract(_changed(piece, "-"))
    return owed


def differences(commit: Commit, base: Files, merged: Files, ignored: Collection[str]) -> str:
    """Return, as text, the changed lines that only the commit has, and those that only the merge has."""
    pieces = [piece for piece in _pieces(commit) if piece.path not in ignored]
    owed, rows = _owed(pieces, base, merged), []
    ours = [(sign, line) for piece in pieces for sign in "-+" for line in _changed(piece, sign)]
    for sign, line in ours:
        step = 1 if sign == "+" else -1
        if owed[line] * step > 0:
            owed[line] -= step
            rows.append(f"\n  only in the patch: {sign}{line}")
    rows += [
        f"\n  only in the merge: {'-' if count > 0 else '+'}{line}"
        for line, count in owed.items()
        if count and line
    ]
    return (
        f"its changed lines differ from the patch's:{''.join(rows)}"
        if rows
        else "it changes the same lines as the patch"
    )


def left_out(commit: Commit, base: Files, merged: Files) -> list[FileDiff]:
    """Return the hunks of which the merge did not bring every line."""
    pieces = list(_pieces(commit))
    owed = _owed(pieces, base, merged)

    def is_short(piece: FileDiff) -> bool:
        lacks_addition = any(owed[line] > 0 for line in _changed(piece, "+"))
        lacks_removal = any(owed[line] < 0 for line in _changed(piece, "-"))
        return lacks_addition or lacks_removal or fits(piece.reversed(), base)

    # A hunk that fits the base was taken, unless it fits the result as well.
    return [p for p in pieces if is_short(p) and (not fits(p, base) or fits(p, merged))]


def is_in(piece: FileDiff, files: Files) -> bool:
    """Whether the files have the hunk's new lines, and its old text no longer stands there."""
    texts = [*map(text_of, files.values())]
    return all(
        any(line in text.loose_positions for text in texts) for line in _changed(piece, "+")
    ) and not fits(piece, files)
