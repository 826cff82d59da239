"""Where the proof gets the whole files that a patch was made for."""

import shutil
from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import FIX, NEW, PACKAGE, diff, project, snapshot, wheel, write
from tests.support.images import layout, push, venv_layer

STEPS = "".join(f"    step_{number}(port)\n" for number in range(5))
OLD = f"def plug(port):\n{STEPS}    port.limit = 64\n{STEPS.replace('step', 'then')}"
FIXED = OLD.replace("= 64", "= 2")
RESTYLED = FIXED.replace("(port)\n", "( port )\n")
BYPASSED = FIXED.replace("    step_0", "    if port.is_trunk:\n        return\n    step_0")


def site(name, module):
    return write(name, {**PACKAGE, "pkg/conf.py": module})


def judged(module):
    return kit.bump_check(kit.load_settings(), site("new", module))


def test_a_fix_in_another_layout_is_proved_by_the_old_base_or_says_what_would_settle_it():
    project({"fix.patch": diff(OLD, FIXED)}, base=site("old", OLD))
    assert judged(RESTYLED).patches[0].verdict == "contained"
    assert kit.bump_check(kit.load_settings().series(), "new").patches[0].verdict == "contained"
    shutil.rmtree("old")
    report = judged(RESTYLED)
    assert report.patches[0].verdict == "likely-contained" and "old base is unavailable" in report.notes[0]
    assert "`base`" in report.patches[0].evidence[-1].detail


@pytest.mark.parametrize(("module", "verdict"), [(RESTYLED, "contained"), (BYPASSED, "likely-contained")])
def test_the_old_base_is_read_from_a_registry(module, verdict, repository):
    image = push(layout("old", venv_layer({**PACKAGE, "pkg/conf.py": OLD})), f"{repository}/base:1")
    project({"fix.patch": diff(OLD, FIXED)}, base=image)
    assert judged(module).patches[0].verdict == verdict


def test_it_is_not_read_where_the_hunks_show_all_that_matters():
    project({"fix.patch": FIX}, base="nowhere")
    report = judged(NEW + "\n\ndef other():\n    pass\n")
    assert (report.patches[0].verdict, report.notes) == ("contained", ())


def test_releases_uses_any_release_that_the_patch_fits(index, patchkit):
    for version, module in {"1.0": OLD, "1.1": "x = 1\n", "2.0": RESTYLED, "3.0": BYPASSED}.items():
        index.files[f"pkg-{version}-py3-none-any.whl"] = wheel({**PACKAGE, "pkg/conf.py": module}, version)
    project({"fix.patch": diff(OLD, FIXED)})
    rows = patchkit("releases", "--json").json["releases"]
    verdicts = [row["patches"][0]["verdict"] for row in rows]
    assert verdicts == ["needed", "conflict", "contained", "likely-contained"]


def test_the_base_of_an_image_that_still_needs_a_shared_patch_proves_it_for_the_others(patchkit):
    project({"fix.patch": diff(OLD, FIXED)})
    with Path("pyproject.toml").open("a") as settings:
        for name, module in {"a": OLD, "b": RESTYLED}.items():
            table = (
                f'[tool.neutron-patchkit.images.{name}]\nbase = "{site(name, module)}"\npackages = ["pkg"]\n'
            )
            settings.write(table)
    assert [patch.verdict for patch in kit.bump_check(kit.load_settings()).patches] == ["needed", "contained"]
    patchkit("overlay", "-o", "out")
    assert snapshot("out/a") == {"pkg/conf.py": FIXED.encode()} and not Path("out/b").exists()
