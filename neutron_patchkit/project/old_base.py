"""The base that a series was made for, as each of its commits finds it."""

from collections.abc import Callable, Collection

from ..errors import PatchkitError
from ..patch.apply import apply_commit
from ..patch.model import Commit, File, Files, Series
from ..trees import Tree


class OldBase:
    """Nothing is read until a commit's files are asked for."""

    def __init__(self, series: Series, tree: Callable[[], Tree] | None, notes: list[str]) -> None:
        self._series, self._tree, self._notes = series, tree, notes
        self._commits = [commit for _, commit in series.commits()]
        self._numbers = {id(commit): number for number, commit in enumerate(self._commits)}
        self._states: dict[frozenset[str], list[dict[str, File]]] = {}

    def before(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        """Return the series' files and `others`, after the earlier commits, if the commit applies to them."""
        key, number = frozenset(others), self._numbers.get(id(commit), len(self._commits))
        if key not in self._states:
            self._states[key] = [self._read(key)]
        states = self._states[key]
        if not states[0]:
            return None
        for earlier in self._commits[len(states) - 1 : number]:
            states.append(dict(states[-1]))
            apply_commit(earlier, states[-1])
        return None if apply_commit(commit, dict(states[number])) else states[number]

    def _read(self, others: frozenset[str]) -> dict[str, File]:
        try:
            if self._tree is not None:
                tree = self._tree()
                tree.expect(self._series.package, self._series.paths)
                return dict(tree.open(self._series.package)[0].read(self._series.paths | others))
        except PatchkitError as error:
            self._notes.append(f"the old base is unavailable, so the patches' own context stands in: {error}")
        return {}
