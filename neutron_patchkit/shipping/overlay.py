"""Writing only the touched files, as a folder or a layer tar."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ..errors import PatchkitError, Refusal
from ..fs import files, outputs
from ..patch.changeset import ChangeSet
from ..patch.model import File

_USE_A_LAYER = "write a layer with -o FILE.tar, or the whole image with `patchkit build`"


_UNCHECKED_HASH = b"\1\0\0\0"


def _safe_mtime(changes: ChangeSet, default: int) -> int:
    """Return a time that none of the base's bytecode takes for its own source's."""
    mtime = files.source_date_epoch()
    mtime = default if mtime is None else mtime
    while any(header[8:12] == (mtime % 2**32).to_bytes(4, "little") for header in changes.bytecode.values()):
        mtime += 1
    return mtime


def write_tar(changes: ChangeSet, target: Path, root: files.StrPath | None) -> None:
    from ..fs.tars import pack
    from .layer import layer_members

    if root is not None:
        raise PatchkitError(
            "only a folder can be laid out from the root", hint="`patchkit build` adds a layer to an image"
        )
    data = pack(layer_members(changes, _safe_mtime(changes, 0)))
    with outputs.claim(target, {"": data}):
        files.write_bytes(target, data)


def write_folder(changes: ChangeSet, target: Path, root: files.StrPath | None) -> None:
    if changes.deleted:
        message = (
            f"a folder cannot express a deletion: COPY would leave {', '.join(changes.deleted)} in place"
        )
        raise Refusal(message, hint=_USE_A_LAYER)
    for path, header in changes.bytecode.items():
        if header[4:8] == _UNCHECKED_HASH:
            raise Refusal(
                f"Python would go on running {path}, which it never checks against its source",
                hint=_USE_A_LAYER,
            )
    prefix = "" if root is None else os.path.relpath(changes.site or "/", os.path.realpath(root))
    if root is not None and (not os.path.isdir(root) or prefix.startswith("..")):
        raise PatchkitError("paths can start at the root only if the tree is an unpacked folder", where=root)
    written = {os.path.normpath(os.path.join(prefix, path)): file for path, file in changes.written.items()}
    with (
        outputs.claim(target, {path: file.data for path, file in written.items()}),
        files.scratch_in(target.parent, is_folder=True) as scratch,
    ):
        new, old = scratch / "new", scratch / "old"
        _lay_out(new, written, _safe_mtime(changes, int(time.time())), root)
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _lay_out(folder: Path, written: dict[str, File], mtime: int, root: files.StrPath | None) -> None:
    folders = sorted({str(parent) for path in written for parent in Path(path).parents})
    for name in folders:
        os.makedirs(folder / name, exist_ok=True)
        os.chmod(folder / name, 0o755)  # whatever the umask, the image's user must get in
    for path, file in written.items():
        with open(f"{folder}/{path}", "wb") as stream:
            stream.write(file.data)
            stream.flush()
            os.fchmod(stream.fileno(), file.mode)
            os.utime(stream.fileno(), (mtime, mtime))
    for path in [*written, *reversed(folders)] if root is not None else []:
        with suppress(FileNotFoundError):
            original = os.stat(Path(root or "", path))
            os.chown(folder / path, original.st_uid, original.st_gid)
            if path not in written:
                os.chmod(folder / path, original.st_mode & 0o7777)
