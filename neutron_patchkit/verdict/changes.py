"""What a patch changes in each scope of a module."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ..syntax.canonical import Member, Scope
from ..syntax.lines import Line


class Run(NamedTuple):
    """Adjacent lines of the old scope, and the indexes of those that the new scope has in their place."""

    removed: list[Line]
    added: range


class Change(NamedTuple):
    path: tuple[Member, ...]
    old: Scope
    new: Scope
    runs: list[Run]

    @property
    def name(self) -> str:
        return ".".join(name for name, _ in self.path) or "the module"

    @property
    def added(self) -> list[Line]:
        return [self.new.lines[index] for run in self.runs for index in run.added]

    @property
    def removed(self) -> list[Line]:
        return [line for run in self.runs for line in run.removed]


def changes(old: Scope, new: Scope, path: tuple[Member, ...] = ()) -> Iterator[Change]:
    """Yield each scope that differs between two versions. One that a version lacks is `MISSING` there."""
    if old.keys != new.keys:
        runs = [Run(old.lines[gone.start : gone.stop], come) for gone, come in differing(old.keys, new.keys)]
        yield Change(path, old, new, runs)
    # Equal text was parsed only once, so a definition that both versions have is one object.
    unshared = {line.defines for line in set(old.lines).symmetric_difference(new.lines)}
    repeated = {name for side in (old, new) for name, found in side.indexes.items() if len(found) > 1}
    for name in sorted((unshared | repeated) - {""}, key=lambda name: (new.indexes.get(name, []), name)):
        for nth in range(max(len(side.indexes.get(name, ())) for side in (old, new))):
            yield from changes(old.member((name, nth)), new.member((name, nth)), (*path, (name, nth)))


def differing(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Yield the indexes of each stretch in which two lists differ."""
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((at for at in range(shorter - head) if old[-1 - at] != new[-1 - at]), shorter - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    for tag, a, a_end, b, b_end in matcher.get_opcodes():
        if tag != "equal":
            yield range(head + a, head + a_end), range(head + b, head + b_end)


def definitions(module: Scope, path: Sequence[Member]) -> Iterator[tuple[Scope, int]]:
    """Yield each scope around the one at `path`, the module first, with the index of the next one's line."""
    scope = module
    for name, nth in path:
        index = scope.indexes[name][nth]
        yield scope, index
        scope = scope.inside(index)
