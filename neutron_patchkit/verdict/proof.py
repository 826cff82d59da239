"""Proving from three whole modules that the base has a patch. docs/verdicts.md gives the rules in words.

Only equal lines grant a proof: a scope that is equal as a whole, or a run that `_place` finds.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..syntax.canonical import MISSING, Scope
from ..syntax.flow import interfering, undoing
from ..syntax.lines import Key, Line
from . import doubts
from .changes import Change, Run, changes, definitions, differing
from .doubts import Around
from .model import MOST_LINES_SHOWN, Evidence, Finding, quoted, shown

_EDGE: Key = ((), "")
_MOST_OF_A_SIDE = 4


class Doubt(NamedTuple):
    finding: Finding
    reason: str
    cause: tuple[Scope, int] | None = None
    """The line of the base that raises it."""


def prove(old: Scope, new: Scope, base: Scope, *, has_context: bool) -> Iterator[Evidence]:
    """Yield what the base shows of each scope that the patch changes.

    `has_context` says that the patch reverses exactly, so that its own context stands in for neighbours.
    """
    every = list(changes(old, new))
    used = {name for change in every for line in change.added + change.removed for name in line.reads}
    for change in every:
        theirs = base.find(change.path)
        if change.new is MISSING:  # the scope around it must lack its definition
            if reason := doubts.defined_elsewhere(change, new, base):
                yield Evidence("unknown", f"the patch removes {change.name}, but {reason}")
        elif theirs is MISSING:
            yield Evidence("absent" if change.old is MISSING else "unknown", f"the base has no {change.name}")
        elif theirs.keys == change.old.keys:
            yield _evidence(change, theirs, Doubt("absent", "is as it was before the patch"))
        else:
            doubt = next(_in_scope(change, theirs, used, has_context), None)
            doubt = doubt or next(_around_scope(change, new, base), None)
            yield _evidence(change, theirs, doubt or Doubt("found", "has the change"))


def _in_scope(change: Change, base: Scope, used: set[str], has_context: bool) -> Iterator[Doubt]:
    old, new = change.old, change.new
    if base.keys == new.keys:
        return
    for removed, added in change.runs:
        statements = [
            index for index in added if not _only_provides(new.lines[index], new, old, used, is_added=True)
        ]
        replaced = [line for line in removed if not _only_provides(line, old, new, used, is_added=False)]
        if statements:
            run = Run(replaced, range(statements[0], statements[-1] + 1))
            yield from _run_doubts(run, new, base, has_context)
        elif replaced:
            seems_gone = set(new.keys) <= set(base.keys) and not set(base.keys) & {
                line.key for line in replaced
            }
            reason = "differs from the patched code, so the removal cannot be proved"
            yield Doubt("reworked" if seems_gone else "unknown", reason)
        for index in sorted(set(added).difference(statements)):
            yield from _definition_doubts(new, index, base, is_added=True)
        for line in removed:
            if line not in replaced and doubts.rebound([line], new, base):
                yield Doubt("unknown", f"still has {quoted(line.text)}, or another line that sets its name")


def _only_provides(line: Line, scope: Scope, other: Scope, used: set[str], *, is_added: bool) -> bool:
    """Tell whether a line that `other` lacks only provides a name, and so needs no neighbours.

    An import may be there for its effect, as may whatever is removed, unless the patch's code uses the name.
    """
    if (
        scope.is_function
        or not (line.defines or line.is_import or line.is_constant)
        or line.key in other.keys
    ):
        return False
    if line.is_constant and interfering([line], other):
        return False
    is_used = any(name.partition(".")[0] in used or f"self.{name}" in used for name in line.binds)
    return is_used or (is_added and not line.is_import)


def _around_scope(change: Change, new: Scope, base: Scope) -> Iterator[Doubt]:
    """Yield the doubts that the rest of the module raises."""
    for (ours, index), (theirs, _) in zip(
        definitions(new, change.path), definitions(base, change.path), strict=True
    ):
        if ours.keys != theirs.keys:
            yield from _definition_doubts(ours, index, theirs, is_added=False)
    for rule in (doubts.lives_on, doubts.undefined, doubts.defined_elsewhere):
        if reason := rule(change, new, base):
            yield Doubt("reworked", f"has the change, but {reason}")


def _definition_doubts(new: Scope, index: int, base: Scope, *, is_added: bool) -> Iterator[Doubt]:
    line, ours = new.lines[index], range(index, index + 1)
    at = _place(new.keys, ours, base.keys)
    if at is None:
        twins = [at for at, other in enumerate(base.lines) if other.text == line.text]
        doubt = Doubt("unknown", f"differs in where or how often it has {quoted(line.text)}")
        yield _worst(doubt, new, ours, base, twins[:1])
        return
    theirs = range(at, at + 1)
    sides = Around.of(new, ours), Around.of(base, theirs)
    reason = doubts.rebound([line], new, base) or doubts.jumped_over(*sides)
    # Only a plain definition runs no code, and so need not keep its order.
    if is_added and not reason and (not line.defines or line.node.decorator_list):
        reason = doubts.reordered(*sides)
    if reason:
        yield _worst(Doubt("reworked", f"has the change, but {reason}"), new, ours, base, theirs)


def _run_doubts(run: Run, new: Scope, base: Scope, has_context: bool) -> Iterator[Doubt]:
    ours = run.added
    with_neighbours = range(ours.start, ours.stop + 2)
    between_them = _place([_EDGE, *new.keys, _EDGE], with_neighbours, [_EDGE, *base.keys, _EDGE])
    at = _place(new.keys, ours, base.keys) if between_them is None else between_them
    if at is None:
        yield Doubt("unknown", "differs from the patched code")
        return
    theirs = range(at, at + len(ours))
    lines, sides = new.lines[ours.start : ours.stop], (Around.of(new, ours), Around.of(base, theirs))
    reason = (
        doubts.rebound(lines + run.removed, new, base)
        or doubts.jumped_over(*sides)
        or doubts.reordered(*sides)
        or doubts.fed_otherwise(lines, *sides)
        or doubts.unused(lines, *sides)
    )
    if not reason and between_them is None and not has_context:
        reason = "beside other lines"
    if reason:
        yield _worst(Doubt("reworked", f"has the change, but {reason}"), new, ours, base, theirs)


def _place(new: list[Key], run: range, base: list[Key]) -> int | None:
    """Return where the base has these lines unbroken, if it has them as often as the new scope does."""
    wanted = new[run.start : run.stop]
    ours, theirs = (
        [at for at, key in enumerate(keys) if key == wanted[0] and keys[at : at + len(wanted)] == wanted]
        for keys in (new, base)
    )
    return theirs[ours.index(run.start)] if len(ours) == len(theirs) else None


def _worst(doubt: Doubt, new: Scope, ours: Iterable[int], base: Scope, theirs: Iterable[int]) -> Doubt:
    """Return the doubt, or a graver one if only the base surely undoes these lines."""
    for index, at in zip(ours, theirs, strict=False):
        meant = {how for _, how in undoing(new, index)}
        for cause, how in undoing(base, at):
            if how not in meant:
                return Doubt("undone", f"has the change, but {how}", (base, cause))
    return doubt


def _evidence(change: Change, base: Scope, doubt: Doubt) -> Evidence:
    detail = f"{change.name} {doubt.reason}"
    if doubt.cause:
        scope, index = doubt.cause
        lines = shown([], [scope.lines[index].text])
        return Evidence(doubt.finding, detail, line=scope.number(index), differences=lines)
    stretches = [] if doubt.finding in ("found", "absent") else _stretches_apart(change, base)
    if not stretches or not base.lines:
        return Evidence(doubt.finding, detail, line=base.number(0) if base.definition else 0)

    def texts(scope: Scope, indexes: range) -> list[str]:
        found = ["    " * len(scope.lines[at].headers) + scope.lines[at].text for at in indexes]
        return [*found[: _MOST_OF_A_SIDE - 1], "…"] if len(found) > _MOST_OF_A_SIDE else found

    apart = [
        line for ours, theirs in stretches for line in shown(texts(change.new, ours), texts(base, theirs))
    ]
    first = min(stretches[0][1].start, len(base.lines) - 1)
    return Evidence(doubt.finding, detail, line=base.number(first), differences=(*apart[:MOST_LINES_SHOWN],))


def _stretches_apart(change: Change, base: Scope) -> list[tuple[range, range]]:
    """Return where the base differs from the patched scope, the nearest to the patch's own lines first."""

    def distance(stretch: tuple[range, range]) -> int:
        ours = stretch[0]
        return min(
            max(run.added.start - ours.stop + 1, ours.start - run.added.stop + 1, 0) for run in change.runs
        )

    # One new header changes every line under it, so go by the statements alone if they differ.
    ours, theirs = ([line.text for line in scope.lines] for scope in (change.new, base))
    return sorted([*differing(ours, theirs)] or differing(change.new.keys, base.keys), key=distance)
