"""What we changed on a host, and the originals. The format (docs/hosts.md) must stay readable."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from ..documents import parse_json
from ..errors import PatchkitError
from ..fs import files

FORMAT = 1
_ROOTS_HOME = "/var/lib"
ABSENT = "absent"
Phase = Literal["applying", "applied", "rolling-back"]


def sha256(data: bytes | None) -> str:
    return ABSENT if data is None else hashlib.sha256(data).hexdigest()


@dataclass
class Touched:
    original: str
    """The SHA-256 that names its backup, or ABSENT."""
    mode: int
    uid: int
    gid: int
    mtime_ns: int
    written: list[str]
    """What we wrote, the latest last. There are several only until a run has finished."""
    written_ns: int = 0
    """The time that we gave it. After an upgrade it tells our file from an equal one of the package's."""


@dataclass
class Journal:
    package: str
    site: str
    version: str
    debian_package: str
    debian_version: str
    phase: Phase = "applying"
    patches: dict[str, str] = field(default_factory=dict)
    files: dict[str, Touched] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    """Those that we created."""
    held: bool = False
    """Whether the hold on the Debian package is ours."""
    restarted: bool = False


def _default_home() -> str:
    return _ROOTS_HOME if os.geteuid() == 0 else os.path.expanduser("~/.local/state")


class State:
    """The folder that holds one installed package's journal and backups."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._journal = folder / "journal.json"

    @classmethod
    def own(cls, package: str, site: str) -> "State":
        """Return the one in which this user would start a journal."""
        home = os.environ.get("XDG_STATE_HOME") or _default_home()
        return cls(Path(home, "neutron-patchkit", f"{package}-{sha256(os.fsencode(site))[:12]}"))

    @classmethod
    def find(cls, package: str, site: str, marked: str = "") -> "State":
        """Return the one that has this site's journal, or else our own. `marked` is where a mark points."""
        own = cls.own(package, site).folder
        usual = [Path(home, own.parent.name, own.name) for home in (_default_home(), _ROOTS_HOME)]
        # The name has the site's hash, so a copy of the site cannot take the original's journal.
        folders = [folder for folder in (Path(marked), own, *usual) if folder.name == own.name]
        return cls(next((folder for folder in folders if os.path.exists(folder / "journal.json")), own))

    def refuse_other_users(self) -> None:
        """Fail if the journal is another user's: it could make root write any bytes, with any owner."""
        if not self._journal.exists():
            return
        if (owner := self._journal.stat().st_uid) not in (0, os.geteuid()):
            hint = f"run the command as the user with uid {owner}"
            raise PatchkitError("another user patched this package", where=self._journal, hint=hint)

    def load(self) -> Journal | None:
        if not self._journal.exists():
            return None
        document = parse_json(self._journal.read_bytes(), self._journal, dict)
        if document.pop("format", None) != FORMAT:
            raise PatchkitError(
                "written by a later patchkit, or damaged", where=self._journal, hint="upgrade patchkit"
            )
        try:
            return Journal(
                **{**document, "files": {path: Touched(**row) for path, row in document["files"].items()}}
            )
        except (TypeError, KeyError, AttributeError):
            raise PatchkitError(
                "the journal is damaged", where=self._journal, hint="the originals are in backups/ beside it"
            ) from None

    def save(self, journal: Journal | None) -> None:
        """Store the journal. None forgets the host's state. Backups stay, whatever happens."""
        if journal is None:
            self._journal.unlink(missing_ok=True)
            files.sync_folder(self.folder)
        else:
            self.write(self._journal, json.dumps({"format": FORMAT, **asdict(journal)}, indent=1).encode())

    def back_up(self, data: bytes) -> None:
        """Keep a copy of a file.

        A backup is named by its content, so nothing else can ever be written over it.
        """
        path = self.folder / "backups" / sha256(data)
        if not path.exists() or path.read_bytes() != data:
            self.write(path, data)

    def backup(self, name: str) -> bytes | None:
        if name == ABSENT:
            return None
        path = self.folder / "backups" / name
        if not path.is_file() or sha256(data := path.read_bytes()) != name:
            raise PatchkitError(
                "this backup is missing or damaged", where=path, hint="reinstall the package instead"
            )
        return data

    def write(self, path: Path, data: bytes) -> None:
        """Write a file of this folder, durably."""
        for folder in [folder for folder in reversed(path.parents) if not folder.exists()]:
            folder.mkdir(0o700 if folder.name == "backups" else 0o755, exist_ok=True)
            files.sync_folder(folder.parent)
        files.write_bytes(path, data, durable=True)
