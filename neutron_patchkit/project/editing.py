"""Editing a project: one run at a time, and with a copy of every patch that goes."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .. import limits
from ..fs import edits, files
from ..patch.model import Series
from ..patch.series import load_series
from ..trees import TreeLike
from .model import Project
from .settings import load_settings, settings_of
from .targets import Subject, Target, listed, series_of, targets_of

_KEPT = ".patchkit-removed"


class Editor:
    """A project that no other run can change for now."""

    def __init__(self, subject: Subject, root: Path) -> None:
        self._subject, self._root = subject, root
        self._series: list[Series] = []
        self.notes: list[str] = []

    def series(self) -> list[Series]:
        """Read the series."""
        return self._noted(series_of(self._subject))

    def targets(self, tree: TreeLike | None) -> list[Target]:
        """Read the series, and pair them with their trees."""
        targets = targets_of(self._subject, tree)
        self._noted([each for target in targets for each in target.series])
        return targets

    def _noted(self, every: list[Series]) -> list[Series]:
        self._series = every
        for folder in {patch.path.parent for each in every for patch in each.patches}:
            edits.remove_leftovers(folder)
        return every

    def save(self, changes: edits.Edits, *, dry_run: bool) -> str:
        """Make the changes, and return their diff."""
        patches = [patch for each in self._series for patch in each.patches]
        precious = {path for patch in patches for path in (patch.path, patch.check_file)}
        replaced = [path for path in changes if path.is_file()]
        if not dry_run and precious.intersection(replaced):
            self._keep(replaced)
        return edits.commit(changes, dry_run=dry_run)

    def _keep(self, paths: list[Path]) -> None:
        folder = self._root / _KEPT / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        folder.mkdir(0o700, parents=True)
        (folder.parent / ".gitignore").write_text("*\n")
        for path in paths:
            copy = folder / os.path.relpath(path, self._root).replace("../", "")
            copy.parent.mkdir(parents=True, exist_ok=True)
            files.write_bytes(copy, files.read_bytes(path, limits.PATCH_BYTES), durable=True)
        self.notes.append(f"the files as they were are in {os.path.relpath(folder)}")

    def once_had(self, filename: str) -> bool:
        """Whether an earlier run removed a file of this name."""
        return any(filename in names for _, _, names in os.walk(self._root / _KEPT))


@contextmanager
def editing(subject: Subject) -> Iterator[Editor]:
    """Lock the project. What another run changed while we waited is read again."""
    if isinstance(subject, Project):
        settings, folders = (
            subject.path,
            [e.folder for image in subject.select().images for e in image.carries],
        )
    else:
        subject = listed(subject)
        settings, folders = settings_of(subject[0]).path, [each.folder for each in subject]
    root = settings.parent if settings else folders[0] / ".."
    with edits.exclusively([*folders, *([root] if settings else [])]):
        for folder, _, _ in os.walk(root / _KEPT):
            files.remove_scratch(Path(folder))
        yield Editor(
            _with_todays_bases(subject) if isinstance(subject, Project) else list(map(_reread, subject)), root
        )


def _reread(series: Series) -> Series:
    fresh = load_series(series.folder, series.package)
    return replace(series, patches=fresh.patches, unlisted=fresh.unlisted)


def _with_todays_bases(project: Project) -> Project:
    if not project.path:
        return project
    images = load_settings(project.path.parent).images
    bases = {image.name: image.base for image in images}
    moved = (replace(i, base=bases.get(i.name, images[0].base)) if i.base else i for i in project.images)
    return replace(project, images=(*moved,))
