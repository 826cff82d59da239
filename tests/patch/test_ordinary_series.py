"""Series as upstream's tools leave them."""

from pathlib import Path

import pytest

from neutron_patchkit.patch.declarations import declarations
from neutron_patchkit.patch.model import Package
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from tests.support import FIX, NEW, OLD, PACKAGE, Repo, diff, project, snapshot, write


def test_a_cover_letter_is_skipped_and_listed_but_is_no_series(patchkit):
    project({}, base=write("base", PACKAGE))
    Path("patches/series").unlink()
    upstream = Repo("upstream", PACKAGE)
    upstream.commit({"pkg/conf.py": NEW}, "Fix")
    upstream.git("format-patch", "-1", "--cover-letter", "-o", Path("patches").absolute())
    assert "0000-cover-letter.patch: a cover letter" in patchkit("overlay", "-o", "out").err
    assert snapshot("out") == {"pkg/conf.py": NEW.encode()}
    Path("patches/0001-Fix.patch").unlink()
    assert "holds no diff" in patchkit("overlay", "-o", "out", expect=2).err
    write("patches", {"series": "0000-cover-letter.patch\n"})
    patchkit("bump-check")


def test_exclude_chooses_between_two_copies_of_the_package(patchkit):
    other = diff(OLD, NEW.replace("nbthread 2", "nbthread 9"), "python2/pkg/conf.py")
    project({"fix.patch": other + diff(OLD, NEW, "python3/pkg/conf.py")}, base=write("base", PACKAGE))
    write("patches", {"series": "fix.patch -p2\n"})
    patchkit("overlay", "-o", "out", "--exclude", "python2/*")
    assert snapshot("out") == {"pkg/conf.py": NEW.encode()}


SETUP = 'setup(\n    name="pkg",\n{}    zip_safe=False,\n)\n'.format
LONG = '    install_requires=[\n        "six",\n{}    ],\n'.format


@pytest.mark.parametrize(
    ("old", "new", "required", "unrequired", "is_refused"),
    [
        ('    install_requires=["six"],\n', "", [], ["six"], False),
        (LONG(""), LONG("        'lark>=1',  # why\n"), ["lark>=1"], [], False),
        (LONG(""), LONG("        *more(),\n"), [], [], True),
        ("", '    install_requires=["a"] + more,\n', [], [], True),
        ('    scripts=[\n        "a",\n    ],\n', '    scripts=[\n        "b",\n    ],\n', [], [], True),
    ],
)
def test_setup_py_may_change_its_literal_requirements(old, new, required, unrequired, is_refused):
    text = FIX + diff(SETUP(old), SETUP(new), "setup.py")
    (commit,) = parse_patch(text.encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits
    found = declarations(commit.packaging[0])
    assert (found.required, found.unrequired, bool(found.refused)) == (required, unrequired, is_refused)
