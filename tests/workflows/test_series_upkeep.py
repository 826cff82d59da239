import re
import shutil
from pathlib import Path

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, Repo, diff, need, project, sh, snapshot, write
from tests.support.servers import Reply, Server

CHANGE_ID = "I" + "b" * 40
TEXT = "".join(f"step_{number}()\n" for number in range(20))
FIXED = TEXT.replace("step_10()", "step_10(safe=True)")


def near(text):
    return text.replace("step_8()", "step_8(new)")


def clashing(text):
    return text.replace("step_10()", "step_10(fast=True)")


@pytest.fixture
def upstream():
    repo = Repo("upstream", {**PACKAGE, "pkg/steps.py": TEXT})
    repo.git("tag", "1.0")
    project({}, base=repo.tree("1.0"), extra='upstream = "upstream"')
    return repo


def patched(patchkit, path="pkg/steps.py", *tree):
    patchkit("overlay", *tree, "-o", "out")
    return Path("out", path).read_text()


def test_add_writes_what_format_patch_does_once(upstream, patchkit):
    fix = upstream.commit({"pkg/conf.py": NEW, "releasenotes/notes/x.yaml": "x\n"}, "Pin the threads")
    assert "+Pin-the-threads.patch" in patchkit("add", fix[:10], "--dry-run").out
    assert snapshot("patches") == {"series": b""}
    for _ in range(2):
        patchkit("add", fix[:10])
        assert snapshot("patches") == {
            "series": b"Pin-the-threads.patch\n",
            "Pin-the-threads.patch": upstream.export().encode(),
        }


def test_add_adapts_what_cherry_pick_can_merge_and_git_am_takes_it(upstream, patchkit):
    need("quilt")
    upstream.git("mv", "pkg/steps.py", "pkg/renamed.py")
    upstream.commit({"pkg/renamed.py": near(TEXT)})
    fix = upstream.commit({"pkg/renamed.py": near(FIXED), "doc/x.rst": "x\n"}, "Be safe\n\nBecause.")
    assert patchkit("add", fix, "--json").json["adapted"]
    assert patched(patchkit) == FIXED
    upstream.git("checkout", "-q", "1.0")
    shutil.copytree("upstream/pkg", "work/pkg")
    sh("env", "QUILT_PATCHES=../patches", "quilt", "--quiltrc=-", "push", "-a", "--fuzz=0", cwd="work")
    upstream.git("am", Path("patches/Be-safe.patch").absolute())
    assert upstream.git("log", "-1", "--format=%B").strip() == "Be safe\n\nBecause."
    assert snapshot("upstream/pkg") == snapshot("work/pkg") and Path("upstream/doc/x.rst").exists()


def test_add_names_the_commits_that_a_conflict_depends_on(upstream, patchkit):
    earlier = upstream.commit({"pkg/steps.py": clashing(TEXT)}, "Go fast")
    unrelated = upstream.commit({"pkg/steps.py": clashing(TEXT) + "last()\n"}, "Unrelated")
    fix = upstream.commit({"pkg/steps.py": FIXED + "last()\n"}, "Be safe")
    error = patchkit("add", fix, expect=1).err
    assert f"{earlier[:10]} Go fast" in error and unrelated[:10] not in error
    assert snapshot("patches") == {"series": b""}
    patchkit("add", earlier)
    patchkit("add", fix)
    assert patched(patchkit) == FIXED


def test_add_takes_a_file_or_a_url_but_not_a_page_or_what_the_base_has(upstream, patchkit):
    write(".", {"mine.diff": FIX, "there.patch": diff(TEXT.replace("step_3()\n", ""), TEXT, "pkg/steps.py")})
    patchkit("add", "mine.diff")
    assert "already has" in patchkit("add", "there.patch", expect=1).err
    pages = {"/x/safe.patch": diff(TEXT, FIXED, "pkg/steps.py"), "/login": "<html>Sign in</html>"}
    with Server(lambda request: Reply(body=pages[request.path].encode())) as server:
        patchkit("add", f"http://{server.host}/x/safe.patch")
        assert "holds no diff" in patchkit("add", f"http://{server.host}/login", expect=2).err
    assert Path("patches/series").read_text() == "mine.diff\nsafe.patch\n"


@pytest.mark.parametrize("conf", [OLD, NEW], ids=["copy of the base", "copy with the series"])
def test_add_makes_a_patch_of_only_the_edits_in_a_copy(conf, upstream, patchkit):
    project(base=upstream.tree("1.0"))
    write(
        "copy",
        {
            **PACKAGE,
            "pkg/conf.py": conf,
            "pkg/steps.py": FIXED,
            "pkg/steps.py~": "",
            "pkg/__pycache__/a.pyc": "",
        },
    )
    assert "-m" in patchkit("add", "copy", expect=2).err
    for _ in range(2):
        patchkit("add", "copy", "-m", "Be safe")
    assert Path("patches/series").read_text() == "fix.patch\nBe-safe.patch\n"
    assert re.findall(r"^\+\+\+ (.*)", Path("patches/Be-safe.patch").read_text(), re.M) == ["b/pkg/steps.py"]
    assert (patched(patchkit), patched(patchkit, "pkg/conf.py")) == (FIXED, NEW)


@pytest.fixture
def carried(upstream):
    upstream.commit({"pkg/steps.py": FIXED}, "Be safe\n\nBecause.")
    project({"fix.patch": FIX, "safe.patch": upstream.export()}, base=upstream.tree("1.0"))
    return snapshot("patches")


@pytest.mark.parametrize("ancestor", ["old base", "upstream", "hunks"])
def test_refresh_merges_and_keeps_the_message(ancestor, carried, patchkit):
    write("new", {**PACKAGE, "pkg/steps.py": "first()\n" + near(TEXT)})
    if ancestor != "old base":
        write(".", {"pyproject.toml": '[tool.neutron-patchkit.packages.pkg]\npatches = "patches"'})
    options = ["--upstream", "upstream"] * (ancestor == "upstream")
    assert patchkit("refresh", "new", "--json", *options).json["patches"] == ["safe.patch"]
    assert patched(patchkit, "pkg/steps.py", "new") == "first()\n" + near(FIXED)
    after = snapshot("patches")
    assert after["fix.patch"] == carried["fix.patch"]
    assert after["safe.patch"].partition(b"\n---\n")[0] == carried["safe.patch"].partition(b"\n---\n")[0]
    assert patchkit("refresh", "new", "--json").json["diff"] == ""


@pytest.mark.parametrize(
    ("options", "patch"),
    [
        ("-p0", diff(TEXT, FIXED, "x").replace("a/x", "pkg/steps.py").replace("b/x", "pkg/steps.py")),
        ("-R", diff(FIXED, TEXT, "pkg/steps.py")),
    ],
)
def test_refresh_honours_the_series_options(options, patch, patchkit):
    project({"x.patch": patch})
    write(".", {"patches/series": f"x.patch {options}\n", "new/pkg/steps.py": near(TEXT)})
    patchkit("refresh", "new")
    assert patched(patchkit, "pkg/steps.py", "new") == near(FIXED)


def test_without_an_ancestor_refresh_never_chooses_between_twins(patchkit):
    project({"x.patch": diff(TEXT, FIXED, "pkg/steps.py")})
    write("new", {"pkg/steps.py": "pad()\n" * 3 + near(TEXT) + "pad()\n" * 30 + near(TEXT)})
    assert "conflicts" in patchkit("refresh", "new", expect=1).err


def test_a_conflict_leaves_the_series_and_can_be_finished(carried, patchkit):
    write("new", {**PACKAGE, "pkg/steps.py": clashing(TEXT)})
    for _ in range(2):
        marked = Path(re.search(r"\S*merge/\S+", patchkit("refresh", "new", expect=1).err)[0])
        assert snapshot("patches") == carried and "<<<<<<<" in marked.read_text()
    marked.write_text(TEXT.replace("step_10()", "step_10(1, 2)"))
    patchkit("refresh", "new")
    assert "step_10(1, 2)" in patched(patchkit, "pkg/steps.py", "new")
    assert not Path(".patchkit-merge").exists()


def test_drop_takes_the_check_along_and_keeps_every_other_byte(patchkit):
    project({"a.patch": FIX, "a.check.py": "", "b.patch": FIX})
    write("patches", {"series": "\ufeff# ours\r\na.patch -p1  # why\r\n\r\nb.patch"})
    patchkit("drop", "a", "--dry-run")
    assert len(snapshot("patches")) == 4
    for _ in range(2):
        patchkit("drop", "a")
        assert snapshot("patches") == {
            "series": "\ufeff# ours\r\n\r\nb.patch".encode(),
            "b.patch": FIX.encode(),
        }


def test_an_edit_beside_a_patch_that_the_copy_lacks_does_not_undo_it(carried, patchkit):
    write("copy", {"pkg/steps.py": TEXT.replace("step_8()", "step_8()  # why")})
    patchkit("add", "copy", "-m", "Explain")
    assert patched(patchkit) == FIXED.replace("step_8()", "step_8()  # why")


def test_a_copy_of_a_few_files_deletes_nothing(upstream, patchkit):
    write("copy", {"pkg/__init__.py": "x = 1\n"})
    patchkit("add", "copy", "-m", "Set x")
    assert patched(patchkit, "pkg/__init__.py") == "x = 1\n"


def test_another_revision_of_a_patch_is_not_silently_ignored(upstream, patchkit):
    write(
        ".",
        {
            f"v{n}.patch": f"Change-Id: {CHANGE_ID}\n\n{FIX.replace('nbthread 2', f'nbthread {n}')}"
            for n in (1, 2)
        },
    )
    patchkit("add", "v1.patch")
    error = patchkit("add", "v2.patch", expect=1).err
    assert "v1.patch" in error and "--replace" in error


def test_a_forgotten_marker_does_not_settle_a_conflict(carried, patchkit):
    write("new", {**PACKAGE, "pkg/steps.py": clashing(TEXT)})
    marked = Path(re.search(r"\S*merge/\S+", patchkit("refresh", "new", expect=1).err)[0])
    marked.write_text(re.sub(r"(<{7} the base|>{7} the patch)\n", "", marked.read_text()))
    patchkit("refresh", "new", expect=1)
    assert snapshot("patches") == carried
