"""A real base, patched and run under overlayfs with real haproxy."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, need, real_base, sh, write
from tests.support.images import SITE, VENV, pull, push, tar

FILE = "neutron/common/metadata.py"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    need("buildah", root=True)
    folder = tmp_path_factory.mktemp("base")
    storage = f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "CONTAINERS_STORAGE_CONF", str(write(folder, {"storage.conf": storage}) / "storage.conf")
        )
        patch.setenv("BUILDAH_ISOLATION", "chroot")
        assert json.loads(sh("buildah", "info"))["store"]["GraphDriverName"] == "overlay"
        yield real_base.make(folder)
        sh("buildah", "rm", "--all")
        sh("buildah", "rmi", "--all", "--force")


def failed(patchkit, image):
    report = patchkit("smoke", "--platform", "linux/amd64", image, "--json", expect=None).json
    assert len(report.get("checks", ())) == 7, str(report)
    return [check["name"].split()[-1] for check in report["checks"] if not check["passed"]]


def mounted(image):
    container = sh("buildah", "from", "--quiet", "--tls-verify=false", image).strip()
    return Path(sh("buildah", "mount", container).strip())


def folder_of(base):
    return Path(base.split(":")[1]).parent


def old_bytecode(base):
    """The unpatched file with an unchecked hash, the worst case: Python runs it whatever the source says."""
    shutil.copy(folder_of(base) / "app" / SITE / FILE, ".")
    sh(real_base.PYTHON, "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash", "metadata.py")
    compiled = "__pycache__/metadata.cpython-311.pyc"
    return {f"{SITE}/neutron/common/{compiled}": Path(compiled).read_bytes()}


def owner_and_mode(image, path):
    status = (mounted(image) / path).stat()
    return status.st_uid, status.st_mode


def with_layer(base, name, members, on="base"):
    """The base plus a layer that patchkit did not make."""
    folder = base.split(":")[1]
    sh(
        "umoci",
        "raw",
        "add-layer",
        "--image",
        f"{folder}:{on}",
        "--tag",
        name,
        write(".", {"l.tar": tar(members)}) / "l.tar",
    )
    return f"oci:{folder}:{name}"


def test_the_build_runs_the_fix_and_keeps_the_bases_owners(base, repository, patchkit):
    pinned = push(base, f"{repository}/base:1")
    image = patchkit("build", pinned, "-t", f"{repository}/ours:1").out.strip()
    assert pull(f"{repository}/ours:1")[0]["layers"][-1]["size"] < 4096
    assert failed(patchkit, image) == []
    assert owner_and_mode(image, VENV) == (42424, 0o40755)
    package = mounted(image) / SITE / "neutron"
    sh("tar", "-C", package, "-cf", "package.tar", ".")
    sh("cp", "-a", package, "copy")
    assert "nbthread" in Path("copy/common/metadata.py").read_text()
    assert not list(package.rglob("__pycache__"))


@pytest.mark.parametrize("is_below_the_venv", [False, True])
def test_the_build_hides_old_bytecode(is_below_the_venv, base, repository, patchkit):
    compiled = old_bytecode(base)
    old = with_layer(base, "old", compiled, on="system" if is_below_the_venv else "base")
    if is_below_the_venv:
        sh("umoci", "raw", "add-layer", "--image", old.removeprefix("oci:"), folder_of(base) / "layer.tar")
    image = patchkit("build", push(old, f"{repository}/old:1"), "-t", f"{repository}/ours:1").out.strip()
    assert failed(patchkit, image) == []
    package = mounted(image) / SITE / "neutron"
    sh("cp", "-a", package, "copy")
    assert not list(package.rglob("*.pyc"))


def test_podman_loads_an_archive(base, patchkit):
    need("podman")
    patchkit("build", base, "-t", "oci-archive:out.tar:localhost/neutron:test")
    sh("podman", "load", "--input", "out.tar")
    assert failed(patchkit, "localhost/neutron:test") == []


def test_smoke_fails_on_the_base_on_the_wrong_site_and_on_stale_bytecode(base, repository, patchkit):
    patchkit("overlay", base, "-o", "out.tar")
    fixed = sh("tar", "-xOf", "out.tar", FILE)
    unfixed = ["neutron", "check_template_pins_the_threads", "check_haproxy_runs_two_threads"]
    assert failed(patchkit, push(base, f"{repository}/base:1")) == unfixed
    wrong = with_layer(base, "wrong", {f"usr/lib/python3/dist-packages/{FILE}": fixed})
    assert failed(patchkit, push(wrong, f"{repository}/wrong:1")) == unfixed
    stale = push(
        with_layer(base, "stale", {f"{SITE}/{FILE}": fixed, **old_bytecode(base)}), f"{repository}/stale:1"
    )
    assert "stale bytecode" in patchkit("smoke", stale, expect=1).out


@pytest.mark.index
def test_the_containerfile(base, repository, patchkit):
    for name in ("Containerfile", "README.md"):
        shutil.copy(ROOT / name, ".")
    shutil.copytree(ROOT / "neutron_patchkit", "neutron_patchkit")
    # In place of the python image: the base as root, with pip and the wheels that it will ask for.
    tools = Path("tools/opt/tools").absolute()
    sh("uv", "venv", "--quiet", "--seed", "--python", real_base.PYTHON, tools)
    sh(tools / "bin/pip", "download", "--quiet", "--dest", tools / "wheels", ".", "hatchling")
    write(
        tools,
        {"bin/pip": '#!/bin/sh\nexec /opt/tools/bin/python -m pip "$@" --no-index -f /opt/tools/wheels\n'},
    )
    pinned = push(base, f"{repository}/base:1")
    write(
        "tools",
        {"Containerfile": f"FROM {pinned}\nUSER 0\nCOPY opt /opt\nENV PATH=/opt/tools/bin:/usr/bin:/bin\n"},
    )
    build = ("buildah", "build", "--quiet", "--tls-verify=false")
    sh(*build, "-t", "localhost/tools", "tools")
    sh(
        *build,
        "--build-arg",
        f"BASE={pinned}",
        "--build-arg",
        "TOOLS=localhost/tools",
        "-t",
        "localhost/neutron:copy",
        ".",
    )
    assert failed(patchkit, "localhost/neutron:copy") == []
    assert owner_and_mode("localhost/neutron:copy", VENV) == owner_and_mode(pinned, VENV)
