"""Proving a patch by taking it off the base, where the file that it was made for is not needed or not known.

Exact text grants the proof. The lines that no hunk shows may be the base's own, so they can withhold it.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from keyword import iskeyword

from ..patch.match import DEFINITION, Text, place, text_of
from ..patch.model import File, Hunk, encode
from ..syntax.canonical import MISSING, Scope, canonical
from ..syntax.flow import interfering, undoing
from ..syntax.lines import Line
from .changes import Change, changes, definitions
from .doubts import marks, taken_out, with_helpers
from .model import Evidence, quoted, shown

_SOFT_KEYWORDS = ("case", "match", "type")


def places_of(hunks: Sequence[Hunk], text: Text) -> list[range] | None:
    """Return the lines that hold each hunk's new text, if every hunk comes off exactly."""
    found, offset, floor = [], 0, 0
    for hunk in hunks:
        placement = place(text, hunk.reversed(), offset, floor, same_file=False)
        if placement.outcome != "fits" or (" " not in hunk.signs and hunk.new != text.lines):
            return None
        start = placement.starts[0]
        found.append(range(start, start + len(hunk.new)))
        offset, floor = start - hunk.new_start, found[-1].stop - hunk.trailing_context
    return found


def has_rival(hunk: Hunk, text: Text, is_candidate: Callable[[int], bool]) -> bool:
    """Tell whether the lines with these numbers hold half of the hunk's old text, whatever the arguments."""
    fixed = {start + step for start in text.fits(hunk.reversed(), 0) for step in range(len(hunk.new))}
    old = [_without_arguments(line) for line in hunk.old]
    _, shared = _outline_of(text).nearest(
        old, hunk.old_start, counts=lambda at: at not in fixed and is_candidate(at + 1)
    )
    return 2 * shared >= sum(bool(line.strip()) for line in old) > 0


@lru_cache(maxsize=32)
def _outline_of(text: Text) -> Text:
    return Text([*map(_without_arguments, text.lines)])


def _without_arguments(line: str) -> str:
    """Return the line up to its first bracket. Empty if it is only punctuation, which tells nothing."""
    return line.partition("(")[0] if re.search(r"\w", line) else ""


class Reversal:
    def __init__(self, hunks: Sequence[Hunk], places: list[range], file: File) -> None:
        self._places = list(zip(hunks, places, strict=True))
        self._text, self._module = text_of(file), canonical(file.data)
        self._shown = {number + 1 for lines in places for number in lines}
        old = list(self._text.lines)
        for hunk, lines in self._places[::-1]:
            # The next hunk may share this one's last lines.
            shared = hunk.trailing_context
            old[lines.start : lines.stop - shared] = hunk.old[: len(hunk.old) - shared]
        every = changes(canonical(encode("".join(old))), self._module)
        self.changes = [change for change in every if change.new is not MISSING]

    def doubts(self) -> Iterator[Evidence]:
        """Yield what speaks against the proof."""
        for hunk, lines in self._places:
            if reason := self._misplacement(hunk, lines):
                detail = f"the new text is there, but {reason}"
                yield Evidence("reworked", detail, line=lines.start + 1, patch_line=hunk.patch_line)
        for change in self.changes:
            yield from self._undone(change)
            yield from self._survivors(change)

    def shows_all(self) -> bool:
        """Tell whether the hunks show every line that bears on the change, so no old file could say more."""
        if len(self._places) > sum(len(change.runs) for change in self.changes):
            return False  # a hunk that changes no code here may have been made for code
        for change in self.changes:
            if len(change.path) > 1:
                return False  # another class may have a method just like it
            if not _only_sets_constants(change) and self._hidden(change.new):
                return False
            for scope, index in self._lines_at_stake(change):
                jumps = [at for at in scope.bearing_on() if scope.lines[at].jump]
                others = {*jumps, *interfering([scope.lines[index]], scope)} - {index}
                if scope.lines[index].headers or not self._shown.issuperset(map(scope.number, others)):
                    return False
        return True

    def _hidden(self, scope: Scope) -> list[Line]:
        """Return the scope's lines whose start no hunk shows."""
        return [line for index, line in enumerate(scope.lines) if scope.number(index) not in self._shown]

    def _lines_at_stake(self, change: Change) -> Iterator[tuple[Scope, int]]:
        """Yield the lines that the change adds, and those that define its scope."""
        yield from definitions(self._module, change.path)
        for run in change.runs:
            yield from ((change.new, index) for index in run.added)

    def _undone(self, change: Change) -> Iterator[Evidence]:
        for scope, index in self._lines_at_stake(change):
            for cause, how in undoing(scope, index):
                if scope.number(cause) not in self._shown:
                    detail, lines = f"{change.name} has the change, but {how}", [scope.lines[cause].text]
                    yield Evidence("undone", detail, line=scope.number(cause), differences=shown([], lines))
                    return

    def _survivors(self, change: Change) -> Iterator[Evidence]:
        """Yield a doubt if something that the patch takes out stands among the hidden lines."""
        # A moved `return` or header is common enough to be among them by chance.
        kept = {line.text for line in change.added if not line.calls}
        if dropped := taken_out(change) - kept:
            called = with_helpers(change.new.lines, self._module, change.path)[len(change.new.lines) :]
            hidden = {*self._hidden(change.new), *called}.difference(change.added)
            if left := dropped & marks(hidden).keys():
                detail = (
                    f"{change.name} has the change, but also {quoted(min(left))}, which the patch removes"
                )
                yield Evidence("reworked", detail)

    def _misplacement(self, hunk: Hunk, lines: range) -> str:
        """Return why this may not be the place that the hunk was made for."""
        around = list(_around(self._module, lines.start + hunk.leading_context + 1))
        named = found[1] if (found := DEFINITION.match(hunk.heading)) else None
        is_under_heading = named in [
            scope.lines[index].defines for scope, index in around
        ] or self._text.is_under(hunk.heading, lines.start)
        starts_at_margin = any(re.match(r"[^\s#]", line) for line in hunk.lines[: hunk.leading_context + 1])
        if hunk.heading and not is_under_heading and not starts_at_margin:
            return f"not under `{hunk.heading}`"
        if _is_in_a_string(lines, around, self._module) and _may_be_code(hunk):
            return "inside a string"
        region = range(1, len(self._text.lines) + 1)
        for scope, index in around:
            line = scope.lines[index]
            if line.defines and (scope.number(index) in self._shown or named == line.defines):
                region = scope.numbers(line.node, index)
        has_twin = has_rival(hunk, self._text, lambda number: number in region and number not in self._shown)
        return "another place is much like its old text" if has_twin else ""


def _only_sets_constants(change: Change) -> bool:
    """Tell whether the change gives global or class names plain values, whose order does not matter."""
    is_removal = any(len(run.removed) > len(run.added) for run in change.runs)
    lines = change.added + change.removed
    return not change.new.is_function and not is_removal and all(line.is_constant for line in lines)


def _around(scope: Scope, number: int) -> Iterator[tuple[Scope, int]]:
    """Yield the definitions and statements that hold this line of the file, the outermost first."""
    last_above = bisect_right(range(len(scope.lines)), number, key=scope.number) - 1
    for index in sorted({*scope.bearing_on(), last_above} - {-1}):
        line = scope.lines[index]
        is_own_header = scope.definition is not None and line.node is scope.definition.node
        if not is_own_header and number in scope.numbers(line.node, index):
            yield scope, index
            if line.defines:
                yield from _around(scope.inside(index), number)


def _is_in_a_string(lines: range, around: list[tuple[Scope, int]], module: Scope) -> bool:
    """Tell whether one string holds all these lines. `around` is what holds the first that changes."""
    scope = module
    for owner, index in around:
        line = owner.lines[index]
        strings = (node for node in line.nodes if isinstance(node, ast.Constant | ast.JoinedStr))
        extents = [owner.numbers(node, index) for node in strings]
        if any(extent.start <= lines.start and lines.stop < extent.stop - 1 for extent in extents):
            return True
        if line.defines:
            scope = owner.inside(index)
        elif any(
            lines.start + 1 in owner.numbers(node, index) for node in line.nodes if isinstance(node, ast.expr)
        ):
            return False
    # The canonical form has no line for a string that stands alone.
    indexes = range(len(scope.lines))
    first, last = (bisect_right(indexes, edge, key=scope.number) for edge in (lines.start, lines.stop))
    return first == last and all(hasattr(owner.lines[index].node, "body") for owner, index in around)


def _may_be_code(hunk: Hunk) -> bool:
    if all(line.lstrip()[:1] in "#" for line in hunk.lines):
        return False
    return bool(re.search(r"\"{3}|'{3}", "".join(hunk.lines))) or not any(map(_is_prose, hunk.lines))


def _is_prose(line: str) -> bool:
    """Tell whether two words that are no keywords stand side by side, which Python does not allow."""
    words = re.split("[#\"']", line)[0].split()
    plain = [
        word.replace("_", "").isalnum() and not iskeyword(word) and word not in _SOFT_KEYWORDS
        for word in words
    ]
    return (True, True) in pairwise(plain)
