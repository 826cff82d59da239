"""Real pyroute2 0.5.9 under Python 3.8, on this kernel."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support import need, sh

pytestmark = pytest.mark.index


@pytest.fixture
def python():
    need("python3.8", "uv", root=True)
    sh("uv", "venv", "--quiet", "--python", shutil.which("python3.8"), "node")
    sh("uv", "pip", "install", "--quiet", "--python", "node", "pyroute2==0.5.9")
    return Path("node/bin/python").absolute()


@pytest.fixture
def failing(python, patchkit):
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [5, 19]:
        pytest.skip("kernels before 5.19 do not have the fault")

    def names():
        report = patchkit("smoke", f"python:{python}", "--package", "pyroute2", "--json", expect=None).json
        return [
            check["name"].split()[-1]
            for check in report["checks"]
            if not check["passed"] and "check_" in check["name"]
        ]

    return names


def test_the_check_fails_passes_after_apply_and_fails_after_rollback(python, failing, patchkit):
    assert len(failing()) == 6
    patchkit("apply", f"python:{python}", "--package", "pyroute2")
    assert failing() == []
    patchkit("rollback", f"python:{python}", "--package", "pyroute2")
    assert len(failing()) == 6


def test_a_node_whose_tables_were_edited_with_sed_takes_the_patch_on_top(python, failing, patchkit):
    source = next(Path("node").glob("lib/*/site-packages/pyroute2/iproute/linux.py"))
    sh(
        "sed",
        "-i",
        "-E",
        r"s/\((RTM_DEL[A-Z]+), flags_(make|create)\)/(\1, NLM_F_REQUEST | NLM_F_ACK)/",
        source,
    )
    assert failing() == ["check_addresses_are_flushed", "check_rules_are_flushed"]
    patchkit("apply", f"python:{python}", "--package", "pyroute2")
    assert failing() == []
