"""Hosts whose package came with a fix."""

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, diff, project, record, write

CALL = "def f(x):\n    return send(x, 1)\n\n\ndef send(*words):\n    return words\n"
CALL_FIX = diff(CALL, CALL.replace("x, 1", "x, 'plain'"))
REFORMATTED = CALL.replace("x, 1", '\n        x,\n        "plain",\n    ')


def ship(host, conf):
    files = {**PACKAGE, "pkg/conf.py": conf}
    write(host.site, {**files, "pkg-1.0.dist-info/RECORD": record(files)})
    return host.files()


def test_a_fix_in_another_layout_is_not_proved_on_a_host(host, state):
    project({"fix.patch": CALL_FIX}, extra='versions = "<1"')
    ship(host, REFORMATTED)
    assert state(host.tree) == "other-version"


def test_a_host_that_has_the_fix_is_healthy_whatever_its_version(host, state, patchkit):
    project(extra='versions = "<1"\nrestart = ["agent"]')
    shipped = ship(host, NEW)
    assert state(host.tree) == "already-fixed"
    report = patchkit("apply", host.tree, "--hold", "--restart", "--json").json
    assert (report["changed"], report["already_fixed"], host.files()) == (False, ["fix.patch"], shipped)
    assert "already has fix.patch" in patchkit("smoke", host.tree).err


def test_the_rest_of_the_series_is_applied(host, state, patchkit):
    both = NEW + "x = 1\n"
    project({"fix.patch": FIX, "more.patch": diff(NEW, both)})
    shipped = ship(host, NEW)
    assert state(host.tree) == "not-patched"
    assert "Already fixed" in patchkit("apply", host.tree).out
    assert (host.files()["conf.py"].decode(), state(host.tree)) == (both, "patched")
    assert not patchkit("apply", host.tree, "--json").json["changed"]
    patchkit("smoke", host.tree)
    patchkit("rollback", host.tree)
    assert host.files() == shipped


def test_neither_our_patch_nor_an_edit_is_the_vendors_fix(host, state, patchkit):
    project()
    ship(host, OLD)
    patchkit("apply", host.tree)
    assert patchkit("status", host.tree, "--json").json["already_fixed"] == []
    patchkit("rollback", host.tree)
    write(host.site, {"pkg/conf.py": NEW})
    assert state(host.tree) == "not-patched"
    patchkit("apply", host.tree, expect=1)


def test_a_near_miss_is_not_healthy(host, state, patchkit):
    project(extra='versions = "<1"')
    ship(host, NEW.replace("nbthread 2", "nbthread 3"))
    assert state(host.tree) == "other-version"
    for command in ("apply", "smoke"):
        patchkit(command, host.tree, expect=1)


@pytest.mark.parametrize(
    ("versions", "check", "expected"),
    [
        ("<1", "def check_it():\n    import pkg.conf\n    assert pkg.conf.OWN_WAY\n", "already-fixed"),
        ("<1", "def check_it():\n    assert False\n", "other-version"),
        ("<1", "def verify_it():\n    pass\n", "other-version"),
        ("<2", "def check_it():\n    pass\n", "not-patched"),
    ],
)
def test_another_version_is_healthy_if_the_checks_pass(versions, check, expected, host, state, patchkit):
    project({"fix.patch": FIX}, extra=f'versions = "{versions}"')
    write("patches", {"fix.check.py": check})
    shipped = ship(host, "OWN_WAY = True\n")
    assert state(host.tree) == expected
    for command in ("apply", "smoke"):
        patchkit(command, host.tree, expect=int(expected != "already-fixed"))
    assert host.files() == shipped


def test_the_checks_still_run(host, patchkit):
    project({"fix.patch": FIX, "fix.check.py": "def check_it(): assert 0, 'broken'"})
    ship(host, NEW)
    assert "broken" in patchkit("apply", host.tree, expect=1).err
