"""Bounded reads, and writes that either happen whole or not at all."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
    """Return the file with its byte order mark and line endings, so that an edit can keep them."""
    try:
        return read_bytes(path, limits.DOCUMENT_BYTES).decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PatchkitError("not UTF-8 text", where=f"{path}:{line}", hint="save it as UTF-8") from None


@contextmanager
def scratch_in(folder: Path, *, is_folder: bool = False) -> Iterator[Path]:
    """Make a hidden file or folder, and remove it at the end unless it was renamed.

    It is locked meanwhile, which is how `remove_scratch` tells it from what a killed run left.
    """
    while True:
        path = folder / f".patchkit-{os.urandom(6).hex()}.tmp"
        try:
            path.mkdir() if is_folder else path.touch(exist_ok=False)
            # Another run may take it for a leftover in the moment before it is locked.
            with ExitStack() as lock:
                with suppress(FileNotFoundError):
                    lock.enter_context(locked(path))
                if path.exists():
                    yield path
                    return
        finally:
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink(missing_ok=True)


def remove_scratch(folder: Path) -> None:
    """Remove what killed runs left in `folder`."""
    for path in folder.glob(".patchkit-*.tmp"):
        with suppress(OSError, PatchkitError), locked(path, wait=False):
            _remove(path)


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Write a new file and rename it over `path`. Other hard links to the old file keep their bytes."""
    try:
        with scratch_in(path.parent) as scratch:
            with open(scratch, "wb") as stream:
                yield stream
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            os.replace(scratch, path)
    except OSError as error:
        if error.filename is None or Path(error.filename).match(".patchkit-*.tmp"):
            error.filename = str(path)
        raise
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


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other runs out of `folder`. The kernel releases the lock if we are killed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise PatchkitError(
                "another patchkit is at work here", where=folder, hint="try again when it ends"
            ) from None
        yield
    finally:
        os.close(descriptor)


def copy_access(target: Path | int, mode: int, uid: int, gid: int) -> None:
    """Give a new file or folder this owner and mode."""
    now = os.stat(target)
    if (now.st_uid, now.st_gid) != (uid, gid):
        os.chown(target, uid, gid)
    os.chmod(target, mode)


def seen_from(folder: Path, path: StrPath) -> str:
    """Return a path of the working folder, as a file in `folder` must spell it."""
    return os.fspath(path) if os.path.isabs(path) else os.path.relpath(path, folder.resolve())


def source_date_epoch() -> int | None:
    text = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if text and not re.fullmatch("[0-9]{1,10}", text):
        raise PatchkitError("must be a number of seconds since 1970", where="SOURCE_DATE_EPOCH")
    return int(text) if text else None
