"""A ChangeSet as the members of a layer."""

import posixpath
from collections.abc import Callable
from tarfile import TarInfo

from ..fs.tars import Members
from ..patch.changeset import ChangeSet


def layer_members(changes: ChangeSet, mtime: int, locate: Callable[[str], str] = str) -> Members:
    """Return the written files, and a whiteout for each deleted file and for old bytecode."""
    contents = {locate(path): (file.data, file.mode) for path, file in changes.written.items()}
    for path in {*changes.deleted, *changes.bytecode}:
        folder, name = posixpath.split(locate(path))
        contents[posixpath.join(folder, f".wh.{name}")] = (b"", 0o644)
    members = {}
    for path, (data, mode) in contents.items():
        header = TarInfo(path)
        header.size, header.mode, header.mtime = len(data), mode, mtime
        members[path] = (header, data)
    return members


def without_hidden(members: Members) -> Members:
    """Return the members but those in a `__pycache__` that is hidden whole, as they would bring it back."""
    return {
        path: member
        for path, member in members.items()
        if "__pycache__" not in path or path.partition("__pycache__")[0] + ".wh.__pycache__" not in members
    }
