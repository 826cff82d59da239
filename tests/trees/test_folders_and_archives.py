import gzip
import os
from pathlib import Path

import pytest

from tests.support import NEW, OLD, PACKAGE, Repo, diff, project, snapshot, wheel, write
from tests.support import venv as make_venv
from tests.support.images import Link, installed, tar, venv_layer


@pytest.fixture(autouse=True)
def series():
    project()


@pytest.mark.parametrize(
    "site",
    [
        ".",
        "src",
        "lib/python3.12/site-packages",
        "usr/lib/python3/dist-packages",
        "opt/a/b/lib/python3.9/site-packages",
    ],
)
def test_the_package_is_found_inside_a_folder(site, patchkit):
    write("tree", {**installed(PACKAGE, site), "etc/pkg/pkg.conf": ""})
    patchkit("overlay", "tree", "-o", "out")
    assert snapshot("out") == {"pkg/conf.py": NEW.encode()}


def test_two_copies_are_refused(patchkit):
    write("tree", installed(PACKAGE, "usr/lib/python3/dist-packages") | installed())
    assert "2 copies of pkg" in patchkit("overlay", "tree", "-o", "out", expect=2).err


@pytest.mark.parametrize("link", ["pkg", "pkg/conf.py"])
def test_a_symlink_out_of_the_tree_is_refused(link, patchkit):
    write("elsewhere", PACKAGE)
    Path("tree", link).parent.mkdir(parents=True)
    os.symlink(Path("elsewhere", link).absolute(), f"tree/{link}")
    assert "leads out of the tree" in patchkit("overlay", "tree", "-o", "out", expect=2).err


@pytest.mark.parametrize("shadow", ["pkg/conf.cpython-311-x86_64-linux-gnu.so", "pkg/conf/__init__.py"])
def test_a_module_that_python_would_not_load_is_refused(shadow, patchkit):
    write("tree", {**PACKAGE, shadow: ""})
    assert shadow in patchkit("overlay", "tree", "-o", "out", expect=1).err


@pytest.mark.parametrize("new", ["pkg/conf.py/x.py", "pkg/sub"])
def test_a_file_and_a_folder_cannot_share_a_name(new, patchkit):
    project({"x.patch": diff(None, "x\n", new)})
    write("tree", {**PACKAGE, "pkg/sub/y.py": ""})
    assert "folder" in patchkit("overlay", "tree", "-o", "out.tar", expect=1).err


def test_wheels_sdists_revisions_and_interpreters_state_their_version(patchkit):
    write(
        ".",
        {"x.whl": wheel(PACKAGE, "3.1"), "x.tar.gz": gzip.compress(tar(installed(PACKAGE, "pkg-3.1/src")))},
    )
    repo = Repo("repo", PACKAGE)
    repo.git("tag", "3.1")
    for tree in ("x.whl", "x.tar.gz", repo.tree("3.1"), make_venv(PACKAGE, "3.1")[0]):
        report = patchkit("bump-check", tree, "--json").json
        assert (report["packages"][0]["version"], report["patches"][0]["verdict"]) == ("3.1", "needed"), tree


def test_an_interpreter_ignores_a_copy_in_the_working_folder(patchkit):
    tree, site = make_venv({**PACKAGE, "pkg-0.5.egg-info": "Name: pkg\nVersion: 0.5\n"})
    write(site, {"pkg-1.0.dist-info/METADATA": None})
    (site / "pkg-1.0.dist-info").rmdir()
    write(".", {**PACKAGE, "pkg/conf.py": NEW, "json.py": "raise SystemExit"})
    report = patchkit("bump-check", tree, "--json").json
    assert (report["packages"][0]["version"], report["patches"][0]["verdict"]) == ("0.5", "needed")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x.whl", b"<html>", "not a zip"),
        ("x.tar.gz", gzip.compress(tar(venv_layer()))[:-20], "damaged"),
        (
            "x.tar.gz",
            gzip.compress(tar({"p-1/pkg/__init__.py": "", "p-1/pkg/conf.py": Link("/etc/passwd")})),
            "symlink",
        ),
        ("x.txt", OLD, "not a folder"),
    ],
    ids=["html", "cut short", "symlink", "text"],
)
def test_a_bad_archive_is_named(name, data, message, patchkit):
    write(".", {name: data})
    assert message in patchkit("overlay", name, "-o", "out", expect=2).err
