"""`add` with several sources, Gerrit's changes and --replace, and what `bump-check` says of a review."""

import base64
import hashlib
import io
import itertools
import json
import re
import zipfile
from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit import limits
from neutron_patchkit.upstream.gerrit import Change, change_at
from tests.support import FIX, NEW, PACKAGE, Repo, diff, project, sh, snapshot, wheel, write
from tests.support.servers import PASSWORD, USER, Reply, Server

TEXT = "".join(f"step_{number}()\n" for number in range(20))
MESSAGE = f"Be safe\n\nChange-Id: I{'b' * 40}"
BASE = {**PACKAGE, "pkg/steps.py": TEXT}


def revised(patchset):
    return TEXT.replace("step_10()", f"step_10(safe={patchset})")


def steps(old, new):
    return diff(old, new, "pkg/steps.py")


def upload(repo, patchset, text=None, number=4705):
    repo.git("checkout", "-q", "--detach", "1.0")
    commit = repo.commit({"pkg/steps.py": text or revised(patchset), "doc/x": f"{patchset}\n"}, MESSAGE)
    repo.git("update-ref", f"refs/changes/{number % 100:02}/{number}/{patchset}", commit)
    repo.git("checkout", "-q", "master")
    return commit


@pytest.fixture
def upstream():
    repo = Repo("upstream", BASE)
    repo.git("tag", "1.0")
    project({}, base=repo.tree("1.0"), extra='upstream = "upstream"')
    upload(repo, 2)
    upload(repo, 10)
    repo.git("update-ref", "refs/changes/05/4705/meta", "1.0")
    return repo


@pytest.fixture
def gerrit(upstream):
    def respond(request):
        refs = upstream.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/changes/05/4705")
        commits = dict(re.findall(r"/(\d+) (\w+)", refs))
        if request.path == "/changes/4705?o=ALL_REVISIONS":
            revisions = {commit: {"_number": int(number)} for number, commit in commits.items()}
            return Reply(body=b")]}'\n" + json.dumps({"revisions": revisions}).encode())
        if found := re.fullmatch(r"/changes/(?:x%2Fpkg~)?4705/revisions/(\d+)/patch(\?\w+)?", request.path):
            patch = upstream.export(commits[found[1]]).encode()
            return Reply(body=zipped(patch) if found[2] == "?zip" else base64.b64encode(patch))
        return Reply(404)

    with Server(respond) as server:
        yield server


def zipped(*contents):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"abc123{number}.diff", content)
    return stream.getvalue()


def shipped(patchkit, path="pkg/steps.py"):
    patchkit("overlay", "-o", "out")
    return Path("out", path).read_text()


def listed():
    return Path("patches/series").read_text().split()


def news(patchkit):
    report = patchkit("bump-check", "--json").json
    assert {patch["verdict"] for patch in report["patches"]} == {"needed"}
    return "\n".join(report["notes"])


@pytest.mark.parametrize(
    ("name", "patchset"), [("4705", 10), ("4705/2", 2), ("4705,2", 2), ("refs/changes/05/4705/2", 2)]
)
def test_a_change_is_read_from_upstreams_refs_and_recorded(name, patchset, upstream, patchkit):
    patchkit("add", name)
    assert "already has" in patchkit("add", name).out
    assert shipped(patchkit) == revised(patchset)
    upstream.git("am", Path("patches/Be-safe.patch").absolute())
    assert upstream.git("log", "-1", "--format=%B").strip() == f"{MESSAGE}\nGerrit-Change: 4705/{patchset}"


def test_a_remote_upstream_is_asked_for_the_one_change(upstream, patchkit):
    def respond(request):
        path = Path("upstream/.git" + request.path.partition("?")[0])
        return Reply(body=path.read_bytes()) if path.is_file() else Reply(404)

    upstream.git("update-server-info")
    with Server(respond) as server:
        project({}, base=upstream.tree("1.0"), extra=f'upstream = "http://{server.host}/"')
        assert "has no change 4706" in patchkit("add", "4706", expect=2).err
        patchkit("add", "4705")
        upload(upstream, 11)
        upstream.git("update-server-info")
        assert "now has patchset 11" in news(patchkit)
    assert "could not follow change 4705/10" in news(patchkit)


def test_a_missing_change_or_patchset_is_named(upstream, patchkit):
    assert "has no change 705" in patchkit("add", "705", expect=2).err
    assert "no patchset 3: its newest is 10" in patchkit("add", "4705/3", expect=2).err


def test_digits_are_a_commit_or_a_change_but_never_a_guess(upstream, patchkit):

    body = upstream.git("cat-file", "commit", "refs/changes/05/4705/2")
    texts = (f"{body}Try: {number}\n".encode() for number in itertools.count())
    text = next(
        t for t in texts if re.match(r"[1-9]\d{6}", hashlib.sha1(b"commit %d\0%b" % (len(t), t)).hexdigest())
    )
    digits = sh("git", "-C", upstream.path, "hash-object", "-w", "-t", "commit", "--stdin", input=text)[:7]
    assert "safe=2" in patchkit("add", digits, "-n").out
    upload(upstream, 7, number=int(digits))
    assert "both a change and a commit" in patchkit("add", digits, expect=2).err
    assert "safe=7" in patchkit("add", f"{digits}/7", "-n").out


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("/c/x/pkg/+/4705", (4705, 0, "")),
        ("/c/x/pkg/+/4705/2/pkg/steps.py#7", (4705, 2, "")),
        ("/c/x/pkg/+/4705/1..2?tab=comments", (4705, 2, "")),
        ("/r/c/12/+/4705/", (4705, 0, "/r")),
        ("/#/c/4705/2", (4705, 2, "")),
        ("/4705", (4705, 0, "")),
        ("/x/pull/4705", None),
        ("/4705.patch", None),
    ],
)
def test_the_forms_of_a_reviews_url(path, change):
    home = "http://127.0.0.1"
    assert change_at(home + path) == (change and Change(*change[:2], home + change[2]))


@pytest.mark.parametrize("setting", ["", 'upstream = "upstream"'])
@pytest.mark.parametrize(
    ("path", "patchset"),
    [
        ("c/x/pkg/+/4705", 10),
        ("c/x/pkg/+/4705/2", 2),
        ("changes/x%2Fpkg~4705/revisions/2/patch?zip", 2),
        ("changes/x%2Fpkg~4705/revisions/2/patch?download", 2),
        ("changes/4705/revisions/current/patch", 10),
    ],
)
def test_a_url_is_read_from_gerrit(path, patchset, setting, upstream, gerrit, patchkit):
    project({}, base=upstream.tree("1.0"), extra=setting)
    patchkit("add", f"http://{gerrit.host}/{path}")
    assert shipped(patchkit) == revised(patchset)
    assert (
        f"Gerrit-Change: http://{gerrit.host}/c/4705/{patchset}\n"
        in Path("patches/Be-safe.patch").read_text()
    )


def test_a_login_opens_a_private_change_and_is_not_recorded(upstream, gerrit, patchkit):
    def private(request, respond):
        if not request.path.startswith("/a/") or not request.headers["Authorization"]:
            return Reply(404)
        return respond(type(request)("GET", request.path[2:], request.headers, b""))

    gerrit.fault = private
    assert "404" in patchkit("add", f"http://{gerrit.host}/c/x/+/4705", expect=2).err
    run = patchkit("add", f"http://{USER}:{PASSWORD}@{gerrit.host}/c/x/+/4705")
    assert "safe=10" in run.out and PASSWORD not in run.out + run.err


def test_a_numbered_url_of_another_site_is_still_a_patch(upstream, patchkit):
    with Server(lambda request: Reply(body=FIX.encode())) as server:
        patchkit("add", f"http://{server.host}/4705")
        assert "as Gerrit does" in patchkit("add", f"http://{server.host}/c/x/+/4705", expect=2).err
    assert shipped(patchkit, "pkg/conf.py") == NEW


@pytest.mark.parametrize(("suffix", "pack"), [("base64", base64.encodebytes), ("zip", zipped)])
def test_a_download_is_unpacked_and_is_no_tree(suffix, pack, upstream, patchkit):
    patch = upstream.export("refs/changes/05/4705/2").encode()
    Path(f"abc1234.diff.{suffix}").write_bytes(pack(patch))
    write(".", {"fix.patch": FIX})
    patchkit("add", "fix.patch", f"abc1234.diff.{suffix}")
    assert Path("patches/Be-safe.patch").read_bytes() == patch


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (zipped(FIX, FIX), "2 files"),
        (zipped(FIX)[:50], "damaged"),
        (zipped(" " * 5000), "limit"),
        (b"RnJvbSBhY", "damaged"),
    ],
    ids=["two files", "cut zip", "too large", "cut base64"],
)
def test_a_bad_download_is_refused(data, reason, upstream, patchkit, monkeypatch):
    monkeypatch.setattr(limits, "PATCH_BYTES", 4000)
    Path("download").write_bytes(data)
    assert reason in patchkit("add", "download", expect=2).err


def test_several_sources_are_saved_all_or_none(upstream, patchkit):
    later = revised(2).replace("step_11()", "step_11(too=1)")
    write(
        ".", {"later.patch": steps(revised(2), later), "bad.patch": diff("x = 1\n", "x = 2\n", "pkg/no.py")}
    )
    patchkit("add", "4705/2", "later.patch", "bad.patch", expect=1)
    assert "--name is for one" in patchkit("add", "4705/2", "later.patch", "--name", "x", expect=2).err
    assert "gone.patch" in patchkit("add", "4705/2", "gone.patch", expect=2).err
    assert snapshot("patches") == {"series": b""}
    added = kit.add_patch(kit.load_settings(), ["4705/2", "4705/2", Path("later.patch")])
    assert list(added.patches) == listed() == ["Be-safe.patch", "later.patch"]
    assert shipped(patchkit) == later


@pytest.mark.parametrize(
    "tree", [["base"], ["pkg-1.0-py3-none-any.whl"], ["git+upstream@1.0"], ["--base", "base"]]
)
def test_a_tree_may_follow_the_sources(tree, upstream, patchkit):
    project({}, extra='upstream = "upstream"')
    write("base", BASE)
    write(".", {"fix.patch": FIX})
    Path("pkg-1.0-py3-none-any.whl").write_bytes(wheel(BASE))
    patchkit("add", "fix.patch", "4705", *tree)
    assert listed() == ["fix.patch", "Be-safe.patch"]


@pytest.mark.parametrize(
    ("first", "added"),
    [
        ("0009-fix.patch", ["0010-Be-safe.patch", "0011-new.patch"]),
        ("01-fix.patch", ["02-Be-safe.patch", "03-new.patch"]),
        ("2024-fix.patch", ["Be-safe.patch", "0001-new.patch"]),
    ],
)
def test_the_numbering_goes_on(first, added, upstream, patchkit):
    project({first: FIX}, base=upstream.tree("1.0"), extra='upstream = "upstream"')
    write(".", {"0001-new.patch": diff(None, "x = 1\n", "pkg/new.py")})
    for _ in range(2):
        patchkit("add", "4705", "0001-new.patch")
    assert listed() == [first, *added]


@pytest.mark.parametrize("strip", [0, 1, 2])
def test_replace_keeps_the_place_name_options_and_check(strip, upstream, patchkit):
    prefixes = (f"--src-prefix={'a/' * strip}", f"--dst-prefix={'b/' * strip}") if strip else ("--no-prefix",)
    old = upstream.export("refs/changes/05/4705/2", *prefixes)
    files = {"mine.patch": old, "mine.check.py": "def check():\n    pass\n", "fix.patch": FIX}
    write("patches", {**files, "series": f"mine.patch -p{strip} # why\nfix.patch\n"})
    was = snapshot("patches")
    assert "--replace" in patchkit("add", "4705", expect=1).err
    assert ".patchkit-removed" in patchkit("add", "--replace", "4705").err
    assert "already has" in patchkit("add", "--replace", "4705").out
    assert {name for name, data in snapshot("patches").items() if data != was[name]} == {"mine.patch"}
    assert [path.read_text() for path in Path(".patchkit-removed").rglob("mine.patch")] == [old]
    assert shipped(patchkit) == revised(10)


def test_replace_keeps_a_patch_reversed(upstream, patchkit):
    write("patches", {"series": "undo.patch -R\n", "undo.patch": steps(revised(1), TEXT)})
    write(".", {"undo.patch": steps(revised(2), TEXT)})
    patchkit("add", "--replace", "undo.patch")
    assert shipped(patchkit) == revised(2)


def test_replace_refuses_to_break_or_lose_another_patch(upstream, patchkit):
    assert "found none" in patchkit("add", "--replace", "4705", expect=2).err
    write(".", {"later.patch": steps(revised(2), revised(2).replace("step_11()", "step_11(too=1)"))})
    patchkit("add", "4705/2", "later.patch")
    was = snapshot("patches")
    assert "later.patch" in patchkit("add", "--replace", "4705", expect=1).err
    assert snapshot("patches") == was
    upstream.commit({"pkg/conf.py": NEW})
    write(
        "patches",
        {"series": "Be-safe.patch\n", "Be-safe.patch": was["Be-safe.patch"].decode() + upstream.export()},
    )
    assert "would be lost" in patchkit("add", "--replace", "4705", expect=1).err


def test_replace_leaves_a_patch_that_another_package_needs(upstream, patchkit):
    other = '[tool.neutron-patchkit.packages.lib]\npatches = "patches"'
    project({"fix.patch": FIX + FIX.replace("pkg/", "lib/")}, base=upstream.tree("1.0"), extra=other)
    write(".", {"fix.patch": FIX})
    assert "also patches lib" in patchkit("add", "--replace", "fix.patch", "--package=pkg", expect=1).err


def test_replace_from_a_copy_keeps_what_the_patch_did(upstream, patchkit):
    patchkit("add", "4705/2")
    edited = revised(2).replace("step_1()", "step_1(more=1)")
    write("part", {"pkg/__init__.py": "x = 1\n"})
    write("copy", {**BASE, "pkg/steps.py": edited})
    replacing = ("--replace", "--name", "Be-safe", "-m", "Be safer")
    assert "would be lost" in patchkit("add", "part", *replacing, expect=2).err
    patchkit("add", "copy", *replacing)
    assert (listed(), shipped(patchkit)) == (["Be-safe.patch"], edited)


@pytest.mark.parametrize("by_url", [False, True])
def test_bump_check_notes_a_newer_patchset_with_a_command_that_takes_it(by_url, upstream, gerrit, patchkit):
    patchkit("add", f"http://{gerrit.host}/c/x/+/4705/2" if by_url else "4705/2")
    command = re.search(
        r"patchset 2 of change 4705, which now has patchset 10.*`patchkit (.*)`", news(patchkit)
    )
    patchkit(*command[1].split())
    assert (news(patchkit), shipped(patchkit)) == ("", revised(10))
    upload(upstream, 11, revised(10))
    assert "patchset 11, with the same changes" in news(patchkit)
    gerrit.fault = lambda request, respond: Reply(body=b")]}'\n[]")
    assert ("could not follow" in news(patchkit)) == by_url


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize("merged", [10, 11])
def test_bump_check_notes_a_change_that_merged_in_another_form(merged, is_recorded, upstream, patchkit):
    write(".", {"mine.patch": upstream.export("refs/changes/05/4705/10")})
    patchkit("add", "4705" if is_recorded else "mine.patch")
    commit = upstream.commit({"pkg/steps.py": revised(merged)}, MESSAGE)
    assert (f"merged in another form, as {commit[:10]}" in news(patchkit)) == (merged != 10)
