"""Which of a series' files count, by what a copy of the package has and what its distribution recorded."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Protocol

from ..runtime.lazy import lazy
from .model import Commit, FileDiff, Series
from .scope import can_skip, is_excluded, is_for_developers, top_of

_SOURCE_ROOT = re.compile(r"^(?:src|lib)/")
_OPTIONAL_FOLDER = re.compile(r".*?/(?:_?tests|test|newsfragments)(?=/)")
_TEST_MODULE = re.compile(r"(?:test_\w*|\w*_test|conftest)\.py")
_SCRIPT = re.compile(r"(?:\.\./.*bin|[^/]*\.data/scripts)/([^/]*)")
_DATA = re.compile(r"\.\./|[^/]*\.data/")


class Contents(Protocol):
    """What is known of a copy of a package, by paths relative to site-packages."""

    @property
    def record(self) -> Collection[str]: ...

    @property
    def top_level(self) -> Collection[str]: ...

    def listing(self, folder: str) -> Collection[str]: ...

    def names(self) -> Iterator[str]: ...


def possible_paths(series: Series) -> set[str]:
    """Return the paths that the series could change in some copy."""
    outside = (path for _, commit in series.commits() for diff in commit.outside for path in diff.paths)
    places = (_in_site(path) for path in outside if not is_for_developers(path))
    return series.paths | {place for place in places if top_of(place).isidentifier()}


def scoped(series: Series, *copies: Contents) -> Series:
    """Return the series with its distribution's other packages in it, and without what is not installed.

    With several copies, a file counts if it counts in one of them.
    """
    scopes_by_exclude = {
        globs: [_Scope(replace(series, package=series.package.excluding(globs)), copy) for copy in copies]
        for globs in {patch.exclude for patch in series.patches}
    }

    def sort(commit: Commit, scopes: list["_Scope"]) -> Commit:
        left_out = [diff for diff in commit.diffs if all(scope.leaves_out(diff) for scope in scopes)]
        inside = [diff for diff in commit.diffs if diff not in left_out]
        outside, misplaced = [], []
        for diff in commit.outside:
            if any(scope.is_in_sibling(diff) for scope in scopes):
                if not all(scope.leaves_out(_as_installed(diff)) for scope in scopes):
                    inside.append(_as_installed(diff))
                    continue
            elif reason := next(filter(None, (scope.obstacle(diff) for scope in scopes)), ""):
                misplaced.append((diff, reason))
            outside.append(diff)
        return commit._replace(diffs=(*inside,), outside=(*outside, *left_out), misplaced=(*misplaced,))

    patches = (
        patch._replace(commits=tuple(sort(each, scopes_by_exclude[patch.exclude]) for each in patch.commits))
        for patch in series.patches
    )
    return replace(series, patches=(*patches,))


def _in_site(path: str) -> str:
    return _SOURCE_ROOT.sub("", path)


def _as_installed(diff: FileDiff) -> FileDiff:
    return diff._replace(
        old_path=diff.old_path and _in_site(diff.old_path), new_path=diff.new_path and _in_site(diff.new_path)
    )


class _Scope:
    """What one copy shows of a series' files."""

    def __init__(self, series: Series, copy: Contents) -> None:
        self._package, self._copy = series.package, copy
        diffs = (diff for _, commit in series.commits() for diff in commit.diffs + commit.outside)
        self._created = {_in_site(diff.path) for diff in diffs if diff.new_path not in (None, diff.old_path)}

    def _has(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return name in self._copy.listing(folder)

    def _is_importable(self, top: str) -> bool:
        return top.isidentifier() and (self._has(f"{top}/__init__.py") or self._has(f"{top}.py"))

    def leaves_out(self, diff: FileDiff) -> bool:
        """Tell whether the diff is of a package's tests or notes that the distribution does not install."""
        return all(map(self._is_left_out, diff.paths))

    def _is_left_out(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        if optional := _OPTIONAL_FOLDER.match(path):
            is_absent = not self._has(optional[0]) and f"{optional[0]}/__init__.py" not in self._created
        elif path in self._created:
            return False
        elif _TEST_MODULE.fullmatch(name):
            is_absent = not any(map(_TEST_MODULE.fullmatch, self._copy.listing(folder)))
        else:
            is_absent = name.endswith((".md", ".rst")) and not self._has(path)
        return is_absent and path not in self._copy.record

    def is_in_sibling(self, diff: FileDiff) -> bool:
        """Tell whether the diff can be applied to another package or module of the same distribution."""
        return not diff.unsupported and all(map(self._is_sibling, diff.paths))

    def _is_sibling(self, path: str) -> bool:
        top = top_of(_in_site(path))
        if top == self._package.name or not top.isidentifier() or is_excluded(path, self._package):
            return False
        if is_for_developers(path) and not (self._has(top) or self._has(f"{top}.py")):
            return False
        if "/" not in _in_site(path) and not path.endswith(".py"):
            return False
        if self._copy.top_level:
            return top in self._copy.top_level
        return self._is_importable(top) and not is_for_developers(path) and can_skip(path, self._package)

    def obstacle(self, diff: FileDiff) -> str:
        """Return why a diff outside the package can be neither applied nor skipped. Empty if it can be."""
        paths = [diff.path] if diff.is_copy else diff.paths
        open_paths = (p for p in paths if can_skip(p, self._package) and not is_excluded(p, self._package))
        return next(filter(None, (self._obstacle(path, diff) for path in open_paths)), "")

    def _obstacle(self, path: str, diff: FileDiff) -> str:
        place, name = _in_site(path), posixpath.basename(path)
        top = top_of(place)
        if top == self._package.name:
            return ""
        if self._is_sibling(path):
            return f"{diff.unsupported or 'a move across its edge'} is not supported inside {top}"
        if is_for_developers(path) and not path.startswith("tools/"):
            return ""
        if name in self._scripts or (path.startswith("scripts/") and not self._copy.record):
            return "a script, which is installed where an overlay cannot carry the change"
        if is_for_developers(path):
            return ""
        if place in self._copy.record or any(each.endswith(f"/{path}") for each in self._data):
            return "installed outside the packages, so an overlay cannot carry the change"
        if self._is_importable(top) or (self._copy.top_level and "/" in place and self._has(place)):
            return f"{top} is installed, but not by {self._package.project}, so it needs its own series"
        if top.isidentifier() and self._created & {f"{top}.py", f"{top}/__init__.py"}:
            return f"the series adds {top} at the top level, and only a build could tell if that is installed"
        if meant := self._namesake(place):
            return f"it seems to be the installed {meant}, under another path or -p level"
        return ""

    def _namesake(self, place: str) -> str:
        """Return the package's file that this path names with too many folders, or with too few."""
        _, found, rest = place.partition(f"/{self._package.name}/")
        longer = [f"{self._package.name}/{rest}"] if found else []
        if place.endswith(f"/{self._package.name}.py") and self._has(f"{self._package.name}.py"):
            return f"{self._package.name}.py"
        return next(iter(longer or [name for name in self._names if name.endswith(f"/{place}")]), "")

    @lazy
    def _names(self) -> list[str]:
        return sorted(self._copy.names())

    @lazy
    def _scripts(self) -> set[str]:
        return {found[1] for found in map(_SCRIPT.fullmatch, self._data) if found}

    @lazy
    def _data(self) -> list[str]:
        """What RECORD lists outside site-packages."""
        return list(filter(_DATA.match, self._copy.record))
