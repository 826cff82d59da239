"""A patched folder says so itself, wherever the journal is."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import NEW, OLD, PACKAGE, diff, need, project, record, snapshot, write
from tests.support.images import layout, venv_layer

MARK = "pkg.neutron-patchkit.json"


@pytest.fixture
def patched(host, patchkit):
    patchkit("apply", host.tree)
    return host


def lose_the_journal():
    shutil.rmtree(os.environ["XDG_STATE_HOME"])


def assert_no_base(tree, patchkit):
    write(".", {"more.patch": diff("", "x = 1\n", "pkg/__init__.py")})
    series = snapshot("patches")
    for command in (["bump-check", tree, "--write"], ["refresh", tree], ["add", "more.patch", tree]):
        assert "no journal of this copy" in patchkit(*command, expect=2).err
    assert snapshot("patches") == series


def test_a_journal_in_another_state_folder_is_followed(patched, state, patchkit, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("elsewhere"))
    assert patchkit("bump-check", "venv", "--write", "--json").json["patches"][0]["verdict"] == "needed"
    assert state(patched.tree) == "patched"
    project()
    patchkit("apply", patched.tree)
    patchkit("rollback", patched.tree)
    assert patched.files() == patched.original
    assert not (patched.site / MARK).exists() and not Path("elsewhere").exists()


def test_a_lost_journal_stops_every_command(patched, state, patchkit):
    lose_the_journal()
    assert state(patched.tree) == "journal-lost"
    for command in ("apply", "rollback"):
        assert "--force-reinstall --no-deps pkg==1.0" in patchkit(command, patched.tree, expect=2).err
    assert_no_base("venv", patchkit)
    write(patched.site, {**PACKAGE, "pkg/gone.py": "a = 1\n"})
    assert "pkg/new/n.py, which a patch added" in patchkit("rollback", patched.tree, expect=2).err
    write(patched.site, {"pkg/new/n.py": None})
    assert state(patched.tree) == "not-patched"
    patchkit("apply", patched.tree)
    assert state(patched.tree) == "patched"


def test_a_copy_never_takes_the_originals_journal(patched, state, patchkit):
    shutil.copytree("venv", "copy", symlinks=True)
    assert "this is a copy" in patchkit("rollback", "copy", expect=2).err
    assert_no_base("copy", patchkit)
    patchkit("rollback", patched.tree)
    assert patched.files() == patched.original


def test_an_image_of_a_patched_folder_is_no_base(patched, patchkit):
    assert_no_base(layout("i", venv_layer(snapshot(patched.site))), patchkit)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_the_mark_is_stale_once_an_installer_brings_our_very_fix(version, host, patchkit):
    project()
    patchkit("apply", host.tree)
    lose_the_journal()
    metadata = (host.site / "pkg-1.0.dist-info").rename(host.site / f"pkg-{version}.dist-info")
    write(metadata, {"RECORD": record({**PACKAGE, "pkg/conf.py": NEW})})
    assert patchkit("bump-check", "venv", "--json", expect=1).json["patches"][0]["verdict"] == "contained"
    assert not patchkit("rollback", host.tree, "--json").json["changed"]
    assert not (host.site / MARK).exists()


def test_a_host_without_a_mark_gets_one(patched, state, patchkit):
    (patched.site / MARK).unlink()
    assert state(patched.tree) == "patched"
    patchkit("apply", patched.tree, "--dry-run")
    assert not (patched.site / MARK).exists()
    patchkit("apply", patched.tree)
    assert (patched.site / MARK).exists()


@pytest.mark.parametrize("text", ["", "{}", '{"format": 1, "written": {"pkg/conf.py": 1}}'])
def test_a_damaged_mark_is_an_error(text, patched, patchkit):
    write(patched.site, {MARK: text})
    assert MARK in patchkit("bump-check", "venv", expect=2).err


def test_another_users_journal_is_not_acted_on(patched, patchkit):
    need(root=True)
    os.chown(next(Path(os.environ["XDG_STATE_HOME"]).glob("*/*/journal.json")), 42424, 42424)
    assert "uid 42424" in patchkit("rollback", patched.tree, expect=2).err
    assert patched.files()["conf.py"] != OLD.encode()


def test_a_restart_of_nothing_is_an_error(patched, patchkit):
    assert "no unit to restart" in patchkit("rollback", patched.tree, "--restart", expect=2).err
