"""Where a hunk belongs in a file, at fuzz 0 and without guessing."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from .model import File, Hunk

Outcome = Literal[
    "fits", "mismatch", "already-applied", "both-ways", "several-places", "no-context", "other-function"
]

# What git and `diff -p` put after @@: by default the last unindented line, for Python the last definition.
_HEADINGS = (re.compile(r"[A-Za-z_$]"), re.compile(r"\s*(?:class|def|async def)\s"))
DEFINITION = re.compile(r"\s*(?:class|def|async def) (\w+)")
_COMMON = 200
_CLEARLY_FARTHER = 4  # times as far from the line that the hunk names
_SCANS = 12  # for this few searches, scanning the file is quicker than indexing it


class Placement(NamedTuple):
    outcome: Outcome
    starts: list[int]


class Text:
    """A file's lines, with indexes that are built only when they pay."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._searches = 0

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for number, line in enumerate(self.lines):
            positions[line].append(number)
        return positions

    @cached_property
    def _heading_lines(self) -> list[list[int]]:
        return [[n for n, line in enumerate(self.lines) if style.match(line)] for style in _HEADINGS]

    def is_under(self, heading: str, start: int) -> bool:
        above = (numbers[at - 1] for numbers in self._heading_lines if (at := bisect_left(numbers, start)))
        found = (self.lines[number].strip() for number in above)
        # diff cuts a long heading short, at 40 or 80 bytes.
        return any(line == heading or (len(heading) >= 36 and line.startswith(heading)) for line in found)

    def holds(self, hunk: Hunk, old: list[str], start: int) -> bool:
        end = start + len(old)
        if start < 0 or end > len(self.lines) or self.lines[start:end] != old:
            return False
        # Less context on one side means that the file ended there.
        if hunk.leading_context < hunk.trailing_context and hunk.old_start == 0:
            return start == 0
        ends_file = hunk.trailing_context < hunk.leading_context or not hunk.lines[-1].endswith("\n")
        return end == len(self.lines) or not ends_file

    def fits(self, hunk: Hunk, floor: int) -> list[int]:
        old = hunk.old
        if not old:
            return []
        self._searches += 1
        if self._searches > _SCANS:
            anchor = min(range(len(old)), key=lambda index: len(self.positions.get(old[index], ())))
            numbers = self.positions.get(old[anchor], [])
        else:
            anchor = old.index(max(old, key=len))
            numbers = self._scan(old[anchor])
        starts = (number - anchor for number in numbers)
        return [start for start in starts if start >= floor and self.holds(hunk, old, start)]

    def _scan(self, line: str) -> list[int]:
        numbers = [-1]
        with suppress(ValueError):
            while True:
                numbers.append(self.lines.index(line, numbers[-1] + 1))
        return numbers[1:]

    def nearest(
        self,
        wanted: list[str],
        expected: int,
        skipped: range = range(0),
        counts: Callable[[int], bool] | None = None,
    ) -> tuple[int, int]:
        """Return the start of the stretch that shares most lines with `wanted`, and how many it shares.

        The file counts as if the `skipped` lines were cut out. `counts` picks lines by their index.
        """
        votes: Counter[int] = Counter()
        for index, line in enumerate(wanted):
            if line.strip():
                numbers = self.loose_positions.get(line.strip(), [])
                if skipped:
                    low, high = (bisect_left(numbers, edge) for edge in (skipped.start, skipped.stop))
                    numbers = numbers[:low] + [n - len(skipped) for n in numbers[high : high + _COMMON]]
                at = bisect_left(numbers, expected)
                near = numbers[max(at - _COMMON, 0) : at + _COMMON]
                votes.update(number - index for number in (filter(counts, near) if counts else near))
        if not votes:
            return max(min(expected, len(self.lines) - len(wanted)), 0), 0
        start = max(votes, key=lambda start: (votes[start], -abs(start - expected)))
        return max(start, 0), votes[start]

    @cached_property
    def loose_positions(self) -> dict[str, list[int]]:
        """Where each line is, without the white space around it."""
        return Text([line.strip() for line in self.lines]).positions


@lru_cache(maxsize=32)
def text_of(file: File) -> Text:
    """Return the file's text, which must not be changed. Those who try hunks on one file share it."""
    return Text(file.lines())


def owners(text: Text, index: int, line: str) -> list[str]:
    """Return the definitions that `line` would be in at this index, by their indents, the outermost first."""
    found, margin = [], len(line) - len(line.lstrip())
    for number in range(min(index, len(text.lines)) - 1, -1, -1):
        if not margin:
            break
        code = text.lines[number].lstrip()
        indent = len(text.lines[number]) - len(code)
        if indent < margin and code[:1] not in ("", "#", ")"):
            margin = indent
            if definition := DEFINITION.match(code):
                found.append(definition[1])
    return found[::-1]


def leaves_its_heading(text: Text, hunk: Hunk, start: int) -> bool:
    """Tell whether a hunk that fits here is outside the function or class that its @@ line names."""
    named = DEFINITION.match(hunk.heading)
    if not named or text.is_under(hunk.heading, start):
        return False
    above_the_change = [*hunk.lines[: hunk.leading_context], hunk.first_change]
    # The @@ line names what is above the hunk, and the change may be in what comes next.
    leaves_it = r"[^\s#)]" if hunk.heading.startswith("class") else r"[^\s#)]|\s*(?:@|def |async def )"
    if any(re.match(leaves_it, line) for line in above_the_change):
        return False
    # The text of a long string can reach the margin, and so hide what it is in.
    at_margin = (DEFINITION.match(line) for line in reversed(text.lines[:start]) if not line[0].isspace())
    outermost = next((found[1] for found in at_margin if found), "")
    return named[1] not in [outermost, *owners(text, start, next(filter(str.strip, hunk.lines), ""))]


def place(text: Text, hunk: Hunk, offset: int, floor: int, *, same_file: bool | None) -> Placement:
    """Return where the hunk fits, or why it does not.

    `same_file` is whether the blob hash shows this to be the file that the diff was made from.
    """
    old, expected = hunk.old, hunk.old_start + offset
    exact = expected >= floor and text.holds(hunk, old, expected)
    if exact and same_file:
        return Placement("fits", [expected])
    forward = text.fits(hunk, floor) if old else [expected] * exact
    backward = text.fits(hunk.reversed(), floor)
    if not forward:
        return Placement("already-applied", backward) if backward else Placement("mismatch", [])
    if not old:
        if backward:
            return Placement("already-applied" if expected in backward else "both-ways", backward)
        return Placement("no-context" if same_file is False and text.lines else "fits", forward)
    chosen = _choose(text, hunk.heading, forward, expected)
    if chosen is None:
        return Placement("several-places", forward)
    if backward and not (
        _is_forward(text, hunk, chosen, backward, expected)
        or (len(forward) == 1 and all(_is_sibling(text, hunk, chosen, other, expected) for other in backward))
    ):
        return Placement("both-ways", [chosen, *backward])
    return Placement("fits", [chosen])


def _choose(text: Text, heading: str, starts: list[int], expected: int) -> int | None:
    if len(starts) == 1:
        return starts[0]
    named = [start for start in starts if heading and text.is_under(heading, start)]
    if expected in starts:
        # A twin that slid onto the expected line must not win against the heading.
        return expected if expected in named or not named else None
    return named[0] if len(named) == 1 else None


def _is_sibling(text: Text, hunk: Hunk, start: int, other: int, expected: int) -> bool:
    """Tell whether the new text at `other` is in another function than the one that the hunk is for."""
    if abs(other - start) < len(hunk.lines):
        return False
    between = text.lines[min(start, other) + 1 : max(start, other) + hunk.leading_context]
    if not any(map(_HEADINGS[1].match, between)):
        return False
    if hunk.heading and text.is_under(hunk.heading, other) and not text.is_under(hunk.heading, start):
        return False
    return abs(other - expected) > _CLEARLY_FARTHER * abs(start - expected)


def _is_forward(text: Text, hunk: Hunk, start: int, backward: list[int], expected: int) -> bool:
    """Tell whether a hunk is still to be applied, where both its old and its new text are in the file."""
    if start in backward:
        return len(hunk.old) > len(hunk.new)
    return _choose(text, hunk.heading, [start, *backward], expected) == start
