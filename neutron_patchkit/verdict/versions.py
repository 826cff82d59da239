"""A module before and after a patch: from the file that it was made for, or from its hunks and the base."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..patch.match import Text, place
from ..patch.model import Hunk
from ..syntax.matching import Part, parts_of
from ..syntax.outline import Statement, is_well_formed, outline
from ..syntax.tokens import is_string, tokens_of
from .placing import Place, place_of

_PROSE = re.compile(
    r"^[^\"'#]*?\b(?!(?:a(?:nd|s|ssert|sync|wait)|c(?:ase|lass)|de[fl]|el(?:if|se)|except|for|from|global|i[fns]"
    r"|import|lambda|match|no(?:t|nlocal)|or|raise|return|type|while|with|yield)\b)\w+ +"
    r"(?!(?:and|as|async|else|for|from|i[fns]|import|not|or)\b)\w"
)
"""Two words side by side, of which neither is a keyword, cannot be Python."""


class Region(NamedTuple):
    """Some lines of a file, and the part of a hunk that stands for them."""

    lines: range
    hunk: Hunk
    """Its `patch_line` tells which of the diff's hunks it is."""


class Versions(NamedTuple):
    """Both hold only the functions and classes that the hunks reach."""

    old: Statement
    new: Statement
    shown: dict[int, tuple[range, range]]
    """For each hunk, by its line in the patch, the lines that it gives the old and the new version."""
    added: set[int]
    """The lines of the new version that the patch adds."""
    is_guess: bool
    """Whether the other lines are borrowed from the base."""


def from_ancestor(hunks: Sequence[Hunk], source: str, text: Text) -> Versions | None:
    """Return the versions, if the hunks apply to the file whose content is `source`."""
    regions, offset = [], 0
    for hunk in hunks:
        placement = place(text, hunk, offset, 0, same_file=True)
        if placement.outcome != "fits":
            return None
        start = placement.starts[0]
        regions.append(Region(range(start, start + len(hunk.old)), hunk))
        offset = start - hunk.old_start
    module = outline(source)
    return _spliced(regions, text, module, is_guess=False) if module else None


def from_base(hunks: Sequence[Hunk], module: Statement, text: Text) -> Versions | None:
    """Return the base with each hunk's old text where the hunk belongs, and the same with its new text.

    A hunk that has no clear place is left out.
    """
    regions: list[Region] = []
    taken: set[int] = set()
    for hunk in hunks:
        for region in _regions(hunk, module, text):
            is_free = taken.isdisjoint(region.lines)
            if is_free and _spliced([region], text, module, is_guess=True):
                regions.append(region)
                taken.update(region.lines)
                break
    return _spliced(sorted(regions, key=lambda region: region.lines.start), text, module, is_guess=True)


def _regions(hunk: Hunk, module: Statement, text: Text) -> Iterator[Region]:
    """Yield the ways to put the hunk in its place, the one with the most of its context first."""
    best = place_of(hunk, text, module)
    if best and not _may_be_quoted_code(hunk, best, module):
        (first, top), (last, bottom) = best.pairs[0], best.pairs[-1]
        after = len(hunk.new) - 1 - last
        above, below = min(first, hunk.leading_context), min(after, hunk.trailing_context)
        end = len(text.lines) if hunk.trailing_context < hunk.leading_context else bottom + 1
        for cut_above, cut_below in dict.fromkeys([(0, 0), (above, 0), (0, below), (above, below)]):
            kept = slice(cut_above, len(hunk.lines) - cut_below)
            lines = range(
                max(top - first + cut_above, 0),
                min(max(bottom + 1 + after - cut_below, end), len(text.lines)),
            )
            yield Region(lines, hunk._replace(signs=hunk.signs[kept], lines=hunk.lines[kept]))


def _may_be_quoted_code(hunk: Hunk, found: Place, module: Statement) -> bool:
    """Tell whether the place is inside a string, although the hunk could be of code."""
    changed = found.pairs[min(hunk.leading_context, len(found.pairs) - 1)][1]
    statement = module
    while index := bisect_right(statement.children, changed, key=lambda each: each.line):
        statement = statement.children[index - 1]
    line = statement.line
    for space, token in tokens_of(statement.text):
        line += space.count("\n")
        start, line = line, line + token.count("\n")
        if is_string(token) and start < changed < line and not {start, line} & {at for _, at in found.pairs}:
            is_text = any(map(_PROSE.match, hunk.lines)) and not re.search(r"\"{3}|'{3}", "".join(hunk.lines))
            return not is_text
    return False


class _Members(NamedTuple):
    parts: list[Part]
    tops: list[int]
    """The line on which each starts, with the comments above it."""
    stops: list[int]
    breaks: list[int]
    """The indexes of those that follow something other than a member."""


@lru_cache(maxsize=256)
def _members(scope: Statement) -> _Members:
    parts = [part for part in parts_of(scope) if part.is_member]
    tops = [part.first.line - part.first.lead.count("\n") for part in parts]
    stops = [part.lines.stop for part in parts]
    return _Members(parts, tops, stops, [i for i in range(1, len(parts)) if tops[i] != stops[i - 1]])


def _untouched(scope: Statement, regions: Sequence[Region]) -> Iterator[range]:
    """Yield the lines of each run of members that no region reaches."""
    parts, tops, stops, breaks = _members(scope)
    # The first stays, lest its class be left with no body.
    reached: dict[int, list[Region]] = {0: []} if parts and parts[0].first is scope.children[0] else {}
    for region in regions:
        for index in range(bisect_left(stops, region.lines.start), bisect_right(tops, region.lines.stop)):
            reached.setdefault(index, []).append(region)
    edges = sorted({0, len(parts), *breaks, *reached, *(index + 1 for index in reached)})
    for first, end in pairwise(edges):
        if first not in reached:
            yield range(parts[first].first.line, stops[end - 1])
        elif reached[first] and parts[first].statement.keyword == "class":
            yield from _untouched(parts[first].statement, reached[first])


def _spliced(regions: Sequence[Region], text: Text, module: Statement, *, is_guess: bool) -> Versions | None:
    old: list[str] = []
    new: list[str] = []
    shown, added, done = {}, set[int](), 0
    gaps = [(lines, None) for lines in _untouched(module, regions)]
    for lines, hunk in sorted([*gaps, *regions], key=lambda pair: pair[0].start):
        old += text.lines[done : lines.start]
        new += text.lines[done : lines.start]
        if hunk:
            starts = len(old), len(new)
            signs = hunk.signs.replace("-", "")
            added.update(number for number, sign in enumerate(signs, len(new)) if sign == "+")
            old += hunk.old
            new += hunk.new
            shown[hunk.patch_line] = range(starts[0], len(old)), range(starts[1], len(new))
        done = max(lines.stop, done)
    before, after = (outline("".join(side + text.lines[done:])) for side in (old, new))
    is_sound = before and after and is_well_formed(before) and is_well_formed(after)
    return Versions(before, after, shown, added, is_guess) if before and after and is_sound else None
