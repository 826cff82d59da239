"""Finding a patch's -pN from its paths and the tree."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import PatchkitError
from .apply import fits
from .model import FileDiff, Files, Package, Patch, Series, encode
from .problems import ApplyError, Problem
from .scope import is_excluded
from .series import SeriesLine, line_of, parse_patch, readings

Read = Callable[[Collection[str]], Files]
"""Returns those of the paths that the tree has."""

# These mirror the package's folders, so a file in them only looks like one of the package.
_MIRROR = re.compile(r"(?:^|/)(?:tests?|testing|docs?|examples?)/", re.I)


@dataclass
class _Tree:
    read: Read
    added: set[str]
    """The files that earlier patches bring."""

    def support(self, patch: Patch) -> tuple[int, int]:
        """Count the diffs whose files the tree has, and those among them that fit."""
        files = self.read(patch.paths)
        known = [diff for diff in _inside(patch) if diff.old_path in files or diff.old_path in self.added]
        return len(known), sum(fits(diff, files) for diff in known)

    def takes_new_modules(self, patch: Patch) -> bool:
        """Tell whether the patch only creates files, and one is a module in a package of the tree."""
        modules = [PurePosixPath(diff.path) for diff in _inside(patch) if diff.path.endswith(".py")]
        beside = {str(folder / "__init__.py") for module in modules for folder in module.parents[:-1]}
        return not any(diff.old_path for diff in _inside(patch)) and bool(self.read(beside))


def at_its_level(data: bytes, line: SeriesLine, path: Path, package: Package, read: Read) -> Patch:
    """Return a new patch, read at the level at which it meets the tree. `line` has the level to prefer."""
    try:
        patch = parse_patch(data, line, path, package)
    except PatchkitError:
        others = list(readings(data, line, path, package))
        if not others:
            raise
        return max(others, key=_Tree(read, set()).support)
    return _better(patch, data, package, _Tree(read, set())) or patch


def refuse_wrong_levels(series: Series, read: Read, where: object) -> None:
    """Raise ApplyError for the patches that miss files of the tree only through their -pN."""
    problems = []
    tree = _Tree(read, set())
    for patch in series.patches:
        data = encode(
            "".join(diff.text for commit in patch.commits for diff in commit.diffs + commit.outside)
        )
        if better := _better(patch, data, series.package, tree):
            message = f"read with -p{patch.strip} it misses its files; -p{better.strip} finds them"
            problems.append(Problem(str(patch.path), 1, min(better.paths), "wrong-level", message))
        tree.added |= {diff.path for diff in _inside(better or patch) if diff.old_path != diff.path}
    if problems:
        raise ApplyError(problems, where)


def _inside(patch: Patch) -> Iterator[FileDiff]:
    return (diff for commit in patch.commits for diff in commit.diffs)


def _better(patch: Patch, data: bytes, package: Package, tree: _Tree) -> Patch | None:
    """Return the patch at a level that the tree bears out better than its own, if there is one."""
    own = package.excluding(patch.exclude)
    outside = [diff for commit in patch.commits for diff in commit.outside if not is_excluded(diff.path, own)]
    names_package = re.compile(rf'^(?:diff|---|\+\+\+) (?:.*[/" ])?{re.escape(package.name)}(?:/|\.py)', re.M)
    is_doubled = any(f"/{package.name}/" in path for path in patch.paths)
    if not is_doubled and not any(names_package.search(diff.text) for diff in outside):
        return None
    # A patch that meets the tree may also change a namesake, such as tests/pkg/__init__.py.
    if tree.support(patch)[0]:
        return None
    others = list(readings(data, line_of(patch), patch.path, package))
    if not others:
        return None
    best = max(others, key=tree.support)
    known, fitting = tree.support(best)
    if known:
        is_namesake = best.strip > patch.strip and all(_MIRROR.search(diff.path) for diff in outside)
        return best if fitting or not (patch.paths or is_namesake) else None
    if patch.paths:
        return None
    for other in others:
        is_mirrored = other.strip > patch.strip and all(_MIRROR.search(diff.path) for diff in outside)
        is_whole = not any(diff.old_path for diff in outside)
        if is_whole and not is_mirrored and tree.takes_new_modules(other):
            return other
    return None
