import pytest

from tests.support import diff, project, snapshot, venv, write

MAIN = "from lib import consts\n"
TREE = {"pkg/__init__.py": "", "pkg/main.py": MAIN, "lib/__init__.py": "", "lib/consts.py": "OLD = 1\n"}
USES = diff(MAIN, MAIN + "consts.NEW\n", "pkg/main.py")
BRINGS = diff("OLD = 1\n", "OLD = 1\nNEW = 2\n", "lib/consts.py")


def test_add_writes_nothing_and_gives_the_fault_as_data(patchkit):
    write(".", {"uses.patch": USES})
    project({}, base=write("tree", TREE))
    before = snapshot(".")
    run = patchkit("add", "uses.patch", "--json", expect=1)
    assert "pkg/main.py:2: lib.consts has no NEW" in run.err
    assert [(p["path"], p["line"], p["name"], p["module"]) for p in run.json["problems"]] == [
        ("pkg/main.py", 2, "NEW", "lib.consts")
    ]
    assert snapshot(".") == before


@pytest.mark.parametrize(("name", "code"), [("NEW", 0), ("lib.consts.NEW", 0), ("pkg.NEW", 1)])
def test_a_name_can_be_waived(name, code, patchkit):
    project({"x.patch": USES}, base=write("tree", TREE), extra=f'waive-names = ["{name}"]')
    patchkit("overlay", "-o", "out", expect=code)


def test_a_kept_answer_is_not_used_once_another_module_changes(patchkit):
    project({"x.patch": USES}, base=write("tree", TREE))
    for files, code in [
        ({}, 1),
        ({}, 1),
        ({"lib/consts.py": "NEW = 1\n"}, 0),
        ({"lib/consts/__init__.py": ""}, 1),
        ({"lib/consts/NEW.py": ""}, 0),
    ]:
        write("tree", files)
        patchkit("overlay", "-o", "out", expect=code)


def test_a_later_patch_or_another_packages_series_may_bring_the_name(patchkit):
    early = MAIN + "def f(): later\n"
    patches = {"a.patch": diff(MAIN, early, "pkg/main.py")}
    patches["b.patch"] = diff(early, early + "later = consts.NEW\n", "pkg/main.py")
    write("libs", {"series": "x.patch\n", "x.patch": BRINGS})
    project(patches, base=write("tree", TREE), extra='[tool.neutron-patchkit.packages.lib]\npatches = "libs"')
    patchkit("overlay", "-o", "out")
    patchkit("bump-check")
    patchkit("overlay", "-o", "out", "--package", "pkg", expect=1)


def test_a_broken_test_is_only_noted(patchkit):
    broken = diff(None, "from lib import newer\nabsent\n", "pkg/tests/test_a.py")
    project({"x.patch": broken}, base=write("tree", {**TREE, "pkg/tests/__init__.py": ""}))
    notes = patchkit("overlay", "-o", "out").err
    assert "test_a.py:1: lib has no newer" in notes and "test_a.py:2: absent is not defined" in notes


def test_bump_check_asks_for_a_review_of_the_patch_that_cannot_run(patchkit):
    project({"a.patch": USES, "b.patch": diff(None, "x = 1\n", "pkg/other.py")})
    run = patchkit("bump-check", write("tree", TREE), "--json", expect=1)
    assert [(p["verdict"], p["action"]) for p in run.json["patches"]] == [
        ("needed", "review"),
        ("needed", "keep"),
    ]
    assert run.json["patches"][0]["faults"][0]["name"] == "NEW"
    assert "lib.consts has no NEW" in patchkit("bump-check", "tree", expect=1).out


@pytest.mark.parametrize(
    ("old", "added", "failure"),
    [
        (MAIN, "missing\n", "NameError"),
        (MAIN, "consts.NEW\n", "AttributeError"),
        (MAIN, "from lib import newer\n", "ImportError"),
        (MAIN, "import absent\n", "ModuleNotFoundError"),
        (MAIN, "raise RuntimeError('no configuration')\n", ""),
        ("import absent\n", "x = 1\n", ""),
    ],
)
def test_smoke_imports_the_touched_modules(old, added, failure, patchkit):
    project({"x.patch": diff(old, old + added, "pkg/main.py")})
    run = patchkit(
        "smoke", venv({**TREE, "pkg/main.py": old + added})[0], "--json", expect=int(bool(failure))
    )
    assert all(f"main.py:2: {failure}" in c["detail"] for c in run.json["checks"] if not c["passed"])
