"""Restarting services, and seeing that they stay up."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import PatchkitError
from ..runtime import process

_POLL_SECONDS = 0.5


def _systemctl(*arguments: str, units: Sequence[str]) -> list[str]:
    return ["systemctl", *arguments, "--", *units]


class Unit(NamedTuple):
    state: str = ""
    """systemd's ActiveState. Empty if systemd does not know the unit, or does not answer."""
    started_us: int = 0
    """When it last began to start, on the monotonic clock."""

    @property
    def may_run(self) -> bool:
        """A unit in a restart loop runs. An unknown one may: its name could be misspelled."""
        return self.state not in ("inactive", "deactivating", "failed")


def unit(name: str) -> Unit:
    """Return what systemd says of a unit."""
    wanted = "--property=LoadState,ActiveState,InactiveExitTimestampMonotonic"
    try:
        shown = process.run(_systemctl("show", wanted, units=[name])).stdout
    except PatchkitError:
        return Unit()
    values = dict(line.partition("=")[::2] for line in shown.splitlines())
    if values.get("LoadState") == "not-found":
        return Unit()
    return Unit(values.get("ActiveState", ""), int(values.get("InactiveExitTimestampMonotonic") or 0))


def _main_process(unit: str) -> str:
    """Return what identifies the unit's process.

    A service in a restart loop is often active, but not as the same process.
    """
    shown = process.run(_systemctl("show", "--property=ActiveState,MainPID,NRestarts", units=[unit])).stdout
    return shown if "ActiveState=active" in shown.split() else ""


def restart(units: Sequence[str], settle: float) -> str:
    """Restart the units. Return what went wrong, or nothing if they stayed up for `settle` seconds."""
    done = process.run(_systemctl("restart", units=units), timeout=600, check=False)
    if done.returncode:
        return f"the restart failed: {process.last_words(done)}"
    started, deadline = {unit: _main_process(unit) for unit in units}, time.monotonic() + settle
    while True:
        if fallen := [unit for unit in units if not started[unit] or _main_process(unit) != started[unit]]:
            return f"{', '.join(fallen)} did not stay up after the restart; see `journalctl -u {fallen[0]}`"
        if time.monotonic() >= deadline:
            return ""
        time.sleep(_POLL_SECONDS)
