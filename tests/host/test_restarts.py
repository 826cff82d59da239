import json

import pytest

from neutron_patchkit.host import restarts
from neutron_patchkit.host.journal import State
from tests.support import FIX, project
from tests.support.systemd import Systemd

RESTART = ("--restart", "--settle=0")


@pytest.fixture
def units(host, monkeypatch):
    project(extra='restart = ["agent", "compute"]')
    return Systemd(monkeypatch, {"agent": "active", "compute": "inactive"})


@pytest.fixture
def owed(host, patchkit):
    return lambda: patchkit("status", host.tree, "--json", expect=None).json["restart_owed"]


@pytest.mark.parametrize(
    ("state", "runs"), [("inactive", 0), ("failed", 0), ("active", 1), ("activating", 1)]
)
def test_only_what_runs_is_restarted_and_only_once(state, runs, units, host, patchkit):
    units.set("compute", state)
    for command in ("apply", "rollback"):
        assert "restarted agent" in patchkit(command, host.tree, *RESTART, "--dry-run").out
        assert ("compute is not running" in patchkit(command, host.tree, *RESTART).err) != runs
        assert not patchkit(command, host.tree, *RESTART, "--json").json["changed"]
    assert units.restarts() == ["agent", *["compute"] * runs] * 2


def test_a_restart_is_owed_after_apply_and_after_rollback(units, owed, host, patchkit):
    for command in ("apply", "rollback"):
        assert owed() == []
        assert "systemctl try-restart agent\n" in patchkit(command, host.tree).out
        assert "restart is still owed: agent" in patchkit("status", host.tree, expect=None).out
        assert "restarted agent" in patchkit(command, host.tree, *RESTART).out
    assert (owed(), units.restarts()) == ([], ["agent"] * 2)


@pytest.mark.parametrize("how", ["by hand", "reboot"])
def test_anothers_restart_counts(how, units, owed, host, patchkit, monkeypatch):
    patchkit("apply", host.tree)
    units.set("agent", "active") if how == "by hand" else monkeypatch.setattr(restarts, "_boot", lambda: "b")
    assert owed() == []
    patchkit("apply", host.tree, *RESTART)
    assert units.restarts() == []


@pytest.mark.parametrize("fault", ["looping", "crashing"])
def test_a_failed_restart_says_what_changed_and_is_tried_again(fault, units, owed, host, patchkit):
    (units.folder / fault).touch()
    for command in ("apply", "rollback"):
        assert patchkit(command, host.tree, *RESTART, "--json", expect=1).json["files"]
        assert "did not stay up" in patchkit(command, host.tree, *RESTART, expect=1).out
    (units.folder / fault).unlink()
    assert owed() == ["agent"]
    assert "restarted agent" in patchkit("rollback", host.tree, *RESTART).out


def test_a_misspelled_unit_is_not_taken_for_a_stopped_one(units, host, patchkit):
    project(extra='restart = ["agnet"]')
    assert "not found" in patchkit("apply", host.tree, *RESTART, expect=1).out


def test_a_refused_apply_owes_nothing(units, owed, host, patchkit):
    project({"x.patch": FIX, "x.check.py": "def check_it(): assert 0"}, extra='restart = ["agent"]')
    patchkit("apply", host.tree, expect=1)
    assert owed() == []


def test_an_earlier_releases_journal_still_owes_its_restart(units, owed, host, patchkit):
    patchkit("apply", host.tree)
    folder = State.own("pkg", str(host.site)).folder
    (folder / "restart-owed.json").unlink()
    assert json.loads((folder / "journal.json").read_text())["format"] == 1
    assert owed() == ["agent"]
    patchkit("apply", host.tree, *RESTART)
    assert (owed(), units.restarts()) == ([], ["agent"])
