"""Changes to the user's own files: shown as a diff, written all together or not at all."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .. import limits
from . import files
from .diffs import discreet_diff

Edits = Mapping[Path, bytes | None]
"""The new content of each file. None removes it."""

_UNDO = ".patchkit-undo"


def commit(edits: Edits, *, dry_run: bool, confirm: Callable[[], None] = lambda: None) -> str:
    """Make the edits, in order, and return their diff. They are undone if `confirm` then raises."""
    before = {path: files.read_bytes(path, limits.PATCH_BYTES) if path.exists() else None for path in edits}
    changed = {path: data for path, data in edits.items() if data != before[path]}
    if not dry_run:
        for folder in {path.resolve().parent for path in edits}:
            remove_leftovers(folder)
        with ExitStack() as undo:
            for path, data in changed.items():
                _write(path, data, undo)
            confirm()
            undo.pop_all()
        _forget_originals(changed)
    return "".join(discreet_diff(os.path.relpath(path), before[path], data) for path, data in changed.items())


@contextmanager
def exclusively(folders: Iterable[Path]) -> Iterator[None]:
    """Keep other editing runs out of these folders, and clear what killed ones left in them."""
    with ExitStack() as locks:
        # In one order, so that two runs cannot wait for each other.
        for folder in sorted({folder.resolve() for folder in folders if folder.is_dir()}):
            locks.enter_context(files.locked(folder))
            remove_leftovers(folder)
        yield


def remove_leftovers(folder: Path) -> None:
    """Remove the temporary and undo files of killed runs. They may be copies of an inventory."""
    files.remove_scratch(folder)
    for path in folder.glob(f".*{_UNDO}"):
        with suppress(OSError):
            path.unlink()


def _original_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{_UNDO}")


def _target(path: Path, data: bytes | None) -> Path:
    # Inventories often link to a shared file: edit that file and keep the link.
    return path if data is None else path.resolve()


def _write(path: Path, data: bytes | None, undo: ExitStack) -> None:
    path = _target(path, data)
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(folder.rmdir)
    old = path.stat() if path.exists() else None
    if old:
        # A second name for the old file makes undoing a rename, which works on a full disk.
        _original_of(path).unlink(missing_ok=True)
        os.link(path, _original_of(path), follow_symlinks=False)
        undo.callback(_original_of(path).unlink, missing_ok=True)
        undo.callback(os.replace, _original_of(path), path)
    else:
        undo.callback(path.unlink, missing_ok=True)
    if data is None:
        path.unlink()
        return
    with files.replacing(path, durable=True) as stream:
        if old:  # first, as the data may be for its owner's eyes only
            with suppress(PermissionError):  # a group member may edit a file that they cannot own
                os.fchown(stream.fileno(), old.st_uid, old.st_gid)
            os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
        stream.write(data)


def _forget_originals(changed: Edits) -> None:
    for path, data in changed.items():
        _original_of(_target(path, data)).unlink(missing_ok=True)


def splice(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Replace each (start, end) span of `text`, leaving every other character as it is."""
    for start, end, replacement in sorted(changes, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
