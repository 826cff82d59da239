"""A series meets a tree, and gives a verdict per patch."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..errors import own_errors
from ..fs.files import StrPath
from ..patch.model import Series
from ..project.dropping import Dropping
from ..project.judging import PatchVerdict, verdicts_on
from ..project.own_work import is_overlay
from ..project.series_names import series_name
from ..project.targets import SeriesLike
from ..trees import Tree, TreeLike
from ..trees.base import Installed
from .planning import REMOVE_OVERRIDE, meet

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class PackageRelease:
    """The release of a package that a tree holds."""

    package: str
    version: str
    series: str


@dataclass(frozen=True)
class BumpCheck:
    base: str
    packages: tuple[PackageRelease, ...]
    patches: tuple[PatchVerdict, ...]
    drop_override: bool
    ok: bool
    """Whether the series can stay as it is."""
    next_step: str
    notes: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Patch files that the series does not name, and so were not judged."""
    diff: str = ""
    """What `upgrade` changed."""


@own_errors()
def bump_check(series: SeriesLike, tree: TreeLike, *, upstream: StrPath | None = None) -> BumpCheck:
    """Say which patches the tree already has. `upstream` is a git repository, in place of the settings'."""
    return judge(*meet(series, tree), upstream)[0]


def judge(every: list[Series], tree: Tree, upstream: StrPath | None) -> tuple[BumpCheck, Dropping]:
    """The report, and what it lets the project drop."""
    found, judged, notes = [], [], list[str]()
    for each in (each for each in every if each.patches):
        copies = tree.open(each.package)
        found += [found_in(copy) for copy in copies]
        notes += [note for patch in each.patches for note in patch.notes]
        own = verdicts_on(each, copies, upstream or each.package.upstream, notes)
        judged += [(each, patch, verdict) for patch, verdict in zip(each.patches, own, strict=True)]
    if any(verdict.action == "drop" for *_, verdict in judged) and is_overlay(every, tree):
        doubt = "review: this tree is an overlay, not a base"
        judged = [
            (each, patch, replace(verdict, action="review", advice=doubt)) for each, patch, verdict in judged
        ]
    spent = {id(patch) for _, patch, verdict in judged if verdict.action == "drop"}
    dropping = Dropping(every, lambda _, patch: id(patch) in spent)
    verdicts = []
    for each, patch, verdict in judged:
        holders = dropping.holders(each, patch) if id(patch) in spent else []
        held = replace(verdict, action="keep", advice=f"keep: {', '.join(holders)} needs it")
        verdicts.append(held if holders else verdict)
    report = BumpCheck(
        tree.name,
        (*dict.fromkeys(found),),
        (*verdicts,),
        dropping.ends_override(every[0]),
        all(patch.action == "keep" for patch in verdicts),
        _next_step(verdicts, dropping, every[0]),
        (*dict.fromkeys(notes),),
        tuple(str(each.folder / name) for each in every for name in each.unlisted),
    )
    return report, dropping


def found_in(copy: Installed) -> PackageRelease:
    return PackageRelease(copy.package.name, copy.version, series_name(copy.distribution, copy.version))


def review_step(verdicts: Iterable[PatchVerdict]) -> list[str]:
    names = [patch.name for patch in verdicts if patch.action == "review"]
    return [f"Review {', '.join(names)}; `patchkit refresh` carries a patch onto this base."] if names else []


def _next_step(verdicts: list[PatchVerdict], dropping: Dropping, first: Series) -> str:
    if dropping.ends_override(first):
        reason = "The base has every patch." if verdicts else "The series is empty."
        return f"{reason} {REMOVE_OVERRIDE}"
    contained = [patch.name for patch in verdicts if patch.action == "drop"]
    steps = [f"Drop {', '.join(contained)} when you move to this base."] if contained else []
    steps += review_step(verdicts)
    if len(contained) < len(verdicts):
        return " ".join(steps) or "Every patch is still needed, and applies."
    unjudged = dropping.unjudged_packages(first)
    steps += [f"The override stays, as {', '.join(unjudged)} was not checked."] if unjudged else []
    return " ".join(steps) or "The series is empty."
