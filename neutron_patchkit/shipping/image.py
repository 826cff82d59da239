"""The layer and labels that put some series on one platform's image."""

import json

from ..errors import PatchkitError
from ..fs.tars import Members, pack
from ..oci.append import SOURCE, Addition, inherit_access
from ..oci.manifest import PlatformImage
from ..oci.publish import Destination
from ..oci.reference import LocalReference, Reference, parse_image
from ..patch.changeset import ChangeSet
from ..patch.model import Series
from ..patch.scoping import scoped
from ..trees.image import PATCHES_LABEL, ImageTree
from .layer import layer_members, without_hidden
from .plan import plan_copy


def parse_destination(text: str, base: ImageTree) -> Destination:
    name, source = parse_image(text), base.reference
    if name.digest or (isinstance(name, Reference) and not name.tag):
        raise PatchkitError("a destination needs a tag, and no digest", where=name)
    if isinstance(name, LocalReference) and isinstance(source, LocalReference):
        is_same_place = name.path.resolve() == source.path.resolve()
        overwrites = is_same_place and (name.transport != "oci" or source.selects(name.tag))
    else:
        overwrites = name == source._replace(digest="")
    if overwrites:
        raise PatchkitError("this would overwrite the base", where=name, hint="choose another name")
    return name


def plan_image(
    every: list[Series], tree: ImageTree, mtime: int, source_url: str, image: PlatformImage
) -> tuple[Addition, ChangeSet]:
    members: Members = {}
    total = ChangeSet()
    copies = [tree.open_on(image, series.package) for series in every]
    every = list(map(scoped, every, copies))
    for series, copy in zip(every, copies, strict=True):
        changes = plan_copy(series, copy, beside=[each for each in every if each is not series])
        own = layer_members(changes, mtime, copy.locate)
        members |= own | inherit_access(own, copy.view, mtime)
        total |= changes
    record = [
        {
            "package": series.package.name,
            "name": patch.name,
            "sha256": patch.sha256,
            "files": sorted(patch.paths),
            "reversed": patch.is_reversed,
            "upstream": [name for commit in patch.commits for name in commit.upstream_ids[:1]],
        }
        for series in every
        for patch in series.patches
    ]
    labels = {PATCHES_LABEL: json.dumps(record)}
    if source_url:
        labels[SOURCE] = source_url
    return Addition(image, pack(without_hidden(members)), labels, ", ".join(total.patches)), total
