"""The bases that a series was made for, as each of its commits finds them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial

from ..errors import PatchkitError
from ..patch.apply import apply_commit
from ..patch.model import Commit, File, Files, Series
from ..trees import Tree
from .model import Project

Opener = Callable[[], Tree]


class OldBase:
    """Nothing is read until a commit's files are asked for."""

    def __init__(self, series: Series, read: Callable[[set[str]], Files]) -> None:
        self._series, self._read = series, read
        self._commits = [commit for _, commit in series.commits()]
        self._numbers = {id(commit): number for number, commit in enumerate(self._commits)}
        self._states: dict[frozenset[str], list[dict[str, File]]] = {}

    @classmethod
    def in_tree(cls, series: Series, tree: Opener | None, notes: list[str]) -> "OldBase":
        """Return the old base that a tree holds. One that cannot be read is noted, and fits nothing."""
        return cls(series, partial(_read, series, tree, notes))

    def before(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        """Return the series' files and `others`, after the earlier commits, if the commit applies to them."""
        key, number = frozenset(others), self._numbers.get(id(commit), len(self._commits))
        if key not in self._states:
            self._states[key] = [dict(self._read(self._series.paths | key))]
        states = self._states[key]
        if not states[0]:
            return None
        for earlier in self._commits[len(states) - 1 : number]:
            states.append(dict(states[-1]))
            apply_commit(earlier, states[-1])
        return None if apply_commit(commit, dict(states[number])) else states[number]


def _read(series: Series, opener: Opener | None, notes: list[str], paths: set[str]) -> Files:
    try:
        if opener is not None:
            tree = opener()
            tree.expect(series.package, series.paths)
            return tree.open(series.package)[0].read(paths)
    except PatchkitError as error:
        notes.append(f"the old base is unavailable, so the patches' own context stands in: {error}")
    return {}


def first_fitting(
    series: Series, trees: Iterable[Opener], notes: list[str]
) -> Callable[[Commit], Files | None]:
    """Return what gives a commit its files from the first of these trees that it applies to."""
    bases = cache(lambda: [OldBase.in_tree(series, tree, notes) for tree in trees])

    def before(commit: Commit) -> Files | None:
        return next(filter(None, (base.before(commit) for base in bases())), None)

    return before


def bases_of(project: Project, series: Series) -> Iterator[Opener]:
    """Yield the settings' base for each image that takes this series, its own image's first."""
    images = project.images if series.settings_folder and not series.package.hosts_only else ()
    for image in sorted(images, key=lambda image: image.name != series.image):
        is_user = any(each.folder.resolve() == series.folder.resolve() for each in image.carries)
        if image.base and (is_user or image.name == series.image):
            yield image.tree
