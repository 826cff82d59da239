"""Which commit `add` carries, when several go by one name."""

from pathlib import Path

import pytest

from neutron_patchkit.patch.model import Package
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.upstream.history import History
from neutron_patchkit.upstream.repository import Repository
from tests.support import PACKAGE, Repo, project

CHANGE_ID = "I" + "b" * 40
MESSAGE = f"Fix\n\nChange-Id: {CHANGE_ID}"
TEXT = "".join(f"step_{number}()\n" for number in range(20))
FIXED = TEXT.replace("step_10()", "step_10(safe=True)")
ADAPTED = TEXT.replace("step_10()", "step_10(safe=True, old=1)")


@pytest.fixture
def upstream():
    repo = Repo("upstream", {**PACKAGE, "pkg/steps.py": TEXT})
    repo.git("tag", "1.0")
    project({}, base=repo.tree("1.0"), extra='upstream = "upstream"')
    return repo


def land(repo, *, applies=False, backport=ADAPTED, ref="refs/heads/stable"):
    """Put a fix on master and its twin at `ref`."""
    moved = ("step_0()" if applies else "step_8()", "moved()")
    repo.commit({"pkg/steps.py": TEXT.replace(*moved)})
    fix = repo.commit({"pkg/steps.py": FIXED.replace(*moved)}, MESSAGE)
    repo.git("checkout", "-q", "--detach", "1.0")
    twin = repo.commit({"pkg/steps.py": backport}, f"{MESSAGE}\n(cherry picked from commit {fix})")
    repo.git("update-ref", ref, twin)
    return fix, twin


def carried():
    return Path("patches/Fix.patch").read_text().split()[1]


@pytest.mark.parametrize("by_hash", [True, False])
@pytest.mark.parametrize("ref", ["refs/heads/stable", "refs/changes/45/12345/1"])
def test_the_named_commit_is_taken_if_it_applies(by_hash, ref, upstream, patchkit):
    fix, _ = land(upstream, applies=True, ref=ref)
    for _ in range(2):
        patchkit("add", fix if by_hash else CHANGE_ID)
        assert carried() == fix


@pytest.mark.parametrize("by_hash", [True, False])
@pytest.mark.parametrize("ref", ["refs/heads/stable", "refs/tags/eol", "refs/remotes/origin/stable/1"])
def test_a_backport_stands_in_and_its_difference_is_shown(by_hash, ref, upstream, patchkit):
    fix, twin = land(upstream, ref=ref)
    run = patchkit("add", fix if by_hash else CHANGE_ID)
    assert carried() == twin
    assert f"only in {twin[:10]}: pkg/steps.py: +step_10(safe=True, old=1)" in run.out + run.err
    patchkit("add", fix)


@pytest.mark.parametrize(
    "ref",
    ["pull/7/head", "changes/45/12345/1", "merge-requests/7/head", "remotes/origin/pr/7", "remotes/theirs/7"],
)
def test_a_proposal_never_stands_in(ref, upstream, patchkit):
    upstream.git("config", "remote.origin.fetch", "+refs/pull/*/head:refs/remotes/theirs/*")
    fix, _ = land(upstream, ref=f"refs/{ref}")
    patchkit("add", fix)
    assert carried() == fix


def test_a_reverted_backport_never_stands_in(upstream, patchkit):
    fix, _ = land(upstream)
    upstream.git("checkout", "-q", "stable")
    upstream.git("revert", "--no-edit", "HEAD")
    patchkit("add", fix)
    assert carried() == fix


def test_another_change_under_the_same_name_never_stands_in(upstream, patchkit):
    fix, _ = land(upstream, backport=TEXT.replace("step_10()", "send(secrets)"))
    patchkit("add", fix)
    assert carried() == fix


@pytest.mark.parametrize(("ref", "twins"), [("refs/heads/main", 1), ("refs/pull/7/head", 0)])
def test_history_consults_a_twin_only_on_a_branch(ref, twins, upstream):
    fix, twin = land(upstream, applies=False)
    upstream.git("update-ref", ref, fix)
    upstream.git("branch", "-D", "master")
    (commit,) = parse_patch(upstream.export(fix).encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits
    sighting = History(Repository("upstream"), twin).sighting(commit, search_diffs=False)
    assert len(list(sighting.twins())) == twins
