"""The mark beside a patched package. It points to the journal, and goes with every copy of the folder."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ..documents import dig, parse_json
from ..errors import PatchkitError
from ..fs import files
from ..patch.model import File
from ..trees.base import MARK_SUFFIX, Installed
from .journal import ABSENT, Journal, sha256

FORMAT = 1


class Mark(NamedTuple):
    state: str
    """The folder of the journal."""
    version: str
    written: dict[str, list[str]]
    """By path, the SHA-256s of what we put in place of the original."""
    added: list[str]

    @classmethod
    def of(cls, journal: Journal, state: Path) -> "Mark":
        touched = journal.files.items()
        written = {path: sorted(set(each.written) - {each.original}) for path, each in touched}
        added = [path for path, each in touched if each.original == ABSENT]
        return cls(os.path.abspath(state), journal.version, written, added)

    def still_patched(self, copy: Installed) -> dict[str, File | None]:
        """Return the files that hold what we wrote, and that no installer has put there since."""
        found = copy.read(self.written)
        is_same_release = self.version == copy.version or not copy.version

        def is_ours(path: str, file: File | None) -> bool:
            if sha256(file and file.data) not in self.written[path] or copy.is_recorded(path, file):
                return False
            # An upgrade leaves behind the files that we added.
            return is_same_release or path in self.added or path in copy.record

        return {path: found.get(path) for path in self.written if is_ours(path, found.get(path))}


def mark_name(copy: Installed) -> str:
    return copy.package.name + MARK_SUFFIX


def read_mark(copy: Installed) -> Mark | None:
    name = mark_name(copy)
    file = copy.read([name]).get(name)
    if file is None:
        return None
    where = f"{name} in {copy.name}"
    try:
        document = parse_json(file.data, where, dict)
        if document.get("format") != FORMAT:
            raise PatchkitError("written by a later patchkit, or damaged", where=where)
        state, version = (dig(document, key, str, where) for key in ("state", "version"))
        written = dig(document, "written", dict, where)
        if not written or not all(isinstance(hashes, list) for hashes in written.values()):
            raise PatchkitError("the mark is damaged", where=where)
        return Mark(state, version, written, dig(document, "added", list, where))
    except PatchkitError as error:
        error.hint = f"upgrade patchkit, or reinstall {copy.distribution} and delete this file"
        raise


def write_mark(copy: Installed, mark: Mark | None) -> None:
    """Leave the mark in a site of this host, for anyone to read. None removes it."""
    site = Path(copy.site)
    path = site / mark_name(copy)
    data = mark and json.dumps({"format": FORMAT, **mark._asdict()}, indent=1).encode()
    # The site is shared with other packages' runs, whose scratch files must stay.
    with files.locked(site):
        files.remove_scratch(site)
        if data == (path.read_bytes() if path.exists() else None):
            return
        if data is None:
            path.unlink()
            files.sync_folder(site)
            return
        with files.replacing(path, durable=True) as stream:
            stream.write(data)
            os.fchmod(stream.fileno(), 0o644)
