import os
import py_compile
from pathlib import Path

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, diff, project, sh, snapshot, write
from tests.support.images import SITE, installed


@pytest.fixture(autouse=True)
def base():
    project(base=write("tree", {**PACKAGE, "pkg/b.py": "a\n"}))


def compile_as(mode):
    return py_compile.compile("tree/pkg/conf.py", invalidation_mode=py_compile.PycInvalidationMode[mode])


def test_files_of_an_earlier_run_do_not_linger(patchkit):
    patchkit("overlay", "-o", "out")
    project({"b.patch": diff("a\n", "a()\n", "pkg/b.py")}, base="tree")
    patchkit("overlay", "-o", "out")
    assert snapshot("out") == {"pkg/b.py": b"a()\n"}


@pytest.mark.parametrize(
    ("output", "stranger"), [("out", "out/notes.txt"), ("out", "out/pkg/conf.py"), ("out.tar", "out.tar")]
)
def test_unrelated_or_edited_files_are_never_overwritten(output, stranger, patchkit):
    patchkit("overlay", "-o", output)
    write(".", {stranger: "mine"})
    assert stranger in patchkit("overlay", "-o", output, expect=2).err
    assert Path(stranger).read_text() == "mine"


@pytest.mark.parametrize("output", [".", "tree", "patches"])
def test_the_inputs_are_never_overwritten(output, patchkit):
    before = snapshot(".")
    patchkit("overlay", "-o", output, expect=2)
    assert snapshot(".") == before


def test_a_folder_cannot_delete_but_a_tar_can(patchkit):
    project({"x.patch": FIX + diff("a\n", None, "pkg/b.py")}, base="tree")
    assert "FILE.tar" in patchkit("overlay", "-o", "out", expect=1).err
    patchkit("overlay", "-o", "out.tar")
    assert sh("tar", "-tf", "out.tar").split() == ["pkg/.wh.b.py", "pkg/conf.py"]


def test_the_tar_is_reproducible(patchkit):
    patchkit("overlay", "-o", "one.tar")
    os.utime("tree/pkg/conf.py", (5, 5))
    patchkit("overlay", "-o", "two.tar")
    assert Path("one.tar").read_bytes() == Path("two.tar").read_bytes()


def test_bytecode_that_is_never_checked_needs_a_layer(patchkit):
    compiled = Path(compile_as("UNCHECKED_HASH"))
    assert compiled.name in patchkit("overlay", "-o", "out", expect=1).err
    patchkit("overlay", "-o", "out.tar")
    assert f"pkg/__pycache__/.wh.{compiled.name}" in sh("tar", "-tf", "out.tar")


def test_the_time_never_equals_the_one_in_old_bytecode(patchkit, monkeypatch):
    project({"x.patch": diff(OLD, OLD.replace("1024", "2048"))}, base="tree")
    os.utime("tree/pkg/conf.py", (1000, 1000))
    compile_as("TIMESTAMP")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    patchkit("overlay", "-o", "out")
    assert Path("out/pkg/conf.py").stat().st_mtime == 1001


def test_an_empty_series_builds_nothing_and_clears_the_old_output(patchkit):
    patchkit("overlay", "-o", "out")
    project({}, base="tree")
    for command in (["overlay", "-o", "out"], ["bump-check"]):
        assert "Remove the image override" in patchkit(*command).out
    assert not Path("out").exists()


def test_from_root_keeps_the_path_and_the_folders_modes(patchkit):
    write("root", installed())
    Path("root/var/lib/openstack").chmod(0o750)
    patchkit("overlay", "root", "--from-root", "-o", "out")
    assert snapshot("out") == {f"{SITE}/pkg/conf.py": NEW.encode()}
    assert Path("out/var/lib/openstack").stat().st_mode & 0o777 == 0o750
