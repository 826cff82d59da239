"""A patch's strip level and its excluded files."""

from pathlib import Path

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, diff, need, project, sh, snapshot, write

CONFIG = diff("a\n", "b\n", "etc/pkg.conf")
OTHER = diff(None, "x = 1\n", "pkg/other.py")


def prefixed(patch, prefix):
    return patch.replace("--- a/", f"--- {prefix}").replace("+++ b/", f"+++ {prefix}")


@pytest.fixture(autouse=True)
def base():
    write("tree", {**PACKAGE, "pkg/tests/__init__.py": "", "pkg/tests/test_conf.py": "a = 1\n"})


LEVELS = [
    (prefixed(FIX, ""), 0),
    (prefixed(FIX + diff("a\n", "b\n", "README"), ""), 0),
    (prefixed(diff("a = 1\n", "a = 2\n", "pkg/tests/test_conf.py"), ""), 0),
    (prefixed(diff(None, "y = 1\n", "pkg/new/module.py"), ""), 0),
    (prefixed(FIX, "a/pkg/"), 2),
    (prefixed(FIX, "a/docs/"), 2),
    (prefixed(FIX, "/usr/lib/python3/dist-packages/"), 5),
]


@pytest.mark.parametrize(("patch", "level"), LEVELS)
def test_add_finds_the_strip_level(patchkit, patch, level):
    project({}, base="tree")
    write(".", {"fix.patch": patch})
    patchkit("add", "fix.patch")
    assert snapshot("patches") == {"series": f"fix.patch -p{level}\n".encode(), "fix.patch": patch.encode()}
    assert len(patchkit("overlay", "-o", "out", "--json").json["files"]) == 1


@pytest.mark.parametrize("command", [("overlay", "-o", "out"), ("bump-check", "tree", "--write")])
@pytest.mark.parametrize(("patch", "level"), LEVELS)
def test_a_wrong_level_is_never_skipped(patchkit, patch, level, command):
    project({"other.patch": OTHER, "fix.patch": patch}, base="tree")
    result = patchkit(*command, expect=None)
    assert result.code and f"-p{level} " in result.err
    assert Path("patches/fix.patch").exists() and not Path("out").exists()


def test_a_namesake_among_the_tests_is_no_wrong_level(patchkit):
    project({"fix.patch": FIX + diff(OLD, NEW, "tests/pkg/conf.py")}, base="tree")
    assert patchkit("overlay", "-o", "out", "--json").json["skipped"] == ["tests/pkg/conf.py"]


def test_exclude_on_the_command_line(patchkit):
    project({"fix.patch": FIX + CONFIG}, base="tree")
    patchkit("overlay", "-o", "out", expect=1)
    assert patchkit("overlay", "-o", "out", "--exclude", "etc/*", "--json").json["skipped"] == [
        "etc/pkg.conf"
    ]
    assert "takes no --exclude" in patchkit("bump-check", "tree", "--write", "--exclude", "*", expect=2).err


def test_exclude_for_one_patch(patchkit):
    project({}, base="tree")
    write(".", {"fix.patch": FIX + CONFIG, "other.patch": OTHER + CONFIG})
    patchkit("add", "fix.patch", "--exclude", "etc/*", "--exclude", "unused")
    assert Path("patches/series").read_text() == "fix.patch # patchkit: exclude 'etc/*'\n"
    patchkit("overlay", "-o", "out")
    assert Path("out/pkg/conf.py").read_text() == NEW
    assert "etc/pkg.conf" in patchkit("add", "other.patch", expect=1).err


def test_quilt_reads_a_line_with_excluded_files():
    need("quilt")
    write(
        "tree/patches",
        {"series": "fix.patch -p0 # patchkit: exclude 'etc/*'\n", "fix.patch": prefixed(FIX, "")},
    )
    sh("quilt", "--quiltrc=-", "push", "-a", cwd="tree")
    assert Path("tree/pkg/conf.py").read_text() == NEW


@pytest.mark.parametrize("rest", ["", " 'etc", "=etc"])
def test_unreadable_globs_are_refused(patchkit, rest):
    project({"fix.patch": FIX, "series": f"fix.patch # patchkit: exclude{rest}\n"}, base="tree")
    assert "series:1: cannot read the globs" in patchkit("overlay", "-o", "out", expect=2).err


def test_exclude_for_one_patch_covers_another_package(patchkit):
    write("tree", {"lib2/__init__.py": "q = 1\n"})
    patch = FIX + diff("q = 1\n", "q = 2\n", "lib2/__init__.py")
    project({"fix.patch": patch, "series": "fix.patch # patchkit: exclude lib2/\n"}, base="tree")
    result = patchkit("overlay", "-o", "out", "--json").json
    assert (result["files"], result["skipped"]) == (["pkg/conf.py"], ["lib2/__init__.py"])
