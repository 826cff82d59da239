"""One installed package on this host, with the journal of what we did to it."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..errors import PatchkitError
from ..patch.model import File, Package
from ..system import files
from ..trees import TreeLike, open_tree
from ..trees.folder import Folder, FolderTree
from ..trees.interpreter import InterpreterTree
from . import dpkg
from .journal import ABSENT, Journal, State, Touched, sha256


class Site:
    def __init__(self, package: Package, tree: TreeLike) -> None:
        tree = open_tree(tree)
        if not isinstance(tree, InterpreterTree | FolderTree):
            raise PatchkitError(
                "only this host's own files can be patched",
                where=tree.name,
                hint="give python:/usr/bin/python3",
            )
        self.copy: Folder = tree.folder(package)
        self.path = Path(self.copy.site)
        self.python = tree.interpreter(self.copy)
        self.state = State(package.name, self.copy.site)
        self.debian = dpkg.owner_of(f"{self.path}/{package.name}/__init__.py")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """On the package's own folder, so that runs with different state folders exclude each other too."""
        with files.locked(self.path / self.copy.package.name, wait=False):
            yield

    def new_journal(self) -> Journal:
        return Journal(self.copy.package.name, self.copy.site, self.copy.release.version, *self.debian[:2])

    def read(self, paths: Iterable[str]) -> dict[str, File | None]:
        paths = list(paths)
        for path in paths:
            if (self.path / path).is_symlink():
                raise PatchkitError("a symlink, which is not patched in place", where=self.path / path)
        found = self.copy.read(paths)
        return {path: found.get(path) for path in paths}

    def is_upgraded(self, journal: Journal) -> bool:
        """Whether another release has been installed since, so that our backups are of an older one."""
        return (journal.version, journal.debian_version) != (self.copy.release.version, self.debian.version)

    def classify(self, journal: Journal) -> dict[str, list[str]]:
        """The touched files by what they hold now: `ours`, `original` or `foreign`."""
        kinds: dict[str, list[str]] = {"ours": [], "original": [], "foreign": []}
        for path, file in self.read(journal.files).items():
            now, touched = sha256(file and file.data), journal.files[path]
            is_original = now == touched.original and (
                now not in touched.written or not file or file.mode == touched.mode
            )
            kinds["original" if is_original else "ours" if now in touched.written else "foreign"].append(path)
        return kinds

    def originals(self, journal: Journal, paths: Iterable[str]) -> dict[str, File | None]:
        found = {path: self.state.backup(journal.files[path].original) for path in paths}
        return {
            path: None if data is None else File(data, journal.files[path].mode)
            for path, data in found.items()
        }

    def record(self, path: str, original: File | None) -> Touched:
        """Back a file up, and note its owner. A new file will get the owner of its folder."""
        place = self.path / path
        status = next(filter(Path.exists, (place, *place.parents))).stat()
        if original:
            self.state.back_up(original.data)
        name = sha256(original.data) if original else ABSENT
        return Touched(
            name, original.mode if original else 0o644, status.st_uid, status.st_gid, status.st_mtime_ns, []
        )

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        return {
            str(folder)
            for path in paths
            for folder in Path(path).parents
            if not (self.path / folder).exists()
        }

    def write(self, journal: Journal, target: Mapping[str, File | None]) -> None:
        """Make the files so. Each is replaced by a rename, which leaves a hard-linked package cache alone."""
        now = self.read(target)
        for path, file in target.items():
            if file != now[path]:
                self._replace(self.path / path, file, journal.files[path])
        # After the sources, so that no running service can compile an old one anew.
        for path in self.copy.bytecode(target):
            (self.path / path).unlink(missing_ok=True)
        for folder in {(self.path / path).parent for path in target}:
            files.remove_scratch(folder)
        for folder in (self.path / name for name in sorted(journal.folders, reverse=True)):
            if folder.is_dir() and set(os.listdir(folder)) <= {"__pycache__"}:
                shutil.rmtree(folder)

    def _replace(self, place: Path, file: File | None, touched: Touched) -> None:
        if file is None:
            place.unlink()
            files.sync_folder(place.parent)
            return
        for folder in [folder for folder in reversed(place.parents) if not folder.exists()]:
            above = folder.parent.stat()
            folder.mkdir()
            files.copy_access(folder, above.st_mode & 0o7777, above.st_uid, above.st_gid)
            files.sync_folder(folder.parent)
        with files.replacing(place, durable=True) as stream:
            stream.write(file.data)
            stream.flush()
            files.copy_access(stream.fileno(), file.mode, touched.uid, touched.gid)
            if sha256(file.data) == touched.original:
                os.utime(stream.fileno(), ns=(touched.mtime_ns, touched.mtime_ns))
