import pytest

import neutron_patchkit as kit
from tests.support import FIX, NEW, OLD, PACKAGE, diff, project, write

BEFORE = """\
import os


class Agent:
    def start(self, port):
        self.lock.acquire()
        if port.is_up:
            self.plug(port, retries=3)
        self.notify(port.id)

    def stop(self, port):
        self.lock.acquire()
        self.unplug(port)
        self.notify(port.id)
"""
GUARD = "        if port is None:\n            raise ValueError('no port', self.name)\n"
AFTER = BEFORE.replace("        if port.is_up:", GUARD + "        if port.is_up:")
WITHOUT_UNPLUG = BEFORE.replace("        self.unplug(port)\n", "")


def judge(base, *patches, path="pkg/conf.py", old=None):
    old_base = write("old", {"pkg/__init__.py": "", path: old}) if old else ""
    project({f"{number}.patch": patch for number, patch in enumerate(patches)}, base=old_base)
    write("tree", {"pkg/__init__.py": "", path: base})
    return kit.bump_check(kit.load_settings(), "tree")


def verdicts(*arguments, **options):
    return [patch.verdict for patch in judge(*arguments, **options).patches]


@pytest.mark.parametrize(
    ("base", "verdict"),
    [
        (BEFORE, "needed"),
        ("# moved\n" * 30 + BEFORE, "needed"),
        (AFTER, "contained"),
        (
            AFTER.replace("retries=3", "retries=5").replace(
                "def start(self, port)", "def start(self, port, force)"
            ),
            "contained",
        ),
        (
            AFTER.replace("        if port is None:", "        # Bug 1.\n        if port is None:  # noqa"),
            "contained",
        ),
        (
            AFTER.replace(
                "('no port', self.name)",
                '(\n                "no port",\n                self.name,\n            )',
            ),
            "contained",
        ),
        (AFTER.replace("self.name)", "self.host)"), "likely-contained"),
        (BEFORE.replace("retries=3", "retries=5"), "conflict"),
        ("x = 1\n", "conflict"),
    ],
    ids=[
        "same",
        "moved",
        "there",
        "neighbours",
        "comments",
        "reformatted",
        "reworked",
        "context",
        "rewritten",
    ],
)
def test_an_insertion(base, verdict):
    assert verdicts(base, diff(BEFORE, AFTER), old=BEFORE) == [verdict]
    alone = "likely-contained" if verdict == "contained" and base != AFTER else verdict
    assert verdicts(base, diff(BEFORE, AFTER)) == [alone]


@pytest.mark.parametrize(
    "line", ["    nbthread 4", "    # nbthread 2", "    nbthread 22", "    nbthread 2 # x", "nbthread"]
)
def test_text_in_a_string_must_be_the_same(line):
    assert verdicts(NEW.replace("    nbthread 2", line), FIX) != ["contained"]


def test_half_a_patch_is_partial():
    patch = diff(BEFORE, AFTER.replace("self.unplug(port)", "self.unplug(port, wait=True)"), context=1)
    report = judge(AFTER, patch)
    assert (report.patches[0].verdict, report.drop_override) == ("partial", False)
    assert [(item.finding, item.line) for item in report.patches[0].evidence] == [
        ("found", 7),
        ("absent", 15),
    ]


@pytest.mark.parametrize(
    ("base", "contained"),
    [
        (WITHOUT_UNPLUG, True),
        (BEFORE, False),
        (BEFORE.replace("unplug(port)", "unplug(port, wait=1)"), False),
    ],
)
def test_a_deletion(base, contained):
    assert (verdicts(base, diff(BEFORE, WITHOUT_UNPLUG)) == ["contained"]) == contained


def test_a_deletion_is_not_proved_by_boilerplate_that_meets_elsewhere():
    def method(name, body):
        return f"    def {name}(self):\n        self.setup()\n{body}        self.finish()\n\n"

    old = "class A:\n" + method("a", "        self.check(ids)\n")
    base = "class A:\n" + method("b", "") + method("a", "        self.check(ids, strict=True)\n")
    assert verdicts(base, diff(old, old.replace("        self.check(ids)\n", ""), context=1)) != ["contained"]


STEPS = "def f(c):\n    load(c)\n    destroy(c)\n    log(c)\n"
CHECKED = STEPS.replace("    destroy", "    if bad(c):\n        raise Bad()\n    destroy")
INI, METHODS = "[a]\nx=1\n\n[b]\nsafe=1\n", "def a():\n    return run(1)\n\n\ndef b():\n    pass\n"


@pytest.mark.parametrize(
    ("old", "new", "base"),
    [
        (
            STEPS,
            CHECKED,
            CHECKED.replace("    destroy(c)\n", "").replace("    if", "    destroy(c, force=1)\n    if"),
        ),
        (
            STEPS,
            CHECKED,
            CHECKED.replace("        raise", "        if lax:\n            return\n        raise"),
        ),
        (
            STEPS,
            STEPS.replace("    destroy(c)\n", ""),
            STEPS.replace("    destroy(c)\n", "") + "    destroy(c, 1)\n",
        ),
        (
            METHODS,
            METHODS.replace("def b", "@lock\ndef b"),
            METHODS.replace("def b", "@lock\ndef c():\n    pass\ndef b"),
        ),
    ],
    ids=["guard too late", "guard bypassed", "deleted line lives on", "decorator on another"],
)
def test_the_same_lines_to_another_effect_are_no_proof(old, new, base):
    assert verdicts(new, diff(old, new)) == ["contained"] != verdicts(base, diff(old, new))


def test_a_line_in_another_section_is_no_proof():
    patch = diff(INI, INI.replace("x=1", "x=1\nsafe=1"), "pkg/c.ini")
    assert verdicts(INI.replace("x=1", "x=2"), patch, path="pkg/c.ini") != ["contained"]


def test_a_conflict_shows_the_line_that_stops_the_patch():
    evidence = judge(BEFORE.replace("retries=3", "retries=5"), diff(BEFORE, AFTER)).patches[0].evidence
    assert "retries=5" in evidence[-1].differences[-1]


def test_a_patch_that_fits_both_ways_is_ambiguous():
    old, new = "start()\nwork(1)\nstop()\n", "start()\nwork(2)\nstop()\n"
    assert verdicts(f"pad()\n{old}\n{new}", diff(old, new)) == ["ambiguous"]


def test_a_file_that_upstream_moved_is_only_likely():
    assert verdicts(AFTER, diff(BEFORE, AFTER), path="pkg/agent/conf.py") == ["likely-contained"]


def test_a_later_patch_may_rewrite_an_earlier_ones_lines():
    last = NEW.replace("nbthread 2", "nbthread 3")
    stack = FIX, diff(NEW, last)
    assert verdicts(OLD, *stack) == ["needed", "needed"]
    assert verdicts(NEW, *stack) == ["contained", "needed"]
    assert verdicts(last, *stack) == ["contained", "contained"]


def test_a_patch_that_removes_an_earlier_ones_line_is_not_contained_in_the_bare_base():
    two = NEW.replace("    daemon", "    extra 1\n    daemon")
    assert verdicts(OLD, diff(OLD, two), diff(two, NEW)) == ["needed", "needed"]


def test_a_missing_test_does_not_stop_a_proof():
    assert verdicts(NEW, FIX + diff(None, "def test(): ...\n", "pkg/tests/test_conf.py")) == ["contained"]


def test_names_and_lines_stay_text_in_markdown_and_on_a_terminal(patchkit):
    nasty = "````\x1b[2J<script>"
    project({"a|<b>@c.patch": diff(OLD, NEW.replace("nbthread 2", nasty))})
    write("tree", {**PACKAGE, "pkg/conf.py": NEW})
    report = patchkit("bump-check", "tree", "--format", "markdown", expect=1).out
    assert "| a\\|&#60;b&#62;&#64;c.patch |" in report and "\n`````diff\n" in report
    assert "\x1b" not in report + patchkit("bump-check", "tree", expect=1).out
