"""The places in a file where the old or new text of a change stands, token for token."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from .changes import Change, Side
from .tokens import CLOSERS, OPENERS, Tokens

DISTINCTIVE = 3
"""A line of fewer tokens, such as `else:`, says nothing about where it is."""

_SEPARATORS = OPENERS | {","}
_JUMPS = ("return", "raise", "break", "continue")
_INSERTED_STATEMENTS = 20
_FRAME_SLACK = 20


class Site(NamedTuple):
    """A range of the file's tokens, and how many tokens of the hunk's context adjoin it on each side."""

    start: int
    end: int
    before: int = 0
    after: int = 0

    @property
    def context(self) -> int:
        return self.before + self.after

    @property
    def is_enclosed(self) -> bool:
        return bool(self.before and self.after)


def sites_of(side: Side, change: Change, file: Tokens) -> list[Site]:
    words = side.words
    if words:
        starts = [at for at in file.find(words) if _reads_the_same(side, file, at)]
    else:
        ends = [at + len(line) for line in change.before[:1] for at in file.find(line)]
        starts = sorted({*ends, *(at for line in change.after[:1] for at in file.find(line))})
    return [_measure(change, file, start, start + len(words)) for start in starts]


def frames(change: Change, file: Tokens) -> Iterator[Site]:
    """The places that the hunk's context marks, whatever stands in them now."""
    marks = sites_of(change.new._replace(end=change.new.start), change, file)
    ends = [mark for mark in marks if mark.after]
    reach = len(change.old.words) + len(change.new.words) + _FRAME_SLACK
    for mark in marks:
        end = next(iter(ends[(at := bisect_left(ends, (mark.start,))) : at + 1]), None)
        if mark.before and end and end.start - mark.start <= reach:
            yield Site(mark.start, end.start, mark.before, end.after)
        else:
            yield mark


def spread_sites(change: Change, file: Tokens) -> Iterator[Site]:
    """Places that have every new statement, in order and in its own block, with others put between them."""
    first, *rest = change.new.statements()
    for start in file.find(first.words) if rest else []:
        end: int | None = start + len(first.words) if _reads_the_same(first, file, start) else None
        for statement in rest:
            end = end and _skip_to(statement, change, file, end)
        if end:
            yield _measure(change, file, start, end)


def _skip_to(statement: Side, change: Change, file: Tokens, at: int) -> int | None:
    words, level = statement.words, statement.tokens.indents[statement.start] or 0
    parent = next(statement.tokens.outer_lines(statement.start), -1)
    # There even a nested jump changes what the branch is for.
    is_in_new_branch = parent >= change.new.start and not statement.tokens.defines(parent)
    for _ in range(_INSERTED_STATEMENTS):
        if at == len(file) or not file.starts_statement(at):
            break
        if file.words[at : at + len(words)] == words and _reads_the_same(statement, file, at):
            return at + len(words)
        indent, skipped = file.indents[at] or 0, file.statement(at)
        cuts_off = indent < level or (indent == level and (file.words[at] in _JUMPS or file.defines(at)))
        cuts_off = cuts_off or (is_in_new_branch and file.words[at] in _JUMPS)
        line = file.line_at(at)
        if cuts_off or line in (*change.old.lines, *change.before, *change.after):
            break
        at = skipped.stop
    return None


def _measure(change: Change, file: Tokens, start: int, end: int) -> Site:
    return Site(start, end, _adjoining(change, file, start, -1), _adjoining(change, file, end, 1))


def _adjoining(change: Change, file: Tokens, at: int, step: int) -> int:
    lines = change.before if step < 0 else change.after
    if not lines:
        if change.comments(step) & file.comments_before(at):
            return DISTINCTIVE
        return int(at == (0 if step < 0 else len(file)))
    ours = change.new
    there, here = (at, ours.end) if step > 0 else (at - len(lines[0]), ours.start - len(lines[0]))
    if (
        0 <= there < len(file)
        and file.starts_statement(there)
        and ours.tokens.indents[here] not in (None, file.indents[there])
    ):
        return 0
    matched = 0
    for line in lines:
        # A hunk that cannot see the opening bracket keeps a trailing comma that the file has shed.
        for words in (line, line[:-1]) if line[-1] == "," else (line,):
            start = at - len(words) if step < 0 else at
            ends_well = words is line or file.word(start + len(words)) in CLOSERS
            if start >= 0 and file.words[start : start + len(words)] == words and ends_well:
                matched, at = matched + len(line), at + step * len(words)
                break
        else:
            break
    return matched


def _reads_the_same(side: Side, file: Tokens, start: int) -> bool:
    """The tokens are equal. So must be the indentation, and nothing may be joined on at either end."""
    ours = side.tokens
    shift, end = start - side.start, start + side.end - side.start
    if any(not file.depths[at] and file.indents[at] != ours.indents[at - shift] for at in range(start, end)):
        return False
    previous, wanted = file.word(start - 1), ours.word(side.start - 1)
    is_free = file.starts_statement(start) or file.is_text(start)
    if not (is_free or previous == wanted or {previous, wanted} <= _SEPARATORS):
        return False
    if file.starts_statement(end) or file.is_text(end - 1):
        return True
    following, wanted = file.word(end), ours.word(side.end)
    if not file.depths[end]:
        return following == wanted and ours.indents[side.end] is None
    return (
        following == wanted or file.words[end - 1] in _SEPARATORS or (following == "," and wanted in CLOSERS)
    )
