from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import FIX, NEW, OLD, PACKAGE, Repo, diff, project, write

SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "blank lines at the end": lambda text: text + "\n\n",
}


@pytest.mark.parametrize("how", SAVED_AS)
@pytest.mark.parametrize("name", ["patches/series", "patches/fix.patch", "pyproject.toml"])
def test_a_file_as_editors_save_it_gives_the_same_result(name, how, patchkit):
    repo = Repo("repo", PACKAGE)
    repo.commit({"pkg/conf.py": NEW})
    project({"fix.patch": repo.export()}, base=write("tree", PACKAGE))
    write(".", {name: SAVED_AS[how](Path(name).read_text())})
    patchkit("overlay", "-o", "out")
    assert Path("out/pkg/conf.py").read_text() == NEW


@pytest.mark.parametrize("name", ["patches/series", "patches/fix.patch", "pyproject.toml"])
def test_utf16_is_named_as_the_cause(name, patchkit):
    project(base=write("tree", PACKAGE))
    write(".", {name: Path(name).read_text().encode("utf-16")})
    run = patchkit("overlay", "-o", "out", expect=2)
    assert name in run.err and "UTF-8" in run.err


@pytest.mark.parametrize(
    ("patch", "named"),
    [
        (
            "diff --git a/pkg/x.bin b/pkg/x.bin\nindex 1234567..89abcde 100644\n"
            "Binary files a/pkg/x.bin and b/pkg/x.bin differ\n",
            "binary",
        ),
        (
            "diff --git a/pkg/l b/pkg/l\nnew file mode 120000\n"
            "--- /dev/null\n+++ b/pkg/l\n@@ -0,0 +1 @@\n+x\n",
            "symlink",
        ),
        (
            "*** a/pkg/conf.py\n--- b/pkg/conf.py\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n",
            "context diff",
        ),
    ],
)
def test_what_is_unsupported_is_refused_by_name(patch, named):
    project({"x.patch": patch})
    with pytest.raises(kit.PatchkitError, match=rf"x\.patch:1: .*{named}"):
        kit.load_series("patches", "pkg")


def test_every_failing_hunk_is_shown_beside_the_text_found(patchkit):
    project({"x.patch": FIX + diff("a = 1\n", "a = 2\n", "pkg/other.py")})
    write("tree", {**PACKAGE, "pkg/conf.py": OLD.replace("1024", "4096"), "pkg/other.py": "a = 3\n"})
    run = patchkit("overlay", "tree", "-o", "out", "--json", expect=1)
    assert [problem["path"] for problem in run.json["problems"]] == ["pkg/conf.py", "pkg/other.py"]
    assert any("maxconn 1024" in line and "maxconn 4096" in line for line in run.err.splitlines())
    assert "patchkit refresh" in run.err and not Path("out").exists()


def test_patches_and_checks_outside_the_series_are_pointed_out(patchkit):
    project(base=write("tree", PACKAGE))
    write("patches", {"forgotten.patch": FIX, "renamed.check.py": "", "fix.check.py": ""})
    notes = patchkit("overlay", "-o", "out").err
    assert "forgotten.patch" in notes and "renamed.check.py" in notes and "fix.check.py" not in notes


def test_excluded_files_are_skipped_and_migrations_called_out(patchkit):
    migration = "pkg/db/migration/versions/1.py"
    patch = FIX + diff("a\n", "b\n", "etc/pkg.conf") + diff(None, "x = 1\n", migration)
    project({"x.patch": patch}, base=write("tree", PACKAGE))
    assert "etc/pkg.conf" in patchkit("overlay", "-o", "out", expect=1).err
    project({"x.patch": patch}, base="tree", extra='exclude = ["etc/*"]')
    result = patchkit("overlay", "-o", "out", "--json").json
    assert (result["skipped"], result["migrations"]) == (["etc/pkg.conf"], [migration])
