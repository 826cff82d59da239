"""Whether a published image is a build of today's base and series."""

from collections.abc import Iterator
from typing import NamedTuple

from ..documents import Json, parse_json
from ..errors import PatchkitError
from ..oci.append import BASE_DIGEST
from ..oci.manifest import PlatformImage
from ..oci.reference import Reference
from ..oci.registry import Registry
from ..patch.model import Patch, Series
from ..trees.image import PATCHES_LABEL, ImageTree
from .needed import still_needed
from .targets import Target


class Published(NamedTuple):
    image: Reference
    """With its digest, if it exists."""
    problems: list[str]


def needed_series(target: Target) -> list[Series]:
    """Return the series as the image is built. Empty if it needs no patch."""
    narrowed = (still_needed(series, target)[0] for series in target.series)
    return [series for series in narrowed if series.patches]


def published(name: Reference, target: Target, needed: list[Series]) -> Published:
    """Look a build up, and say how its labels differ from the target's base and the needed series."""
    base = target.tree
    if not isinstance(base, ImageTree):
        raise PatchkitError("the base must be an image", where=base.name)
    base.pinned()
    registry = Registry(name)
    try:
        platforms = registry.images()
    except PatchkitError:
        if registry.is_missing():
            return Published(name, [f"{name} does not exist"])
        raise
    digest = base.store.root().digest
    differences = dict.fromkeys(each for image in platforms for each in _differences(image, digest, needed))
    return Published(name._replace(digest=registry.root().digest), [f"{name} {each}" for each in differences])


def _differences(image: PlatformImage, base_digest: str, needed: list[Series]) -> Iterator[str]:
    if PATCHES_LABEL not in image.labels:
        yield f"is not one of our builds on {image.platform}"
        return
    if image.labels.get(BASE_DIGEST) != base_digest:
        yield f"was built on another base than {base_digest}"
    record = parse_json(str(image.labels[PATCHES_LABEL]).encode(), image.store.name, list)
    rows = (row for row in record if isinstance(row, dict))
    built = {(str(row.get("package")), str(row.get("name"))): row for row in rows}
    wanted = {(series.package.name, p.name): p for series in needed for p in series.patches}
    for package, patch in dict.fromkeys([*wanted, *built]):
        if (package, patch) not in built:
            yield f"lacks {patch} for {package}"
        elif (package, patch) not in wanted:
            yield f"still has {patch} for {package}"
        elif not _records(built[package, patch], wanted[package, patch]):
            yield f"has another version of {patch} for {package}"
    in_order = [sorted(side, key=lambda name: name[0]) for side in (built, wanted)]
    if built.keys() == wanted.keys() and in_order[0] != in_order[1]:
        yield "has the patches in another order"


def _records(row: Json, patch: Patch) -> bool:
    """Tell whether a label's row is of this patch, as it is applied. Older rows have only the hash."""
    wanted = {"files": sorted(patch.paths), "reversed": patch.is_reversed}
    return row.get("sha256") == patch.sha256 and all(
        row.get(key, wanted[key]) == wanted[key] for key in wanted
    )
