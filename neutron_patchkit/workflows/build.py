"""The base image plus one layer, for every platform."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..errors import PatchkitError, own_errors
from ..fs.files import source_date_epoch
from ..oci.publish import publish
from ..project.dropping import Dropping
from ..project.judging import still_needed
from ..project.targets import SeriesLike
from ..runtime.threads import in_parallel
from ..shipping.image import parse_destination, plan_image
from ..trees import TreeLike
from ..trees.image import ImageTree
from .planning import meet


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
    every, tree = meet(series, base)
    if not isinstance(tree, ImageTree):
        raise PatchkitError(
            "the base must be an image", where=tree.name, hint="`patchkit overlay` takes other trees"
        )
    destinations = [parse_destination(name, tree) for name in ([to] if isinstance(to, str) else to)]
    if not destinations:
        raise PatchkitError("no destination was given")
    dropping, first = Dropping(every), every[0]
    narrowed = [still_needed(each, tree) for each in every]
    every = [each for each, _ in narrowed if each.patches]
    if not every:
        return Build(None, base=tree.name, drop_override=dropping.ends_override(first))
    tree.pinned()
    epoch = source_date_epoch()
    planned = in_parallel(partial(plan_image, every, tree, epoch or 0), tree.images(platforms), threads=2)
    additions = [addition for addition, _ in planned]
    written = [
        str(name)
        for name in publish(
            additions, destinations, epoch, tag=tag, expect=expect and expect.rpartition("@")[2]
        )
    ]
    built = [
        PlatformBuild(addition.image.platform, (*changes.written,), (*changes.deleted,))
        for addition, changes in planned
    ]
    changes = planned[0][1]
    notes = [*dict.fromkeys(note for _, each in planned for note in each.notes)]
    notes += [f"this image lacks the patches of {name}" for name in dropping.unjudged_packages(first)]
    return Build(
        written[0], (*written,), tree.name, (*built,), changes.skipped, changes.migrations, notes=(*notes,)
    )
