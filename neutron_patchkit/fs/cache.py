"""A bounded cache that several runs can share. Nothing read from it is trusted unchecked."""

import atexit
import hashlib
import marshal
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from .. import limits
from . import files

T = TypeVar("T")
_IN_USE_SECONDS = 3600


def folder(kind: str) -> Path:
    root = _usable_root(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    (root / kind).mkdir(parents=True, exist_ok=True)
    return root / kind


@cache
def _usable_root(home: str) -> Path:
    root = Path(home, "neutron-patchkit").absolute()
    with suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(root, os.W_OK):
            return root
    import tempfile

    # A read-only home costs speed, not the result.
    scratch = tempfile.mkdtemp(prefix="patchkit-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Path(scratch)


def entry(kind: str, key: str) -> Path:
    """Return where `key` is kept. Asking counts as use, which puts off its eviction."""
    path = folder(kind) / hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
    with suppress(OSError):
        os.utime(path)
    return path


@contextmanager
def storing(path: Path) -> Iterator[BinaryIO]:
    with files.replacing(path) as stream:
        yield stream
    trim(path.parent.parent)


def scratch_folder() -> AbstractContextManager[Path]:
    """Make a folder to work in. It is in the cache, so that the next run can clear it after a kill."""
    files.remove_scratch(folder("scratch"))
    return files.scratch_in(folder("scratch"), is_folder=True)


def recall(key: str) -> Any:
    """Return what `remember` stored, or None if it is missing or damaged."""
    with suppress(OSError):
        data = memoryview(_note(key).read_bytes())
        if hashlib.sha256(data[32:]).digest() == data[:32]:
            return marshal.loads(data[32:])
    return None


def remember(key: str, value: Any) -> None:
    data = marshal.dumps(value)
    with suppress(OSError):
        with files.replacing(_note(key)) as stream:
            stream.writelines([hashlib.sha256(data).digest(), data])
        _trim_once(folder("notes").parent)


def memo(key: str, compute: Callable[[], T]) -> T:
    value: T | None = recall(key)
    if value is None:
        value = compute()
        remember(key, value)
    return value


def _note(key: str) -> Path:
    return entry("notes", f"{marshal.version} {key}")


def trim(root: Path) -> None:
    """Evict the least recently used entries, but none that a concurrent run may be reading."""
    entries = []
    for kind in root.iterdir():
        files.remove_scratch(kind)
    for path in root.glob("*/*"):
        with suppress(OSError):
            parts = path.rglob("*") if path.is_dir() else [path]
            entries.append((path.stat().st_mtime, sum(part.stat().st_size for part in parts), path))
    excess = sum(size for _, size, _ in entries) - limits.CACHE_BYTES
    for used, size, path in sorted(entries):
        if excess <= 0 or used > time.time() - _IN_USE_SECONDS:
            break
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        excess -= size


_trim_once = cache(trim)
