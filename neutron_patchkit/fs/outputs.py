"""Telling our own earlier output from files that are somebody else's."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .. import limits
from ..errors import PatchkitError
from . import files


def _record_of(target: Path) -> Path:
    """Return the path of an output's record.

    Beside the output, as the output must hold nothing but the touched files.
    """
    return target.with_name(f".{target.name}.patchkit")


def _recorded(target: Path) -> set[bytes]:
    return set(_record_of(target).read_bytes().split()) if _record_of(target).is_file() else set()


def _fingerprint(name: str, data: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(name) + b"\0" + data).hexdigest().encode()


def _stranger(target: Path, ours: set[bytes]) -> Path | None:
    """Return something at `target` that none of our runs wrote, or that was edited since."""

    def is_ours(path: Path, name: str) -> bool:
        is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= limits.HELD_BYTES
        return is_plain and _fingerprint(name, path.read_bytes()) in ours

    if not target.is_dir():
        return target if target.exists() and not is_ours(target, "") else None
    for path in target.rglob("*"):
        is_bytecode = path.suffix == ".pyc" and path.parent.name == "__pycache__"
        if (
            (path.is_symlink() or not path.is_dir())
            and not is_bytecode
            and not is_ours(path, str(path.relative_to(target)))
        ):
            return path
    return None


def _refuse_strangers(target: Path, ours: set[bytes]) -> None:
    if stranger := _stranger(target, ours):
        message = "is not from an earlier overlay, or was edited since, so it is left alone"
        raise PatchkitError(message, where=stranger, hint="remove it yourself, or choose another output")


@contextmanager
def claim(target: Path, contents: Mapping[str, bytes]) -> Iterator[None]:
    """Guard the writing of these files to `target`. A single file has the name ""."""
    new = {_fingerprint(name, data) for name, data in contents.items()}
    target.parent.mkdir(parents=True, exist_ok=True)
    with files.locked(target.parent):
        files.remove_scratch(target.parent)
        old = _recorded(target)
        _refuse_strangers(target, old | new)
        if old - new:  # if we are killed, either output may be the one that stands
            files.write_bytes(_record_of(target), b"\n".join(sorted(old | new)))
        yield
        if old != new:
            files.write_bytes(_record_of(target), b"\n".join(sorted(new)))


def retire(target: Path) -> None:
    """Remove an earlier output, lest a later step ship it. Fails if something else stands there."""
    files.remove_scratch(target.parent)
    ours = _recorded(target)
    _refuse_strangers(target, ours)
    if ours and target.exists():
        shutil.rmtree(target) if target.is_dir() else target.unlink()
        _record_of(target).unlink()


def is_output(path: Path, data: bytes) -> bool:
    """Whether an overlay of ours wrote these bytes at `path`."""
    return any(
        _fingerprint(str(path.relative_to(folder)), data) in ours
        for folder in path.parents
        if folder.name and (ours := _recorded(folder))
    )
