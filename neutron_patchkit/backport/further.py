"""Telling a copy in which a patch's lines were edited further from one that never had the patch."""

from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from ..patch.apply import apply_patch
from ..patch.model import File, Files, Patch


class _Edit(NamedTuple):
    span: range
    """The lines of the patched file that differ in another version of it."""
    lines: list[str]
    """What that version has in their place."""


def is_edited_further(patch: Patch, base: Files, copy: Files) -> bool:
    """Tell whether the copy has each change of the patch, as it is or edited, and undoes none."""
    patched = dict(base)
    paths = patch.paths & copy.keys()
    if not paths or apply_patch(patch, patched) or not paths <= patched.keys():
        return False
    for path in paths:
        before, after, edited = (
            [text for line in files.get(path, File(b"")).lines() if (text := line.strip())]
            for files in (base, patched, copy)
        )
        changes, edits = _edits(after, before), _edits(after, edited)
        if not changes or not all(_survives(change, edits, after) for change in changes):
            return False
    return True


def _edits(patched: list[str], other: list[str]) -> list[_Edit]:
    steps = SequenceMatcher(None, patched, other).get_opcodes()
    return [
        _Edit(range(start, end), other[low:high]) for tag, start, end, low, high in steps if tag != "equal"
    ]


def _survives(change: _Edit, edits: list[_Edit], patched: list[str]) -> bool:
    """Tell whether the edits bring back no line that the change removed, and leave most that it added."""
    added, removed = change
    touching = [edit for edit in edits if edit.span.start <= added.stop and added.start <= edit.span.stop]
    if any(set(edit.lines) & set(removed) for edit in touching):
        return False
    if not added:
        return all(len(edit.lines) <= len(edit.span) for edit in touching)
    lost = 0
    for edit in touching:
        for number in set(edit.span) & set(added):
            is_rewritten = bool(removed or get_close_matches(patched[number], edit.lines, 1))
            lost += len(edit.lines) < len(edit.span) or not is_rewritten
    return 2 * lost < len(added)
