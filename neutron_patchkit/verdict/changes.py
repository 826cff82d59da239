"""A hunk cut into its runs of changed lines, as tokens."""

import re
from itertools import pairwise
from typing import NamedTuple

from ..patch.model import Hunk
from .tokens import Tokens

_HEADING = re.compile(r"(?:async )?(?:def|class) (\w+)\W")
_CONTEXT_TOKENS = 400


class Side(NamedTuple):
    """The old or the new text of a hunk, and the part of it that one change covers."""

    tokens: Tokens
    start: int
    end: int

    @property
    def words(self) -> list[str]:
        return self.tokens.words[self.start : self.end]

    @property
    def lines(self) -> list[list[str]]:
        return self._lines(self.start, self.end)

    @property
    def lines_before(self) -> list[list[str]]:
        """The nearest first."""
        return self._lines(max(self.start - _CONTEXT_TOKENS, 0), self.start)[::-1]

    @property
    def lines_after(self) -> list[list[str]]:
        return self._lines(self.end, min(self.end + _CONTEXT_TOKENS, len(self.tokens)))

    @property
    def names(self) -> list[str]:
        """The functions and classes that it defines."""
        return [name for at in range(self.start, self.end) if (name := self.tokens.defines(at))]

    @property
    def statement_starts(self) -> list[int]:
        tokens, span = self.tokens, range(self.start, self.end)
        floor = min((tokens.depths[at] for at in span), default=0)
        return [at for at in span if tokens.indents[at] is not None and tokens.depths[at] == floor]

    def statements(self) -> list["Side"]:
        cuts = sorted({self.start, *self.statement_starts, self.end})
        return [Side(self.tokens, *span) for span in pairwise(cuts)]

    @property
    def heads(self) -> list[int]:
        """The starts of its outermost statements."""
        indents = self.tokens.indents
        return [at for at in self.statement_starts if (indents[at] or 0) <= (indents[self.start] or 0)]

    @property
    def is_definition(self) -> bool:
        """Whether it consists of whole functions, classes and imports."""
        tokens, start, end = self
        heads = self.heads
        if heads[:1] != [start]:
            return False
        level = tokens.indents[start] or 0
        allowed = ("@", "import", "from") if level == 0 else ("@",)
        return (
            all(tokens.defines(at) or tokens.words[at] in allowed for at in heads)
            and tokens.words[heads[-1]] != "@"
            and (end == len(tokens) or (tokens.indents[end] or 0) <= level)
            and not (start and tokens.line_at(start - 1)[0] == "@")
        )

    def _lines(self, start: int, end: int) -> list[list[str]]:
        return [self.tokens.words[first:stop] for first, stop in self.tokens.line_spans(start, end)]


class Change:
    def __init__(self, old: Side, new: Side, hunk: Hunk) -> None:
        self.old, self.new, self.hunk = old, new, hunk
        self.before, self.after = new.lines_before, new.lines_after
        # An earlier change of the hunk may have renamed the function that a deletion is in.
        stays_level = (
            old.tokens.indents[old.start : old.start + 1] == new.tokens.indents[new.start : new.start + 1]
        )
        self.owners = _owners(new if new.words or stays_level else old, hunk.heading)
        """The functions and classes that the hunk shows the change to be in, the innermost first."""
        headers = (line[line[0] == "async" :] for line in self.before + self.after)
        self.neighbours = {line[1] for line in headers if line[0:1] in (["def"], ["class"]) and line[1:]} - {
            *self.owners
        }
        """Those that it shows the change to be outside of."""

    def comments(self, step: int) -> set[str]:
        """The unchanged comments just before (-1) or after (1) the change."""
        old, new = (
            side.tokens.comments_before(side.start if step < 0 else side.end) for side in (self.old, self.new)
        )
        return old & new

    def pieces(self) -> list["Change"]:
        """An insertion cut at each definition and import, as upstream may have put others between them."""
        tokens, start, end = self.new
        if self.old.words:
            return [self]
        cuts, decorated, imported = [start], False, False
        for at in self.new.statement_starts:
            word = tokens.words[at]
            imports = word in ("import", "from") and tokens.indents[at] == 0
            begins = imports or imported or word == "@" or bool(tokens.defines(at))
            if begins and not decorated and at > start and _is_in_classes_only(tokens, at):
                cuts.append(at)
            decorated, imported = word == "@", imports
        return [Change(self.old, Side(tokens, *span), self.hunk) for span in pairwise([*cuts, end])]

    @property
    def is_cosmetic(self) -> bool:
        """Same tokens, and the same indentation wherever a statement could begin."""
        return self.old.words == self.new.words and _layout(self.old) == _layout(self.new)


def _is_in_classes_only(tokens: Tokens, at: int) -> bool:
    return all(tokens.words[outer] == "class" for outer in tokens.outer_lines(at))


def _layout(side: Side) -> list[int | None]:
    tokens, span = side.tokens, range(side.start, side.end)
    return [None if tokens.depths[at] else tokens.indents[at] for at in span]


def _owners(side: Side, heading: str) -> list[str]:
    tokens = side.tokens
    lines = [side.start, *tokens.outer_lines(side.start)] if side.start < len(tokens) else []
    names = [name for at in lines[1:] if (name := tokens.defines(at))]
    reaches_margin = any(tokens.indents[at] == 0 for at in lines)
    named = _HEADING.match(heading)
    # A heading that is a method says nothing of a change that follows the next method's header.
    left_it = heading.startswith(("def", "async")) and any(map(tokens.defines, range(side.end)))
    return [*names, named[1]] if named and not reaches_margin and not left_it else names


def changes_of(hunk: Hunk, *, is_python: bool, open_quote: str) -> list[Change]:
    old, new = (Tokens(lines, is_python=is_python, open_quote=open_quote) for lines in (hunk.old, hunk.new))
    changes = []
    old_line = new_line = 0
    for context, run in re.findall(r"( *)([-+]+)", hunk.signs):
        old_line, new_line = old_line + len(context), new_line + len(context)
        sides = [
            Side(tokens, tokens.first_of_line(line), tokens.first_of_line(line + run.count(sign)))
            for tokens, line, sign in ((old, old_line, "-"), (new, new_line, "+"))
        ]
        changes.append(Change(sides[0], sides[1], hunk))
        old_line, new_line = old_line + run.count("-"), new_line + run.count("+")
    return changes
