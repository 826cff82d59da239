"""Everything that can hold a copy of a package, behind one interface."""

import os
from pathlib import Path

from ..errors import PatchkitError, own_errors
from ..fs.files import StrPath
from ..urls import without_login
from .base import Tree

__all__ = ["Tree", "TreeLike", "open_tree"]
TreeLike = Tree | StrPath

_FORMS = (
    "a tree is a folder, a wheel, an sdist, pypi:NAME==VERSION, git+URL@REF, host/name:tag@sha256:…, "
    "oci:DIR:TAG, oci-archive:FILE, docker-archive:FILE, atmosphere:PATH, daemonset: or python:INTERPRETER"
)


@own_errors()
def open_tree(name: TreeLike, relative_to: StrPath = ".") -> Tree:
    """Return the tree that `name` names. Its files are fetched only when they are asked for."""
    if isinstance(name, Tree):
        return name
    text, folder = os.fspath(name), Path(relative_to)
    scheme, colon, rest = text.partition(":") if isinstance(name, str) else ("", "", "")
    if colon and scheme == "pypi":
        from .index import IndexTree

        return IndexTree.named(rest)
    if colon and scheme == "python":
        from .interpreter import InterpreterTree

        return InterpreterTree(rest)
    if colon and scheme in ("atmosphere", "daemonset"):
        from . import deployed

        return deployed.in_cluster(rest) if scheme == "daemonset" else deployed.in_collection(folder / rest)
    if scheme.startswith("git+") and not (folder / text).exists():
        from .revision import RevisionTree

        return RevisionTree(text, folder)
    path = folder / os.path.expanduser(text)
    if text and os.path.exists(path):
        return _open_path(path)
    from ..oci.reference import is_image, parse_image

    if colon and is_image(text):
        from .image import ImageTree

        return ImageTree(parse_image(text, folder))
    raise PatchkitError("no such file or folder", where=without_login(text), hint=_FORMS)


def _open_path(path: Path) -> Tree:
    if (path / "oci-layout").is_file():
        return open_tree(f"oci:{path}")
    if path.is_dir():
        from .folder import FolderTree

        return FolderTree(path)
    from .archive import SUFFIXES, ArchiveTree

    if not path.name.endswith(SUFFIXES) or not path.is_file():
        raise PatchkitError("not a folder, a wheel or an sdist", where=path, hint=_FORMS)
    return ArchiveTree(path)
