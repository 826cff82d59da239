"""A stand-in for Atmosphere's image, made from Debian's packages and the package index with no image pull."""

import shutil

from . import need, sh
from .images import VENV

PYTHON = "/usr/bin/python3.11"


def make(folder, *, sort="name"):
    """Neutron 25.2.1 in a uv venv with no bytecode, on Debian 12 with haproxy. Returns the image's name.

    The layout's tag `system` has the lower layer alone, and `layer.tar` in `folder` is the upper one.
    """
    need("debootstrap", "umoci", "uv", root=True)
    root, venv = folder / "root", folder / "app" / VENV
    sh("debootstrap", "--variant=minbase", "--include=python3,haproxy", "bookworm", root)
    sh(
        "chroot",
        root,
        "useradd",
        "--uid=42424",
        "--user-group",
        "--create-home",
        "--home-dir=/var/lib/neutron",
        "neutron",
    )
    shutil.rmtree(root / "var/cache/apt")
    sh("uv", "venv", "--quiet", "--python", PYTHON, venv)
    # The metadata driver of 25 does not import with later releases of its dependencies.
    of_its_day = ("--exclude-newer=2024-09-20", "--exclude-newer-package=neutron=2030-01-01")
    sh(
        "uv",
        "pip",
        "install",
        "--quiet",
        "--python",
        venv,
        "--link-mode=copy",
        "--no-compile-bytecode",
        *of_its_day,
        "neutron==25.2.1",
    )
    shutil.chown(venv, 42424, 42424)
    image = f"{folder}/oci:base"
    sh("umoci", "init", "--layout", folder / "oci")
    sh("umoci", "new", "--image", image)
    path = f"PATH=/{VENV}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    sh("umoci", "config", "--image", image, "--config.env", path, "--config.user", "42424:42424")
    for source in (root, folder / "app"):
        sh(
            "tar",
            "-C",
            source,
            f"--sort={sort}",
            "--numeric-owner",
            "--exclude=./dev/*",
            "-cf",
            folder / "layer.tar",
            ".",
        )
        sh("umoci", "raw", "add-layer", "--image", image, folder / "layer.tar")
        if source == root:
            sh("umoci", "tag", "--image", image, "system")
    return f"oci:{image}"
