"""Finding a small set of commits that clears every obstacle, by trying sets. It knows nothing of git."""

import heapq
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

SECONDS = 30.0
_BROAD_TRIALS = 300

Chosen = frozenset[str]


class Trial(NamedTuple):
    obstacles: int
    """0 if the set will do."""
    remedies: Callable[[], Sequence[str]] = tuple
    """Returns the commits that may clear the first obstacle. It is called late, as it asks git."""


class Found(NamedTuple):
    chosen: Chosen
    """The best set, or where none will do, the one that came nearest."""
    suffices: bool
    is_cut_short: bool
    """Whether the time ran out."""


class _OutOfTime(Exception):
    pass


def smallest(attempt: Callable[[Chosen], Trial], cost: Callable[[Chosen], int]) -> Found:
    """Return the cheapest set found that will do. Each commit costs at least 1."""
    search = _Search(attempt, cost)
    is_cut_short = True
    with suppress(_OutOfTime):
        search.broadly()
        if not search.solutions:
            search.deeply()
        if search.solutions:
            search.prune()
        is_cut_short = False
    return Found(search.best(), bool(search.solutions), is_cut_short)


class _Search:
    def __init__(self, attempt: Callable[[Chosen], Trial], cost: Callable[[Chosen], int]) -> None:
        self._attempt, self._cost = attempt, cost
        self._deadline = time.monotonic() + SECONDS
        self._trials: dict[Chosen, Trial] = {}
        self.solutions: list[Chosen] = []

    def best(self) -> Chosen:
        if self.solutions:
            return min(self.solutions, key=self._cost)
        return min(self._trials, key=lambda chosen: (self._trials[chosen].obstacles, self._cost(chosen)))

    def _try(self, chosen: Chosen) -> Trial:
        if chosen not in self._trials:
            if self._trials and time.monotonic() > self._deadline:
                raise _OutOfTime
            self._trials[chosen] = self._attempt(chosen)
            self.solutions += [] if self._trials[chosen].obstacles else [chosen]
        return self._trials[chosen]

    def _extensions(self, chosen: Chosen) -> list[Chosen]:
        return [chosen | {commit} for commit in self._try(chosen).remedies() if commit not in chosen]

    def _can_improve(self, cost: int) -> bool:
        return not self.solutions or cost < self._cost(self.best())

    def broadly(self) -> None:
        """Extend the most promising set, one commit at a time, until none can beat the best."""
        queue = [(0, 0, Chosen())]
        while queue and len(self._trials) < _BROAD_TRIALS:
            chosen = heapq.heappop(queue)[2]
            for larger in self._extensions(chosen) if self._can_improve(self._cost(chosen) + 1) else ():
                if larger not in self._trials and self._can_improve(self._cost(larger)):
                    promise = self._cost(larger) + self._try(larger).obstacles
                    heapq.heappush(queue, (promise, len(self._trials), larger))

    def deeply(self) -> None:
        """Always take the best next commit. This reaches long chains, whose subsets are too many to try."""
        chosen = self.best()
        while not self.solutions and (larger := self._extensions(chosen)):
            chosen = min(larger, key=lambda each: self._try(each).obstacles)

    def prune(self) -> None:
        """Drop commits until each that is left is needed."""
        while any(not self._try(self.best() - {commit}).obstacles for commit in sorted(self.best())):
            pass
