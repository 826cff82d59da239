"""Which files of a series count, by what the tree and its RECORD show."""

import tarfile
from pathlib import Path

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, diff, project, record, sh, snapshot, venv, wheel, write
from tests.support.images import SITE, layout, venv_layer

ONE, TWO = "x = 1\n", "x = 2\n"
SIBLING = {"board/__init__.py": "", "board/views.py": ONE}


def change(path):
    return diff(ONE, TWO, path)


def installed(files, folder="base", also=()):
    listed = record({**files, **dict.fromkeys(also, "")})
    return write(folder, {**files, "pkg-1.0.dist-info/RECORD": listed})


def verdicts(patchkit, *arguments, expect=0):
    rows = patchkit("bump-check", *arguments, "--json", expect=expect).json["patches"]
    return [(row["verdict"], row["action"]) for row in rows]


def test_a_docs_only_patch_stays_until_the_series_has_no_work(patchkit):
    project({"1.patch": FIX, "2.patch": change("docs/conf.py")}, base=installed(PACKAGE))
    assert "docs/conf.py" in patchkit("overlay", "-o", "out").out
    assert verdicts(patchkit) == [("needed", "keep")] * 2
    fixed = installed({**PACKAGE, "pkg/conf.py": NEW}, "new")
    assert verdicts(patchkit, fixed, expect=None) == [("contained", "drop")] * 2
    write("patches", {"2.patch": change("unknown/app.py")})
    assert verdicts(patchkit, fixed, expect=None)[1] == ("ambiguous", "review")


def test_a_series_that_changes_nothing_fails(patchkit):
    project({"1.patch": change("docs/conf.py")}, base=installed(PACKAGE))
    assert "changes nothing" in patchkit("overlay", "-o", "out", expect=1).err
    assert verdicts(patchkit, expect=1) == [("ambiguous", "review")]


@pytest.mark.parametrize(
    "path",
    [
        "CHANGES/12.bugfix.rst",
        "dummyserver/app.py",
        "MANIFEST.in",
        "Tests/test_a.py",
        "scripts/release.py",
        "pkg/tests/test_conf.py",
        "pkg/newsfragments/1.bugfix",
        "pkg/test_conf.py",
        "pkg/README.md",
    ],
)
def test_what_no_wheel_installs_is_skipped_and_listed(patchkit, path):
    project({"p.patch": FIX + change(path)}, base=installed(PACKAGE))
    assert path in patchkit("overlay", "-o", "out").out
    assert snapshot("out") == {"pkg/conf.py": NEW.encode()}
    assert verdicts(patchkit) == [("needed", "keep")]


@pytest.mark.parametrize(
    "extra",
    [
        *map(change, ["pkg/gone.py", "pkg/testing/gone.py", "pkg/tests/listed.py", "board/gone.py"]),
        *map(change, ["setup.py", "etc/pkg.conf", "bin/run", "tools/pkg-admin", "src/fast.c", "data/a.ini"]),
        *map(change, ["other/__init__.py", "python/pkg/gone.py", "conf.py"]),
        *(diff(None, ONE, path) for path in ["fresh/__init__.py", "fresh.py"]),
    ],
    ids=lambda text: text.split()[3],
)
def test_what_matters_is_never_skipped(patchkit, extra):
    listed = ["pkg/tests/listed.py", "../../../bin/pkg-admin", "../../../share/data/a.ini"]
    base = write(installed(PACKAGE | SIBLING, also=listed), {"other/__init__.py": ONE})
    project({"1.patch": FIX, "2.patch": extra}, base=base)
    assert extra.split()[3][2:] in patchkit("overlay", "-o", "out", expect=1).err


def test_one_series_serves_a_whole_distribution(patchkit):
    project({"p.patch": FIX + change("board/views.py")}, base=installed(PACKAGE | SIBLING))
    patchkit("overlay", "-o", "out")
    assert snapshot("out") == {"pkg/conf.py": NEW.encode(), "board/views.py": TWO.encode()}
    half = {**PACKAGE, **SIBLING, "pkg/conf.py": NEW}
    assert verdicts(patchkit, installed(half, "half"), expect=1) == [("partial", "review")]
    whole = installed({**half, "board/views.py": TWO}, "whole")
    assert verdicts(patchkit, whole, expect=None) == [("contained", "drop")]
    split = write(installed({**PACKAGE, "pkg/conf.py": NEW}, "split"), SIBLING)
    assert verdicts(patchkit, split, expect=None)[0][1] == "review"


def test_two_series_cannot_change_one_file(patchkit):
    extra = '[tool.neutron-patchkit.packages.board]\npatches = "more"\n'
    project({"p.patch": FIX + change("board/views.py")}, base=installed(PACKAGE | SIBLING), extra=extra)
    write("more", {"q.patch": diff(ONE, "x = 3\n", "board/views.py")})
    assert "both change board/views.py" in patchkit("overlay", "-o", "out", expect=1).err


def test_a_host_gets_the_sibling_and_smoke_sees_it(patchkit):
    project({"p.patch": FIX + change("board/views.py") + change("pkg/tests/test_conf.py")})
    tree, site = venv(PACKAGE | SIBLING)
    installed(PACKAGE | SIBLING, site)
    patchkit("apply", tree)
    patchkit("smoke", tree)
    write(site, SIBLING)
    assert "board/views.py lacks" in patchkit("smoke", tree, expect=1).out


def test_a_single_file_module_is_shipped_and_judged(patchkit):
    project({"p.patch": diff(OLD, NEW, "pkg.py") + change("test_pkg.py")}, base=installed({"pkg.py": OLD}))
    Path("pkg-1.0-py3-none-any.whl").write_bytes(wheel({"pkg.py": OLD}))
    for tree in ("base", "pkg-1.0-py3-none-any.whl"):
        patchkit("overlay", tree, "-o", "out")
        assert snapshot("out") == {"pkg.py": NEW.encode()}
        assert verdicts(patchkit, tree) == [("needed", "keep")]
    assert verdicts(patchkit, installed({"pkg.py": NEW}, "new"), expect=None) == [("contained", "drop")]


def test_a_single_file_module_is_built_without_its_bytecode(patchkit):
    project({"p.patch": diff(OLD, NEW, "pkg.py")})
    layout("i", venv_layer({"pkg.py": OLD, "__pycache__/pkg.cpython-311.pyc": "stale"}))
    patchkit("build", "oci:i:base", "-t", "oci:out:x")
    added = {path.name for path in Path("out/blobs/sha256").iterdir()} - {*snapshot("i/blobs/sha256")}
    (layer,) = filter(tarfile.is_tarfile, (Path("out/blobs/sha256", name) for name in added))
    with tarfile.open(layer) as members:
        assert members.extractfile(f"{SITE}/pkg.py").read() == NEW.encode()
        assert f"{SITE}/__pycache__/.wh.pkg.cpython-311.pyc" in members.getnames()


def test_a_single_file_module_is_applied_and_rolled_back(patchkit):
    project({"p.patch": diff(OLD, NEW, "pkg.py")})
    tree, site = venv({"pkg.py": OLD})
    sh("venv/bin/python", "-m", "compileall", "--invalidation-mode", "unchecked-hash", site)
    before = snapshot(site)
    patchkit("smoke", tree, expect=1)
    patchkit("apply", tree)
    assert (site / "pkg.py").read_text() == NEW
    patchkit("smoke", tree)
    patchkit("rollback", tree)
    assert snapshot(site) == before


def test_refresh_merges_a_sibling_package_too(patchkit):
    old = "".join(f"v{number} = 0\n" for number in range(9))
    fixed, moved = old.replace("v4 = 0", "v4 = 1"), old.replace("v1 = 0", "v1 = 7")
    patch = FIX + diff(old, fixed, "board/views.py") + change("docs/conf.py")
    project({"1.patch": patch}, base=installed({**PACKAGE, **SIBLING, "board/views.py": old}))
    new = installed({**PACKAGE, **SIBLING, "board/views.py": moved}, "new")
    patchkit("refresh", new)
    assert "docs/conf.py" in patchkit("overlay", new, "-o", "out").out
    both = moved.replace("v4 = 0", "v4 = 1")
    assert snapshot("out") == {"pkg/conf.py": NEW.encode(), "board/views.py": both.encode()}
