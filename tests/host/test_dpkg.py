"""Real dpkg, with a database of its own."""

from pathlib import Path

import pytest

from tests.support import MOVED, NEW, OLD, PACKAGE, need, project, sh, write


@pytest.fixture
def install(host, monkeypatch):
    need("dpkg", "dpkg-deb")
    database = write("database", {"status": "", "updates/.keep": "", "info/.keep": ""}).absolute()
    monkeypatch.setenv("DPKG_ADMINDIR", str(database))

    def build_and_install(version, conf=OLD):
        control = f"Package: python3-pkg\nVersion: {version}\nArchitecture: all\n"
        control += "Maintainer: tests\nDescription: x\n"
        write(f"deb{host.site}", {**PACKAGE, "pkg/conf.py": conf, "pkg/gone.py": "a = 1\n"})
        write("deb", {"DEBIAN/control": control})
        sh("dpkg-deb", "--root-owner-group", "--build", "deb", "x.deb")
        sh("dpkg", "--force-not-root,bad-path,hold", "--log=/dev/null", "--install", "x.deb")

    build_and_install("1.0-1")
    return build_and_install


def selection():
    return sh("dpkg", "--get-selections").split()[1]


def test_rollback_releases_our_hold_and_nobody_elses(install, host, patchkit):
    assert "apt-mark hold python3-pkg" in patchkit("apply", host.tree).out and selection() == "install"
    assert [patchkit("apply", host.tree, "--hold", "--json").json["changed"] for _ in range(2)] == [
        True,
        False,
    ]
    assert selection() == "hold" and "conf.py" in sh("dpkg", "--verify", "python3-pkg")
    patchkit("rollback", host.tree)
    assert selection() == "install" and not sh("dpkg", "--verify", "python3-pkg")
    sh("dpkg", "--set-selections", input=b"python3-pkg hold\n")
    patchkit("apply", host.tree, "--hold")
    patchkit("rollback", host.tree)
    assert selection() == "hold"


@pytest.mark.parametrize("conf", [MOVED, NEW], ids=["still broken", "with our very fix"])
def test_an_old_file_never_goes_over_a_newer_package(conf, install, host, state, patchkit):
    patchkit("apply", host.tree)
    install("1.0-2", conf)
    assert state(host.tree) == "undone"
    assert "upgraded" in patchkit("rollback", host.tree).err
    assert Path(host.site, "pkg/conf.py").read_text() == conf


@pytest.mark.parametrize(
    ("version", "conf"), [("1.0-2", MOVED), ("1.0-1", OLD)], ids=["upgrade", "reinstall"]
)
def test_apply_starts_afresh_from_the_new_files(version, conf, install, host, state, patchkit):
    patchkit("apply", host.tree)
    install(version, conf)
    assert state(host.tree) == "undone"
    patchkit("apply", host.tree)
    assert (host.files()["conf.py"].decode(), state(host.tree)) == (conf.replace(OLD, NEW), "patched")
    patchkit("rollback", host.tree)
    assert host.files() == {**host.original, "conf.py": conf.encode()}


def test_a_reinstall_is_known_by_the_packages_checksums(install, host, state, patchkit):
    write(host.site, {"pkg/conf.py": OLD + "# sed\n"})
    patchkit("apply", host.tree)
    install("1.0-1")
    assert state(host.tree) == "undone"


def test_a_missing_dpkg_is_not_taken_for_an_upgrade(install, host, patchkit, monkeypatch):
    patchkit("apply", host.tree)
    monkeypatch.setenv("PATH", "/nowhere")
    assert "dpkg-query" in patchkit("rollback", host.tree, expect=2).err


def test_an_upgrade_to_the_fix_ends_our_hold_and_an_edit_is_no_such_upgrade(install, host, state, patchkit):
    project()
    write(host.site, {"pkg/conf.py": NEW})
    assert state(host.tree) == "not-patched"
    install("1.0-1")
    patchkit("apply", host.tree, "--hold")
    install("1.0-2", NEW)
    assert state(host.tree) == "already-fixed"
    patchkit("apply", host.tree, "--hold")
    assert (selection(), host.files()["conf.py"].decode()) == ("install", NEW)
