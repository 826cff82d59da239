import json
import shutil

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, Repo, diff, project, sh, write
from tests.support.servers import PASSWORD, Reply, Server

CHANGE_ID = "Change-Id: I" + "a" * 40
REWORKED = NEW.replace("nbthread 2", "nbthread %(threads)d").replace("maxconn 1024", "maxconn %(limit)d")


@pytest.fixture
def upstream():
    return Repo("upstream", PACKAGE)


@pytest.fixture
def verdict(upstream, patchkit):
    def judge(tree=None, repository=upstream.path):
        run = patchkit(
            "bump-check", tree or upstream.tree("HEAD"), "--upstream", repository, "--json", expect=None
        )
        judge.notes = run.json["notes"]
        return run.json["patches"][0]["verdict"]

    return judge


def land_and_rework(upstream, message=f"Fix\n\n{CHANGE_ID}"):
    fix = upstream.commit({"pkg/conf.py": NEW}, message)
    upstream.commit({"pkg/conf.py": REWORKED}, "Make it an option")
    return fix


@pytest.mark.parametrize(
    "header", ["Upstream-commit: {fix:.10}", CHANGE_ID, "(cherry picked from commit {fix})", ""]
)
def test_history_proves_a_reworked_fix(header, upstream, verdict, patchkit):
    project({"fix.patch": header.format(fix=land_and_rework(upstream)) + "\n\n" + FIX})
    assert not patchkit("bump-check", upstream.tree("HEAD"), "--json", expect=1).json["drop_override"]
    assert verdict() == "contained"


def test_a_backport_counts_and_another_branch_does_not(upstream, verdict):
    upstream.git("branch", "stable")
    upstream.git("branch", "older")
    fix = upstream.commit({"pkg/conf.py": NEW}, "Fix")
    project({"fix.patch": upstream.export()})
    upstream.git("checkout", "-q", "stable")
    upstream.commit({"pkg/conf.py": OLD.replace("1024", "2048")}, "Diverge, so that the fix needs adapting")
    upstream.commit({"pkg/conf.py": REWORKED}, f"Fix\n\n(cherry picked from commit {fix})")
    assert verdict() == "contained"
    upstream.git("checkout", "-q", "older")
    upstream.commit({"pkg/conf.py": OLD.replace("1024", "1")})
    assert verdict() == "conflict"


def test_a_fix_that_was_quietly_taken_out_is_not_contained(upstream, verdict):
    project({"fix.patch": f"{CHANGE_ID}\n\n{FIX}"})
    upstream.commit({"pkg/conf.py": NEW}, f"Fix\n\n{CHANGE_ID}")
    upstream.commit({"pkg/conf.py": OLD.replace("1024", "4096")}, "Tune the template")
    assert verdict() == "conflict"


def test_a_revert_is_noticed_and_so_is_its_revert(upstream, verdict):
    project({"fix.patch": f"{CHANGE_ID}\n\n{FIX}"})
    fix = land_and_rework(upstream)
    revert = upstream.commit(
        {"pkg/conf.py": "TEMPLATE = load()\n"}, f'Revert "Fix"\n\nThis reverts commit {fix}.'
    )
    assert verdict() == "conflict"
    upstream.commit({"pkg/conf.py": REWORKED}, f'Revert "Revert "Fix""\n\nThis reverts commit {revert}.')
    assert verdict() == "contained"


@pytest.mark.parametrize(
    "ours", [NEW.replace("nbthread 2", "nbthread 3"), NEW.replace("    daemon", "    local 1\n    daemon")]
)
def test_a_name_is_no_proof_if_our_patch_does_more(ours, upstream, verdict):
    land_and_rework(upstream)
    project({"fix.patch": f"{CHANGE_ID}\n\n{diff(OLD, ours)}"})
    assert verdict() != "contained"


@pytest.mark.parametrize(
    ("installed", "expected"),
    [(REWORKED, "contained"), (OLD, "needed"), (REWORKED.replace("nbthread", "#"), "conflict")],
)
@pytest.mark.parametrize("by", ["pbr", "tag"])
def test_files_overrule_history_where_a_vendor_changed_them(installed, expected, by, upstream, verdict):
    project({"fix.patch": f"{CHANGE_ID}\n\n{FIX}"})
    land_and_rework(upstream)
    upstream.git("tag", "2.0")
    pbr = json.dumps({"git_version": upstream.git("rev-parse", "--short", "HEAD").strip()})
    metadata = {"pkg-2.1.dev3.dist-info/pbr.json": pbr} if by == "pbr" else {"pkg-2.0.dist-info/METADATA": ""}
    assert verdict(write("tree", {**PACKAGE, "pkg/conf.py": installed, **metadata})) == expected
    assert not verdict.notes


@pytest.mark.parametrize("repository", ["nowhere", "upstream"])
def test_without_history_the_files_decide_and_it_is_said(repository, verdict):
    project()
    assert verdict(write("tree", {**PACKAGE, "pkg-9.dist-info/METADATA": ""}), repository) == "needed"
    assert "history is unavailable" in verdict.notes[0]


def test_a_url_is_cloned_once_and_its_login_kept_nowhere(upstream, verdict, tmp_path, patchkit):
    project()
    land_and_rework(upstream)
    upstream.git("tag", "2.0")
    sh("git", "clone", "-q", "--bare", upstream.path, "served")
    sh("git", "-C", "served", "update-server-info")
    shutil.copytree("upstream/pkg", "tree/pkg")
    write("tree", {"pkg-2.0.dist-info/METADATA": ""})

    def dumb_http(request):
        path = tmp_path / request.path.partition("?")[0].lstrip("/")
        return Reply(body=path.read_bytes()) if path.is_file() else Reply(404)

    with Server(dumb_http) as server:
        url = f"http://me:{PASSWORD}@{server.host}/served"
        assert verdict("tree", url) == "contained"
        server.requests.clear()
        assert verdict("tree", url) == "contained" and not server.requests
        run = patchkit("bump-check", f"git+{url}@no/such/branch", expect=2)
    assert "no/such/branch" in run.err and PASSWORD not in run.err
    assert not any(
        PASSWORD.encode() in p.read_bytes()
        for p in tmp_path.parent.glob("home*/XDG_CACHE_HOME/**/*")
        if p.is_file()
    )
