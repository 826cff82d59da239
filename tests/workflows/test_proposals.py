"""A merge by syntax is shown, and taken only when it is accepted."""

from pathlib import Path

import pytest

from tests.support import Repo, project, snapshot, write

CORE = "import os\n\n\ndef limit():\n    a = 1\n    b = 2\n    return 64\n"
TEST = "def test():\n    assert 1\n"


@pytest.fixture
def upstream():
    repo = Repo("upstream", {"pkg/__init__.py": "", "pkg/core.py": CORE, "pkg/tests/test_core.py": TEST})
    repo.git("tag", "1.0")
    project({}, base=repo.tree("1.0"), extra='upstream = "upstream"')
    return repo


def land(upstream, *edits):
    """Commit each replacement in turn, and return the last commit."""
    text = CORE
    for old, new in edits:
        text = text.replace(old, new)
        commit = upstream.commit({"pkg/core.py": text}, "Change")
    return commit


def shipped(patchkit, *tree):
    patchkit("overlay", *tree, "-o", "out")
    return {path: data.decode() for path, data in snapshot("out").items()}


def test_add_proposes_and_then_accepts(upstream, patchkit):
    fix = land(upstream, ("b = 2", "b = 20"), ("64", "2"))
    error = patchkit("add", fix, expect=1).err
    assert "+    return 2" in error and "the same lines as the patch" in error and "--accept" in error
    assert snapshot("patches") == {"series": b""}
    patchkit("add", fix, "--accept")
    assert shipped(patchkit) == {"pkg/core.py": CORE.replace("64", "2")}
    assert not Path(".patchkit-merge").exists()


def test_a_proposal_shows_how_it_differs_from_the_patch(upstream, patchkit):
    fix = land(upstream, ("limit()", "limit(one)"), ("def limit(one)", "async def limit(one)"))
    error = patchkit("add", fix, expect=1).err
    assert "only in the patch: +async def limit(one):" in error
    assert "only in the merge: +async def limit():" in error


def test_a_settled_conflict_wins_over_the_proposal(upstream, patchkit):
    fix = land(upstream, ("b = 2", "b = 20"), ("64", "2"))
    patchkit("add", fix, expect=1)
    next(Path(".patchkit-merge").rglob("core.py")).write_text(CORE.replace("64", "3"))
    patchkit("add", fix, "--accept")
    assert shipped(patchkit) == {"pkg/core.py": CORE.replace("64", "3")}


def test_a_merge_that_cannot_run_is_not_offered(upstream, patchkit):
    fix = land(upstream, ("b = 2", "cpus = 2"), ("64", "cpus"))
    error = patchkit("add", fix, "--accept", expect=1).err
    assert "not offered" in error and "cpus" in error and snapshot("patches") == {"series": b""}


def test_an_import_that_a_clean_patch_needs_is_proposed(upstream, patchkit):
    fix = land(upstream, ("import os", "import os\nimport sys"), ("64", "sys.maxsize"))
    assert "only in the merge: +import sys" in patchkit("add", fix, expect=1).err
    patchkit("add", fix, "--accept")
    assert "import sys" in shipped(patchkit)["pkg/core.py"]


def test_refresh_proposes_and_an_upgrade_only_says_so(upstream, patchkit):
    patchkit("add", land(upstream, ("64", "2")))
    write("new", {"pkg/__init__.py": "", "pkg/core.py": CORE.replace("b = 2", "b = 20")})
    patch = Path("patches/Change.patch").read_bytes()
    assert "proposes a merge" in patchkit("bump-check", "new", "--write", expect=1).out
    before = snapshot("patches")
    assert before["Change.patch"] == patch
    assert "--accept" in patchkit("refresh", expect=1).err and snapshot("patches") == before
    patchkit("refresh", "--accept")
    assert shipped(patchkit) == {"pkg/core.py": CORE.replace("b = 2", "b = 20").replace("64", "2")}


def test_a_conflict_in_a_test_stops_nothing(upstream, patchkit):
    upstream.commit({"pkg/tests/test_core.py": TEST.replace("1", "2")})
    fix = upstream.commit(
        {"pkg/core.py": CORE.replace("64", "2"), "pkg/tests/test_core.py": TEST.replace("1", "3")}
    )
    assert "pkg/tests/test_core.py, a test that conflicts" in patchkit("add", fix).err
    assert "already has" in patchkit("add", fix).out
    assert shipped(patchkit) == {"pkg/core.py": CORE.replace("64", "2")}


def test_a_fix_to_a_copied_module_does_not_go_into_its_original(upstream, patchkit):
    upstream.commit({"pkg/copy.py": CORE})
    patchkit("add", upstream.commit({"pkg/copy.py": CORE.replace("64", "2")}), expect=1)
