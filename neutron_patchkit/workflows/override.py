"""Pointing a deployment at our builds."""

from pathlib import Path

from ..deploy.override import override_edits
from ..errors import PatchkitError, own_errors
from ..fs import edits
from ..fs.files import StrPath
from ..oci.reference import parse_reference
from .edited import Edited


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
