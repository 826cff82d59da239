"""As the base moves, the commands agree with each other and with their own last run."""

from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.patch.model import Commit
from tests.support import FIX, NEW, OLD, PACKAGE, Repo, diff, project, snapshot, write

PATH = "pkg/conf.py"


def function(name, *lines):
    return f"def {name}(self, port):\n" + "".join(f"    {line}\n" for line in lines) + "\n\n"


def calls(names):
    return [f"self.{name}()" for name in names.split()]


def site(name, module, version="1.0"):
    return write(name, {**PACKAGE, PATH: module, f"pkg-{version}.dist-info/METADATA": ""})


def two_images(patch, a, b):
    project({"fix.patch": patch})
    with Path("pyproject.toml").open("a") as settings:
        for name, module in {"a": a, "b": b}.items():
            settings.write(f'[tool.neutron-patchkit.images.{name}]\nbase = "{site(name, module)}"\n')
            settings.write('packages = ["pkg"]\n')


BODY = calls("a b c d e f")
TWINS = function("create", "x()", *BODY) + function("update", "y()", *BODY)
CHECKED = TWINS.replace("    self.d()", "    self.check(port)\n    self.d()", 1)


@pytest.mark.parametrize("heading", ["", " def create(self, port):"])
def test_a_hunk_stays_in_the_function_that_it_was_made_for(heading, patchkit):
    project({"fix.patch": diff(TWINS, CHECKED).replace(" @@\n", f" @@{heading}\n")}, base=site("old", TWINS))
    site("new", TWINS.replace("self.a()", "self.a(port)", 1))
    assert "refresh" in patchkit("overlay", "new", "-o", "out", expect=1).err
    patchkit("bump-check", "new", "--write")
    patchkit("overlay", "-o", "out")
    assert Path("out", PATH).read_text() == CHECKED.replace("self.a()", "self.a(port)", 1)


@pytest.mark.parametrize("heading", ["", " def create(self, port):"])
def test_a_merge_into_a_renamed_function_is_only_proposed(heading, patchkit):
    old, new = (text.partition("def update")[0] for text in (TWINS, CHECKED))
    project({"fix.patch": diff(old, new).replace(" @@\n", f" @@{heading}\n")}, base=site("old", old))
    for _ in range(2):
        patchkit(
            "bump-check", site("new", "import os\n" + old.replace("create", "make")), "--write", expect=1
        )
    patchkit("overlay", "-o", "out", expect=1)
    assert "--accept" in patchkit("refresh", expect=1).err
    patchkit("refresh", "--accept")
    patchkit("overlay", "-o", "out")
    assert Path("patches/series").read_text() == "fix.patch\n" and "check(" in Path("out", PATH).read_text()


@pytest.mark.parametrize("after", ["d", "h"], ids=["by a merge", "although the patch applies"])
def test_a_statement_that_the_base_has_gained_is_not_added_again(after, patchkit):
    old = function("f", *calls("a b c d e f g h i"))

    def counting(name):
        return old.replace(f"self.{name}()\n", f"self.{name}()\n    self.usage += port.size\n")

    project({"fix.patch": diff(old, counting("b"))}, base=site("old", old))
    patchkit("bump-check", site("new", counting(after)), "--write", expect=1)
    patchkit("overlay", "-o", "out", expect=1)
    patchkit("refresh", expect=1)


def test_a_second_write_holds_back_what_the_first_did(patchkit):
    steps = calls("x y z a b c d")
    old = function("f", *steps, "delete(port)", "return 1")
    new = old.replace("    self.a()", "    enforce(port)\n    self.a()")
    project({"fix.patch": diff(old, new)}, base=site("old", old))
    site("new", function("f", "delete(port)", *steps[:3], "enforce(port)", *steps[3:], "return 1"))
    patchkit("bump-check", "new", "--write", expect=1)
    assert Path("patches/series").read_text() == "fix.patch # patchkit: fitted old\n"
    after_the_first = snapshot("patches")
    for tree in (["new"], []):
        patchkit("bump-check", *tree, "--write", expect=1)
    Path("old").rename("gone")
    assert "cannot be read" in patchkit("bump-check", "--write", expect=1).out
    assert snapshot("patches") == after_the_first


def test_a_patch_that_the_base_has_is_not_applied_although_it_fits(patchkit):
    old = "".join(function(name, f"{name}()") for name in ("first", "second", "third"))
    helper = function("helper", "return 9")
    patch = diff(old, old.replace("def second", helper + "def second"))
    two_images(patch, old, old + helper)
    assert [row.verdict for row in kit.bump_check(kit.load_settings()).patches] == ["needed", "contained"]
    patchkit("overlay", "-o", "out")
    assert Path("out/a", PATH).exists() and not Path("out/b").exists()
    project({"fix.patch": patch}, base="a")
    assert "made twice" in patchkit("overlay", "b", "-o", "alone", expect=1).err


def test_a_hunk_that_one_image_has_is_not_left_out_for_another(patchkit):
    old = function("first", "a = 1", "return 64") + function("middle", *BODY) + function("last", "return 32")
    patch = diff(old, old.replace("64", "2").replace("32", "1"))
    two_images(patch, old.replace("64", "2"), old.replace("a = 1", "a = 10"))
    patchkit("bump-check", "--write", expect=1)
    assert Path("patches/fix.patch").read_text() == patch


def test_a_left_out_hunk_must_be_proved_on_each_later_base(patchkit):
    old = function("first", "a = 1", "return 64") + function("middle", *BODY) + function("last", "return 32")
    project({"fix.patch": diff(old, old.replace("64", "2").replace("32", "1"))}, base=site("old", old))
    patchkit("bump-check", site("new", old.replace("64", "2")), "--write")
    patchkit("overlay", site("later", old.replace("64", "2").replace("self.c", "self.g")), "-o", "out")
    patchkit("overlay", site("near", old.replace("64", "2").replace("first", "head")), "-o", "out")
    drifted = site("drifted", old.replace("a = 1", "a = 10"))
    assert "not proved to have" in patchkit("overlay", drifted, "-o", "out", expect=1).err
    patchkit("refresh", drifted, expect=1)


def test_a_fix_that_upstream_reverted_stays_only_on_the_operators_word(patchkit):
    upstream = Repo("upstream", PACKAGE)
    fix = upstream.commit({PATH: NEW}, "Fix")
    upstream.git("revert", "--no-edit", fix)
    project({"fix.patch": upstream.export(fix)}, base=upstream.tree("HEAD"), extra='upstream = "upstream"')
    for options in ([], ["--write"]):
        assert "upstream reverted it" in patchkit("bump-check", *options, expect=1).out
    write("patches", {"series": "fix.patch # patchkit: despite-revert\n"})
    patchkit("bump-check")
    patchkit("drop", "fix")
    assert "--despite-revert" in patchkit("add", fix, expect=1).err
    patchkit("add", fix, "--despite-revert")
    patchkit("bump-check")


@pytest.mark.parametrize("way", ["replace", "drop and add"])
def test_unsettled_patches_are_settled_one_at_a_time(way, patchkit):
    upstream = Repo("upstream", {**PACKAGE, "pkg/a.py": "go(1)\n", "pkg/b.py": "to(1)\n"})
    upstream.git("tag", "1.0")
    fixes = [
        upstream.commit({f"pkg/{name}.py": f"{call}(2)\n"}, name) for name, call in (("a", "go"), ("b", "to"))
    ]
    patches = {f"{name}.patch": upstream.export(fix) for name, fix in zip("ab", fixes, strict=True)}
    project(patches, base=upstream.tree("1.0"), extra='upstream = "upstream"\nwaive-names = ["go", "to"]')
    upstream.git("checkout", "-qb", "stable", "1.0")
    upstream.commit({"pkg/a.py": "go(3)\n", "pkg/b.py": "to(3)\n"})
    upstream.git("tag", "2.0")
    backport = upstream.commit({"pkg/a.py": "go(4)\n"}, f"a\n\n(cherry picked from commit {fixes[0]})")
    report = patchkit("bump-check", upstream.tree("2.0"), "--write", expect=1).out
    assert f"patchkit add {backport[:10]} --replace --name a.patch" in report
    if way == "replace":
        added = patchkit("add", backport[:10], "--replace", "--name", "a.patch")
    else:
        patchkit("drop", "a")
        added = patchkit("add", backport)
    assert "Still to be settled before a build: b.patch" in added.out
    assert Path("patches/series").read_text().startswith("a.patch\nb.patch # patchkit: fitted ")
    patchkit("drop", "b")
    patchkit("overlay", "-o", "out")
    assert snapshot("out") == {"pkg/a.py": b"go(4)\n"}


def test_advice_about_another_tree_waits_for_the_move(patchkit):
    project(base=site("old", OLD))
    report = patchkit("bump-check", site("new", NEW), expect=1).out
    assert "would move from old to new" in report and "after you move to it" in report
    assert "Remove the image override" not in report
    assert "Remove the image override" in patchkit("bump-check", "new", "--write").out


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("1.2.2.dev24", "1.2.1+vendor.26", 0),
        ("1.2.1+z.1", "1.2.1+a.2", 0),
        ("1.2.2.dev24", "1.2.0+vendor.26", 1),
        ("1.2.2", "1.2.1+vendor.26", 1),
        ("1.2.1+vendor.26", "1.2.1", 1),
    ],
)
def test_a_local_version_is_its_release_and_more(old, new, code, patchkit):
    project(base=site("old", OLD, old))
    patchkit("bump-check", site("new", OLD, new), "--write", expect=code)


def test_a_local_version_has_the_history_of_its_release():
    Repo("upstream", PACKAGE).git("tag", "1.2.1")
    project()
    assert not kit.bump_check(
        kit.load_settings(), site("new", OLD, "1.2.1+vendor.26"), upstream="upstream"
    ).notes


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("Origin: vendor, https://bugs.example.org/+bug/2012345", []),
        ("Origin: upstream, https://review.example.org/c/1234567", []),
        ("Applied-Upstream: 20240131", []),
        ("Origin: upstream, https://git.example.org/pkg/commit/1234567", ["1234567"]),
        ("Origin: backport, commit:1234abcd", ["1234abcd"]),
        ("Applied-Upstream: 2.0, 1234abcd", ["1234abcd"]),
        ("Upstream-commit: 1234567890", ["1234567890"]),
    ],
)
def test_only_a_commit_names_a_patch(line, names):
    assert Commit(line, ()).upstream_ids == names


def test_the_base_is_not_blamed_for_what_the_series_does(patchkit):
    project({"mine.patch": FIX}, base=site("old", OLD))
    write(".", {"theirs.patch": f"Fewer\n{FIX}"})
    assert "mine.patch" in patchkit("add", "theirs.patch").out
    project({"mine.patch": FIX + FIX}, base="old")
    assert "an earlier diff of the series" in patchkit("overlay", "-o", "out", expect=1).err


def test_a_new_function_may_follow_another_than_its_heading_names(patchkit):
    old = function("last", *BODY).rstrip() + "\n"
    patch = diff(old, f"{old}\n\ndef added():\n    pass\n").replace(" @@\n", " @@ def last(self, port):\n")
    project({"fix.patch": patch}, base=site("old", old))
    patchkit("overlay", site("new", old + "\n\n" + old.replace("last", "later")), "-o", "out")
    assert Path("out", PATH).read_text().endswith("def added():\n    pass\n")


def test_a_patch_that_may_build_on_a_later_one_waits_for_the_series(patchkit):
    old = function("f", *BODY)
    flushing = old.replace("    self.b()", "    self.flush()\n    self.b()")
    write("old", {**PACKAGE, PATH: old, "pkg/a.py": "x = 1\n"})
    project({"a.patch": diff("x = 1\n", "x = 2\n", "pkg/a.py"), "b.patch": diff(old, flushing)}, base="old")
    patchkit("bump-check", write("new", {**PACKAGE, PATH: old, "pkg/a.py": "x = 3\n"}), "--write", expect=1)
    write(".", {"t.patch": diff(flushing, old.replace("self.f()", "self.g()"))})
    assert "may build on b.patch" in patchkit("add", "t.patch", "--accept", expect=1).err


def test_a_series_file_that_was_made_for_a_mark_goes_with_it(patchkit):
    old = function("f", "a = 1", "return 64")
    project({"fix.patch": diff(old, old.replace("64", "2"))}, base=site("old", old))
    Path("patches/series").unlink()
    patchkit("bump-check", site("new", old.replace("a = 1", "a = 10")), "--write", expect=1)
    assert "fitted old" in Path("patches/series").read_text()
    patchkit("refresh", "--accept")
    assert [*snapshot("patches")] == ["fix.patch"]


def test_the_same_call_in_another_branch_is_no_repeat(patchkit):
    def module(first, second):
        return function(
            "f", "if port.a:", *first, "    return 1", *BODY, "if port.b:", *second, "    return 2"
        )

    unlock = ["    self.unlock(port)"]
    project({"fix.patch": diff(module([], []), module([], unlock))}, base=site("old", module([], [])))
    patchkit("bump-check", site("new", module(unlock, [])), "--write")


def test_a_string_at_the_margin_does_not_hide_the_class(patchkit):
    old = 'class A(object):\n    def f(self):\n        t = """\n%s\n"""\n' + "        self.a()\n" * 4
    patch = diff(old + "        return 64\n", old + "        return 2\n").replace(
        " @@\n", " @@ class A(object):\n"
    )
    project({"fix.patch": patch})
    patchkit("overlay", site("new", old.replace("(object)", "") + "        return 64\n"), "-o", "out")
    assert "return 2" in Path("out", PATH).read_text()
