"""What an interpreter on this host imports."""

import os
from pathlib import Path

from ..checks.asking import ask
from ..errors import PatchkitError
from ..patch.model import Package
from .base import Installed, Tree
from .folder import Folder


def _is_source(path: Path) -> bool:
    return path.suffix == ".py" and path.is_file()


class InterpreterTree(Tree):
    def __init__(self, python: str) -> None:
        super().__init__(f"python:{python}")
        if not python:
            raise PatchkitError("expected an interpreter, as in python:/usr/bin/python3")
        self.python = python

    def open(self, package: Package) -> list[Installed]:
        return [self.folder(package)]

    def pin(self, folder: Path) -> str:
        return f"python:{os.path.abspath(self.python)}" if "/" in self.python else self.name

    def interpreter(self, copy: Folder) -> str:
        return self.python

    def folder(self, package: Package) -> Folder:
        folders = ask([self.python], {"locate": package.name})["folders"]
        if len(folders) != 1 or not (Path(folders[0]).is_dir() or _is_source(Path(folders[0]))):
            found = (
                f"imports {package.name} from {', '.join(folders)}"
                if folders
                else f"has no package {package.name}"
            )
            raise PatchkitError(
                found,
                where=self.name,
                hint="only a package in one plain folder, or a .py file, can be patched",
            )
        site = Path(folders[0]).parent
        return Folder(package, self.name, site, site)
