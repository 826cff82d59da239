import json
import random
import shutil
from pathlib import Path

import pytest

from neutron_patchkit.fs import cache
from neutron_patchkit.patch.model import File, Package
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.upstream.history import History
from neutron_patchkit.upstream.repository import Repository
from tests.support import FIX, NEW, OLD, PACKAGE, Repo, diff, project, sh, write
from tests.support.git_server import GitServer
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


def evidence(patchkit, upstream):
    run = patchkit("bump-check", upstream.tree("HEAD"), "--upstream", upstream.path, "--json", expect=None)
    return [item for item in run.json["patches"][0]["evidence"] if item["finding"] == "history"]


def steps(**changed):
    return "".join(f"{changed.get(f'at_{n}', f'step_{n}()')}\n" for n in range(40))


@pytest.mark.parametrize(
    ("backport", "is_proved"),
    [
        ({"at_5": "first(fixed)", "at_30": "adapted(fixed)"}, True),
        ({"at_5": "first(other)", "at_30": "adapted(fixed)"}, False),
    ],
)
def test_a_twin_stands_in_only_for_hunks_that_needed_adapting(backport, is_proved, upstream, verdict):
    upstream.commit({"pkg/conf.py": steps()})
    upstream.git("branch", "stable")
    upstream.commit({"pkg/conf.py": steps(at_5="first(fixed)", at_30="second(fixed)")}, f"Fix\n\n{CHANGE_ID}")
    project({"fix.patch": upstream.export()})
    upstream.git("checkout", "-q", "stable")
    upstream.commit({"pkg/conf.py": steps(at_30="diverged()")})
    upstream.commit({"pkg/conf.py": steps(**backport)}, f"Fix\n\n{CHANGE_ID}")
    assert (verdict() == "contained") == is_proved


def test_a_twin_does_not_stand_in_for_a_file_that_the_backport_left_alone(upstream, verdict):
    upstream.git("branch", "stable")
    upstream.commit({"pkg/conf.py": NEW}, f"Fix\n\n{CHANGE_ID}")
    project({"fix.patch": upstream.export()})
    upstream.git("checkout", "-q", "stable")
    upstream.commit({"pkg/conf.py": "TEMPLATE = load()\n"})
    upstream.commit({"pkg/other.py": "x = 1\n"}, f"Fix\n\n{CHANGE_ID}")
    assert verdict() == "conflict"


@pytest.mark.parametrize(("ours", "is_proved"), [("second(milder)", True), ("second(ours)", False)])
def test_a_revert_that_the_series_carries_too_does_not_block(ours, is_proved, upstream, verdict):
    upstream.commit({"pkg/conf.py": steps()})
    fix = upstream.commit({"pkg/conf.py": steps(at_5="first(fixed)", at_30="second(fixed)")}, "Fix")
    upstream.commit(
        {"pkg/conf.py": steps(at_5="first(fixed)", at_30="second(milder)")}, f"Partly revert {fix}"
    )
    project({"1.patch": upstream.export(fix), "2.patch": upstream.export().replace("second(milder)", ours)})
    upstream.commit({"pkg/conf.py": steps(at_5="first(reworked)", at_30="second(reworked)")})
    assert (verdict() == "contained") == is_proved


def test_a_patch_left_to_review_names_the_commits_that_changed_its_lines(upstream, patchkit):
    upstream.commit({"pkg/conf.py": steps()})
    project({"fix.patch": diff(steps(), steps(at_5="first(fixed)"))})
    upstream.commit({"pkg/conf.py": steps(at_30="elsewhere()")})
    near = upstream.commit({"pkg/conf.py": steps(at_5="renamed()", at_30="elsewhere()")}, "Rename a step")
    details = [item["detail"] for item in evidence(patchkit, upstream)]
    assert details[1:] == [f"{near[:10]} changed its lines: Rename a step"]


def test_a_patch_left_to_review_shows_how_the_backport_differs(upstream, patchkit):
    land_and_rework(upstream)
    project({"fix.patch": f"{CHANGE_ID}\n\n{diff(OLD, NEW.replace('nbthread 2', 'nbthread 3'))}"})
    shown = [line for item in evidence(patchkit, upstream) for line in item["differences"]]
    assert shown == ["-adds: nbthread 3", "+adds: nbthread 2"]


@pytest.mark.parametrize("named_by", ["index line", "hash", "nothing that fits"])
def test_the_ancestor_is_the_whole_file_that_the_text_fits(named_by, upstream):
    fix = land_and_rework(upstream)
    text = {
        "index line": upstream.git("diff", f"{fix}^", fix),
        "hash": f"Upstream-commit: {fix}\n\n{FIX}",
        "nothing that fits": upstream.export(fix).replace("maxconn", "edited"),
    }[named_by]
    commits = parse_patch(text.encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits
    with GitServer(upstream.path / ".git") as server:
        found = History(Repository(f"http://{server.host}/r"), fix, commits).ancestor(commits[0])
    assert found == (None if named_by == "nothing that fits" else {"pkg/conf.py": File(OLD.encode())})


@pytest.mark.parametrize(
    ("abilities", "packs", "is_whole"),
    [({}, 3, False), ({"filters": False}, 1, True), ({"version_2": False}, 1, True)],
)
def test_a_series_costs_two_batches_of_blobs(abilities, packs, is_whole, upstream, patchkit, tmp_path):
    ballast = random.Random(0).randbytes(200_000).hex()
    paths = [f"pkg/part_{number}.py" for number in range(6)]
    upstream.commit({"ballast": ballast, **dict.fromkeys(paths, OLD)})
    patches = {}
    for number, path in enumerate(paths):
        upstream.commit({path: f"{NEW}\n\n\n\n# {number}\n"})
        upstream.commit({path: f"{OLD}\n\n\n\n# {number}\n"})
        upstream.commit({path: f"{NEW}\n\n\n\n# {number}\n"})
        patches[f"{number}.patch"] = upstream.export() if number < 3 else upstream.git("diff", "HEAD^")
        upstream.commit({path: f"{REWORKED}\n\n\n\n# {number}\n"})
    project(patches)
    upstream.git("tag", "2.0")
    shutil.copytree("upstream/pkg", "tree/pkg")
    write("tree", {"pkg-2.0.dist-info/METADATA": ""})
    with GitServer(upstream.path / ".git", **abilities) as server:
        url = f"http://me:{PASSWORD}@{server.host}/r"
        for _ in range(2):
            run = patchkit("bump-check", "tree", "--upstream", url, "--json", expect=None)
            assert [patch["verdict"] for patch in run.json["patches"]] == ["contained"] * 6, run.json["notes"]
            assert server.packs == packs
    assert (server.sent > 200_000) == is_whole
    stored = [path for path in cache.folder("git").rglob("*") if path.is_file()]
    assert stored and not any(server.host.encode() in path.read_bytes() for path in stored)


def test_a_full_clone_in_the_cache_stays_whole(upstream):
    with GitServer(upstream.path / ".git") as server:
        url = f"http://{server.host}/r"
        sh("git", "clone", "-q", "--bare", upstream.path, cache.entry("git", url))
        (cache.entry("git", url) / "patchkit-complete").touch()
        fix = land_and_rework(upstream)
        repository = Repository(url)
        assert b"+    nbthread 2" in repository.export(repository.latest(fix))
    assert server.packs == 1 and not Repository(url).is_partial


def test_add_and_its_prerequisites_work_on_a_partial_clone(upstream, patchkit):
    upstream.commit({"pkg/conf.py": steps()})
    upstream.git("tag", "1.0")
    for number in range(4):
        fix = upstream.commit({"pkg/conf.py": steps(at_5=f"print({number})")}, f"Step {number}")
    project({})
    with GitServer(upstream.path / ".git") as server:
        url = f"http://{server.host}/r"
        patchkit("add", fix, "--upstream", url, "--base", f"git+{url}@1.0", "--with-prerequisites")
    assert len(list(Path().glob("patches/**/*.patch"))) == 4 and server.packs <= 4


def pull_request(upstream, *options):
    """Merge the fix from a branch, carry it, and return the merge."""
    upstream.git("checkout", "-qb", "request")
    upstream.commit({"pkg/conf.py": NEW}, "Fix")
    project({"fix.patch": upstream.export()})
    upstream.git("checkout", "-q", "master")
    upstream.git("merge", "-q", "--no-ff", "-m", "Merge pull request #1", *options, "request")
    return upstream.git("rev-parse", "HEAD").strip()


@pytest.mark.parametrize("fate", ["kept", "reverted", "reverted without a word", "merged with -s ours"])
def test_a_merged_branch_counts_only_if_its_change_stayed(fate, upstream, verdict):
    pull_request(upstream, *(["-s", "ours"] if "ours" in fate else []))
    if fate == "reverted":
        upstream.git("revert", "-m1", "--no-edit", "HEAD")
    elif fate == "reverted without a word":
        upstream.commit({"pkg/conf.py": OLD}, "Unbreak the gate")
    upstream.commit({"pkg/conf.py": REWORKED}, "Rework")
    assert (verdict() == "contained") == (fate == "kept")


def test_the_revert_of_an_outer_merge_counts_whatever_its_diff(upstream, verdict):
    upstream.git("branch", "release")
    pull_request(upstream)
    upstream.git("checkout", "-q", "release")
    upstream.git("merge", "-q", "--no-ff", "-m", "Merge master", "master")
    outer = upstream.git("rev-parse", "HEAD").strip()
    upstream.commit({"pkg/conf.py": REWORKED})
    assert verdict() == "contained"
    upstream.commit({"pkg/conf.py": "TEMPLATE = load()\n"}, f"Back out\n\nThis reverts commit {outer}.")
    assert verdict() != "contained"


def functions(first, second):
    return f"def a(x):\n    {first}\n    return x\n\n\n\n\n\n\ndef b(x):\n    {second}\n    return x\n"


@pytest.mark.parametrize(
    ("later", "is_proved"),
    [
        (functions("use(x, limit)", "use(x, 2)\n    if x.is_old:\n        use(x, 64)"), True),
        (functions("use(x, limit)", "use(x, 64)"), False),
        (functions("use(x, limit)", "log(x)\n    use(x, 64)"), False),
    ],
    ids=["a statement like its old form", "a function back in its old form", "its old code and more"],
)
def test_only_exact_evidence_overrules_history(later, is_proved, upstream, verdict, patchkit):
    upstream.commit({"pkg/conf.py": functions("use(x, 64)", "use(x, 64)")})
    upstream.commit({"pkg/conf.py": functions("use(x, 2)", "use(x, 2)")}, "Fix")
    project({"fix.patch": upstream.export()})
    rework = upstream.commit({"pkg/conf.py": later}, "Rework")
    assert (verdict() == "contained") == is_proved
    assert f"{rework[:10]} changed its lines: Rework" in [
        item["detail"] for item in evidence(patchkit, upstream)
    ]


def test_a_guard_that_a_later_merge_lost_is_not_contained(upstream, verdict):
    upstream.commit({"pkg/conf.py": functions("use(x)", "use(x)")})
    upstream.git("branch", "feature")
    upstream.commit({"pkg/conf.py": functions("check(x)\n    use(x)", "use(x)")}, "Fix")
    project({"fix.patch": upstream.export()})
    upstream.git("checkout", "-q", "feature")
    upstream.commit({"pkg/conf.py": functions("use(x, check)", "use(x)")})
    upstream.git("checkout", "-q", "master")
    upstream.git("merge", "-q", "-X", "theirs", "-m", "Merge", "feature")
    assert verdict() != "contained"


def test_the_report_lists_what_upstream_did_to_a_fix_that_only_history_proves(upstream, patchkit):
    project({"fix.patch": f"{CHANGE_ID}\n\n{FIX}"})
    land_and_rework(upstream)
    run = patchkit("bump-check", upstream.tree("HEAD"), "--upstream", upstream.path, expect=1)
    assert "changed its lines: Make it an option" in run.out


def test_add_knows_from_history_that_the_base_has_a_reworked_commit(upstream, patchkit):
    fix = land_and_rework(upstream)
    project({}, base=upstream.tree("HEAD"))
    assert "the base already has" in patchkit("add", fix, "--upstream", upstream.path, expect=1).err
