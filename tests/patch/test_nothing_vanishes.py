"""Every change in a patch file is read, listed as skipped, or refused."""

from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.patch.apply import apply_series
from neutron_patchkit.patch.model import File
from tests.support import FIX, PACKAGE, Repo, diff, project, write

BASE = {**PACKAGE, "pkg/a.py": "a = 0\n", "pkg/b.py": "b = 0\n"}
INDEX = "Index: pkg/a.py\n==========\n"
STAT = "---\n pkg/conf.py | 1 +\n 1 file changed, 1 insertion(+)\n\n"
OTHER = diff("a = 0\n", "a = 1\n", "pkg/a.py")


def load(text, options=""):
    write("patches", {"x.patch": text, "series": f"x.patch {options}\n"})
    return kit.load_series("patches", "pkg")


def applied(text, options=""):
    series = load(text, options)
    state, problems = apply_series(series, {path: File(data.encode()) for path, data in BASE.items()})
    assert not problems
    for _, commit in series.commits():
        assert len({each.path for each in commit.diffs}) == len(commit.diffs)
    return {path: file.data.decode() for path, file in state.items()}


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.fixture
def repo():
    repo = Repo("repo", BASE)
    repo.git("tag", "1.0")
    return repo


@pytest.mark.parametrize(
    "options",
    ["", "--reverse", "--stat", "--oneline", "--oneline --stat", "--format=fuller", "--format= --reverse"],
)
def test_a_log_applies_oldest_first(options, repo):
    for value in (1, 0, 2):
        repo.commit({"pkg/a.py": f"a = {value}\n"})
    repo.git("mv", "pkg/a.py", "pkg/c.py")
    repo.git("commit", "-m", "Move")
    repo.commit({"pkg/c.py": "a = 3\n"})
    state = applied(repo.git("log", "-p", *options.split(), "1.0.."))
    assert state["pkg/c.py"] == "a = 3\n" and "pkg/a.py" not in state


def test_records_in_any_order_follow_their_index_lines(repo):
    one, two, three = (repo.commit({"pkg/a.py": f"a = {value}\n"}) for value in (1, 2, 3))
    assert applied(repo.git("show", two, one, three))["pkg/a.py"] == "a = 3\n"


def test_add_keeps_every_diff_of_a_log(repo, patchkit):
    project({}, base=write("tree", BASE))
    for value in (1, 2, 3):
        repo.commit({"pkg/a.py": f"a = {value}\n"})
    write(".", {"log.patch": repo.git("log", "-p", "1.0..")})
    patchkit("add", "log.patch")
    patchkit("overlay", "-o", "out")
    assert Path("out/pkg/a.py").read_text() == "a = 3\n"


@pytest.mark.parametrize("first", ["--stat", "--no-stat"])
@pytest.mark.parametrize("second", [("show",), ("diff", "HEAD~")])
def test_a_later_diffstat_hides_no_diff(first, second, repo):
    repo.commit({"pkg/a.py": "a = 1\n"})
    mail = repo.git("format-patch", "--stdout", "-1", first, "-p")
    repo.commit({"pkg/b.py": "b = 1\n"})
    state = applied(mail + repo.git(*second, "--stat", "-p"))
    assert (state["pkg/a.py"], state["pkg/b.py"]) == ("a = 1\n", "b = 1\n")


def test_hg_exports_apply_as_written_and_its_log_oldest_first():
    later = diff("a = 1\n", "a = 2\n", "pkg/a.py")
    export = "# HG changeset patch\n# User u\nFix\n\n"
    log = f"changeset:   2:{'b' * 12}\n\n{later}\nchangeset:   1:{'a' * 12}\n\n{OTHER}"
    assert applied(export + OTHER + export + later)["pkg/a.py"] == applied(log)["pkg/a.py"] == "a = 2\n"


def test_renames_in_one_commit_can_swap_files():
    rename = "diff --git a/{0} b/{1}\nsimilarity index 100%\nrename from {0}\nrename to {1}\n".format
    state = applied(rename("pkg/a.py", "pkg/b.py") + rename("pkg/b.py", "pkg/a.py"))
    assert (state["pkg/a.py"], state["pkg/b.py"]) == ("b = 0\n", "a = 0\n")


@pytest.mark.parametrize(
    "stamp",
    [
        "(nonexistent)",
        "(revision 0)",
        "1970-01-01 01:00:00.000000000 +0100",
        "Thu Jan 01 00:00:00 1970 +0000",
        "1 Jan 1970 00:00:00 -0000",
    ],
)
def test_a_missing_side_deletes_or_adds_the_file(stamp):
    deletion = f"{INDEX}--- pkg/a.py\t(revision 1)\n+++ pkg/a.py\t{stamp}\n@@ -1 +0,0 @@\n-a = 0\n"
    assert "pkg/a.py" not in applied(deletion, "-p0")
    addition = f"--- pkg/n.py\t{stamp}\n+++ pkg/n.py\t(working copy)\n@@ -0,0 +1 @@\n+n\n"
    assert load(addition, "-p0").patches[0].commits[0].diffs[0].old_path is None


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    "notice",
    [
        "Only in b/pkg: data.json\n",
        "Only in a/pkg/: drivers\n",
        "Files a/pkg/x.py and b/pkg/x.py differ\n",
        "File a/pkg/x is a directory while file b/pkg/x is a regular file\n",
        "Binary files a/pkg/x.bin and /dev/null differ\n",
        "Binary file pkg/x.bin has changed\n",
        "Index: a/pkg/x.bin\n=====\nCannot display: file marked as a binary type.\n",
        "Index: a/pkg/moved.py\n=====\nIndex: a/pkg/other.py\n=====\n",
        "\nProperty changes on: a/pkg/a.py\n_____\nAdded: svn:ignore\n## -0,0 +1 ##\n+x\n"
        "Added: svn:executable\n## -0,0 +1 ##\n+*\n",
        "cvs diff: a/pkg/n.py is a new entry, no comparison available\n",
    ],
)
def test_a_change_that_is_only_named_is_refused(notice, is_first):
    with pytest.raises(kit.PatchkitError, match="not supported inside the package"):
        load(notice + FIX if is_first else FIX + notice)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"Subject: x\n\n{OTHER}{STAT}{FIX}", "x.patch:5: skipped a hunk that the message quotes"),
        (f"Description: x\n{prefixed(' ', OTHER)}{FIX}", "the message quotes"),
        (FIX + prefixed("> ", OTHER), "quoted with '>'"),
        (f"{FIX}Interdiff:\n{prefixed('  ', OTHER)}", "two revisions"),
        (f"{FIX}Only in b/pkg: __pycache__\n", "litter"),
        (f"{FIX}Only in b: build\n", "outside the package"),
        (f"{FIX}\nProperty changes on: .\n____\nAdded: svn:ignore\n## -0,0 +1 ##\n+x\n", "bookkeeping"),
        (f"commit {'a' * 40}\nMerge: 1 2\n\n    x\n\ncommit {'b' * 40}\n\n{FIX}", "shows no diff"),
    ],
)
def test_what_is_skipped_is_listed(text, reason):
    (patch,) = load(text).patches
    assert patch.paths == {"pkg/conf.py"} and len(patch.notes) == 1 and reason in patch.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        prefixed("  ", OTHER) + FIX,
        f"Subject: x\n\n{OTHER}\ncommit {'a' * 40}\nbroke it\n{STAT}{FIX}-- \n2.39\n",
        f"{FIX}And:\n{prefixed('  ', OTHER)}",
        f"Subject: x\n\n{STAT}{OTHER}more\n{STAT}{FIX}",
        f"Subject: x\n\n{OTHER}-- \n2.39\n\nmore\n{STAT}{FIX}",
    ],
)
def test_what_may_be_a_change_or_a_quotation_is_refused(text):
    with pytest.raises(kit.PatchkitError, match="a change or a quotation"):
        load(text)


def test_the_record_of_hunks_that_a_merge_left_out_stays_in_the_message():
    (patch,) = load(prefixed("#| ", OTHER) + FIX).patches
    assert not patch.notes and patch.commits[0].message == prefixed("#| ", OTHER)


def test_a_huge_check_file_is_refused():
    write("patches", {"x.check.py": "#" * (4 << 20) + "\n"})
    with pytest.raises(kit.PatchkitError, match=r"x\.check\.py.*4 MiB"):
        load(FIX)
