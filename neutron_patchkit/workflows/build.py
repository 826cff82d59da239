"""The base image plus one layer, for every platform."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..errors import PatchkitError, own_errors
from ..fs.files import source_date_epoch
from ..oci.publish import publish, refuse_other_digest
from ..project.dropping import Dropping
from ..project.model import Project
from ..project.needed import still_needed
from ..project.source_url import source_url
from ..project.targets import SeriesLike, Target, listed, targets_of
from ..runtime.threads import in_parallel
from ..shipping.image import parse_destination, plan_image
from ..trees import TreeLike
from ..trees.image import ImageTree
from .each import Each, gathered


@dataclass(frozen=True)
class PlatformBuild:
    platform: str
    files: tuple[str, ...]
    deleted: tuple[str, ...]


@dataclass(frozen=True)
class Build:
    image: str | None
    """The first destination, with its digest. None if the series is empty, and nothing was built."""
    images: tuple[str, ...] = ()
    base: str = ""
    platforms: tuple[PlatformBuild, ...] = ()
    skipped: tuple[str, ...] = ()
    migrations: tuple[str, ...] = ()
    drop_override: bool = False
    notes: tuple[str, ...] = ()
    ok: bool = True
    name: str = ""
    """The image's name in the project."""
    selector: str = ""
    """With `drop_override`, the image's name if the project has others."""


_Writer = Callable[[bool], Build]


@own_errors()
def build_image(
    series: SeriesLike,
    base: TreeLike,
    to: str | Sequence[str],
    *,
    platforms: Sequence[str] = (),
    tag: bool = True,
    expect: str | None = None,
) -> Build:
    """Write the patched image to each of `to`.

    Without `tag`, a registry gets it by digest only.
    With `expect`, nothing is written unless it has that digest.
    """
    target = targets_of(listed(series), base)[0]
    return _planned(
        target, [to] if isinstance(to, str) else to, platforms, [] if expect is None else [expect]
    )(tag)


@own_errors()
def build_project(
    project: Project,
    tags: str | Sequence[str],
    *,
    platforms: Sequence[str] = (),
    tag: bool = True,
    expect: Sequence[str] = (),
) -> Each[Build]:
    """Push each image to its `repository`, under each of `tags`. Nothing is pushed unless all can be built.

    With `expect`, each image must have one of those digests.
    """
    targets = targets_of(project)
    for target in targets:
        image, every = target.image, target.series
        if not image.repository:
            raise PatchkitError(f"the image {image.name} has no `repository`", where=project.path or "")
        if lacking := Dropping(target.settings, every).unjudged_packages(every[0]):
            message = f"{image.name} would be published without the patches of {', '.join(lacking)}"
            raise PatchkitError(message, hint="leave out --package and --patches")

    def plan_one(target: Target) -> _Writer:
        names = [f"{target.image.repository}:{name}" for name in ([tags] if isinstance(tags, str) else tags)]
        return _planned(target, names, platforms, expect)

    builds = in_parallel(lambda write: write(tag), in_parallel(plan_one, targets))
    return gathered({target.image.name: build for target, build in zip(targets, builds, strict=True)})


def _planned(target: Target, to: Sequence[str], platforms: Sequence[str], expect: Sequence[str]) -> _Writer:
    """Plan an image, and return the function that writes it."""
    name, whole, tree = target.image.name, target.series, target.tree
    if not isinstance(tree, ImageTree):
        hint = "`patchkit overlay` takes other trees"
        raise PatchkitError("the base must be an image", where=tree.name, hint=hint)
    destinations = [parse_destination(text, tree) for text in to]
    if not destinations:
        raise PatchkitError("no destination was given")
    if not platforms and any(each.patches for each in whole):
        tree.refuse_absent_platforms()
    narrowed = [still_needed(each, target, platforms[0] if len(platforms) == 1 else "") for each in whole]
    every = [each for each, _ in narrowed if each.patches]
    lacking = Dropping(target.settings, whole).unjudged_packages(whole[0])
    notes = [note for each in whole for note in each.notes] + [note for _, own in narrowed for note in own]
    notes += [f"this image lacks the patches of {package}" for package in lacking]
    result = Build(None, base=tree.name, notes=(*notes,), name=name)
    if not every:
        dropping = Dropping(target.settings, whole, lambda series, patch: True)
        is_free = dropping.ends_override(whole[0])
        return lambda tag: replace(result, drop_override=is_free, selector=dropping.selector(whole[0]))
    tree.pinned()
    epoch = source_date_epoch()
    source = source_url(whole[0].settings_folder or whole[0].folder)
    planned = in_parallel(
        partial(plan_image, every, tree, epoch or 0, source), tree.images(platforms), threads=2
    )
    built = [
        PlatformBuild(a.image.platform, (*changes.written,), (*changes.deleted,)) for a, changes in planned
    ]
    changes = planned[0][1]
    notes += dict.fromkeys(note for _, each in planned for note in each.notes)
    result = replace(
        result, notes=(*notes,), platforms=(*built,), skipped=changes.skipped, migrations=changes.migrations
    )
    additions = [addition for addition, _ in planned]
    if expect:
        refuse_other_digest(additions, destinations, epoch, [each.rpartition("@")[2] for each in expect])

    def write(tag: bool) -> Build:
        written = publish(additions, destinations, epoch, tag=tag)
        return replace(result, image=str(written[0]), images=tuple(map(str, written)))

    return write
