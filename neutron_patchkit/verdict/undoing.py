"""Exact evidence that upstream lost a commit's change, in a merge or in a later commit."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..patch.model import File, Files
from ..patch.sighting import Step
from ..syntax.canonical import Member, canonical
from ..syntax.lines import Line
from ..syntax.parser import UNREADABLE
from .changes import Change, changes

_NO_FILE = File(b"")
Place = tuple[str, tuple[Member, ...]]
"""A file, and a scope in it."""


class Delta(NamedTuple):
    """What one scope loses and gains between two versions."""

    removed: Counter[str]
    added: Counter[str]
    is_incidental: bool = False
    """Whether it only provides names, like a new function or an import, which move with their users."""

    def includes(self, other: "Delta") -> bool:
        return other.removed <= self.removed and other.added <= self.added

    def reversed(self) -> "Delta":
        return Delta(self.added, self.removed)


def _by_lines(path: str, before: Files, after: Files) -> Delta:
    old, new = (Counter(side.get(path, _NO_FILE).lines()) for side in (before, after))
    return Delta(old - new, new - old, path not in before)


def _by_scope(path: str, before: Files, after: Files) -> dict[Place, Delta]:
    """Return the changes to a file. One that is not Python is a single scope of plain lines."""
    old, new = (side.get(path, _NO_FILE).data for side in (before, after))
    if old == new:
        return {}
    if path.endswith(".py"):
        with suppress(*UNREADABLE):
            every = list(changes(canonical(old), canonical(new)))
            used = {name.rpartition(".")[2] for each in every for line in each.added for name in line.reads}
            return {(path, change.path): _delta(change, used) for change in every}
    return {(path, ()): _by_lines(path, before, after)}


def _delta(change: Change, used: set[str]) -> Delta:
    had = {name for line in change.old.lines for name in line.binds}

    def only_provides(line: Line) -> bool:
        names = {name.partition("[")[0] for name in line.binds}
        is_new_global = (
            not change.path and bool(names) and all(map(str.isidentifier, names)) and not names & had
        )
        # A method that the fix itself does not use may be an override, which is the fix.
        is_helper = bool(line.defines) and (not change.path or line.defines in used)
        return line.is_import or is_helper or is_new_global

    removed, added = (Counter(repr(line.key) for line in lines) for lines in (change.removed, change.added))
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


def undone_by(paths: Sequence[str], fix: Step, arrival: Step, later: Sequence[Step], now: Files) -> str:
    """Return how the fix was lost after it reached the branch. `later` has no merges."""
    fixed = _all_scopes(paths, fix.before, fix.after)
    essential = {place: delta for place, delta in fixed.items() if not delta.is_incidental}
    unlike_old, unlike_fixed = (_all_scopes(paths, side, now) for side in (fix.before, fix.after))
    for place, delta in essential.items() if unlike_old.keys() & fixed.keys() else fixed.items():
        is_reversed = (
            delta.removed and place in unlike_fixed and unlike_fixed[place].includes(delta.reversed())
        )
        if is_reversed or place not in unlike_old:
            path, scope = place
            return f"{'.'.join(name for name, _ in scope) or 'the top level'} of {path} has its old code back"
    for path in paths:
        if _is_lost_in_a_merge(path, fix, arrival, later, now):
            return f"a later merge lost some of its lines in {path}"
    watched, undoers = essential or fixed, dict[Place, str]()
    for step in later:
        touched = [path for path in paths if _changes_its_lines(path, fix, step)]
        for place, made in _all_scopes(touched, step.before, step.after).items():
            if place in watched:
                is_inverse = (made.added, made.removed) == (watched[place].removed, watched[place].added)
                if is_inverse or place not in _by_scope(place[0], fix.before, step.after):
                    undoers[place] = step.commit
                elif made.includes(watched[place]):
                    undoers.pop(place, None)
    if watched and len(undoers) == len(watched):
        return f"{[*undoers.values()][-1][:10]} took it out again"
    return ""


def _all_scopes(paths: Sequence[str], before: Files, after: Files) -> dict[Place, Delta]:
    return {place: delta for path in paths for place, delta in _by_scope(path, before, after).items()}


def _is_lost_in_a_merge(path: str, fix: Step, arrival: Step, later: Sequence[Step], now: Files) -> bool:
    """Tell whether a line of the fix is gone, although no commit removed it."""
    added = _by_lines(path, fix.before, fix.after).added
    gone = {
        line for line in added & _by_lines(path, arrival.after, now).removed if re.match(r"\s*[\w@]", line)
    }
    for step in later:
        if gone:
            gone -= _by_lines(path, step.before, step.after).removed.keys()
    return bool(gone)


def _changes_its_lines(path: str, fix: Step, step: Step) -> bool:
    """Tell whether the step may undo or redo the fix in this file. Other steps need not be parsed."""
    ours, theirs = (_by_lines(path, each.before, each.after) for each in (fix, step))
    lines = ours.added + ours.removed
    return not lines or bool(lines & (theirs.added + theirs.removed))
