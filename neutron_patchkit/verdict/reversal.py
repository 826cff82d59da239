"""Proving a patch by taking it off the base, where the file that it was made for is not needed or not known.

Exact text grants the proof. The lines that no hunk shows may be the base's own, so they can withhold it.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from keyword import iskeyword

from ..patch.match import Text, place, text_of
from ..patch.model import File, Hunk, encode
from ..syntax.canonical import MISSING, Scope, canonical
from ..syntax.flow import interferes, jump_of, undoing
from .changes import Change, changes, definitions, helpers
from .model import Evidence, shown
from .proof import marks

_NAMED = re.compile(r"\s*(?:class|def|async def) (\w+)")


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


class Reversal:
    def __init__(self, hunks: Sequence[Hunk], places: list[range], file: File) -> None:
        self._places = list(zip(hunks, places, strict=True))
        self._text, self._module = text_of(file), canonical(file.data)
        self._shown = {number + 1 for lines in places for number in lines}
        old = list(self._text.lines)
        for hunk, lines in self._places[::-1]:
            old[lines.start : lines.stop - hunk.trailing_context] = hunk.old[
                : len(hunk.old) - hunk.trailing_context
            ]
        self.changes = [
            c for c in changes(canonical(encode("".join(old))), self._module) if c.new is not MISSING
        ]

    def doubts(self) -> Iterator[Evidence]:
        """Yield what speaks against the proof."""
        others = list(self._text.lines)
        for hunk, _ in self._places:
            for start in self._text.fits(hunk.reversed(), 0):
                others[start : start + len(hunk.new)] = ["\n"] * len(hunk.new)
        elsewhere = Text(others)
        for hunk, lines in self._places:
            if reason := self._misplacement(hunk, lines, elsewhere):
                yield Evidence(
                    "reworked", f"the new text is there, but {reason}", "", lines.start + 1, hunk.patch_line
                )
        for change in self.changes:
            yield from self._undone(change)
            yield from self._survivors(change)

    def shows_all(self) -> bool:
        """Tell whether the hunks show every line that bears on the change, so no old file could say more."""
        for change in self.changes:
            scope = change.new
            if len(change.path) > 1:
                return False  # another class may have a method just like it
            if scope.is_function or any(
                line.calls or line.is_import for line in change.added + change.removed
            ):
                if self._hidden(scope):
                    return False
            elif any(len(run.removed) > len(run.added) for run in change.runs):
                return False
            for around, index in self._lines_at_stake(change):
                line, hidden = (
                    around.lines[index],
                    (around.lines[at] for at in self._hidden(around) if at != index),
                )
                if line.headers or any(jump_of(other) or interferes(line, other) for other in hidden):
                    return False
        return True

    def _hidden(self, scope: Scope) -> list[int]:
        """Return the indexes of the scope's lines whose start no hunk shows."""
        return [index for index in range(len(scope.lines)) if scope.number(index) not in self._shown]

    def _lines_at_stake(self, change: Change) -> Iterator[tuple[Scope, int]]:
        """Yield the lines that the change adds, and those that define its scope."""
        yield from definitions(self._module, change.path)
        for run in change.runs:
            yield from ((change.new, index) for index in run.added)

    def _undone(self, change: Change) -> Iterator[Evidence]:
        for scope, index in self._lines_at_stake(change):
            for cause, how in undoing(scope, index):
                if scope.number(cause) not in self._shown:
                    detail = f"{change.name} has the change, but {how}"
                    yield Evidence(
                        "undone", detail, "", scope.number(cause), 0, shown([], [scope.lines[cause].text])
                    )
                    return

    def _survivors(self, change: Change) -> Iterator[Evidence]:
        """Yield a doubt if something that the patch takes out stands among the hidden lines."""
        if dropped := marks(change.removed) - marks(change.added):
            hidden = [change.new.lines[index] for index in self._hidden(change.new)]
            hidden += [line for helper in helpers(self._module, change.path, hidden) for line in helper.lines]
            if left := sorted(dropped & marks(hidden)):
                yield Evidence(
                    "reworked", f"{change.name} has the change, but also `{left[0]}`, which the patch removes"
                )

    def _misplacement(self, hunk: Hunk, lines: range, elsewhere: Text) -> str:
        """Return why this may not be the place that the hunk was made for."""
        changed = lines.start + hunk.leading_context + 1
        around = list(_around(self._module, changed))
        named = found[1] if (found := _NAMED.match(hunk.heading)) else None
        is_named = named in [scope.lines[index].defines for scope, index in around]
        starts_at_margin = any(re.match(r"[^\s#]", line) for line in hunk.lines[: hunk.leading_context + 1])
        if hunk.heading and not (
            is_named or starts_at_margin or self._text.is_under(hunk.heading, lines.start)
        ):
            return f"not under `{hunk.heading}`"
        rivals, expected = elsewhere, hunk.old_start
        for scope, index in around:
            line = scope.lines[index]
            if not line.defines:
                if _may_be_quoted_code(hunk, lines, scope, index):
                    return "inside a string"
            elif scope.number(index) in self._shown or named == line.defines:
                extent = scope.numbers(line.node, index)
                rivals, expected = Text(elsewhere.lines[extent.start - 1 : extent.stop - 1]), 0
        _, shared = rivals.nearest(hunk.old, expected)
        if 2 * shared >= sum(bool(line.strip()) for line in hunk.old) > 0:
            return "another place is much like its old text"
        return ""


def _around(scope: Scope, number: int) -> Iterator[tuple[Scope, int]]:
    """Yield the definitions and statements that hold this line of the file, the outermost first."""
    for index, line in enumerate(scope.lines):
        is_own_header = scope.definition is not None and line.node is scope.definition.node
        if not is_own_header and number in scope.numbers(line.node, index):
            yield scope, index
            if line.defines:
                yield from _around(scope.inside(index), number)


def _may_be_quoted_code(hunk: Hunk, lines: range, scope: Scope, index: int) -> bool:
    """Tell whether the line holds the whole hunk in a string, although the hunk could be of code."""
    strings = (n for n in scope.lines[index].nodes if isinstance(n, ast.Constant | ast.JoinedStr))
    extents = (scope.numbers(node, index) for node in strings)
    is_quoted = any(extent.start <= lines.start and lines.stop < extent.stop - 1 for extent in extents)
    has_quotes = re.search(r"\"{3}|'{3}", "".join(hunk.lines))
    return is_quoted and (bool(has_quotes) or not any(map(_is_prose, hunk.lines)))


def _is_prose(line: str) -> bool:
    """Tell whether two words that are no keywords stand side by side, which Python does not allow."""
    words = re.split("[#\"']", line)[0].split()
    return any(
        a.isidentifier()
        and b.isalnum()
        and not iskeyword(a)
        and not iskeyword(b)
        and a not in ("match", "case", "type")
        for a, b in pairwise(words)
    )
