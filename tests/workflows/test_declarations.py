"""Entry points and requirements, from a patch's hunks to a base, a verdict and a running Python."""

import tarfile
from pathlib import Path

import pytest

from tests.support import FIX, NEW, PACKAGE, diff, project, record, snapshot, venv, wheel, write
from tests.support.images import SITE, layout, pull, venv_layer

INFO = "pkg-1.0.dist-info"
ENTRIES = f"{INFO}/entry_points.txt"
FIRST = "[pkg.drivers]\nfirst = pkg.conf:render\n"
BOTH = FIRST + "second = pkg.conf:TEMPLATE\n"
BASE = {**PACKAGE, f"{INFO}/METADATA": "", ENTRIES: FIRST}


def hunk(path, body, heading=""):
    lines = body.split("\n")
    old, new = (sum(line[0] != sign for line in lines) for sign in "+-")
    return f"--- a/{path}\n+++ b/{path}\n@@ -9,{old} +9,{new} @@ {heading}\n{body}\n"


CFG = "     first = pkg.conf:render\n+    second = pkg.conf:TEMPLATE"
TOML = ' first = "pkg.conf:render"\n+second = "pkg.conf:TEMPLATE"  # new'
SECOND = hunk("setup.cfg", f" [entry_points]\n pkg.drivers =\n{CFG}")


def overlay(patchkit, patch, base=BASE, expect=0):
    project({"p.patch": patch}, base=write("base", base))
    return patchkit("overlay", "-o", "out", expect=expect)


@pytest.mark.parametrize(
    ("patch", "result"),
    [
        (SECOND, BOTH),
        (hunk("setup.cfg", CFG, "pkg.drivers ="), BOTH),
        (hunk("setup.cfg", CFG), BOTH),
        (hunk("setup.cfg", CFG.replace("\n", "\r\n") + "\r"), BOTH),
        (hunk("pyproject.toml", f' [project.entry-points."pkg.drivers"]\n{TOML}'), BOTH),
        (hunk("pyproject.toml", TOML, 'zero = "pkg:zero"'), BOTH),
        (hunk("setup.cfg", " pkg.drivers =\n-    first = pkg.conf:render"), ""),
        (
            hunk("setup.cfg", " pkg.drivers =\n-    first = pkg.conf:render\n+    first = pkg.conf:os"),
            FIRST.replace("render", "os"),
        ),
        (
            hunk("setup.cfg", "+pkg.hooks =\n+    a = pkg:a\n pkg.drivers =\n     first = pkg.conf:render"),
            FIRST + "\n[pkg.hooks]\na = pkg:a\n",
        ),
        (
            hunk(
                "setup.cfg", f" classifier =\n+    Topic :: Internet\n [entry_points]\n pkg.drivers =\n{CFG}"
            ),
            BOTH,
        ),
    ],
)
@pytest.mark.parametrize("code", [FIX, ""], ids=["with code", "alone"])
def test_entry_points_are_carried(code, patch, result, patchkit):
    overlay(patchkit, code + patch)
    assert Path("out", ENTRIES).read_text() == result


@pytest.mark.parametrize(
    ("patch", "named"),
    [
        (hunk("setup.cfg", "     other = pkg:other\n+    second = pkg:second"), "holds second"),
        (hunk("setup.cfg", "+    second = src", "package_dir ="), "holds second"),
        (hunk("setup.cfg", " [entry_points]\n console_scripts =\n+    run = pkg:run"), "bin/"),
        (hunk("setup.cfg", " pkg.drivers =\n-    first = pkg:a\n+    first = pkg:b"), "pkg.conf:render"),
        (hunk("setup.cfg", " [files]\n packages =\n+    other"), "packages = other"),
        (hunk("setup.cfg", " [entry_points]\n-a =\n+b =\n     first = pkg.conf:render"), "a heading"),
        (hunk("pyproject.toml", ' [project.scripts]\n+run = "pkg:run"'), "run"),
        (hunk("pyproject.toml", '-version = "1.0"\n+version = "1.1"'), "version"),
        (hunk("setup.cfg", "+python-requires = >=3.9"), "python-requires"),
        (hunk("setup.cfg", "+include_package_data = True"), "include_package_data"),
        (hunk("setup.cfg", "+    data/*.txt", "pkg ="), "data/*.txt"),
        (hunk("requirements.txt", "+-r other.txt"), "-r other.txt"),
    ],
)
def test_other_changes_are_refused_by_name(patch, named, patchkit):
    assert named in overlay(patchkit, FIX + patch, expect=1).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "patch",
    [
        hunk("setup.cfg", "-ignore-words-list = a\n+ignore-words-list = a,b", "quiet-level = 4"),
        hunk("setup.cfg", "+    absent>=1", "test ="),
        hunk("setup.cfg", " [flake8]\n+exclude = build"),
        hunk("pyproject.toml", '+    "absent>=1",', "test = ["),
        hunk("pyproject.toml", ' [tool.ruff]\n+target-version = "py310"'),
    ],
)
def test_what_only_developers_use_is_skipped(patch, patchkit):
    overlay(patchkit, FIX + patch)
    assert patchkit("overlay", "-o", "out", "--json").json["skipped"] == [patch.split()[1][2:]]


def test_a_layer_and_an_image_carry_the_entry_point(patchkit):
    project({"p.patch": FIX + SECOND})
    base = layout("base", platforms={"amd64": [venv_layer(BASE)]})
    patchkit("build", base, "-t", "oci:local:x")
    assert pull("oci:local:x")[2][f"{SITE}/{ENTRIES}"][1] == BOTH.encode()
    patchkit("overlay", base, "-o", "layer.tar")
    with tarfile.open("layer.tar") as layer:
        assert layer.extractfile(ENTRIES).read() == BOTH.encode()


@pytest.mark.parametrize("code", [FIX, ""], ids=["with code", "alone"])
def test_add_takes_an_entry_point(code, patchkit):
    project({}, base=write("base", BASE))
    patchkit("add", write(".", {"new.patch": code + SECOND}) / "new.patch")
    patchkit("overlay", "-o", "out")
    assert Path("out", ENTRIES).read_text() == BOTH


def test_add_takes_the_entry_point_of_code_that_the_base_has(patchkit):
    project({}, base=write("base", {**BASE, "pkg/conf.py": NEW}))
    patchkit("add", write(".", {"new.patch": FIX + SECOND}) / "new.patch")
    patchkit("overlay", "-o", "out")
    assert snapshot("out") == {ENTRIES: BOTH.encode()}


def test_refresh_keeps_the_entry_point_of_code_that_the_base_has(patchkit):
    project({"p.patch": FIX + SECOND}, base=write("base", BASE))
    newer = write("newer", {**BASE, "pkg/conf.py": NEW})
    patchkit("refresh", newer)
    assert "+    second" in Path("patches/p.patch").read_text()
    assert judged(patchkit, newer) == ("needed", "keep")
    assert judged(patchkit, write("base", {ENTRIES: BOTH}))[1] == "review"
    patchkit("overlay", newer, "-o", "out")
    assert snapshot("out") == {ENTRIES: BOTH.encode()}


def test_a_group_is_never_guessed(patchkit):
    twice = {**BASE, ENTRIES: FIRST + FIRST.replace("drivers", "hooks")}
    assert "which group" in overlay(patchkit, hunk("setup.cfg", CFG), twice, expect=1).err


def judged(patchkit, tree):
    row = patchkit("bump-check", tree, "--json", expect=None).json["patches"][0]
    return row["verdict"], row["action"]


@pytest.mark.parametrize(
    ("patch", "files", "verdict"),
    [
        (FIX + SECOND, {}, ("needed", "keep")),
        (FIX + SECOND, {ENTRIES: BOTH}, ("needed", "keep")),
        (FIX + SECOND, {"pkg/conf.py": NEW}, ("partial", "review")),
        (FIX + SECOND, {"pkg/conf.py": NEW, ENTRIES: BOTH}, ("contained", "drop")),
        (SECOND, {}, ("needed", "keep")),
        (SECOND, {ENTRIES: BOTH}, ("contained", "drop")),
        (SECOND, {ENTRIES: FIRST + "second = pkg:other\n"}, ("conflict", "review")),
        (SECOND, {ENTRIES: BOTH, f"{INFO}/RECORD": record(BASE)}, ("contained", "review")),
        (FIX + hunk("requirements.txt", "+dep>=3"), {"dep-2.dist-info/METADATA": ""}, ("needed", "review")),
    ],
)
def test_verdicts(patch, files, verdict, patchkit):
    project({"p.patch": patch})
    assert judged(patchkit, write("base", {**BASE, **files})) == verdict


def test_our_overlay_is_no_base(patchkit):
    overlay(patchkit, FIX + SECOND)
    assert judged(patchkit, write("copy", snapshot("out")))[1] == "review"


@pytest.mark.parametrize("code", [FIX, ""], ids=["with code", "alone"])
def test_a_host_gets_the_entry_point_and_loses_it_again(code, patchkit):
    project({"p.patch": code + SECOND})
    tree, site = venv({**BASE, f"{INFO}/RECORD": record(BASE)})
    before = snapshot(site)
    assert "does not find the entry point second" in patchkit("smoke", tree, expect=1).out
    patchkit("apply", tree)
    patchkit("smoke", tree)
    assert not patchkit("apply", tree, "--json").json["changed"]
    assert judged(patchkit, tree) == ("needed", "keep")
    patchkit("rollback", tree)
    assert snapshot(site) == before


def test_smoke_loads_a_new_entry_point(patchkit):
    project({"p.patch": SECOND.replace("TEMPLATE", "typo")})
    tree, _ = venv({**BASE, ENTRIES: BOTH.replace("TEMPLATE", "typo")})
    assert "does not load" in patchkit("smoke", tree, expect=1).out


@pytest.mark.parametrize(
    ("required", "lack"),
    [
        ("Dep>=2.0", ""),
        ("dep>=3.0", "has dep 2.1"),
        ("other>=1", "has no other"),
        ("other>=1;python_version<'3'", ""),
        ("other>=1;python_version>'3'", "has no other"),
    ],
)
@pytest.mark.parametrize(
    "form",
    [
        ("requirements.txt", "-dep>=1.0\n+{}  # MIT", ""),
        ("setup.cfg", "-    dep>=1.0\n+    {}", "install_requires ="),
        ("pyproject.toml", '-    "dep>=1.0",\n+    "{}",\n ]', "dependencies = ["),
    ],
)
def test_a_requirement_is_checked(form, required, lack, patchkit):
    path, body, heading = form
    base = {**BASE, "dep-2.1.dist-info/METADATA": ""}
    assert lack in overlay(patchkit, FIX + hunk(path, body.format(required), heading), base, bool(lack)).err


def test_on_a_lone_wheel_a_requirement_is_called_out(patchkit):
    write(".", {"pkg-1.0-py3-none-any.whl": wheel(PACKAGE)})
    project({"p.patch": FIX + diff("a\n", "dep>=3\n", "requirements.txt")}, base="pkg-1.0-py3-none-any.whl")
    assert "requires dep>=3" in patchkit("overlay", "-o", "out", "--json").json["notes"][0]


def test_two_series_cannot_both_change_one_distributions_entry_points(patchkit):
    files = {**BASE, "sib/__init__.py": ""}
    base = write("base", {**files, f"{INFO}/RECORD": record(files)})
    project({"p.patch": SECOND}, base=base, extra='[tool.neutron-patchkit.packages.sib]\npatches = "more"')
    write("more", {"q.patch": SECOND.replace("second", "third")})
    assert "both change entry points" in patchkit("overlay", "-o", "out", expect=1).err


@pytest.mark.parametrize("group", ["pkg.drivers", "console_scripts"])
@pytest.mark.parametrize("has_it", [True, False])
@pytest.mark.parametrize("path", ["setup.cfg", "pyproject.toml"])
def test_a_source_tree_is_judged_by_its_packaging_files(path, has_it, group, patchkit):
    entries = ["first = pkg.conf:render", "second = pkg.conf:TEMPLATE"][: 1 + has_it]
    if path == "setup.cfg":
        text = f"[entry_points]\n{group} =\n" + "".join(f"    {entry}\n" for entry in entries)
    else:
        table = "scripts" if group == "console_scripts" else f'entry-points."{group}"'
        text = f"[project.{table}]\n" + "".join(entry.replace("= ", '= "') + '"\n' for entry in entries)
    base = write("base", {**PACKAGE, "pkg/conf.py": NEW, path: text})
    project({"p.patch": FIX + SECOND.replace("pkg.drivers", group)}, base=base)
    verdict = patchkit("bump-check", "--json", expect=None).json["patches"][0]["verdict"]
    assert verdict == ("contained" if has_it else "ambiguous" if group == "console_scripts" else "partial")
