"""Small projects, repositories and programs for the tests."""

import base64
import difflib
import hashlib
import io
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATCHKIT = [sys.executable, "-m", "neutron_patchkit"]
OLD = 'import os\n\nTEMPLATE = """\nglobal\n    maxconn 1024\n    daemon\n"""\n'
OLD += "\n\ndef render():\n    return TEMPLATE\n"
NEW = OLD.replace("    daemon", "    nbthread 2\n    daemon")
MOVED = "# moved down\nimport sys\n" + OLD
PACKAGE = {"pkg/__init__.py": "", "pkg/conf.py": OLD}


def need(*programs, root=False):
    """CI installs everything, so there a missing program is a failure."""
    missing = [name for name in programs if not shutil.which(name)] + ["root"] * (root and os.geteuid() != 0)
    if missing:
        (pytest.fail if os.environ.get("PATCHKIT_ALL_TESTS") else pytest.skip)(f"needs {', '.join(missing)}")


def sh(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert done.returncode == 0, (command, done.stdout[-3000:], done.stderr[-3000:])
    return done.stdout.decode(errors="surrogateescape")


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode(errors="surrogateescape")


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if content is None else path.write_bytes(as_bytes(content))
    return Path(folder)


def snapshot(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {
        str(p.relative_to(folder)): p.read_bytes() for p in paths if not {".git", "__pycache__"} & {*p.parts}
    }


def diff(old, new, path="pkg/conf.py", context=3):
    names = ("/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}")
    return "".join(
        difflib.unified_diff((old or "").splitlines(True), (new or "").splitlines(True), *names, n=context)
    )


FIX = diff(OLD, NEW)


def project(patches=None, base="", extra="", top=""):
    """Settings and a series in the working folder."""
    patches = {"fix.patch": FIX} if patches is None else patches
    listed = "".join(f"{name}\n" for name in patches if name.endswith(".patch"))
    write("patches", {"series": listed, **patches})
    pin = f'base = "{base}"  # the pin\n' if base else ""
    package = f'[tool.neutron-patchkit.packages.pkg]\npatches = "patches"\n{extra}\n'
    write(".", {"pyproject.toml": f"[tool.neutron-patchkit]\n{pin}{top}\n{package}"})


def wheel(files, version="1.0"):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**files, f"pkg-{version}.dist-info/METADATA": f"Version: {version}\n"}.items():
            archive.writestr(name, content)
    return stream.getvalue()


def record(files):
    """The text of a RECORD that lists these files."""
    digests = {name: hashlib.sha256(as_bytes(content)).digest() for name, content in files.items()}
    return "".join(
        f"{name},sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')},\n"
        for name, digest in digests.items()
    )


def program(name, source, monkeypatch):
    """Put a Python script on PATH."""
    folder = write("bin", {name: f"#!{sys.executable}\nimport json, os, sys\n{source}"}).absolute()
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def venv(files, version="1.0"):
    """A virtual environment with these files installed. Returns its tree and its site-packages."""
    sh(sys.executable, "-m", "venv", "--without-pip", "venv")
    site = write(next(Path("venv/lib").glob("python*/site-packages")), files).absolute()
    write(site, {f"pkg-{version}.dist-info/METADATA": ""})
    return f"python:{Path('venv/bin/python').absolute()}", site


class Repo:
    def __init__(self, path, files=None):
        self.path = Path(path).absolute()
        sh("git", "init", "-q", self.path)
        sh("git", "-C", self.path, "symbolic-ref", "HEAD", "refs/heads/master")
        if files:
            self.commit(files, "Start")

    def git(self, *arguments):
        return sh("git", "-C", self.path, *arguments)

    def commit(self, files, message="Change"):
        write(self.path, files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD").strip()

    def export(self, commit="HEAD", *options):
        return self.git("format-patch", "-1", "--stdout", *options, commit)

    def tree(self, ref):
        return f"git+{self.path}@{ref}"
