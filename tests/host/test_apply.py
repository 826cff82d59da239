import base64
import compileall
import hashlib
import json
import os
from pathlib import Path

import pytest

from neutron_patchkit.fs import files
from neutron_patchkit.host.journal import State
from tests.support import FIX, NEW, OLD, diff, project, write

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
        {"x.patch": diff(OLD, OLD + "async def f():\n    yield 1\n    return 2\n")},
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
    for command in ("status", "smoke"):  # these need no backup
        patchkit(command, host.tree)
    assert "damaged" in patchkit("rollback", host.tree, expect=2).err and host.files() == PATCHED


def test_a_journal_in_format_1_still_rolls_back(host, patchkit):
    journal = json.loads(Path(__file__).with_name("journal-format-1.json").read_text())
    write(host.site, {"pkg/conf.py": NEW})
    stored = {
        "journal.json": json.dumps(journal),
        f"backups/{journal['files']['pkg/conf.py']['original']}": OLD,
    }
    folder = write(State.own("pkg", str(host.site)).folder, stored)
    owner = f'"uid": {os.getuid()}, "gid": {os.getgid()}'
    write(folder, {"journal.json": stored["journal.json"].replace('"uid": 0, "gid": 0', owner)})
    patchkit("rollback", host.tree)
    assert host.files() == host.original


def upgrade(host, files):
    (host.site / "pkg-1.0.dist-info").rename(host.site / "pkg-2.0.dist-info")
    write(host.site, {"pkg/conf.py": OLD, "pkg/gone.py": "a = 1\n", **files})


@pytest.mark.parametrize("command", ["apply", "rollback"])
@pytest.mark.parametrize("is_shipped", [False, True])
def test_after_an_upgrade_a_file_that_we_added_goes_unless_the_package_ships_it(
    command, is_shipped, host, patchkit
):
    patchkit("apply", host.tree)
    upgrade(host, {"pkg/new/n.py": "n = 1\n"} if is_shipped else {})
    project()
    patchkit(command, host.tree)
    assert ("new/n.py" in host.files()) == is_shipped


def test_a_reinstall_is_a_way_out_for_a_node_that_was_edited_before(host, state, patchkit):
    digest = base64.urlsafe_b64encode(hashlib.sha256(OLD.encode()).digest()).decode().rstrip("=")
    write(
        host.site,
        {"pkg-1.0.dist-info/RECORD": f"pkg/conf.py,sha256={digest},1\n", "pkg/conf.py": OLD + "# sed\n"},
    )
    project()
    patchkit("apply", host.tree)
    write(host.site, {"pkg/conf.py": OLD})
    assert state(host.tree) == "undone"
    patchkit("apply", host.tree)
    patchkit("rollback", host.tree)
    assert host.files() == host.original


def test_our_own_work_never_looks_like_upstreams(host, patchkit):
    patchkit("apply", host.tree)
    for tree in (host.tree, "venv"):
        assert patchkit("bump-check", tree, "--write", "--json").json["patches"][0]["verdict"] == "needed"


def test_a_package_that_is_only_on_hosts_never_ends_the_override(host, patchkit):
    project(extra="hosts-only = true")
    write(host.site, {"pkg/conf.py": NEW})
    report = patchkit("bump-check", host.tree, "--package", "pkg", "--json", expect=1).json
    assert not report["drop_override"] and "override" not in report["next_step"]


def test_an_operators_chmod_stays(host, patchkit):
    patchkit("apply", host.tree)
    (host.site / "pkg/conf.py").chmod(0o600)
    assert not patchkit("apply", host.tree, "--json").json["changed"]
