"""The earlier commits that `add` names, and brings with --with-prerequisites."""

import re
from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.backport import search
from tests.support import PACKAGE, Repo, project, snapshot, write

TEXT = "".join(f"value_{number} = {number}\n" for number in range(40))


@pytest.fixture
def upstream(monkeypatch):
    monkeypatch.setattr(search, "SECONDS", float("inf"))
    repo = Repo("upstream", {**PACKAGE, "pkg/core.py": TEXT, "pkg/tests/test_core.py": "expected = 0\n"})
    repo.git("tag", "1.0")
    project({}, base=repo.tree("1.0"), extra='upstream = "upstream"')
    return repo


def change(repo, message, values, files=()):
    text = (repo.path / "pkg/core.py").read_text()
    for number, value in values.items():
        text = re.sub(f"value_{number} = .*", f"value_{number} = {value}", text)
    return repo.commit({"pkg/core.py": text, **dict(files)}, message)


def add(commit, **options):
    return kit.add_patch(kit.load_settings(), commit, **options)


def brought(commit, **options):
    return [name.removesuffix(".patch") for name in add(commit, with_prerequisites=True, **options).patches]


def refusal(commit, **options):
    before = snapshot("patches")
    with pytest.raises(kit.Refusal) as caught:
        add(commit, **options)
    assert snapshot("patches") == before
    return caught.value.message


def test_twelve_prerequisites_are_all_shown_and_all_brought(upstream, patchkit):
    steps = [change(upstream, f"Step {number}", {5: 100 + number}) for number in range(12)]
    fix = change(upstream, "Fix", {5: 999})
    listed = "".join(f"\n  {step[:10]} Step {number}" for number, step in enumerate(steps))
    assert f"12 earlier commits that the base lacks:{listed}" in refusal(fix)
    patchkit("add", fix, "--with-prerequisites")
    assert Path("patches/series").read_text().split() == [
        *(f"Step-{n}.patch" for n in range(12)),
        "Fix.patch",
    ]
    patchkit("overlay", "-o", "out")
    assert Path("out/pkg/core.py").read_text() == Path("upstream/pkg/core.py").read_text()


def test_only_what_is_needed_is_brought_transitively(upstream):
    change(upstream, "Root", {30: 100})
    change(upstream, "Context", {8: 100})
    change(upstream, "Test", {}, {"pkg/tests/test_core.py": "expected = 1\n"})
    change(upstream, "Direct", {5: 100, 30: 200})
    fix = change(upstream, "Fix", {5: 200}, {"pkg/tests/test_core.py": "expected = 2\n"})
    assert brought(fix, name="mine") == ["Root", "Direct", "mine"]
    assert not Path(".patchkit-merge").exists()


def test_a_proposal_makes_the_set_smaller(upstream):
    change(upstream, "Neighbour", {4: 100})
    fix = change(upstream, "Fix", {5: 100})
    assert "1 earlier commit that" in refusal(fix)
    assert brought(fix, dry_run=True) == ["Neighbour", "Fix"]
    assert brought(fix, accept=True) == ["Fix"]


def test_what_the_series_has_is_not_brought_again(upstream):
    add(change(upstream, "One", {5: 100}))
    change(upstream, "Two", {5: 200})
    fix = change(upstream, "Fix", {5: 300})
    assert brought(fix) == ["Two", "Fix"]
    assert brought(fix) == []


def test_what_the_base_has_by_change_id_is_not_brought(upstream):
    message = f"One\n\nChange-Id: I{'a' * 40}"
    change(upstream, message, {5: 100})
    fix = change(upstream, "Fix", {5: 300})
    upstream.git("checkout", "-q", "-b", "stable", "1.0")
    change(upstream, message, {5: "'adapted'"})
    project({}, base=upstream.tree("stable"), extra='upstream = "upstream"')
    assert "found no earlier commits that help" in refusal(fix, with_prerequisites=True)


def test_a_commit_and_its_revert_are_left_out(upstream):
    change(upstream, "One", {5: 100})
    upstream.git("revert", "--no-edit", change(upstream, "Mistake", {5: 200, 30: 200}))
    assert brought(change(upstream, "Fix", {5: 300})) == ["One", "Fix"]


def test_a_backport_spares_the_prerequisites_of_its_original(upstream):
    change(upstream, "Sweep", {4: 100})
    original = change(upstream, "Direct", {5: 100})
    fix = change(upstream, "Fix", {6: 100})
    upstream.git("checkout", "-q", "-b", "stable", "1.0")
    twin = change(upstream, f"Direct\n\n(cherry picked from commit {original})", {5: 100})
    assert f"{twin[:10]} Direct\n    is the backport of {original[:10]}" in refusal(fix)
    assert brought(fix, exact=True, dry_run=True) == ["Sweep", "Direct", "Fix"]
    assert brought(fix) == ["Direct", "Fix"]


def test_the_commit_that_made_a_file_is_brought(upstream):
    text = "def new():\n    pass\n"
    upstream.commit({"pkg/new.py": text}, "Make")
    upstream.commit({"pkg/new.py": None, "pkg/moved.py": text}, "Move")
    assert brought(upstream.commit({"pkg/moved.py": text + "more = 1\n"}, "Fix")) == ["Make", "Move", "Fix"]


def test_prerequisites_may_share_a_subject(upstream):
    _, second = (change(upstream, "Tune", {5: value}) for value in (100, 200))
    assert brought(change(upstream, "Fix", {5: 300})) == ["Tune", second[:10], "Fix"]


@pytest.mark.parametrize(
    ("files", "use"),
    [
        ({"pkg/core.py": "import os\n" + TEXT}, "os.sep"),
        ({"pkg/conf.py": "LIMIT = 1\n"}, "1\nfrom pkg.conf import LIMIT"),
        ({"pkg/helpers.py": "x = 1\n"}, "1\nimport pkg.helpers"),
    ],
)
def test_the_commit_that_brought_a_name_is_named_and_brought(files, use, upstream):
    bringer = upstream.commit(files, "Bring")
    fix = change(upstream, "Fix", {30: use})
    assert f"{bringer[:10]} Bring" in refusal(fix)
    assert brought(fix) == ["Bring", "Fix"]


@pytest.mark.parametrize("command", [("overlay", "-o", "out"), ("refresh",), ("bump-check",)])
def test_other_commands_name_the_commit_that_brought_a_name(command, upstream, patchkit):
    bringer = upstream.commit({"pkg/conf.py": "LIMIT = 1\n"}, "Bring")
    fix = upstream.export(change(upstream, "Fix", {30: "1\nfrom pkg.conf import LIMIT"}))
    project({"fix.patch": fix}, base=upstream.tree("1.0"), extra='upstream = "upstream"')
    assert f"LIMIT came with {bringer[:10]} Bring" in "".join(patchkit(*command, expect=1)[1:])


def test_a_name_that_another_package_lacks_is_said_to_be_there(upstream):
    write("base", {**snapshot("upstream"), "lib/__init__.py": "", "pkg-1.0.dist-info/METADATA": ""})
    project({}, base="base", extra='upstream = "upstream"')
    fix = change(upstream, "Fix", {30: "1\nfrom lib import LIMIT"})
    assert "LIMIT is missing from lib, another package" in refusal(fix, with_prerequisites=True)


def test_a_migration_is_pointed_out(upstream):
    change(upstream, "Schema", {5: 100}, {"pkg/migrations/one.py": "revision = 1\n"})
    notes = add(change(upstream, "Fix", {5: 200}), with_prerequisites=True).notes
    assert "is a database migration: pkg/migrations/one.py" in notes[-1]


def test_nothing_is_added_if_a_prerequisite_cannot_ship(upstream):
    change(upstream, "One", {5: 100})
    change(upstream, "Two", {5: 200}, {"etc/pkg/rootwrap.conf": "new\n"})
    message = refusal(change(upstream, "Fix", {5: 300}), with_prerequisites=True)
    assert "changes files that cannot ship: etc/pkg/rootwrap.conf" in message


def test_a_search_that_runs_out_of_time_says_so(upstream, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", 0)
    change(upstream, "One", {5: 100})
    assert "stopped after 0 seconds" in refusal(change(upstream, "Fix", {5: 300}), with_prerequisites=True)


def test_a_chain_with_too_many_subsets_is_found_and_pruned():
    chain = [f"{number:02}" for number in range(40)]

    def attempt(chosen):
        return search.Trial(int(not chosen.issuperset(chain)), lambda: ["idle", *chain])

    assert search.smallest(attempt, len) == (frozenset(chain), True, False)
