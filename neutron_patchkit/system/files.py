"""Bounded reads, and writes that either happen whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .. import limits
from ..errors import PatchkitError

StrPath = str | os.PathLike[str]


def read_bytes(path: Path, limit: int) -> bytes:
    if path.exists() and not path.is_file():
        raise PatchkitError("not a regular file", where=path)
    limits.check_size(path.stat().st_size, limit, path)
    return path.read_bytes()


def read_text(path: Path) -> str:
    """The file with its byte order mark and line endings, so that an edit can keep them."""
    try:
        return read_bytes(path, limits.DOCUMENT_BYTES).decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PatchkitError("not UTF-8 text", where=f"{path}:{line}", hint="save it as UTF-8") from None


def scratch_beside(path: Path) -> Path:
    return path.with_name(f".patchkit-{os.urandom(6).hex()}.tmp")


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Write a new file and rename it over `path`. Other hard links to the old file keep their bytes."""
    scratch = scratch_beside(path)
    try:
        with open(scratch, "xb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        os.replace(scratch, path)
    except OSError as error:
        if error.filename in (None, str(scratch), scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def write_bytes(path: Path, data: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as stream:
        stream.write(data)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def copy_access(stream: BinaryIO, mode: int, uid: int, gid: int) -> None:
    """Give a new file the owner and mode of the one that it replaces."""
    now = os.fstat(stream.fileno())
    if (now.st_uid, now.st_gid) != (uid, gid):
        os.fchown(stream.fileno(), uid, gid)
    os.fchmod(stream.fileno(), mode)
