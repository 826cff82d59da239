"""Where a hunk belongs in a file that has moved on since the patch was made."""

import re
from bisect import bisect_right
from collections import Counter
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from ..patch.match import Text
from ..patch.model import Hunk
from ..syntax.matching import namesakes_in
from ..syntax.outline import Statement

_TELLING = re.compile(r"\w\W+\w|\w{7}")
"""A line such as `else:` or `)` says nothing about where it is."""
_DEFINITION = re.compile(r" *(?:def |async def |class )")
_CANDIDATES = 5
_NEAR = 10
_COMMON = 60
"""A line that a file has more often does not help to find a place."""
_REACH = 60
"""How many lines upstream may have put between the lines of a hunk."""


class Place(NamedTuple):
    """The lines of a hunk's new text that a file has, as pairs of their index and the file's."""

    pairs: list[tuple[int, int]]
    context: int
    """How many of them are unchanged lines that tell."""
    added: int
    """How many of them the hunk adds."""

    @property
    def lines(self) -> range:
        return range(self.pairs[0][1], self.pairs[-1][1] + 1)


def place_of(hunk: Hunk, text: Text, module: Statement) -> Place | None:
    """Return the one place that is clearly the hunk's."""
    found = _places(hunk, text, module)
    if not found:
        return None
    best = found[0]
    if _adds_members(hunk):
        # These mean the same anywhere in their scope, which the context or the @@ line must give.
        most = max(found, key=lambda place: place.added)
        is_top = not _first_added(hunk)[0].isspace()
        is_named = bool(best.context) or hunk.heading.startswith("class ")
        is_same_class = _top_at(most.lines.start, module) is _top_at(best.lines.start, module)
        if is_top or (is_named and is_same_class):
            return most
    is_exact = len(best.pairs) == len(hunk.new) == len(best.lines)
    has_rival = any(_is_rival(other, best, hunk) for other in found[1:])
    overlapping = range(best.lines.start - len(hunk.old) + 1, best.lines.stop)
    applies_elsewhere = any(start not in overlapping for start in text.fits(hunk, 0))
    is_mixed_up = _has_stray_context(hunk, best, text, module) or _spans_a_twin(hunk, best, text)
    is_doubtful = has_rival or applies_elsewhere or is_mixed_up
    return best if (best.context or is_exact) and not is_doubtful else None


def _spans_a_twin(hunk: Hunk, place: Place, text: Text) -> bool:
    """Tell whether the lines that the place skips repeat all the context on one side of the change."""
    skipped = {text.lines[number] for number in set(place.lines) - {at for _, at in place.pairs}}
    sides = hunk.lines[: hunk.leading_context], hunk.lines[len(hunk.lines) - hunk.trailing_context :]
    telling = ({*filter(_TELLING.search, side)} for side in sides)
    return any(lines and lines <= skipped for lines in telling)


def _has_stray_context(hunk: Hunk, place: Place, text: Text, module: Statement) -> bool:
    """Tell whether a line of context that the file has only once marks another place."""
    matched = {index for index, _ in place.pairs}
    signs = hunk.signs.replace("-", "")
    strays = [
        text.positions.get(line, [])
        for index, line in enumerate(hunk.new)
        if index not in matched and signs[index] == " " and _TELLING.search(line)
    ]
    # One in the midst of the place is out of order: the place is made of a twin and the true one.
    return any(
        len(at) == 1 and (at[0] in place.lines or _is_elsewhere(at[0], place, module)) for at in strays
    )


def _first_added(hunk: Hunk) -> str:
    return next((line for line in hunk.without(" -") if line.strip()[:1] not in "#"), "\n")


def _adds_members(hunk: Hunk) -> bool:
    """Tell whether the hunk only adds, starting with a function, a class or an import."""
    is_member = re.match(r" *(?:def |async def |class )|import |from ", _first_added(hunk))
    is_decorated = _first_added(hunk).lstrip().startswith("@") and any(
        " def " in f" {line}" for line in hunk.without(" -")
    )
    return "-" not in hunk.signs and bool(is_member or is_decorated)


def _top_at(line: int, module: Statement) -> Statement | None:
    index = bisect_right(module.children, line, key=lambda each: each.line)
    return module.children[index - 1] if index else None


def _is_elsewhere(line: int, place: Place, module: Statement) -> bool:
    """Tell whether the line is far from the place, yet in the same long statement, such as a table."""
    top = _top_at(line, module)
    is_near = place.lines.start - _NEAR < line < place.lines.stop + _NEAR
    return top is _top_at(place.lines.start, module) and not is_near and not (top and top.name)


def _is_rival(other: Place, best: Place, hunk: Hunk) -> bool:
    """Tell whether a place that lacks the change is as likely to be meant."""
    lacks_it = other.added < best.added if "+" in hunk.signs else len(other.lines) > len(other.pairs)
    is_nearer = abs(other.lines.start - hunk.new_start) < abs(best.lines.start - hunk.new_start)
    is_as_good = other.context >= best.context and not other.added
    return lacks_it and (is_as_good or (is_nearer and 2 * other.context > best.context))


def _places(hunk: Hunk, text: Text, module: Statement) -> list[Place]:
    """Return the places that may be the hunk's, the one with the most of its context first."""
    new, signs = hunk.new, hunk.signs.replace("-", "")

    def place(pairs: list[tuple[int, int]]) -> Place:
        context = sum(signs[index] == " " and bool(_TELLING.search(new[index])) for index, _ in pairs)
        return Place(pairs, context, sum(signs[index] == "+" for index, _ in pairs))

    found = [place([*enumerate(range(start, start + len(new)))]) for start in text.fits(hunk.reversed(), 0)]
    votes: Counter[int] = Counter()
    for index, line in enumerate(new):
        numbers = text.positions.get(line, []) if _TELLING.search(line) else []
        votes.update(number - index for number in numbers[: _COMMON * (len(numbers) <= _COMMON)])
    for start, count in votes.most_common(4 * _CANDIDATES):
        is_new = all(start + len(new) <= each.lines.start or each.lines.stop <= start for each in found)
        if is_new and len(found) < _CANDIDATES and 2 * count >= (found[0].context if found else 0):
            taken = [each.lines for each in found]
            found += [place(pairs) for pairs in [_pairs(new, text, start, taken)] if pairs]
    named = [each for each in found if _is_under_its_heading(hunk, module, each)]
    return sorted(named, key=lambda p: (-p.context, -p.added, abs(p.lines.start - hunk.new_start)))


def _pairs(new: list[str], text: Text, start: int, taken: list[range]) -> list[tuple[int, int]]:
    """Match the lines that are in step with `start`, and then those above and below them."""
    ours = [
        i for i, line in enumerate(new) if 0 <= start + i < len(text.lines) and text.lines[start + i] == line
    ]
    telling = [index for index in ours if _TELLING.search(new[index])]
    first, last = telling[0], telling[-1]
    low = max(
        [start + first - _REACH - first, 0, *(lines.stop for lines in taken if lines.stop <= start + first)]
    )
    high = min([start + len(new) + _REACH, *(lines.start for lines in taken if lines.start > start + last)])
    above = _outward(new[:first][::-1], text.lines[low : start + first][::-1])
    below = _outward(new[last + 1 :], text.lines[start + last + 1 : high])
    return [
        *((first - 1 - a, start + first - 1 - b) for a, b in reversed(above)),
        *((index, start + index) for index in ours if first <= index <= last),
        *((last + 1 + a, start + last + 1 + b) for a, b in below),
    ]


def _outward(ours: list[str], theirs: list[str]) -> list[tuple[int, int]]:
    """Match two runs of lines that start side by side. A match that tells nothing must adjoin that start."""
    # Past a definition that the hunk does not show, equal lines are another function's.
    theirs = [*takewhile(lambda line: line in ours or not _DEFINITION.match(line), theirs)]
    return [
        (a + step, b + step)
        for a, b, size in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        if a == b == 0 or any(map(_TELLING.search, ours[a : a + size]))
        for step in range(size)
    ]


def _is_under_its_heading(hunk: Hunk, module: Statement, place: Place) -> bool:
    """Tell whether the place is inside the function or class that the @@ line names, if the file has that."""
    named = re.match(r"(?:class|def|async def) (\w+)\W", hunk.heading)
    homes = namesakes_in(module).get(named[1], []) if named else []
    line = place.pairs[min(hunk.leading_context, len(place.pairs) - 1)][1]
    return (
        not homes
        or _opens_its_own_scope(hunk)
        or any(h.lines.start <= line <= h.lines.stop + 3 for h in homes)
    )


def _opens_its_own_scope(hunk: Hunk) -> bool:
    """Tell whether the hunk reaches the left margin, or a method's header, before its last change."""
    lines = hunk.lines[: len(hunk.lines) - hunk.trailing_context]
    is_method = hunk.heading.startswith(("def", "async")) and "(self" in hunk.heading
    return any(
        re.match(r" *(?:@|def |async def |class )|[^\s#]" if is_method else r"[^\s#]", line) for line in lines
    )
