"""The ChangeSet of one series on one copy of its package."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache

from ..errors import Refusal
from ..patch.apply import apply_series
from ..patch.changeset import ChangeSet, changes_between
from ..patch.levels import refuse_wrong_levels
from ..patch.model import Series
from ..patch.problems import ApplyError
from ..patch.scope import COMPILED_SOURCES, is_migration, is_test, top_of
from ..patch.scoping import scoped
from ..syntax.faults import BrokenCode
from ..trees.base import Installed
from .bringers import naming_bringers
from .declared import plan_declared, refuse_shared_entry_points
from .runnable import new_faults
from .sources import Overlay

_PYC_HEADER = 16


def plan_copy(
    series: Series, copy: Installed, pristine: Overlay | None = None, beside: Iterable[Series] = ()
) -> ChangeSet:
    """Return what the series changes in this copy.

    `pristine` stands in for the copy's own files, on a host that is already patched.
    """
    refuse_wrong_levels(series, copy.read, copy.name)
    series, beside = scoped(series, copy), list(beside)
    paths = series.paths
    _refuse_shared_files(series, copy, beside)
    pristine = copy.read(paths) if pristine is None else pristine
    base = {path: file for path, file in pristine.items() if file}
    after, problems = apply_series(series, base)
    refuse_shared_entry_points(series, copy, beside)
    declared = plan_declared(series, copy, pristine)
    if problems := problems + declared.problems:
        raise ApplyError(problems, copy.name)
    touched = {path: file for path, file in changes_between(base, after).items() if path in paths}
    if series.patches and not touched and not declared.files:
        raise Refusal("the patches cancel each other out", where=series.folder, hint="drop them")
    for obstacle in _obstacles(copy, {path: file is not None for path, file in touched.items()}):
        raise Refusal(obstacle, where=copy.name, hint="the patch cannot take effect on this base; rework it")
    with naming_bringers(series, copy, series.package.upstream):
        notes = refuse_broken(pristine, touched, copy, beside)
    bytecode = dict.fromkeys(copy.unseen_bytecode(touched), b"")
    bytecode |= {path: file.data[:_PYC_HEADER] for path, file in copy.read(copy.bytecode(touched)).items()}
    outside = [diff.path for _, commit in series.commits() for diff in commit.unread] + declared.skipped
    return ChangeSet(
        copy.name,
        copy.site,
        tuple(patch.name for patch in series.patches),
        {**touched, **declared.files},
        bytecode,
        tuple(dict.fromkeys(outside)),
        tuple(path for path, file in touched.items() if file and is_migration(path)),
        notes=(*notes, *declared.notes),
    )


def _refuse_shared_files(series: Series, copy: Installed, beside: list[Series]) -> None:
    """Refuse a file that two series change.

    Each series starts from the base's file, so one's result would replace the other's.
    """
    in_siblings = {path for path in series.paths if top_of(path) != series.package.name}
    for other in beside if in_siblings else ():
        if shared := sorted(in_siblings & scoped(other, copy).paths):
            message = f"the series of {series.package.name} and {other.package.name} both change {shared[0]}"
            hint = "keep a distribution's patches in one series, or name the file in one's `exclude`"
            raise Refusal(message, where=series.folder, hint=hint)


def refuse_broken(
    base: Overlay, changed: Overlay, copy: Installed, beside: Iterable[Series] = ()
) -> list[str]:
    """Raise BrokenCode if the changes give the code a new fault. Return notes on those in tests.

    `base` lies over the copy's own files, and has each changed file that existed. None marks a deletion.
    `beside` are the series of the tree's other packages.
    """
    faults = new_faults(base, changed, copy, beside)
    if fatal := [fault for fault in faults if not is_test(fault.path)]:
        raise BrokenCode(fatal, copy.name)
    return [f"a test cannot run, which does not stop the fix: {fault}" for fault in faults]


def _obstacles(copy: Installed, exists_after: dict[str, bool]) -> Iterator[str]:
    """Yield what would keep a written file from being there, or from being the one that Python imports."""
    listing = cache(copy.listing)
    for path in (path for path, exists in exists_after.items() if exists):
        folder, name = posixpath.split(path)
        if name.endswith(COMPILED_SOURCES) and not is_test(path):
            yield f"{path} is the source of a compiled module, which an overlay does not rebuild"
        if name.endswith(".po") and f"{name[:-3]}.mo" in listing(folder):
            yield f"Python would read the compiled {path[:-3]}.mo in place of {path}"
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
                    compiled = posixpath.join(folder, other)
                    yield f"Python would import the compiled {compiled} in place of {path}"
