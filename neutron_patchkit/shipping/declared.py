"""What a series' entry points and requirements mean for one copy of a package."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..errors import Refusal
from ..patch import entry_points
from ..patch.declarations import declarations
from ..patch.model import File, Patch, Series, decode, encode
from ..patch.problems import Problem
from ..trees.base import Installed
from .requirements import check_requirements
from .sources import Overlay


class Declared(NamedTuple):
    files: dict[str, File]
    skipped: list[str]
    """The packaging files whose changes declare nothing."""
    notes: list[str]
    problems: list[Problem]


def entry_files(patches: Iterable[Patch], copy: Installed) -> list[str]:
    """Return where the copy keeps its entry points, if the patches change any."""
    if not any(map(entry_points.edits_of, patches)):
        return []
    folders = [folder for folder in copy.metadata_folders if copy.listing(folder)]
    return [f"{folder}/{entry_points.FILE_NAME}" for folder in folders]


def table_in(file: File | None) -> entry_points.Table:
    return entry_points.parse_table(decode(file.data) if file else "")


def plan_declared(series: Series, copy: Installed, pristine: Overlay) -> Declared:
    """Return the new entry_points.txt, and how the requirements stand. `pristine` lies over the copy."""
    read = [(diff.path, declarations(diff)) for _, commit in series.commits() for diff in commit.packaging]
    skipped = [path for path, found in read if not found.edits and not found.required]
    declared = Declared({}, skipped, *check_requirements(series.patches, copy))
    paths = entry_files(series.patches, copy)
    if not paths:
        declared.problems.extend(_homeless(series))
    found = {**copy.read(paths), **pristine}
    for path in paths:
        file = found.get(path)
        table = original = table_in(file)
        for patch in series.patches:
            changes, problems = entry_points.entry_changes(patch, table)
            declared.problems.extend(problems)
            for change, message in entry_points.conflicts(changes, table):
                declared.problems.append(
                    Problem(str(patch.path), change.patch_line, change.path, "other-entry", message)
                )
            table = entry_points.changed(table, changes)
        if table != original:
            declared.files[path] = (file or File(b""))._replace(data=encode(entry_points.table_text(table)))
    return declared


def refuse_shared_entry_points(series: Series, copy: Installed, beside: Iterable[Series]) -> None:
    """Fail if another series of the distribution changes them too, as one file would replace the other."""
    edits = [edit for patch in series.patches for edit in entry_points.edits_of(patch)]
    for other in beside if edits else ():
        others = [edit for patch in other.patches for edit in entry_points.edits_of(patch)]
        is_sibling = not {f"{other.package.name}/__init__.py", f"{other.package.name}.py"}.isdisjoint(
            copy.record
        )
        if is_sibling and others and others != edits:
            message = f"the series of {series.package.name} and {other.package.name} both change entry points"
            raise Refusal(message, where=series.folder, hint="keep a distribution's patches in one series")


def _homeless(series: Series) -> Iterator[Problem]:
    message = "the base has no dist-info folder to carry its entry points"
    for patch in series.patches:
        for edit in entry_points.edits_of(patch)[:1]:
            yield Problem(str(patch.path), edit.patch_line, edit.path, "not-shippable", message)
