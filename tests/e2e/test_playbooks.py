"""The shipped playbooks, on nodes that have Python 3.8 and a real dpkg database each."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import NEW, OLD, PACKAGE, ROOT, need, project, sh, write
from tests.support.systemd import Systemd

pytestmark = pytest.mark.index


class Node:
    def __init__(self, name, conf, version):
        self.folder = Path(name).absolute()
        python = shutil.which("python3.8")
        sh("uv", "venv", "--quiet", "--python", python, self.folder / "venv")
        self.site = self.folder / "venv/lib/python3.8/site-packages"
        self.database = write(self.folder / "dpkg", {"status": "", "updates/.keep": "", "info/.keep": ""})
        control = f"Package: python3-pkg\nVersion: {version}\nArchitecture: all\n"
        deb = write(f"{name}-deb", {"DEBIAN/control": control + "Maintainer: tests\nDescription: x\n"})
        write(f"{deb}{self.site}", {**PACKAGE, "pkg/conf.py": conf, f"pkg-{version}.dist-info/METADATA": ""})
        sh("dpkg-deb", "--root-owner-group", "--build", deb, "x.deb")
        self.dpkg("--force-not-root,bad-path", "--log=/dev/null", "--install", "x.deb")

    def dpkg(self, *arguments):
        return sh("dpkg", f"--admindir={self.database}", *arguments)

    def state(self):
        return (self.site / "pkg/conf.py").read_text(), self.dpkg("--get-selections").split()[1]


def play(name, nodes, code=0):
    """Run a playbook, and return its output and each node's count of changed tasks."""
    hosts = {
        node: {"python": f"{each.folder}/venv/bin/python", "database": str(each.database)}
        for node, each in nodes.items()
    }
    # As on a node whose Python is too old, no module can run in the inventory's interpreter.
    shared = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": "/bin/false",
    }
    variables = {
        "patchkit_package": "pkg",
        "patchkit_project": str(Path.cwd()),
        "patchkit_home": str(Path("it's a; home").absolute()),
        "patchkit_own_python": sys.executable,
        "patchkit_target_python": "{{ python }}",
        "patchkit_environment": {"DPKG_ADMINDIR": "{{ database }}"},
        "patchkit_settle": 0,
    }
    inventory = {"compute": {"hosts": hosts, "vars": shared}}
    write(".", {"hosts.json": json.dumps(inventory), "variables.json": json.dumps(variables)})
    command = [
        "ansible-playbook",
        "-i",
        "hosts.json",
        "-e",
        "@variables.json",
        ROOT / f"playbooks/{name}.yml",
    ]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == code, done.stdout[-3000:] + done.stderr[-2000:]
    return done.stdout, {
        node: int(n) for node, n in re.findall(r"(\w+) +: ok=\d+ +changed=(\d+)", done.stdout)
    }


@pytest.fixture
def units(monkeypatch):
    need("ansible-playbook", "python3.8", "uv", "dpkg", "dpkg-deb")
    project(extra='versions = "<2"\nrestart = ["agent", "compute"]')
    sh("uv", "build", "--quiet", "--wheel", "--out-dir", "dist", ROOT)
    return Systemd(monkeypatch, {"agent": "active", "compute": "inactive"})


def test_a_node_is_patched_once_surveyed_and_rolled_back(units):
    nodes = {"affected": Node("a node's $HOME", OLD, "1.0")}
    play("apply", nodes)
    assert (nodes["affected"].state(), units.restarts()) == ((NEW, "hold"), ["agent"])
    assert play("apply", nodes)[1] == {"affected": 0}
    play("rollback", nodes)
    assert (nodes["affected"].state(), units.restarts()) == ((OLD, "install"), ["agent"] * 2)
    output, changed = play("survey", nodes)
    assert "not-patched: " in output and changed == {"affected": 0}


def test_nodes_that_take_no_patch_do_not_keep_it_from_the_next(units):
    kinds = {"fixed": (NEW, "2.0"), "unproved": (OLD, "2.0"), "affected": (OLD, "1.0")}
    nodes = {name: Node(name, *kind) for name, kind in kinds.items()}
    output = play("apply", nodes, code=2)[0]
    assert "already-fixed: " in output and re.findall(r"fatal: \[(\w+)", output) == ["unproved"]
    assert [node.state() for node in nodes.values()] == [(NEW, "install"), (OLD, "install"), (NEW, "hold")]
    assert units.restarts() == ["agent"]
