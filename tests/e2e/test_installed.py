"""Installed outside the checkout, it does the main job."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, Repo, sh, snapshot


@pytest.mark.index
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job(source):
    shutil.copytree(ROOT / "neutron_patchkit", "source/neutron_patchkit")
    repo = Repo(
        "source", {name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")}
    )
    sh("uv", "build", "--quiet", "--out-dir", "dist", repo.path)
    sh("uv", "venv", "--quiet", "elsewhere")
    requirement = next(Path("dist").glob("*.whl")) if source == "wheel" else f"git+file://{repo.path}"
    sh("uv", "pip", "install", "--quiet", "--python", "elsewhere", requirement)
    assert list(Path("elsewhere").glob("lib/*/site-packages/neutron_patchkit/py.typed"))
    sh("elsewhere/bin/patchkit", "overlay", "pypi:neutron==25.2.1", "--package", "neutron", "-o", "out")
    assert list(snapshot("out")) == ["neutron/common/metadata.py"]
    done = subprocess.run(
        ["elsewhere/bin/patchkit", "bump-check", "pypi:neutron==27.0.0", "--json"], capture_output=True
    )
    assert json.loads(done.stdout)["drop_override"]
