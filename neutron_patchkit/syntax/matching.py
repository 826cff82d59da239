"""Which statements of two versions of a module are the same statement, perhaps edited or moved."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from .outline import CLAUSES as CLAUSES
from .outline import Statement, parse_header
from .tokens import is_string, words_of

T = TypeVar("T")
_KINDS = {
    **{
        word: word
        for word in ("@", "def", "class", "for", "while", "with", "try", "else", "except", "finally")
    },
    "if": "if",
    "elif": "if",
    "import": "import",
    "from": "import",
    "raise": "raise",
}
"""Only statements of one kind can be edits of each other."""
_ALIKE = 0.5
_TELLING_WORDS = 12
"""A run of equal statements with fewer words, such as `else:` and `return`, may be equal by chance."""
_MOST_COMPARISONS = 250_000


class Part(NamedTuple):
    """A statement. For a member of a module or class, the whole function or class with its decorators."""

    statement: Statement
    decorators: tuple[Statement, ...] = ()
    is_member: bool = False

    @property
    def first(self) -> Statement:
        return self.decorators[0] if self.decorators else self.statement

    @property
    def text(self) -> str:
        """Its source, without the comments above it."""
        if not self.is_member:
            return self.statement.text
        whole = "".join(each.lead + each.text for each in self.decorators)
        return (whole + self.statement.lead + self.statement.source())[len(self.first.lead) :]

    @property
    def lines(self) -> range:
        """Those of the file that it takes, counted from 0, without the comments above it."""
        last = self.statement
        while self.is_member and last.children:
            last = last.children[-1]
        return range(self.first.line, last.line + last.text.count("\n"))

    def inside(self) -> list["Part"]:
        """Return the parts of a member: its decorators, its header and its body."""
        head = [Part(each) for each in (*self.decorators, self.statement)]
        is_class = self.statement.keyword == "class"
        return head + (parts_of(self.statement) if is_class else [*map(Part, self.statement.walk())])


class _Body(list[Part]):
    """The parts of a scope, in which every patch on its file looks for names."""

    @cached_property
    def named(self) -> dict[tuple[str, int], Part]:
        return _by_name(self)


@lru_cache(maxsize=2048)
def parts_of(scope: Statement) -> list[Part]:
    """Return the parts of a module's or class's body, in order."""
    parts, decorators = _Body(), list[Statement]()
    for statement in scope.children:
        if statement.name:
            parts.append(Part(statement, (*decorators,), is_member=True))
            decorators = []
        elif statement.text.lstrip().startswith("@"):
            decorators.append(statement)
        else:
            parts += map(Part, (statement, *statement.walk()))
    return parts


def is_same(one: str, other: str) -> bool:
    """Tell whether two statements differ only in layout, comments, quotes and idle brackets or commas."""
    if one == other or (ours := words_of(one)) == (theirs := words_of(other)):
        return True
    # No layout takes a name away, and seeing that needs no parsing.
    has_other_name = any(word.isidentifier() and word.isascii() for word in {*ours} ^ {*theirs})
    return not has_other_name and meaning(one) == meaning(other)


@lru_cache(maxsize=20_000)
def meaning(text: str) -> tuple[str, ...]:
    """Return the statement's words as Python itself would write it, or as they are if it cannot be parsed."""
    node, words = parse_header(text.strip()), words_of(text)
    try:
        return words_of(ast.unparse(node)) if node else words
    except (RecursionError, ValueError):
        return words


def is_docstring(statement: Statement) -> bool:
    """Tell whether it is a string by itself, which does nothing."""
    if len(statement.keyword) > 2:  # no prefix of a string is as long
        return False
    words = words_of(statement.text)
    return all(is_string(word) and "f" not in word.lower().partition(word[-1])[0] for word in words)


@lru_cache(maxsize=50_000)
def _features(text: str) -> frozenset[object]:
    words = [w for word in words_of(text) for w in (word.strip("\"'").split() if is_string(word) else [word])]
    names = [word for word in words if word[0].isalnum() or len(word) > 1]
    return frozenset([*names, *pairwise(names)])


def likeness(one: str, other: str) -> float:
    """Return the share of their names, and pairs of names, that two texts have in common."""
    a, b = _features(one), _features(other)
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0


@lru_cache(maxsize=50_000)
def _purpose(text: str) -> tuple[str, ...]:
    """Return what a statement assigns to, calls or defines, which outlasts edits to the rest of it."""
    words = words_of(text)
    cut = next((index for index, word in enumerate(words) if word in ("=", "(", ":")), 0)
    return words[: cut + 1] if cut else words[:1] * (words[0] == "return")


def score(one: Statement, other: Statement) -> float:
    """Return how strongly two statements seem to be one, or 0."""
    words, kind = words_of(one.text), _KINDS.get(one.keyword)
    level = 0.2 * (one.indent == other.indent)
    if words == words_of(other.text):
        return 1 + min(len(words), _TELLING_WORDS) / _TELLING_WORDS + level
    if kind != _KINDS.get(other.keyword):
        return 0
    if kind == "import":
        is_list = "," in words + words_of(other.text) and "import" in words
        return (
            is_list and words[: words.index("import")] == words_of(other.text)[: words.index("import")] != ()
        )
    if one.name and one.name == other.name:
        return 2
    if is_docstring(one) or is_docstring(other):
        return is_docstring(one) and is_docstring(other)
    alike = likeness(one.text, other.text) + 0.4 * (_purpose(one.text) == _purpose(other.text) != ())
    return min(alike, 1) + level if alike >= _ALIKE else 0


def best_pairs(one: Sequence[T], other: Sequence[T], worth: Callable[[T, T], float]) -> Iterator[tuple[T, T]]:
    """Yield the pairs, in order on both sides, whose scores add up to most."""
    if len(one) * len(other) > _MOST_COMPARISONS:
        return
    scores = [[worth(a, b) for b in other] for a in one]
    totals = [[0.0] * (len(other) + 1) for _ in range(len(one) + 1)]
    for i in reversed(range(len(one))):
        row, below = totals[i], totals[i + 1]
        for j in reversed(range(len(other))):
            row[j] = max(row[j + 1], below[j], below[j + 1] + scores[i][j])
    i = j = 0
    while i < len(one) and j < len(other):
        if scores[i][j] and totals[i][j] == totals[i + 1][j + 1] + scores[i][j]:
            yield one[i], other[j]
            i, j = i + 1, j + 1
        elif totals[i][j] == totals[i + 1][j]:
            i += 1
        else:
            j += 1


def align(one: Sequence[Statement], other: Sequence[Statement]) -> dict[Statement, Statement]:
    """Pair statements in their order: long equal runs first, then the best fit of what lies between."""
    ours, theirs = [[statement.text.strip() for statement in side] for side in (one, other)]
    pairs: dict[Statement, Statement] = {}
    i = j = 0
    equal = [(0, 0, len(ours)), (len(ours), len(ours), 0)] if ours == theirs else None
    for a, b, size in equal or SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        is_telling = size > 3 or sum(len(words_of(each.text)) for each in one[a : a + size]) >= _TELLING_WORDS
        if is_telling or not size:
            pairs.update(best_pairs(one[i:a], other[j:b], score))
            pairs.update(zip(one[a : a + size], other[b : b + size], strict=True))
            i, j = a + size, b + size
    return pairs


def by_name(parts: Sequence[Part]) -> dict[tuple[str, int], Part]:
    """Return the members by name and count.

    A name can be defined several times, as by a property and its setter.
    """
    return parts.named if isinstance(parts, _Body) else _by_name(parts)


def _by_name(parts: Sequence[Part]) -> dict[tuple[str, int], Part]:
    seen: Counter[str] = Counter()
    named = {}
    for part in (part for part in parts if part.is_member):
        name = part.statement.name
        named[name, seen[name]] = part
        seen[name] += 1
    return named


def match(one: Sequence[Part], other: Sequence[Part]) -> dict[Part, Part]:
    """Pair members by their names, wherever they stand, and other statements by `align`."""
    ours, theirs = by_name(one), by_name(other)
    pairs = {part: theirs[name] for name, part in ours.items() if name in theirs}
    plain = [[part.statement for part in side if not part.is_member] for side in (one, other)]
    return pairs | {Part(a): Part(b) for a, b in align(*plain).items()}


def renamed(part: Part, candidates: Sequence[Part]) -> Part | None:
    """Return the one member among `candidates` that is this one under another name or in another place."""
    kind, text = part.statement.keyword, part.text
    alike = [other for other in candidates if other.is_member and other.statement.keyword == kind]
    namesakes = [other for other in alike if other.statement.name == part.statement.name]
    found = [other for other in namesakes if likeness(text, other.text) >= _ALIKE]
    found = found or [other for other in alike if likeness(text, other.text) >= 0.75]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=256)
def members_of(module: Statement) -> dict[tuple[str, ...], Part]:
    """Return the module's functions and classes, and its classes' members, by their full names."""
    found = {}
    pending: list[tuple[tuple[str, ...], Statement]] = [((), module)]
    while pending:
        path, scope = pending.pop()
        for part in (part for part in parts_of(scope) if part.is_member):
            name = (*path, part.statement.name)
            found[name] = part
            pending += [(name, part.statement)] * (part.statement.keyword == "class")
    return found
