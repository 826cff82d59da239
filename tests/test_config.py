from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import FIX, NEW, PACKAGE, project, write

OTHER = '[tool.neutron-patchkit.packages.other]\npatches = "more"\n'


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("exlude = []", r"pyproject.toml:5: unknown key exlude"),
        ('exclude = "etc/*"', r"pyproject.toml:5: exclude must be a list"),
        ("restart = [1]", "must be a list of strings"),
        ("= 1", "not valid TOML.*line 5"),
    ],
)
def test_a_mistake_is_named_with_its_line(extra, message):
    project(extra=extra)
    with pytest.raises(kit.PatchkitError, match=message):
        kit.load_settings()


def test_paths_are_relative_to_the_settings_file(patchkit, monkeypatch):
    project(base=write("tree", PACKAGE))
    monkeypatch.chdir(write("sub/folder", {"pyproject.toml": "not even TOML"}))
    patchkit("overlay", "-o", "out")
    assert Path("out/pkg/conf.py").read_text() == NEW


def test_a_tree_that_lacks_one_of_the_packages_fails(patchkit):
    project(base=write("tree", PACKAGE), extra=OTHER)
    write("more", {"x.patch": FIX.replace("pkg/", "other/")})
    assert "has no package other" in patchkit("overlay", "-o", "out", expect=2).err
    project(base="tree", extra=OTHER + "hosts-only = true")
    assert patchkit("overlay", "-o", "out", "--json").json["files"] == ["pkg/conf.py"]


def test_the_override_stays_while_another_package_is_unchecked(patchkit):
    project(base=write("tree", {**PACKAGE, "pkg/conf.py": NEW}), extra=OTHER)
    write("more", {"x.patch": FIX.replace("pkg/", "other/")})
    report = patchkit("bump-check", "--package", "pkg", "--json", expect=1).json
    assert (report["patches"][0]["verdict"], report["drop_override"]) == ("contained", False)
    patchkit("bump-check", "--package", "pkg", "--write", expect=2)
