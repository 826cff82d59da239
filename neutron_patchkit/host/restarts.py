"""Which services still run the code from before our last change. The note outlives the journal."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..documents import dig, parse_json
from ..fs import files
from . import systemd
from .journal import Journal, State

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class _Change(NamedTuple):
    boot: str
    monotonic_us: int
    """On systemd's clock, which setting the time does not move."""
    fallen: list[str]
    """The units of a restart that did not hold."""


class Restart(NamedTuple):
    """What became of the units. After a dry run, what would."""

    restarted: Sequence[str] = ()
    stopped: Sequence[str] = ()
    """They do not run, and were left so."""
    owed: Sequence[str] = ()
    failure: str = ""


def _boot() -> str:
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else ""


class Restarts:
    def __init__(self, state: State, units: Sequence[str]) -> None:
        self._state, self._units = state, units
        self._path = state.folder / "restart-owed.json"

    def _load(self) -> _Change | None:
        if not self._path.exists():
            return None
        where = str(self._path)
        document = parse_json(self._path.read_bytes(), where, dict)
        return _Change(
            dig(document, "boot", str, where),
            dig(document, "monotonic_us", int, where),
            dig(document, "fallen", list, where),
        )

    def _save(self, change: _Change | None) -> None:
        if change:
            self._state.write(self._path, json.dumps(change._asdict()).encode())
        elif self._path.exists():
            self._path.unlink()
            files.sync_folder(self._state.folder)

    def _note_now(self, fallen: list[str]) -> None:
        self._save(_Change(_boot(), time.monotonic_ns() // 1000, fallen))

    @contextmanager
    def changing_files(self) -> Iterator[None]:
        """Note the time of a change: before it, in case the run is killed, and again after it."""
        last = self._load()
        fallen = last.fallen if last and last.boot == _boot() else []
        self._note_now(fallen)
        try:
            yield
        except BaseException:
            self._save(last)
            raise
        self._note_now(fallen)

    def owed(self, journal: Journal | None) -> list[str]:
        """Return the units that may run older code than the files hold."""
        change = self._load()
        if change is None:
            # An earlier release noted only whether it had restarted them.
            return self._running() if journal and not journal.restarted else []
        if change.boot != _boot():
            return []

        def is_owed(name: str) -> bool:
            unit = systemd.unit(name)
            if name in change.fallen:
                return unit.may_run or unit.state == "failed"
            return unit.may_run and unit.started_us <= change.monotonic_us

        return list(filter(is_owed, self._units))

    def _running(self) -> list[str]:
        return [name for name in self._units if systemd.unit(name).may_run]

    def finish(
        self, journal: Journal | None, *, is_changed: bool, wanted: bool, dry_run: bool, settle: float
    ) -> Restart:
        """Restart the units that are owed it, if that is wanted, and return what became of each."""
        owed = self._running() if is_changed and dry_run else self.owed(journal)
        if not wanted:
            return Restart(owed=owed)
        running = self._running() if is_changed or owed else self._units
        stopped = [name for name in self._units if name not in (*running, *owed)]
        if dry_run:
            return Restart(owed, stopped)
        if owed:
            self._note_now(owed)  # until they have stayed up
            if failure := systemd.restart(owed, settle):
                return Restart((), stopped, owed, failure)
        self._save(None)
        return Restart(owed, stopped)
