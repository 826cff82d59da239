"""Each rule of the proof: a base that it refuses, beside the patch's own result, which is proved."""

from pathlib import Path

import pytest

from neutron_patchkit.patch.model import File, Package
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.verdict.commit import judge_commit
from tests.support import PACKAGE, diff, project, write


def verdict(old, new, base, *, has_ancestor):
    commit = parse_patch(diff(old, new).encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits[0]
    ancestor = {"pkg/conf.py": File(old.encode())} if has_ancestor else None
    return judge_commit(commit, {"pkg/conf.py": File(base.encode())}, ancestor).verdict


STEPS = "".join(f"    step_{number}(port)\n" for number in range(8))
OLD = f"import os\n\n\ndef plug(port):\n{STEPS}    limit = 64\n"
OLD += f"{STEPS.replace('step', 'then')}    return limit\n"
NEW = OLD.replace("limit = 64", "limit = 2")
IMPORTED = NEW.replace("import os\n", "import os\nimport sys\n").replace("limit = 2", "limit = sys.maxsize")
MATCH = "def f(v):\n    match v:\n        case x:\n            return x\n"
CALL = "def f():\n    notify(port, DOWN, UP, None)\n"


def early(line):
    return NEW.replace("    step_1(", f"{line}\n    step_1(")


REFUSED = {
    "only in a string": (OLD, NEW, f"HELP = '''\n{NEW}'''\n"),
    "a group for a tuple": (MATCH, MATCH.replace("case x", "case (x,)"), MATCH.replace("case x", "case (x)")),
    "after a return": (OLD, NEW, early("    return 64")),
    "after a raise": (OLD, NEW, early("    raise Gone()")),
    "after an exit": (OLD, NEW, early("    sys.exit(1)")),
    "after branches that all leave": (
        OLD,
        NEW,
        early("    if port:\n        return 1\n    else:\n        return 2"),
    ),
    "after a block that leaves": (OLD, NEW, early("    with lock:\n        return 1")),
    "after a return on one line": (OLD, NEW, early("    if True: return 1")),
    "defined again": (OLD, NEW, NEW + "\n\ndef plug(port):\n    return 64\n"),
    "replaced by an assignment": (OLD, NEW, NEW + "\n\nplug = legacy_plug\n"),
    "replaced by an import": (OLD, NEW, NEW + "\n\nfrom legacy import plug\n"),
    "assigned again": (OLD, NEW, NEW.replace("    return", "    limit = 64\n    return")),
    "an import below its use": (OLD, IMPORTED, IMPORTED.replace("import sys\n", "") + "\n\nimport sys\n"),
    "arguments in their old order": (CALL, CALL.replace("DOWN, UP", "UP, DOWN"), CALL),
    "a key given again": ("D = {\n 'a': 1,\n}\n", "D = {\n 'a': 2,\n}\n", "D = {\n 'a': 2,\n 'a': 1,\n}\n"),
}
PROVED = {
    "after a return under a condition": early("    if not port:\n        return 0"),
    "wrapped by a later assignment": NEW + "\n\nplug = cached(plug)\n",
    "assigned again after a use": NEW.replace(
        "    return limit", "    use(limit)\n    limit = 0\n    return limit"
    ),
}


@pytest.mark.parametrize("has_ancestor", [False, True])
@pytest.mark.parametrize("case", REFUSED)
def test_refused(case, has_ancestor):
    old, new, base = REFUSED[case]
    assert verdict(old, new, new, has_ancestor=has_ancestor) == "contained"
    assert verdict(old, new, base, has_ancestor=has_ancestor) != "contained"


@pytest.mark.parametrize("has_ancestor", [False, True])
@pytest.mark.parametrize("case", PROVED)
def test_proved(case, has_ancestor):
    assert verdict(OLD, NEW, PROVED[case], has_ancestor=has_ancestor) == "contained"


def verdicts(patchkit):
    return [
        patch["verdict"] for patch in patchkit("bump-check", "tree", "--json", expect=None).json["patches"]
    ]


@pytest.mark.parametrize(("others", "expected"), [({}, "contained"), ({"pkg/far/away.py": OLD}, "ambiguous")])
def test_a_deleted_file_must_not_live_on(others, expected, patchkit):
    project({"fix.patch": diff(OLD, None, "pkg/gone.py")})
    write("tree", {**PACKAGE, **others})
    assert verdicts(patchkit) == [expected]


def test_stacked_fixes_are_proved_beside_a_reworded_comment(patchkit):
    steps = [f"import os\nHIDE = {value}\n# Longest wait.\nWAIT = 9\n" for value in ("one", "two", "three")]
    project({"1.patch": diff(steps[0], steps[1]), "2.patch": diff(steps[1], steps[2])})
    write("tree", {**PACKAGE, "pkg/conf.py": steps[2].replace("Longest wait", "In seconds")})
    assert verdicts(patchkit) == ["contained", "contained"]


def test_a_news_fragment_need_not_be_there(patchkit):
    project({"fix.patch": diff(OLD, NEW) + diff(None, "Fewer.\n", "pkg/newsfragments/12.bugfix")})
    write("tree", {**PACKAGE, "pkg/conf.py": NEW})
    assert verdicts(patchkit) == ["contained"]
