"""Upgrades of a distribution whose name is not the package's."""

import json
import shutil
import time

import pytest

from neutron_patchkit.host.journal import State
from tests.support import NEW, OLD, PACKAGE, project, record, write


def install(host, version, conf, listing):
    for folder in host.site.glob("*.dist-info"):
        shutil.rmtree(folder)
    files = {**PACKAGE, "pkg/conf.py": conf}
    text = record(files) if listing == "RECORD" else "pkg\n"
    write(host.site, {**files, f"soup-{version}.dist-info/{listing}": text})


@pytest.mark.parametrize("listing", ["RECORD", "top_level.txt"])
@pytest.mark.parametrize("noted", ["1.0", ""], ids=["with a version", "without"])
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_rollback_restores_only_into_the_same_release(listing, noted, is_upgraded, host, state, patchkit):
    apply_noting(noted, listing, host, patchkit)
    if is_upgraded:
        time.sleep(0.02)  # the file system's clock is coarse
        install(host, "2.0", NEW, listing)
    assert state(host.tree) == ("already-fixed" if is_upgraded else "patched")
    patchkit("rollback", host.tree)
    assert host.files()["conf.py"].decode() == (NEW if is_upgraded else OLD)


def apply_noting(version, listing, host, patchkit):
    """Patch the host, and leave no mark and a journal with this version."""
    project()
    install(host, "1.0", OLD, listing)
    patchkit("apply", host.tree)
    (host.site / "pkg.neutron-patchkit.json").unlink()
    journal = State.own("pkg", str(host.site)).folder / "journal.json"
    journal.write_text(json.dumps({**json.loads(journal.read_text()), "version": version}))


def test_a_meta_packages_version_in_the_journal_is_no_upgrade(host, patchkit):
    apply_noting("0.1", "RECORD", host, patchkit)
    patchkit("rollback", host.tree)
    assert host.files()["conf.py"].decode() == OLD


def test_another_build_of_the_version_keeps_its_fix(host, patchkit):
    apply_noting("1.0", "RECORD", host, patchkit)
    install(host, "1.0", NEW, "RECORD")
    patchkit("rollback", host.tree)
    assert host.files()["conf.py"].decode() == NEW


def test_the_advice_names_the_distribution(host, patchkit):
    install(host, "1.0", OLD, "RECORD")
    write(host.site, {"pkg/conf.py": NEW})
    assert "--no-deps soup==1.0" in patchkit("apply", host.tree, expect=1).err
