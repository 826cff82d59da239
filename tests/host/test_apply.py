import compileall
import json
import os
from pathlib import Path

import pytest

from neutron_patchkit.host.journal import State
from neutron_patchkit.system import files
from tests.support import FIX, NEW, OLD, diff, program, project, write

PATCHED = {"__init__.py": b"", "conf.py": NEW.encode(), "new/n.py": b"n = 1\n"}


def test_apply_status_and_rollback(host, state, patchkit):
    conf = host.site / "pkg/conf.py"
    conf.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(conf, 42424, 42424)
    os.link(conf, "package-cache")
    compileall.compile_dir(
        host.site, quiet=1, invalidation_mode=compileall.py_compile.PycInvalidationMode.UNCHECKED_HASH
    )
    before = conf.stat()
    assert "+    nbthread 2" in patchkit("apply", host.tree, "--dry-run").out
    assert (host.files(), state(host.tree)) == (host.original, "not-patched")
    assert [patchkit("apply", host.tree, "--json").json["changed"] for _ in range(2)] == [True, False]
    assert (host.files(), state(host.tree)) == (PATCHED, "patched")
    assert (conf.stat().st_mode, conf.stat().st_uid) == (before.st_mode, before.st_uid)
    assert Path("package-cache").read_text() == OLD and not list(host.site.glob("**/conf*.pyc"))
    Path("pyproject.toml").unlink()
    assert [patchkit("rollback", "venv", "--package", "pkg", "--json").json["changed"] for _ in range(2)] == [
        True,
        False,
    ]
    assert host.files() == host.original and not (host.site / "pkg/new").exists()
    assert conf.stat().st_mtime_ns == before.st_mtime_ns


def test_a_changed_series_starts_from_the_originals(host, state, patchkit):
    patchkit("apply", host.tree)
    other = OLD.replace("1024", "2048")
    project({"other.patch": diff(OLD, other)})
    assert state(host.tree) == "outdated"
    patchkit("apply", host.tree)
    assert host.files() == {**host.original, "conf.py": other.encode()}
    project({})
    patchkit("apply", host.tree)
    assert host.files() == host.original


@pytest.mark.parametrize(
    "bad",
    [
        {"x.patch": diff(OLD, OLD + "def (\n")},
        {"x.patch": FIX, "x.check.py": "def check_it(): assert 0"},
        {"x.patch": diff("", "1 / 0\n", "pkg/__init__.py")},
    ],
    ids=["does not compile", "fails its check", "does not import"],
)
@pytest.mark.parametrize("was_patched", [False, True])
def test_a_failure_puts_back_what_was_there(bad, was_patched, host, patchkit):
    if was_patched:
        patchkit("apply", host.tree)
    before = host.files()
    project(bad)
    assert "back as they were" in patchkit("apply", host.tree, expect=1).err
    assert host.files() == before
    patchkit("rollback", host.tree)
    assert host.files() == host.original


def test_an_edit_is_never_overwritten(host, state, patchkit):
    patchkit("apply", host.tree)
    edited = write(host.site, {"pkg/conf.py": NEW + "# mine\n"}) and host.files()
    assert state(host.tree) == "edited"
    for command in ("apply", "rollback"):
        assert "pkg/conf.py" in patchkit(command, host.tree, expect=1).err
    assert host.files() == edited


def test_a_hand_edited_base_gets_a_way_forward(host, patchkit):
    write(host.site, {"pkg/conf.py": NEW})
    assert "--force-reinstall --no-deps pkg==1.0" in patchkit("apply", host.tree, expect=1).err


def test_versions_outside_the_range_are_refused(host, patchkit):
    project(extra='versions = ">=0.5,<0.6"')
    assert "this is 1.0" in patchkit("apply", host.tree, expect=1).err


def test_a_concurrent_run_is_locked_out(host, patchkit):
    with files.locked(host.site / "pkg"):
        assert "another patchkit" in patchkit("apply", host.tree, expect=2).err


def test_a_damaged_backup_is_never_restored(host, patchkit):
    patchkit("apply", host.tree)
    for backup in Path(os.environ["XDG_STATE_HOME"]).glob("*/*/backups/*"):
        backup.write_text("x")
    assert "damaged" in patchkit("rollback", host.tree, expect=2).err and host.files() == PATCHED


def test_a_journal_in_format_1_still_rolls_back(host, patchkit):
    journal = json.loads(Path(__file__).with_name("journal-format-1.json").read_text())
    write(host.site, {"pkg/conf.py": NEW})
    stored = {
        "journal.json": json.dumps(journal),
        f"backups/{journal['files']['pkg/conf.py']['original']}": OLD,
    }
    folder = write(State("pkg", str(host.site)).folder, stored)
    owner = f'"uid": {os.getuid()}, "gid": {os.getgid()}'
    write(folder, {"journal.json": stored["journal.json"].replace('"uid": 0, "gid": 0', owner)})
    patchkit("rollback", host.tree)
    assert host.files() == host.original


SYSTEMCTL = """
open("calls", "a").write(" ".join(sys.argv[1:]) + "\\n")
pid = len(open("calls").readlines()) if os.path.exists("looping") else 1
print(f"ActiveState=active\\nMainPID={pid}")
"""


def test_restart_happens_once_and_must_hold(host, patchkit, monkeypatch):
    project(extra='restart = ["agent", "compute"]')
    program("systemctl", SYSTEMCTL, monkeypatch)
    assert (
        "systemctl restart agent compute" in patchkit("apply", host.tree).out and not Path("calls").exists()
    )
    Path("looping").touch()
    assert "did not stay up" in patchkit("apply", host.tree, "--restart", "--settle", "0", expect=1).err
    Path("looping").unlink()
    runs = [
        patchkit("apply", host.tree, "--restart", "--settle", "0", "--json").json["changed"] for _ in range(2)
    ]
    assert runs == [True, False] and Path("calls").read_text().count("restart -- agent compute") == 2
