"""Why a base that has a patch's lines may still lack their effect. Each rule returns its reason, or ""."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from ..syntax.canonical import MISSING, Member, Scope
from ..syntax.flow import interfering, outermost_loop
from ..syntax.lines import Key, Line
from .changes import Change
from .model import quoted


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


def marks(lines: Iterable[Line]) -> Counter[str]:
    """Count the statements under any headers, and what they call, which outlasts a change of arguments."""
    return Counter(chain.from_iterable([line.marks for line in lines]))


def with_helpers(lines: list[Line], module: Scope, path: Sequence[Member]) -> list[Line]:
    """Return these lines of the scope at `path`, and those of the module's functions that they call."""
    names = {call.rpartition(".")[2] for line in lines for call in line.calls}
    paths = [(*path[:depth], (name, 0)) for depth in range(len(path) + 1) for name in names]
    return lines + [line for each in paths if each != tuple(path) for line in module.find(each).lines]


def taken_out(change: Change) -> set[str]:
    """Return the marks of the statements that the patch replaces or moves, and of the calls that it drops."""
    return {line.text for line in change.removed} | (marks(change.removed) - marks(change.added)).keys()


def lives_on(change: Change, new: Scope, base: Scope) -> str:
    """Find a statement or call that the patch takes out, and that the base's module has once more."""
    dropped = taken_out(change)
    if not dropped:
        return ""
    ours, theirs = (
        marks(with_helpers(side.find(change.path).lines, side, change.path)) for side in (new, base)
    )
    surplus = dropped & (theirs - ours).keys()
    return f"also has {quoted(min(surplus))}, which the patch takes out" if surplus else ""


def rebound(changed: list[Line], new: Scope, base: Scope) -> str:
    ours, theirs = ([scope.lines[at].key for at in interfering(changed, scope)] for scope in (new, base))
    return "" if ours == theirs else "other lines set the same names"


def _jumps(lines: list[Line]) -> list[Key]:
    return [(line.headers, line.jump) for line in lines if line.jump]


def jumped_over(new: Around, base: Around) -> str:
    return "" if _jumps(new.earlier) == _jumps(base.earlier) else "the jumps or decorators before it differ"


def reordered(new: Around, base: Around) -> str:
    for parts in (
        (new.above, base.above, new.below, base.below),
        (new.below, base.below, new.above, base.above),
    ):
        if [line.key for line in parts[0]] != [line.key for line in parts[1]]:
            side, now_side, other, now_other = map(marks, parts)
            for mark in sorted(now_side - side):
                if other[mark] > now_other[mark] or (other[mark] and not side[mark]):
                    return f"{quoted(mark)} is on its other side"
    return ""


def fed_otherwise(run: list[Line], new: Around, base: Around) -> str:
    """Find a name that the run or one of its conditions reads, and that gets another value."""
    conditions = {*run[0].headers, *(header.removesuffix(" else") for header in run[0].headers)}
    guards = [line for line in new.above if line.text in conditions]
    read = {name for line in guards + run for name in line.reads}
    ours, theirs = (
        Counter(
            (name, line.text)
            for line in side.earlier
            for name in read.intersection(line.binds | line.empties)
        )
        for side in (new, base)
    )
    apart = (ours - theirs) + (theirs - ours)
    return f"other lines set `{min(apart)[0]}`, which it reads" if apart else ""


def unused(run: list[Line], new: Around, base: Around) -> str:
    """Find what may keep a value that the run sets from the lines that use it."""
    mutated = {name for line in run for name in line.mutates}
    local = {name for name in mutated if any(name in line.binds for line in new.above)}
    for name in sorted(local.union(*(line.binds for line in run))):
        ours, theirs = (
            [at for at, line in enumerate(side.below) if name in line.reads] for side in (new, base)
        )
        if Counter(new.below[at].headers for at in ours) - Counter(base.below[at].headers for at in theirs):
            return f"`{name}`, which it sets, is used less or under other conditions"
        if ours and _jumps(new.below[: ours[-1]]) != _jumps(base.below[: theirs[len(ours) - 1]]):
            return f"the jumps between it and the uses of `{name}` differ"
    return ""


def undefined(change: Change, new: Scope, base: Scope) -> str:
    """Find a global name that the patch's lines use, and that the base's module does not set."""
    read = {name for line in change.added for name in line.reads}
    ours, theirs = (
        {name for at in module.bearing_on(read) for name in module.lines[at].binds} for module in (new, base)
    )
    lacking = (read & ours) - theirs
    return f"the module does not set `{min(lacking)}`" if lacking else ""


def defined_elsewhere(change: Change, new: Scope, base: Scope) -> str:
    """Find a definition that only the base has, and that stands in for one that the patch changes."""
    if not change.path:
        return ""
    *owner, (name, nth) = change.path
    if change.new is MISSING:
        for earlier in range(nth):
            if new.find([*owner, (name, earlier)]).keys != base.find([*owner, (name, earlier)]).keys:
                return f"the `{name}` that is left is another one"
    for relative in _relatives(owner[0][0], base, with_parents=change.new is MISSING) if owner else ():
        ours, theirs = (side.find([(relative, 0), (name, 0)]) for side in (new, base))
        extends_it = change.new is not MISSING and any("super" in line.calls for line in theirs.lines)
        if ours is MISSING and theirs is not MISSING and not extends_it:
            return f"{relative} now defines `{name}`"
    return ""


def _relatives(name: str, module: Scope, *, with_parents: bool) -> Iterator[str]:
    """Yield the module's classes that derive from this one, and perhaps those that it derives from."""
    for line in module.lines:
        if with_parents and line.defines == name:
            yield from line.parents
        elif name in line.parents:
            yield line.defines
