"""A series meets a tree, and gives a verdict per patch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import own_errors
from ..fs.files import StrPath
from ..project.assessment import Assessment
from ..project.judging import PatchVerdict
from ..project.series_names import series_name
from ..project.targets import Subject, targets_of
from ..trees import TreeLike
from ..trees.base import Installed
from ..verdict.model import Action
from .planning import free_images, remove_override

if TYPE_CHECKING:
    pass


_MOST_NAMED = 3


@dataclass(frozen=True)
class PackageRelease:
    """The release of a package that a tree holds."""

    package: str
    version: str
    series: str


@dataclass(frozen=True)
class ImageReport:
    name: str
    base: str
    packages: tuple[PackageRelease, ...]
    drop_override: bool
    moves_from: str = ""
    """The image's base, if the judged tree is another one that it has yet to move to."""


@dataclass(frozen=True)
class BumpCheck:
    base: str
    """The first image's."""
    packages: tuple[PackageRelease, ...]
    patches: tuple[PatchVerdict, ...]
    drop_override: bool
    """Whether no image needs a patch."""
    ok: bool
    """Whether the series can stay as they are."""
    next_step: str
    notes: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Patch files that the series does not name, and so were not judged."""
    diff: str = ""
    """What `upgrade` changed."""
    images: tuple[ImageReport, ...] = ()
    todo: tuple[str, ...] = ()
    """After `upgrade`, what needs a person."""


@own_errors()
def bump_check(
    series: Subject, tree: TreeLike | None = None, *, upstream: StrPath | None = None
) -> BumpCheck:
    """Say which patches each image's base, or the tree, already has.

    `upstream` is a git repository, in place of the settings'.
    """
    return report_on(Assessment(targets_of(series, tree), upstream))


def report_on(assessment: Assessment, *, has_moved: bool = False) -> BumpCheck:
    images = [
        ImageReport(
            target.image.name,
            target.tree.name,
            (*dict.fromkeys(map(_release_in, copies)),),
            assessment.dropping.ends_override(target.series[0]),
            "" if has_moved else target.base_to_leave(),
        )
        for target, copies in zip(assessment.targets, assessment.copies, strict=True)
    ]
    every = [each for target in assessment.targets for each in target.series]
    verdicts = [verdict for *_, verdict in assessment.rows]
    unjudged = {
        name for t in assessment.targets for name in assessment.dropping.unjudged_packages(t.series[0])
    }
    return BumpCheck(
        images[0].base,
        (*dict.fromkeys(release for image in images for release in image.packages),),
        (*verdicts,),
        all(image.drop_override for image in images),
        all(patch.action == "keep" for patch in verdicts),
        _next_step(verdicts, images, sorted(unjudged), assessment.dropping.selector(every[0])),
        (*dict.fromkeys([*assessment.notes, *assessment.review_news()]),),
        tuple(dict.fromkeys(str(each.folder / name) for each in every for name in each.unlisted)),
        images=(*images,),
    )


def _release_in(copy: Installed) -> PackageRelease:
    return PackageRelease(copy.package.name, copy.version, series_name(copy.package.project, copy.version))


def named(verdicts: Iterable[PatchVerdict], action: Action) -> str:
    """Return the names of the patches with this action, or their number if they are many."""
    names = [*dict.fromkeys(patch.name for patch in verdicts if patch.action == action)]
    return ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} patches"


def _next_step(
    verdicts: list[PatchVerdict], images: list[ImageReport], unjudged: list[str], selector: str
) -> str:
    freed = [image.name for image in images if image.drop_override]
    if len(images) == len(freed) == 1:
        if verdicts and images[0].moves_from:
            return (
                "This tree has every patch, but it is not the base. The override can go after you move to "
                "it, with `patchkit bump-check TREE --write`."
            )
        reason = "The base has every patch." if verdicts else "The series is empty."
        return f"{reason} {remove_override(selector)}"
    steps = [f"Drop {names} when you move to this base." for names in [named(verdicts, "drop")] if names]
    if names := named(verdicts, "review"):
        steps.append(f"Review {names}; `patchkit refresh` carries a patch onto this base.")
    if freed:
        is_early = any(image.moves_from for image in images if image.drop_override)
        later = f"{', '.join(freed)} will need no patch after you move to it with --write."
        steps.append(later if is_early else free_images(freed))
    if any(patch.action != "drop" for patch in verdicts):
        return " ".join(steps) or "Every patch is still needed, and applies."
    steps += [f"The override stays, as {', '.join(unjudged)} was not checked."] if unjudged else []
    return " ".join(steps) or "The series is empty."
