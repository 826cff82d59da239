"""Writing only the touched files, as a folder or a layer tar."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import PatchkitError, own_errors
from ..fs import files, outputs
from ..patch.changeset import ChangeSet
from ..project.model import Project
from ..project.targets import targets_of
from ..runtime.threads import in_parallel
from ..shipping.overlay import write_folder, write_tar
from ..trees import TreeLike
from .each import Each, gathered
from .planning import plan_target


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
    selector: str = ""
    """With `drop_override`, the image's name if the project has others."""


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
        selector=changes.selector,
    )


@own_errors()
def write_overlays(
    project: Project, output: files.StrPath, tree: TreeLike | None = None, *, platform: str = ""
) -> Each[Overlay]:
    """Write each image's overlay: to `output`/NAME, or to STEM-NAME.tar if `output` is STEM.tar."""
    path, targets = Path(output), targets_of(project, tree)
    plans = in_parallel(lambda target: plan_target(target, platform), targets)
    written = {}
    for target, changes in zip(targets, plans, strict=True):
        name = target.image.name
        place = path.with_stem(f"{path.stem}-{name}") if path.suffix == ".tar" else path / name
        written[name] = write_overlay(changes, place)
    return gathered(written)
