"""Source text as tokens, without what cannot change its meaning: comments, wrapping and quote style.

The standard tokenizer is no use here, as a hunk starts and ends anywhere, even inside a string.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from keyword import iskeyword
from typing import NamedTuple

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
LONG_QUOTES = ('"""', "'''")

_TOKEN = re.compile(
    r"""#.*|(?P<long>[A-Za-z]{0,2}(?:\"\"\"|'''))"""
    r"""|(?P<short>[A-Za-z]{0,2}(?:"(?:[^"\\\n]|\\.)*(?:"|\\?$)|'(?:[^'\\\n]|\\.)*(?:'|\\?$)))"""
    r"|\w+|[-+*/%&|^<>=!:@]=|\*\*=?|//=?|<<=?|>>=?|->|\S"
)
_STRING_END = {quote: re.compile(rf"(?:\\.|[^\\])*?{quote}") for quote in LONG_QUOTES}


class Scope(NamedTuple):
    """A function or class, as a range of tokens."""

    name: str
    start: int
    end: int


class Tokens:
    """Parallel lists, one item per token."""

    def __init__(self, lines: Sequence[str], *, is_python: bool, open_quote: str = "") -> None:
        self.source = lines
        self.words: list[str] = []
        self.lines: list[int] = []
        self.indents: list[int | None] = []
        """Set for the first token of a line that does not continue a string or follow a backslash."""
        self.depths: list[int] = []
        if is_python:
            self._read_python(lines, open_quote)
        else:
            self.words, self.lines = list(lines), list(range(len(lines)))
            self.indents, self.depths = [0 for _ in lines], [0 for _ in lines]

    def __len__(self) -> int:
        return len(self.words)

    def _add(self, word: str, line: int, indent: int | None, depth: int) -> None:
        self.words.append(word)
        self.lines.append(line)
        self.indents.append(indent)
        self.depths.append(depth)

    def _read_python(self, lines: Sequence[str], quote: str) -> None:
        words = self.words
        # Per open bracket, whether a trailing comma is idle. The first stands for one opened out of sight.
        idle_comma = [False]
        continued = False
        for number, line in enumerate(lines):
            line = line.rstrip("\r\n") if number else line.rstrip("\r\n").removeprefix("\ufeff")
            indent = None if continued or quote else len(line[: -len(line.lstrip())].expandtabs())
            continued, at = False, 0
            while True:
                if quote:
                    end = _STRING_END[quote].match(line, at)
                    # The mark keeps text in a string from ever matching code.
                    self._add("\0" + line[at : end.end() - 3 if end else None], number, None, len(idle_comma))
                    if not end:
                        break
                    self._add('"""', number, None, len(idle_comma))
                    quote, at = "", end.end()
                found = _TOKEN.search(line, at)
                if not found or found[0][0] == "#":
                    break
                word, at, depth = found[0], found.end(), len(idle_comma) - 1
                if found.lastgroup == "long":
                    quote, word = word[-3:], word[:-3] + '"""'
                elif found.lastgroup == "short":
                    word = _plain_quotes(word)
                elif word == "\\":
                    continued = True
                    continue
                elif word in OPENERS:
                    idle_comma.append(_takes_idle_comma(word, words[-1] if words and indent is None else ""))
                elif word in CLOSERS:
                    idle = idle_comma.pop() if depth else idle_comma[0]
                    if (idle or word == "}") and words and words[-1] == ",":
                        for column in (words, self.lines, self.indents, self.depths):
                            column.pop()
                    idle_comma[0] = idle_comma[0] and bool(depth)
                elif words and words[-1] == ",":
                    idle_comma[-1] = True
                if word in OPENERS and words and words[-1] == ",":
                    idle_comma[-2] = True
                self._add(word, number, indent, depth)
                indent = None

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def starts_statement(self, at: int) -> bool:
        """Meaningful for a whole file only: a hunk cannot see the brackets above it."""
        return at == len(self.words) or (self.indents[at] is not None and not self.depths[at])

    def comments_before(self, at: int) -> set[str]:
        """The comment lines between this token and the one before it."""
        first = self.lines[at - 1] + 1 if at else 0
        lines = self.source[first : self.lines[at] if at < len(self) else None]
        return {line.strip() for line in lines if line.strip("# \t\r\n")}

    @cached_property
    def comments(self) -> set[str]:
        return {comment for at in range(len(self) + 1) for comment in self.comments_before(at)}

    def is_text(self, at: int) -> bool:
        """Whether this token is a line of a long string."""
        return self.words[at].startswith("\0")

    def line_at(self, at: int) -> list[str]:
        return self.words[self.first_of_line(self.lines[at]) : self.first_of_line(self.lines[at] + 1)]

    def first_of_line(self, line: int) -> int:
        return bisect_left(self.lines, line)

    def line_spans(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        while start < end:
            stop = min(self.first_of_line(self.lines[start] + 1), end)
            yield start, stop
            start = stop

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for at, word in enumerate(self.words):
            positions[word].append(at)
        return dict(positions)

    def find(self, words: list[str]) -> list[int]:
        if not words:
            return []
        rarest = min(range(len(words)), key=lambda index: len(self._positions.get(words[index], ())))
        starts = (at - rarest for at in self._positions.get(words[rarest], ()) if at >= rarest)
        return [start for start in starts if self.words[start : start + len(words)] == words]

    def defines(self, at: int) -> str:
        """The name of the function or class whose header starts at this token."""
        at += self.word(at) == "async"
        return self.word(at + 1) if self.word(at) in ("def", "class") else ""

    def definitions(self, name: str) -> list[int]:
        return self.find(["def", name]) + self.find(["class", name])

    @cached_property
    def _owners(self) -> tuple[list[int], list[tuple[Scope, ...]]]:
        starts = [at for at in range(len(self)) if self.starts_statement(at)]
        ends: dict[int, int] = {}
        chains, open_scopes = [], list[int]()
        for at in starts:
            while open_scopes and (self.indents[open_scopes[-1]] or 0) >= (self.indents[at] or 0):
                ends[open_scopes.pop()] = at
            chains.append(tuple(open_scopes))
            if self.defines(at):
                open_scopes.append(at)
        scopes = {
            chain: tuple(Scope(self.defines(at), at, ends.get(at, len(self))) for at in chain)
            for chain in set(chains)
        }
        return starts, [(Scope("", 0, len(self)), *scopes[chain]) for chain in chains]

    def scopes(self, at: int) -> tuple[Scope, ...]:
        """What encloses the statement that holds this token, from the module inward."""
        starts, chains = self._owners
        return chains[max(bisect_left(starts, at + 1) - 1, 0)] if chains else (Scope("", 0, len(self)),)

    def statement(self, at: int) -> range:
        starts = self._owners[0]
        after = bisect_left(starts, at + 1)
        return range(starts[after - 1] if after else 0, starts[after] if after < len(starts) else len(self))

    def outer_lines(self, at: int) -> Iterator[int]:
        """The first token of each line above that is indented less than all the lines after it."""
        indent = self.indents[at] if at < len(self) else None
        for above in range(min(at, len(self)) - 1, -1, -1):
            here = self.indents[above]
            if indent == 0:
                return
            if here is not None and self.words[above] not in CLOSERS and (indent is None or here < indent):
                indent = here
                yield above


def _plain_quotes(string: str) -> str:
    if string.count("'") == 2 and string.endswith("'") and '"' not in string:
        return string.replace("'", '"')
    return string


def _takes_idle_comma(opener: str, previous: str) -> bool:
    """`f(a,)` and `[a,]` mean the same without the comma; `(a,)` and `x[a,]` do not."""
    follows_value = previous in CLOSERS or (previous.isidentifier() and not iskeyword(previous))
    if opener == "(":
        return follows_value or previous == "import"
    return bool(previous) and not follows_value
