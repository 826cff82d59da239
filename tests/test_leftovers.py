"""A rerun clears what a killed run left, and leaves a living run's files alone."""

import itertools
import os
from pathlib import Path

import pytest

from neutron_patchkit import cli
from neutron_patchkit.fs import files
from tests.support import FIX, PACKAGE, diff, project, write
from tests.support.images import layout

IMAGE = "registry.example/ops/neutron:main@sha256:" + "a" * 64
COMMANDS = [
    "overlay -o out",
    "overlay -o out.tar",
    "build oci:image:base -t oci:out:x",
    "build oci:image:base -t oci-archive:out.tar",
    f"override {IMAGE} --inventory inventory",
    "add new.patch",
    "drop fix.patch",
]


def is_killed_at(step, command):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    steps = itertools.count()

    def fatal(real):
        return lambda *given, **options: os._exit(9) if next(steps) == step else real(*given, **options)

    try:
        for name in ("replace", "rename", "unlink", "link"):
            setattr(os, name, fatal(getattr(os, name)))
        cli.main(command.split())
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_rerun_after_a_kill_succeeds_and_clears_up(command, patchkit, tmp_path, monkeypatch):
    for step in itertools.count():
        monkeypatch.chdir(write(tmp_path / str(step), {"new.patch": diff(None, "n = 1\n", "pkg/n.py")}))
        project({"fix.patch": FIX}, base=write("tree", PACKAGE))
        write("inventory", {"hosts": "ctl1\n", "group_vars/all.yml": "password: S3CRET\n"})
        layout("image")
        if not is_killed_at(step, command):
            break
        patchkit(*command.split())
        assert not [*Path().rglob(".patchkit-*.tmp"), *Path().rglob("*.patchkit-undo")]
    assert step > 0


def test_a_living_runs_scratch_stays(tmp_path):
    with files.scratch_in(tmp_path) as scratch:
        files.remove_scratch(tmp_path)
        assert scratch.exists()
    assert not scratch.exists()
