"""Patches as tools and editors leave them."""

from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.patch.apply import apply_series
from neutron_patchkit.patch.model import File
from tests.patch.test_nothing_vanishes import BASE, OTHER, applied, load
from tests.support import Repo, diff, need, project, sh, write

MAIL = f"From {'1' * 40} Mon Sep 17 00:00:00 2001\nFrom: A <a@example.org>\nSubject: [PATCH] Fix\n\n"
TRIMMED = "--- a/pkg/m.py\n+++ b/pkg/m.py\n@@ -1,3 +1,3 @@\n a = 1\n-b = 2\n+b = 5\n"


def result(patch, source):
    """Return pkg/m.py after the patch, or the kind of the first problem."""
    state, problems = apply_series(load(patch), {"pkg/m.py": File(source.encode())})
    return problems[0].kind if problems else state["pkg/m.py"].data.decode()


def crlf(text):
    return text.replace("\n", "\r\n")


@pytest.mark.parametrize("empty_at", [0, 1, 2])
@pytest.mark.parametrize(
    "command", ["log -p --stat", "log -p --stat --reverse", "format-patch --always --stdout"]
)
def test_log_with_diffstats_and_an_empty_commit(command, empty_at):
    repo = Repo("repo", BASE)
    for step in range(3):
        if step == empty_at:
            repo.git("commit", "--allow-empty", "-m", "Empty")
        else:
            repo.commit({"pkg/a.py": f"a = {step + 1}\n"})
    text = repo.git(*command.split(), "HEAD~3..")
    assert applied(text)["pkg/a.py"] == Path("repo/pkg/a.py").read_text()
    (note,) = load(text).notes
    assert "no diff" in note


@pytest.mark.parametrize("rest", ["Half a mess", "---\n pkg/b.py | 2 +-\n 1 file changed\n\n-- \n2.39\n"])
def test_a_mail_that_lost_its_diff_is_no_empty_commit(rest):
    with pytest.raises(kit.PatchkitError, match="holds no diff"):
        load(MAIL + OTHER + MAIL + rest)


@pytest.mark.parametrize("options", [(), ("--git",)])
def test_hg_export(options):
    need("hg")
    write("hg", BASE)
    sh("hg", "init", "hg")
    for value in range(3):
        write("hg", {"pkg/a.py": f"a = {value}\n"})
        sh("hg", "-R", "hg", "commit", "-A", "-u", "A", "-m", "Fix")
    sh("hg", "-R", "hg", "export", *options, "-o", "all.patch", "1:2")
    assert applied(Path("all.patch").read_text())["pkg/a.py"] == "a = 2\n"


@pytest.mark.parametrize("note", ["Taken from:\n\n", "Description: x\n\n", MAIL + "It redoes:\n\n"])
def test_note_quotes_a_mail_header(note):
    text = note + MAIL + OTHER + "-- \n2.39\n"
    assert applied(text)["pkg/a.py"] == "a = 1\n"
    assert load(text).patches[0].commits[0].message == note + MAIL


@pytest.mark.parametrize("top", ["", "Description: x\n", MAIL])
@pytest.mark.parametrize("quote", ["@@ -1,3 +1,3 @@\n", "  @@ -1 +1 @@ def f():\nfailed.\n\n"])
def test_note_quotes_a_hunk_header(top, quote):
    text = f"{top}The hunk\n{quote}{OTHER}"
    assert applied(text)["pkg/a.py"] == "a = 1\n" and "quotes" in load(text).notes[0]


def test_a_hunk_without_a_file_header_is_refused():
    with pytest.raises(kit.PatchkitError, match="no file header"):
        load("Description: x\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n" + OTHER)


def test_editor_trimmed_the_last_blank_context_line():
    assert result(TRIMMED, "a = 1\nb = 2\n\nc = 3\n") == "a = 1\nb = 5\n\nc = 3\n"
    assert result(TRIMMED, "a = 1\nb = 3\n\n") == "mismatch"
    with pytest.raises(kit.PatchkitError, match="number of lines"):
        result(TRIMMED, "a = 1\nb = 2\nc = 3\n")


@pytest.mark.parametrize("cut", [TRIMMED[:-2], TRIMMED.removesuffix("+b = 5\n"), TRIMMED.replace(",3", ",6")])
def test_a_patch_cut_short_is_not_taken_for_a_trimmed_one(cut):
    with pytest.raises(kit.PatchkitError, match="number of lines"):
        load(cut)


def test_source_and_patch_both_have_crlf():
    old, new = "a = 1\nb = 2\n", "a = 1\nb = 5\nc = 6\n"
    patch = diff(old, new, "pkg/m.py")
    assert result(crlf(patch), crlf(old)) == crlf(new)
    assert result(crlf(patch), crlf(new)) == "already-applied"
    assert result(patch, crlf(old)) == result(crlf(patch), "a = 1\r\nb = 2\n") == "mismatch"


def test_a_crlf_patch_is_proved_in_a_crlf_base():
    old, new = "a = 1\nb = 2\n", "a = 1\nb = 5\nc = 6\n"
    write("tree", {"pkg/__init__.py": "", "pkg/m.py": crlf(new)})
    series = kit.load_series(write("patches", {"p.patch": crlf(diff(old, new, "pkg/m.py"))}), "pkg")
    assert kit.bump_check(series, "tree").patches[0].verdict == "contained"


def test_sibling_function_already_has_the_line():
    def module(first, second):
        body = "def {}():\n    p()\n    q()\n    r()\n{}    s()\n    t()\n\n".format
        return body("first", first) + "x = 0\n" * 12 + body("second", second)

    guard, moved = "    guard()\n", "import p\n" * 4
    patch = diff(module("", guard), module(guard, guard), "pkg/m.py")
    assert result(patch, moved + module("", guard)) == moved + module(guard, guard)
    assert result(patch, moved + module(guard, "")) == "both-ways"
    assert result(patch, moved * 4 + module("", guard)) == "both-ways"


def test_patches_in_subfolders():
    write("patches", {"security/p.patch": OTHER})
    with pytest.raises(kit.PatchkitError, match=r"no series file.*security/p\.patch"):
        kit.load_series("patches", "pkg")
    write("patches", {"series": "security/p.patch\n"})
    assert kit.load_series("patches", "pkg").paths == {"pkg/a.py"}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_named(encoding):
    with pytest.raises(kit.PatchkitError, match="UTF-16"):
        load(("\ufeff" + OTHER).encode(encoding))


def test_cr_line_ends_are_named():
    with pytest.raises(kit.PatchkitError, match="CR alone"):
        load(OTHER.replace("\n", "\r"))


LIMIT = "def limit(a):\n    b = a\n{}    return {}\n".format


@pytest.mark.parametrize(
    "versions",
    [
        [LIMIT("", 2), LIMIT("", 3), LIMIT("", "max(a, b, 1000)")],
        [LIMIT("    print(a)\n", 64), LIMIT("    print(a, b)\n", 64), LIMIT("    print(a, b)\n", 1)],
    ],
)
def test_add_takes_a_copy_whose_patched_line_was_edited_further(versions, patchkit):
    project({}, base=write("tree", {**BASE, "pkg/m.py": LIMIT("", 64)}))
    for number, version in enumerate(versions):
        write("copy", {**BASE, "pkg/m.py": version})
        patchkit("add", "copy", "-m", f"Step {number}")
        patchkit("overlay", "-o", f"out{number}")
        assert Path(f"out{number}/pkg/m.py").read_text() == version


def test_add_does_not_undo_a_patch_that_the_copy_never_had(patchkit):
    fix = diff(LIMIT("", 64), LIMIT("    print(a)\n", 2), "pkg/m.py")
    project({"fix.patch": fix}, base=write("tree", {**BASE, "pkg/m.py": LIMIT("", 64)}))
    write("copy", {**BASE, "pkg/m.py": LIMIT("", 3)})
    assert "cannot tell" in patchkit("add", "copy", "-m", "Three", expect=2).err
