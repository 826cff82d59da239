"""Editing the files that deploy the override: the Kyverno exception."""

from dataclasses import dataclass
from pathlib import Path

from ..deploy.kyverno import allow
from ..errors import PatchkitError, own_errors
from ..fs import edits
from ..fs.files import StrPath
from ..oci.reference import Reference, parse_reference
from ..trees import TreeLike, open_tree
from ..trees.image import ImageTree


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
