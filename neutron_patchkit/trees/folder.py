"""A folder: site-packages, a checkout, a venv or an unpacked root file system."""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from .. import limits
from ..errors import PatchkitError
from ..fs.files import seen_from
from ..patch.model import File, Package
from .base import SITE_FOLDERS, SOURCE_ROOTS, Installed, Tree, held_at, only_copy

_DEEPEST_SITE = 8
_NOT_STORED = ("proc", "sys", "dev", "run")


def _listing(folder: str | Path) -> dict[str, bool]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        return {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    return {}


class Folder(Installed):
    def __init__(self, package: Package, name: str, site: Path, boundary: Path) -> None:
        """Open the package in a folder. No symlink may lead out of `boundary`."""
        super().__init__(package, name)
        self.site = os.path.realpath(site)
        self._boundary = os.path.join(os.path.realpath(boundary), "")
        self._real = cache(os.path.realpath)

    def _locate(self, path: str) -> str:
        folder, _, name = f"{self.site}/{path}".rpartition("/")
        real = f"{self._real(folder)}/{name}"
        real = os.path.realpath(real) if os.path.islink(real) else real
        if not f"{real}/".startswith(self._boundary):
            raise PatchkitError(f"a symlink leads out of the tree, to {real}", where=f"{self.site}/{path}")
        return real

    def read(self, paths: Collection[str]) -> dict[str, File]:
        found, held = {}, 0
        for path in paths:
            real = self._locate(path)
            with suppress(FileNotFoundError, NotADirectoryError):
                status = os.stat(real)
                if stat.S_ISDIR(status.st_mode):
                    continue
                if not stat.S_ISREG(status.st_mode):
                    raise PatchkitError("not a regular file", where=real)
                held += status.st_size
                limits.check_size(status.st_size, limits.FILE_BYTES, real)
                limits.check_size(held, limits.HELD_BYTES, self.name)
                with open(real, "rb") as stream:
                    found[path] = File(stream.read(), stat.S_IMODE(status.st_mode))
        return found

    def listing(self, folder: str) -> Mapping[str, bool]:
        return _listing(f"{self.site}/{folder}")


class FolderTree(Tree):
    def __init__(self, root: Path) -> None:
        super().__init__(str(root))
        self.root = root

    def open(self, package: Package) -> list[Installed]:
        return [self.folder(package)]

    def pin(self, folder: Path) -> str:
        return seen_from(folder, self.root)

    def interpreter(self, copy: Folder) -> str:
        """Return the Python that runs this copy: its virtual environment's."""
        for above in Path(copy.site).parents:
            if (above / "pyvenv.cfg").is_file():
                return str(above / "bin/python")
        hint = "name it instead, as in python:/usr/bin/python3"
        raise PatchkitError("cannot tell which interpreter runs this folder", where=self.name, hint=hint)

    def folder(self, package: Package) -> Folder:
        def listings(places: Collection[str]) -> dict[str, Collection[str]]:
            return {
                place: held_at(package, place, lambda name: _listing(self.root / name)) for place in places
            }

        places = listings(SOURCE_ROOTS)
        # A checkout's own virtual environments are not what is meant, but a venv's site-packages is.
        if (
            not any("__init__.py" in names for names in places.values())
            or (self.root / "pyvenv.cfg").exists()
        ):
            places |= listings(list(self._sites("", 0)))
        if not any(places.values()) and self.root.resolve().name == package.name:
            hint = "give the folder that holds it"
            raise PatchkitError(
                f"is named like the package {package.name}, but has none inside", where=self.name, hint=hint
            )
        site = self.root / only_copy(package, self.name, places)
        return Folder(package, self.name, site, self.root)

    def _sites(self, folder: str, depth: int) -> Iterator[str]:
        with suppress(PermissionError):
            for name, is_folder in _listing(self.root / folder).items():
                if is_folder and name in SITE_FOLDERS:
                    yield folder + name
                elif is_folder and depth < _DEEPEST_SITE and (depth or name not in _NOT_STORED):
                    yield from self._sites(f"{folder}{name}/", depth + 1)
