"""Proving from three whole modules that the base has a patch. docs/verdicts.md gives the rules in words.

Only equal lines grant a proof, in `_place` and for a scope that is equal as a whole. All else withholds it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from ..syntax.canonical import MISSING, Key, Line, Scope
from ..syntax.flow import interfering, jump_of, outermost_loop, undoing
from .changes import Change, Run, changes, definitions, differing, helpers
from .model import MOST_LINES_SHOWN, Evidence, Finding, shown

_EDGE: Key = ((), "")


class Around(NamedTuple):
    """The lines of a scope on either side of a run."""

    above: list[Line]
    below: list[Line]
    earlier: list[Line]
    """Those that can run before it: all above it, and the rest of a loop that it is in."""

    @classmethod
    def of(cls, scope: Scope, run: range) -> "Around":
        above, below = scope.lines[: run.start], scope.lines[run.stop :]
        loop = outermost_loop(scope.lines[run.start].headers)
        looping = takewhile(lambda line: line.headers[: len(loop)] == loop, below) if loop else ()
        return cls(above, below, [*above, *looping])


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
        if change.new is MISSING:
            continue  # it is a removed line of the scope around it
        if theirs is MISSING:
            finding: Finding = "absent" if change.old is MISSING else "unknown"
            yield Evidence(finding, f"the base has no {change.name}")
        elif theirs.keys == change.old.keys:
            yield _evidence(change, theirs, Doubt("absent", "is as it was before the patch"))
        else:
            doubts = _in_scope(change, theirs, base, used, has_context)
            doubt = next(doubts, None) or next(_around_scope(change, new, base), None)
            yield _evidence(change, theirs, doubt or Doubt("found", "has the change"))


def _in_scope(
    change: Change, theirs: Scope, base: Scope, used: set[str], has_context: bool
) -> Iterator[Doubt]:
    new = change.new
    if theirs.keys == new.keys:
        return

    def is_declaration(line: Line, other_version: Scope) -> bool:
        """Tell whether the line only provides a name, and so means the same beside any neighbours."""
        is_used = any(name.partition(".")[0] in used or f"self.{name}" in used for name in line.binds)
        is_added = other_version is change.old
        if new.is_function or line.key in other_version.keys:
            return False
        if line.defines:
            return is_used or is_added
        if line.is_import:
            return is_used
        return line.is_constant and (is_used or is_added) and not interfering([line], other_version)

    for removed, added in change.runs:
        statements = [index for index in added if not is_declaration(new.lines[index], change.old)]
        replaced = [line for line in removed if not is_declaration(line, new)]
        if statements:
            run = Run(replaced, range(statements[0], statements[-1] + 1))
            yield from _run_doubts(run, change, theirs, base, has_context)
        elif replaced:
            is_gone = not _lives_on(replaced, change, theirs.lines) and set(new.keys) <= set(theirs.keys)
            reason = "differs from the patched code, so the removal cannot be proved"
            yield Doubt("reworked" if is_gone else "unknown", reason)
        for index in (index for index in added if index not in statements):
            yield from _declaration_doubts(new, index, theirs, is_added=True)
        for line in (line for line in removed if line not in replaced):
            if _rebound([line], new, theirs):
                yield Doubt("unknown", f"still has `{line.text}`, or another line that sets its name")


def _around_scope(change: Change, new: Scope, base: Scope) -> Iterator[Doubt]:
    """Yield the doubts that the base's definition of the scope is the one in use."""
    for (ours, index), (theirs, _) in zip(
        definitions(new, change.path), definitions(base, change.path), strict=True
    ):
        if ours.keys != theirs.keys:
            yield from _declaration_doubts(ours, index, theirs, is_added=False)


def _declaration_doubts(new: Scope, index: int, base: Scope, *, is_added: bool) -> Iterator[Doubt]:
    line = new.lines[index]
    at = _place(new.keys, range(index, index + 1), base.keys)
    if at is None:
        twins = [at for at, other in enumerate(base.lines) if other.text == line.text]
        doubt = Doubt("unknown", f"differs in where or how often it has `{line.text}`")
        yield _worst(doubt, new, [index], base, twins[:1])
        return
    ours, theirs = range(index, index + 1), range(at, at + 1)
    # Only a plain definition runs no code, and so need not keep its order.
    is_ordered = is_added and (not line.defines or bool(line.node.decorator_list))
    sides = Around.of(new, ours), Around.of(base, theirs)
    reason = _rebound([line], new, base) or _jumped_over(*sides)
    if is_ordered and not reason:
        reason = _reordered(*sides)
    if reason:
        yield _worst(Doubt("reworked", f"has the change, but {reason}"), new, ours, base, theirs)


def _run_doubts(run: Run, change: Change, base: Scope, module: Scope, has_context: bool) -> Iterator[Doubt]:
    new, ours = change.new, run.added
    with_neighbours = range(ours.start, ours.stop + 2)
    at = _place([_EDGE, *new.keys, _EDGE], with_neighbours, [_EDGE, *base.keys, _EDGE])
    if at is None:
        at = _place(new.keys, ours, base.keys)
        if at is None:
            yield Doubt("unknown", "differs from the patched code")
            return
        if not has_context:
            doubt = Doubt("reworked", "has the changed lines, but beside others")
            yield _worst(doubt, new, ours, base, range(at, at + len(ours)))
    theirs = range(at, at + len(ours))
    own = [line for line in base.lines if line.key not in new.keys]
    helping = [line for helper in helpers(module, change.path, own) for line in helper.lines]
    lines, sides = new.lines[ours.start : ours.stop], (Around.of(new, ours), Around.of(base, theirs))
    reason = (
        _lives_on(run.removed, change, base.lines + helping)
        or _rebound(lines + run.removed, new, base)
        or _jumped_over(*sides)
        or _reordered(*sides)
        or _fed_otherwise(lines, *sides)
        or _unused(lines, *sides)
    )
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


def marks(lines: Iterable[Line]) -> Counter[str]:
    """Count the statements under any headers, and what they call, which outlasts a change of arguments."""
    return Counter(mark for line in lines for mark in (line.text, *(f"{call}()" for call in line.calls)))


def _lives_on(replaced: list[Line], change: Change, base: list[Line]) -> str:
    old, new = marks(change.old.lines), marks(change.new.lines)
    texts = {line.text for line in replaced}
    surplus = marks(base) - new if replaced else Counter()
    for mark in marks(replaced):
        if surplus[mark] and (mark in texts or old[mark] > new[mark]):
            return f"also has `{mark}`, which the patch replaces"
    return ""


def _rebound(changed: list[Line], new: Scope, base: Scope) -> str:
    ours, theirs = ([scope.lines[at].key for at in interfering(changed, scope)] for scope in (new, base))
    return "" if ours == theirs else "other lines set the same names"


def _jumps(lines: list[Line]) -> list[Key]:
    return [(line.headers, jump) for line in lines if (jump := jump_of(line))]


def _jumped_over(new: Around, base: Around) -> str:
    return "" if _jumps(new.earlier) == _jumps(base.earlier) else "the jumps or decorators before it differ"


def _reordered(new: Around, base: Around) -> str:
    for side, other, now_side, now_other in (
        (marks(new.above), marks(new.below), marks(base.above), marks(base.below)),
        (marks(new.below), marks(new.above), marks(base.below), marks(base.above)),
    ):
        for mark in sorted(now_side - side):
            if other[mark] > now_other[mark] or (other[mark] and not side[mark]):
                return f"`{mark}` is on its other side"
    return ""


def _fed_otherwise(run: list[Line], new: Around, base: Around) -> str:
    """Return what may give the run, or a condition that it is under, another value."""
    guards = [line for line in new.above if any(header.startswith(line.text) for header in run[0].headers)]
    read = {name for line in guards + run for name in line.reads}

    def setters(lines: list[Line]) -> Counter[str]:
        return Counter(name for line in lines for name in line.binds & read)

    ours, theirs = setters(new.earlier), setters(base.earlier)
    apart = (ours - theirs) + (theirs - ours)
    return f"other lines set `{min(apart)}`, which it reads" if apart else ""


def _unused(run: list[Line], new: Around, base: Around) -> str:
    """Return what may keep a value that the run sets from the lines that use it."""
    local = {name for line in new.above for name in line.binds}
    for name in sorted({name for line in run for name in line.binds | (line.mutates & local)}):
        ours, theirs = (
            [at for at, line in enumerate(side.below) if name in line.reads] for side in (new, base)
        )
        if Counter(new.below[at].headers for at in ours) - Counter(base.below[at].headers for at in theirs):
            return f"`{name}`, which it sets, is used less or under other conditions"
        if ours and _jumps(new.below[: ours[-1]]) != _jumps(base.below[: theirs[len(ours) - 1]]):
            return f"the jumps between it and the uses of `{name}` differ"
    return ""


def _worst(doubt: Doubt, new: Scope, ours: Iterable[int], base: Scope, theirs: Iterable[int]) -> Doubt:
    """Return the doubt, or a graver one if only the base surely undoes these lines."""
    for index, at in zip(ours, theirs, strict=False):
        meant = {how for _, how in undoing(new, index)}
        for cause, how in undoing(base, at):
            if how not in meant:
                return Doubt("undone", f"has the change, but {how}", (base, cause))
    return doubt


def _evidence(change: Change, theirs: Scope, doubt: Doubt) -> Evidence:
    """Return the finding on one scope, with the lines in which the base differs, those of the patch first."""
    new, detail = change.new, f"{change.name} {doubt.reason}"
    if doubt.cause:
        scope, index = doubt.cause
        return Evidence(
            doubt.finding, detail, line=scope.number(index), differences=shown([], [scope.lines[index].text])
        )
    if doubt.finding in ("found", "absent"):
        return Evidence(doubt.finding, detail, line=theirs.number(0) if theirs.definition else 0)

    def distance(stretch: tuple[range, range]) -> int:
        ours = stretch[0]
        return min(max(run.added.start - ours.stop, ours.start - run.added.stop, 0) for run in change.runs)

    def texts(scope: Scope, indexes: range) -> list[str]:
        return ["    " * len(scope.lines[at].headers) + scope.lines[at].text for at in indexes]

    stretches = sorted(differing(new.keys, theirs.keys), key=distance)
    lines = [line for a, b in stretches for line in shown(texts(new, a), texts(theirs, b))]
    first = min(stretches[0][1].start, len(theirs.lines) - 1) if stretches else 0
    return Evidence(
        doubt.finding,
        detail,
        line=theirs.number(first) if theirs.lines else 0,
        differences=(*lines[:MOST_LINES_SHOWN],),
    )
