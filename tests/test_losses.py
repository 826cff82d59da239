"""No command loses a fix, or exits 0 on a job that it has not done."""

import base64
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import FIX, MOVED, NEW, OLD, PACKAGE, PATCHKIT, Repo, diff, project, snapshot, write
from tests.support.images import layout, venv_layer

FIXED = {**PACKAGE, "pkg/conf.py": NEW}
LIBRARY = {"lib2/__init__.py": "q = 1\n"}
LIBRARY_FIX = diff("q = 1\n", "q = 2\n", "lib2/__init__.py")
SECOND = '[tool.neutron-patchkit.packages.lib2]\npatches = "{}"\n'


@pytest.fixture(autouse=True)
def base():
    project(base=write("base", {**PACKAGE, **LIBRARY}))


@pytest.mark.parametrize("edited", [False, True])
def test_an_edited_patch_is_not_proved_by_its_index_line(edited, patchkit):
    repo = Repo("upstream", PACKAGE)
    repo.commit(FIXED)
    write("patches", {"fix.patch": repo.export().replace("nbthread 2", f"nbthread {2 + 2 * edited}")})
    report = patchkit("bump-check", repo.tree("HEAD"), "--upstream", "upstream", "--json", expect=1).json
    assert (report["patches"][0]["verdict"] == "contained") != edited
    problems = patchkit("overlay", "upstream", "-o", "out", "--json", expect=1).json["problems"]
    assert problems[0]["kind"] == ("mismatch" if edited else "already-applied")


def test_an_edited_patch_is_not_the_commit_that_it_names(patchkit):
    repo = Repo("upstream", PACKAGE)
    fix = repo.commit(FIXED)
    write("patches", {"fix.patch": repo.export().replace("nbthread 2", "nbthread 4")})
    assert "another revision" in patchkit("add", fix, "--upstream", "upstream", expect=1).err


@pytest.mark.parametrize("how", ["in place", "moved", "with more files"])
def test_an_overlay_is_no_base(how, patchkit):
    patchkit("overlay", "-o", "out")
    tree = shutil.move("out", "elsewhere") if how == "moved" else "out"
    write(tree, {"pkg/__init__.py": ""} if how == "with more files" else {})
    before = snapshot(".")
    assert "not a base" in patchkit("bump-check", tree, "--write", expect=2).err
    assert snapshot(".") == before
    assert not kit.bump_check(kit.load_series("patches", "pkg"), tree).drop_override


def test_an_overlay_that_was_copied_onto_an_installation_proves_nothing(patchkit):
    digest = base64.urlsafe_b64encode(hashlib.sha256(OLD.encode()).digest()).decode().rstrip("=")
    write("site", {**FIXED, "pkg-1.0.dist-info/RECORD": f"pkg/conf.py,sha256={digest},1\n"})
    assert "after installation" in patchkit("bump-check", "site", "--write", expect=1).out
    assert Path("patches/fix.patch").exists()


def test_a_patch_stays_until_every_package_has_it(patchkit):
    extra = 'exclude = ["lib2/*"]\n' + SECOND.format("patches") + 'exclude = ["pkg/*"]'
    project({"fix.patch": FIX + LIBRARY_FIX}, base="base", extra=extra)
    write("half", {**FIXED, **LIBRARY})
    assert "lib2 needs it" in patchkit("bump-check", "half", "--write").out
    assert "lib2" in patchkit("drop", "fix", "--package", "pkg", expect=1).err
    assert "left out for pkg" in patchkit("overlay", "-o", "out").err
    assert snapshot("out") == {"lib2/__init__.py": b"q = 2\n"}
    write("whole", {**FIXED, "lib2/__init__.py": "q = 2\n"})
    assert patchkit("bump-check", "whole", "--write", "--json").json["drop_override"]
    assert snapshot("patches") == {"series": b""}


def test_a_file_stays_while_a_hosts_series_links_to_it(patchkit):
    project(base="base", extra=SECOND.format("hosts") + "hosts-only = true")
    (write("hosts", {"series": "same.patch\n"}) / "same.patch").symlink_to("../patches/fix.patch")
    patchkit("bump-check", write("new", FIXED), "--write")
    assert snapshot("patches") == {"series": b"", "fix.patch": FIX.encode()}


@pytest.mark.parametrize("package", ["pkg", "lib2"])
@pytest.mark.parametrize("command", ["bump-check", "overlay -o out", "drop q", "build oci:i:base -t oci:o:x"])
def test_another_series_never_ends_the_override(command, package, patchkit):
    layout("i")
    write("more", {"q.patch": LIBRARY_FIX} if command == "drop q" else {"series": ""})
    run = patchkit(*command.split(), "--package", package, "--patches", "more")
    assert "Remove the image override" not in run.out + run.err


@pytest.mark.parametrize("command", ["drop fix", "bump-check new --write", "refresh near"])
def test_what_is_removed_or_rewritten_can_be_got_back(command, patchkit):
    write("patches", {"fix.check.py": "mine"})
    write("new", FIXED)
    write("near", {**PACKAGE, "pkg/conf.py": OLD.replace("global", "defaults")})
    before = snapshot("patches")
    kept = snapshot(patchkit(*command.split()).err.split()[-1] + "/patches")
    assert "fix.patch" in kept and snapshot("patches") | kept == before


TEXT = "".join(f"step_{number} = 0\n" for number in range(30))
FIRST = TEXT.replace("step_3 = 0", "step_3 = 1")
BOTH = FIRST.replace("step_25 = 0", "step_25 = 1")


def test_a_refreshed_patch_says_what_it_left_and_never_ships_half_a_fix(patchkit):
    project({"fix.patch": diff(TEXT, BOTH)}, base=write("base", {"pkg/conf.py": TEXT}))
    write("new", {**PACKAGE, "pkg/conf.py": FIRST})
    assert "the base already has it" in patchkit("refresh", "new").err
    assert "lacks that part" in patchkit("overlay", "-o", "out", expect=1).err
    write("other", {**PACKAGE, "pkg/conf.py": TEXT.replace("step_25 = 0", "step_25 = 1")})
    assert patchkit("bump-check", "other", "--json", expect=1).json["patches"][0]["verdict"] == "partial"
    patchkit("overlay", "new", "-o", "out")
    assert Path("out/pkg/conf.py").read_text() == BOTH


def test_a_merge_keeps_every_diff_of_one_file(patchkit):
    project({"fix.patch": diff(TEXT, FIRST) + diff(FIRST, BOTH)}, base="base")
    write("new", {**PACKAGE, "pkg/conf.py": TEXT.replace("step_1 =", "one =")})
    patchkit("refresh", "new")
    patchkit("overlay", "new", "-o", "out")
    assert Path("out/pkg/conf.py").read_text() == BOTH.replace("step_1 =", "one =")


@pytest.mark.parametrize(
    "broken", ["x = (1\n", "return 1\n", "def f():\n\ta = 1\n        b = 2\n", "x = '\udcff'\n"]
)
@pytest.mark.parametrize("command", ["overlay -o out", "build oci:i:base -t oci:o:x", "add bad.patch"])
def test_code_that_does_not_compile_is_refused(command, broken, patchkit):
    layout("i")
    write(".", {"bad.patch": diff(None, broken, "pkg/bad.py")})
    if not command.startswith("add"):
        project({"bad.patch": diff(None, broken, "pkg/bad.py")}, base="base")
    assert "pkg/bad.py:" in patchkit(*command.split(), expect=1).err


@pytest.mark.parametrize(
    ("site", "code"), [("", 0), ("lib/python3.13/site-packages", 0), ("lib/python3.10/site-packages", 1)]
)
def test_syntax_is_that_of_the_bases_python(site, code, patchkit):
    project({"new.patch": diff(None, "type Port = int\n", "pkg/n.py")}, base="root")
    write(Path("root", site), PACKAGE)
    patchkit("overlay", "-o", "out", expect=code)


def test_a_file_that_never_compiled_can_be_patched(patchkit):
    project(
        {"old.patch": diff("print 1\n", "print 2\n", "pkg/two.py")},
        base=write("base", {"pkg/two.py": "print 1\n"}),
    )
    patchkit("overlay", "-o", "out")


@pytest.mark.parametrize(
    ("source", "compiled"), [("pkg/_fast.c", "pkg/_fast.abi3.so"), ("pkg/de.po", "pkg/de.mo")]
)
def test_the_source_of_a_compiled_file_is_refused(source, compiled, patchkit):
    project(
        {"c.patch": FIX + diff("64\n", "2\n", source)}, base=write("base", {source: "64\n", compiled: ""})
    )
    assert source in patchkit("overlay", "-o", "out", expect=1).err


@pytest.mark.parametrize("name", ["./patches/fix.patch", "patches//fix.patch", "./fix.patch", "ABSOLUTE"])
def test_drop_takes_any_spelling_and_refuses_a_typo(name, patchkit):
    assert "it has: fix.patch" in patchkit("drop", "fxi", expect=2).err
    patchkit("drop", name.replace("ABSOLUTE", os.path.abspath("patches/fix.patch")))
    assert snapshot("patches") == {"series": b""}


def test_a_stale_output_beside_an_empty_series_is_no_success(patchkit):
    patchkit("overlay", "-o", "out")
    Path(".out.patchkit").unlink()
    project({}, base="base")
    assert "out/pkg/conf.py" in patchkit("overlay", "-o", "out", expect=2).err


def test_adds_at_once_all_land():
    project({}, base="base")
    write(".", {f"{n}.patch": diff(None, "x = 1\n", f"pkg/n{n}.py") for n in range(6)})
    runs = [subprocess.Popen([*PATCHKIT, "add", f"{n}.patch"], stdout=subprocess.DEVNULL) for n in range(6)]
    assert [run.wait() for run in runs] == [0] * 6
    assert sorted(Path("patches/series").read_text().split()) == [f"{n}.patch" for n in range(6)]


@pytest.mark.parametrize(
    "tree", ["git+{}/upstream@1.0", "git+../upstream@1.0", "../upstream", "oci:../i:base"]
)
def test_a_base_written_from_a_subfolder_is_found_from_anywhere(tree, patchkit, tmp_path, monkeypatch):
    Repo("upstream", {**PACKAGE, "pkg/conf.py": MOVED}).git("tag", "1.0")
    layout("i", venv_layer())
    monkeypatch.chdir(write("sub", {"deeper/.keep": ""}))
    patchkit("bump-check", tree.format(tmp_path), "--write")
    for folder in (tmp_path, tmp_path / "sub/deeper"):
        monkeypatch.chdir(folder)
        assert patchkit("bump-check", "--json").json["patches"][0]["verdict"] == "needed"


@pytest.mark.parametrize(
    ("tree", "pin"),
    [
        ("git+ssh://git@host.example/x.git@1.0",) * 2,
        ("git+git@host.example:x.git@1.0",) * 2,
        ("git+https://me:secret@host.example/x@1.0", "git+https://host.example/x@1.0"),
    ],
)
def test_a_pin_keeps_sshs_user_and_no_password(tree, pin):
    assert kit.open_tree(tree).pin(Path()) == pin


@pytest.mark.parametrize("name", ["pyproject.toml", "patches/fix.check.py"])
def test_the_size_limit_holds(name, patchkit):
    Path(name).touch()
    os.truncate(name, 1 << 33)
    assert "limit" in patchkit("drop", "fix", expect=2).err


def test_a_whole_file_that_a_merge_left_out_is_still_asked_of_the_base(patchkit):
    write("base", {"pkg/b.py": TEXT})
    project({"fix.patch": FIX + diff(TEXT, FIRST, "pkg/b.py")}, base="base")
    patchkit("refresh", write("new", {**FIXED, "pkg/b.py": TEXT}))
    assert "lacks that part" in patchkit("overlay", "-o", "out", expect=1).err
