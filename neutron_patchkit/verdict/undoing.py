"""Exact evidence that upstream lost a commit's change, in a merge or in a later commit."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..patch.model import File, Files
from ..patch.sighting import Step
from ..syntax.canonical import Line, Member, canonical
from ..syntax.parser import UNREADABLE
from .changes import Change, changes

_NO_FILE = File(b"")
Place = tuple[str, tuple[Member, ...]]
"""A file, and a scope in it."""


class Delta(NamedTuple):
    """What one scope loses and gains between two versions."""

    removed: Counter[object]
    added: Counter[object]
    is_incidental: bool = False
    """Whether it only provides names, like a new function or an import, which move with their users."""

    def includes(self, other: "Delta") -> bool:
        return other.removed <= self.removed and other.added <= self.added


def _by_lines(path: str, before: Files, after: Files) -> Delta:
    old, new = (Counter[object](side.get(path, _NO_FILE).data.split(b"\n")) for side in (before, after))
    return Delta(old - new, new - old, path not in before)


def _by_scope(path: str, before: Files, after: Files) -> dict[Place, Delta]:
    """Return the changes to a file. One that is not Python is a single scope of plain lines."""
    old, new = (side.get(path, _NO_FILE).data for side in (before, after))
    if old == new:
        return {}
    if path.endswith(".py"):
        with suppress(*UNREADABLE):
            return {(path, change.path): _delta(change) for change in changes(canonical(old), canonical(new))}
    return {(path, ()): _by_lines(path, before, after)}


def _delta(change: Change) -> Delta:
    had = {name for line in change.old.lines for name in line.binds}

    def only_provides(line: Line) -> bool:
        names = {name.partition("[")[0] for name in line.binds}
        is_new_global = (
            not change.path and bool(names) and all(map(str.isidentifier, names)) and not names & had
        )
        return line.is_import or bool(line.defines) or is_new_global

    removed, added = (Counter[object](line.key for line in lines) for lines in (change.removed, change.added))
    return Delta(
        removed, added, not change.old.lines or all(map(only_provides, change.added + change.removed))
    )


def is_kept(paths: Sequence[str], fix: Step, other: Step) -> bool:
    """Tell whether the other commit leaves each scope as the fix does, or makes the fix's changes to it."""
    for path in paths:
        if (path in fix.after) != (path in other.after):
            return False
        lines = _by_lines(path, fix.before, fix.after)
        if (lines.added or lines.removed) and lines == _by_lines(path, other.before, other.after):
            continue
        apart, made = _by_scope(path, fix.after, other.after), _by_scope(path, other.before, other.after)
        for place, delta in _by_scope(path, fix.before, fix.after).items():
            if place in apart and not (place in made and made[place].includes(delta)):
                return False
    return True


def undone_by(paths: Sequence[str], fix: Step, later: Sequence[Step], now: Files) -> str:
    """Return which scope is back in its form from before the fix, or which commit took the whole fix out."""
    fixed = {
        place: delta for path in paths for place, delta in _by_scope(path, fix.before, fix.after).items()
    }
    essential = {place: delta for place, delta in fixed.items() if not delta.is_incidental}
    changed = {place for path in paths for place in _by_scope(path, fix.before, now)}
    back = essential.keys() - changed if changed & fixed.keys() else essential or fixed
    for path, scope in sorted(back):
        return f"{'.'.join(name for name, _ in scope) or 'the top level'} of {path} is back in its old form"
    watched, undoers = essential or fixed, dict[Place, str]()
    for step in later:
        for path in (path for path in paths if _changes_its_lines(path, fix, step)):
            for place, made in _by_scope(path, step.before, step.after).items():
                if delta := watched.get(place):
                    is_inverse = (made.removed, made.added) == (delta.added, delta.removed)
                    if is_inverse or place not in _by_scope(path, fix.before, step.after):
                        undoers[place] = step.commit
                    elif made.includes(delta):
                        undoers.pop(place, None)
    return (
        f"{[*undoers.values()][-1][:10]} took it out again"
        if watched and len(undoers) == len(watched)
        else ""
    )


def _changes_its_lines(path: str, fix: Step, step: Step) -> bool:
    """Tell whether the step may undo or redo the fix in this file. Other steps need not be parsed."""
    ours, theirs = (_by_lines(path, each.before, each.after) for each in (fix, step))
    lines = ours.added + ours.removed
    return not lines or bool(lines & (theirs.added + theirs.removed))
