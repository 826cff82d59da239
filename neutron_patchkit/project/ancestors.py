"""The bases that a series was made for, as each of its commits finds them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.apply import apply_commit
from ..patch.model import Commit, File, Files, Patch, Series
from ..trees import Tree

Opener = Callable[[], Tree]


class OldBase:
    """Nothing is read until a commit's files are asked for."""

    def __init__(self, series: Series, read: Callable[[set[str]], Files]) -> None:
        self._series, self._read = series, read
        self._commits = [commit for _, commit in series.commits()]
        self._numbers = {id(commit): number for number, commit in enumerate(self._commits)}
        self._states: dict[frozenset[str], list[dict[str, File]]] = {}

    def _states_with(self, others: frozenset[str]) -> list[dict[str, File]]:
        if others not in self._states:
            self._states[others] = [dict(self._read(self._series.paths | others))]
        return self._states[others]

    def is_readable(self) -> bool:
        return bool(self._states_with(frozenset())[0])

    def before(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        """Return the series' files and `others`, after the earlier commits, if the commit applies to them."""
        number, states = (
            self._numbers.get(id(commit), len(self._commits)),
            self._states_with(frozenset(others)),
        )
        if not states[0]:
            return None
        for earlier in self._commits[len(states) - 1 : number]:
            states.append(dict(states[-1]))
            apply_commit(earlier, states[-1])
        return None if apply_commit(commit, dict(states[number])) else states[number]


class Ancestors:
    """Finds the files that a series' commits were made for. Nothing is read until they are asked for."""

    def __init__(
        self,
        series: Series,
        earlier: Sequence[Opener] = (),
        others: Sequence[Opener] = (),
        open_tree: Callable[[str], Tree] | None = None,
        upstream: StrPath = "",
        notes: list[str] | None = None,
    ) -> None:
        """`earlier` are bases that the series was on, and `others` any that it may fit.

        `open_tree` opens the base that an unsettled patch names.
        """
        self._series, self._upstream = series, upstream
        self._notes = [] if notes is None else notes
        self._earlier, self._others = ([*map(self._old_base, trees)] for trees in (earlier, others))
        names = {name for patch in series.patches for name in patch.fitted} if open_tree else ()
        self._named = {name: self._old_base(partial(open_tree, name)) for name in names if open_tree}
        self._fitted = {id(commit): patch.fitted for patch, commit in series.commits()}

    def _old_base(self, opener: Opener) -> OldBase:
        def read(paths: set[str]) -> Files:
            try:
                tree = opener()
                tree.expect(self._series.package, self._series.paths)
                return tree.open(self._series.package)[0].read(paths)
            except PatchkitError as error:
                self._notes.append(
                    f"the old base is unavailable, so the patches' own context stands in: {error}"
                )
                return {}

        return OldBase(self._series, read)

    def last_fitted(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        """Return the commit's files, and `others`, from a base that it was on before."""
        named = [self._named[name] for name in self._fitted.get(id(commit), ()) if name in self._named]
        return _first_fitting([*named, *self._earlier], commit, others)

    def of(self, commit: Commit) -> Files | None:
        """Return the commit's files from any base that it applies to."""
        return self.last_fitted(commit) or _first_fitting(self._others, commit, ())

    def to_merge(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        """Return the ancestor for a merge: from a base that it was on, or else by its index lines."""
        if found := self.last_fitted(commit, others):
            return found
        if self._upstream:
            from ..upstream.ancestor import indexed_files

            with suppress(PatchkitError):
                return indexed_files(self._upstream, commit, [each for _, each in self._series.commits()])
        return None

    def has_lost(self, patch: Patch) -> bool:
        """Tell whether the patch is unsettled, and no base that it names can be read."""
        return bool(patch.fitted) and not any(
            self._named[n].is_readable() for n in patch.fitted if n in self._named
        )


def _first_fitting(bases: Sequence[OldBase], commit: Commit, others: Collection[str]) -> Files | None:
    return next(filter(None, (base.before(commit, others) for base in bases)), None)
