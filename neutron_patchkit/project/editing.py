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
from .settings import settings_of

_KEPT = ".patchkit-removed"


class Editor:
    """The series as they are now that no other run can change them."""

    def __init__(self, every: list[Series], root: Path) -> None:
        self.series = [
            replace(
                load_series(each.folder, each.package), settings_folder=each.settings_folder, image=each.image
            )
            for each in every
        ]
        self._root = root
        self.notes: list[str] = []

    def save(self, changes: edits.Edits, *, dry_run: bool) -> str:
        """Make the changes, and return their diff."""
        patches = [patch for each in self.series for patch in each.patches]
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
def editing(every: list[Series]) -> Iterator[Editor]:
    """Lock the project, and read its series again."""
    settings = settings_of(every[0]).path
    root = settings.parent if settings else every[0].folder / ".."
    folders = [patch.path.parent for each in every for patch in each.patches]
    with edits.exclusively([*folders, *(each.folder for each in every), *([root] if settings else [])]):
        for folder, _, _ in os.walk(root / _KEPT):
            files.remove_scratch(Path(folder))
        yield Editor(every, root)
