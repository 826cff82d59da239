import shutil

import pytest

from tests.support import ROOT


@pytest.fixture(autouse=True)
def our_series():
    """The settings lose their base, whose registry no test may contact."""
    shutil.copytree(ROOT / "patches", "patches")
    lines = (ROOT / "pyproject.toml").read_text().splitlines(True)
    with open("pyproject.toml", "w") as stream:
        stream.writelines(line for line in lines if not line.startswith("base ="))
