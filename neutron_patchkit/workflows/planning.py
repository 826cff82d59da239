"""A series meets a tree, and gives a ChangeSet."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, reduce
from operator import or_

from ..errors import PatchkitError, Refusal, own_errors
from ..patch.apply import apply_series
from ..patch.changeset import ChangeSet
from ..patch.model import Files, Series
from ..patch.problems import ApplyError
from ..patch.scope import is_migration
from ..trees import Tree, TreeLike, open_tree
from ..trees.base import Installed

SeriesLike = Series | Iterable[Series]
REMOVE_OVERRIDE = (
    "Remove the image override rather than ship an unmodified image: `patchkit override --remove`."
)
_PYC_HEADER = 16


def listed(series: SeriesLike) -> list[Series]:
    every = [series] if isinstance(series, Series) else list(series)
    if not every:
        raise PatchkitError("no series was given")
    return every


def unjudged_packages(every: list[Series]) -> list[str]:
    """Packages that the settings also patch in the image."""
    judged = {each.package.name for each in every}
    return sorted({name for each in every for name in each.package.image_packages} - judged)


def only(series: SeriesLike) -> Series:
    first, *others = listed(series)
    if others:
        names = ", ".join(each.package.name for each in (first, *others))
        raise PatchkitError(f"say which package with --package: {names}")
    return first


def is_whole_image(every: list[Series]) -> bool:
    """Whether these are all the series of the image, so that their end is the override's."""
    return not unjudged_packages(every) and not any(each.package.hosts_only for each in every)


def meet(series: SeriesLike, tree: TreeLike) -> tuple[list[Series], Tree]:
    """The arguments of a public function, with the tree told what will be read from it."""
    every, tree = listed(series), open_tree(tree)
    for each in every:
        tree.expect(each.package, each.paths)
    return every, tree


@own_errors()
def plan(series: SeriesLike, tree: TreeLike, *, platform: str = "") -> ChangeSet:
    """Apply the series to the tree's files, in memory. Raises ApplyError with every hunk that fails."""
    every, tree = meet(series, tree)
    plans = []
    for each in (each for each in every if each.patches):
        first, *others = (plan_copy(each, copy) for copy in tree.open_for(each.package, platform))
        if any((other.files, other.site) != (first.files, first.site) for other in others):
            raise PatchkitError(
                "the platforms need different overlays", where=tree.name, hint="choose one with --platform"
            )
        plans.append(replace(first, base=tree.name))
    if len({each.site for each in plans}) > 1:
        raise PatchkitError(
            "the packages are in different folders", where=tree.name, hint="choose one with --package"
        )
    return reduce(or_, plans, ChangeSet(tree.name, drop_override=is_whole_image(every)))


def plan_copy(series: Series, copy: Installed, base: Files | None = None) -> ChangeSet:
    """`base` stands in for the copy's own files, on a host that is already patched."""
    base = copy.read(series.paths) if base is None else base
    after, problems = apply_series(series, base)
    if problems:
        raise ApplyError(problems, copy.name)
    touched = {path: after.get(path) for path in sorted(series.paths) if after.get(path) != base.get(path)}
    if series.patches and not touched:
        raise Refusal("the patches cancel each other out", where=series.folder, hint="drop them")
    for obstacle in _obstacles(copy, {path: file is not None for path, file in touched.items()}):
        raise Refusal(obstacle, where=copy.name, hint="the patch cannot take effect on this base; rework it")
    bytecode = dict.fromkeys(copy.unseen_bytecode(base.keys() & touched.keys()), b"")
    bytecode |= {path: file.data[:_PYC_HEADER] for path, file in copy.read(copy.bytecode(touched)).items()}
    outside = [diff.path for _, commit in series.commits() for diff in commit.outside]
    return ChangeSet(
        copy.name,
        copy.site,
        tuple(patch.name for patch in series.patches),
        touched,
        {path: base[path] for path in touched if path in base},
        bytecode,
        tuple(dict.fromkeys(outside)),
        tuple(path for path, file in touched.items() if file and is_migration(path)),
    )


def _obstacles(copy: Installed, exists_after: dict[str, bool]) -> Iterator[str]:
    """What would keep a written file from being there, or from being the one that Python imports."""
    listing = cache(copy.listing)
    for path in (path for path, exists in exists_after.items() if exists):
        folder, name = posixpath.split(path)
        if listing(folder).get(name):
            yield f"{path} is a folder in the base"
        above = folder
        while "/" in above and not listing(above):
            is_listed = posixpath.basename(above) in listing(posixpath.dirname(above))
            if exists_after.get(above) or (is_listed and copy.read([above])):
                yield f"{above} is a file, and the patch needs it as a folder"
            above = posixpath.dirname(above)
        if name.endswith(".py"):
            stem, marker = name[:-3], f"{path[:-3]}/__init__.py"
            if exists_after.get(marker, stem in listing(folder) and "__init__.py" in listing(path[:-3])):
                yield f"Python would import {marker} in place of {path}"
            for other in listing(folder):
                if other.endswith(".so") and re.fullmatch(rf"{re.escape(stem)}(\.[^.]+)?\.so", other):
                    yield f"Python would import the compiled {folder}/{other} in place of {path}"
