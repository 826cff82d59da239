"""Writing only the touched files, as a folder or a layer tar."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import PatchkitError, own_errors
from ..fs import files, outputs
from ..patch.changeset import ChangeSet
from ..shipping.overlay import write_folder, write_tar


@dataclass(frozen=True)
class Overlay:
    output: Path | None
    """None if the series is empty, and nothing was built."""
    base: str
    patches: tuple[str, ...]
    files: tuple[str, ...]
    deleted: tuple[str, ...]
    skipped: tuple[str, ...]
    migrations: tuple[str, ...]
    drop_override: bool
    notes: tuple[str, ...] = ()
    ok: bool = True


@own_errors()
def write_overlay(changes: ChangeSet, output: files.StrPath, *, root: files.StrPath | None = None) -> Overlay:
    """Write a tar if `output` ends in .tar, and otherwise a folder. Only an earlier overlay is replaced.

    With `root`, the unpacked file system that was planned on, paths start there and keep its owners.
    """
    target = Path(output).resolve()
    if target.name.endswith((".tar.gz", ".tgz", ".zip", ".whl")) or not target.name:
        raise PatchkitError("the output must be a folder or a plain .tar", where=output)
    if not changes.files:
        outputs.retire(target)
    elif target.suffix == ".tar":
        write_tar(changes, target, root)
    else:
        write_folder(changes, target, root)
    return Overlay(
        Path(output) if changes.files else None,
        changes.base,
        changes.patches,
        tuple(changes.written),
        tuple(changes.deleted),
        changes.skipped,
        changes.migrations,
        changes.drop_override,
        changes.notes,
    )
