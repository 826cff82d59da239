"""Keeping a distribution's RECORD true, so that pip removes what we added.

The installer's own RECORD is kept beside it, since only its hashes tell our work from upstream's.
"""

import csv
import io
import posixpath
from collections.abc import Mapping
from pathlib import Path

from ..fs import files
from ..patch.model import File, decode, encode
from ..trees import metadata
from ..trees.base import Installed


def update_record(copy: Installed, ours: Mapping[str, File | None]) -> None:
    """Make RECORD the installer's, but for the patched files. None marks a deleted one."""
    for folder in copy.metadata_folders:
        shipped = copy.shipped_record(folder)
        if shipped is None:
            continue
        kept_name = f"{folder}/{metadata.SHIPPED_RECORD}"
        record, kept = Path(copy.site, folder, "RECORD"), Path(copy.site, kept_name)
        patched = {**_still_patched(copy, record, shipped), **ours}
        patched.pop(kept_name, None)
        # In this order, a RECORD that lists the kept one always has it.
        if patched:
            _write(kept, shipped.data, like=record)
            _write(record, _with_rows(shipped.data, {**patched, kept_name: shipped}), like=record)
        elif kept.exists():
            _write(record, shipped.data, like=record)
            kept.unlink()
        files.remove_scratch(record.parent)


def _still_patched(copy: Installed, record: Path, shipped: File) -> dict[str, File | None]:
    """Return the files that RECORD rightly has as patched: a series on a sibling package shares it."""
    before, now = (metadata.parse_record(data, str(record)) for data in (shipped.data, record.read_bytes()))
    differing = [path for path in before | now if before.get(path) != now.get(path)]
    found = copy.read(differing)
    written = {path: file for path, file in found.items() if path in now and now[path].matches(file.data)}
    return {**written, **{path: None for path in differing if path not in now and path not in found}}


def _with_rows(record: bytes, changed: Mapping[str, File | None]) -> bytes:
    rows = filter(None, csv.reader(decode(record).splitlines()))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows(row for row in rows if posixpath.normpath(row[0]) not in changed)
    writer.writerows(
        (path, f"sha256={metadata.record_digest('sha256', file.data)}", len(file.data))
        for path, file in sorted(changed.items())
        if file
    )
    return encode(text.getvalue())


def _write(path: Path, data: bytes, like: Path) -> None:
    if path.exists() and path.read_bytes() == data:
        return
    status = like.stat()
    with files.replacing(path, durable=True) as stream:
        stream.write(data)
        files.copy_access(stream.fileno(), status.st_mode & 0o7777, status.st_uid, status.st_gid)
