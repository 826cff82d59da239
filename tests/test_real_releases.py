"""Our own series, on real releases from the package index."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, snapshot

pytestmark = pytest.mark.index


@pytest.fixture(autouse=True)
def our_series():
    shutil.copytree(ROOT / "patches", "patches")
    settings = (ROOT / "pyproject.toml").read_text()
    Path("pyproject.toml").write_text(re.sub('(?m)^base = "[^/]*', 'base = "127.0.0.1:9', settings))


def test_the_overlay_is_one_file_with_the_line_once(patchkit):
    patchkit("overlay", "pypi:neutron==25.2.1", "--package", "neutron", "-o", "out")
    assert list(snapshot("out")) == ["neutron/common/metadata.py"]
    assert Path("out/neutron/common/metadata.py").read_text().count("nbthread") == 1


@pytest.mark.parametrize(
    ("version", "verdict", "series"),
    [
        ("25.2.1", "needed", "Dalmatian"),
        ("26.0.6", "needed", "Epoxy"),
        ("27.0.0", "contained", "Flamingo"),
        ("29.0.0", "contained", "Hibiscus"),
    ],
)
def test_the_verdict_on_neutron(version, verdict, series, patchkit):
    report = patchkit("bump-check", f"pypi:neutron=={version}", "--json", expect=verdict == "contained").json
    assert (report["patches"][0]["verdict"], report["drop_override"]) == (verdict, verdict == "contained")
    assert not report["notes"]
    assert series in report["packages"][0]["series"]


def test_the_pyroute2_series_applies_to_every_release_that_it_is_for(patchkit):
    table = patchkit("releases", "--package", "pyroute2", "--since", "0.5.2", "--json").json
    verdicts = {row["version"]: row["patches"][0]["verdict"] for row in table["releases"]}
    assert [verdicts[f"0.5.{number}"] for number in range(2, 20)] == ["needed"] * 18
