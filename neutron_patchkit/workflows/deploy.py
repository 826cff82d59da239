"""Editing the files that deploy the override: the Ansible inventory and the Kyverno exception."""

from dataclasses import dataclass
from pathlib import Path

from ..deploy.kyverno import allow
from ..deploy.override import override_edits
from ..errors import PatchkitError, own_errors
from ..fs import edits
from ..fs.files import StrPath
from ..oci.reference import Reference, parse_reference
from ..trees import TreeLike, open_tree
from ..trees.image import ImageTree
from .edited import Edited


@dataclass(frozen=True)
class Admission:
    ok: bool
    """False only when checking, if something is missing."""
    controls: int
    """How many image lists are there for the base."""
    missing: tuple[str, ...]
    diff: str
    notes: tuple[str, ...]


@own_errors()
def set_override(inventory: StrPath, image: str | None, *, dry_run: bool = False) -> Edited:
    """Make Atmosphere deploy `image` as the metadata agent. None removes the override."""
    if image is not None:
        reference = parse_reference(image.strip())
        if not reference.tag or not reference.digest:
            hint = "Kyverno matches the tag and nodes pull the digest: give what `patchkit build` prints"
            raise PatchkitError("the override needs both a tag and a digest", where=reference, hint=hint)
        image = str(reference)
    with edits.exclusively([Path(inventory)]):
        changes, warnings = override_edits(Path(inventory), image)
        diff = edits.commit(changes, dry_run=dry_run)
    unchanged = "The override is already set." if image else "There is no override to remove."
    deploy = "Deploy with the Atmosphere version that last deployed here. Only neutron_metadata may change."
    deploy = deploy if image else "Deploy the Atmosphere version whose own image has the patches."
    return Edited(diff, deploy if diff else unchanged, (*warnings,))


@own_errors()
def allow_in_kyverno(
    path: StrPath, base: TreeLike, repository: str, *, check: bool = False, dry_run: bool = False
) -> Admission:
    """Allow `repository` in every control of a PolicyException that is there for `base`."""
    tree = open_tree(base)
    if not isinstance(tree, ImageTree) or not isinstance(tree.reference, Reference):
        raise PatchkitError("the base must be an image in a registry", where=tree.name)
    if not repository:
        raise PatchkitError(
            "say where our builds are published",
            hint="give --repository, or set `repository` in the settings",
        )
    with edits.exclusively([Path(path).parent]):
        ours = parse_reference(repository).repository
        data, gaps, controls = allow(Path(path), tree.reference, ours, edit=not check)
        diff = edits.commit({Path(path): data}, dry_run=dry_run)
    missing = [f"{gap.place}: {gap.control} lacks {gap.pattern}" for gap in gaps]
    uncovered = sum(gap.is_base for gap in gaps)
    notes = (
        [f"the base itself, {tree.reference.repository}, is not covered in {uncovered} of the controls"]
        if uncovered
        else []
    )
    return Admission(not (check and gaps), controls, (*missing,), diff, (*notes,))
