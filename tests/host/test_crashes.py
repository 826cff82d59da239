"""Every step that changes the disk is made to fail in turn, by a kill and by an error."""

import errno
import itertools
import os

import pytest

import neutron_patchkit as kit
from neutron_patchkit.host import transaction
from tests.support import OLD, diff, project

STEPS = ("replace", "unlink", "mkdir", "rmdir", "fsync", "chmod")


def fails_at(step, how, job):
    """Run `job` in a child. False if it ended before reaching that step."""
    child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 7), "an error that is not ours escaped"
        return status == 7
    steps = itertools.count()

    def sabotage(real):
        def call(*arguments, **options):
            if next(steps) == step:
                if how == "kill":
                    os._exit(7)
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **options)

        return call

    status = 1
    try:
        for name in STEPS:
            setattr(os, name, sabotage(getattr(os, name)))
        try:
            job()
        except kit.PatchkitError:
            assert next(steps) > step
        status = 7 if next(steps) > step else 0
    finally:
        os._exit(status)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("how", ["kill", "error"])
@pytest.mark.parametrize("job", ["apply", "change", "rollback"])
def test_no_original_is_lost_and_the_next_run_recovers(job, how, host, monkeypatch):
    monkeypatch.setattr(transaction, "run_checks", lambda *arguments, **options: ([], ""))  # they only read
    first = kit.load_series("patches", "pkg")
    project({"other.patch": diff(OLD, OLD + "x = 1\n") + diff("", "y = 1\n", "pkg/__init__.py")})
    target = kit.load_series("patches", "pkg") if job == "change" else first
    kit.apply_to_host(target, "venv")
    patched = host.files()
    kit.rollback_host("pkg", "venv")
    work = (
        (lambda: kit.rollback_host("pkg", "venv"))
        if job == "rollback"
        else lambda: kit.apply_to_host(target, "venv")
    )
    for step in itertools.count():
        for recovery in ("apply", "rollback"):
            if job != "apply":
                kit.apply_to_host(first, "venv")
            failed = fails_at(step, how, work)
            state = kit.host_status(target, "venv").state
            assert state in ("patched", "not-patched", "interrupted", "outdated")
            assert host.files() == {"patched": patched, "not-patched": host.original}.get(state, host.files())
            assert host.files() == host.original or (host.site / "pkg.neutron-patchkit.json").exists()
            if recovery == "apply":
                kit.apply_to_host(target, "venv")
                assert host.files() == patched and kit.host_status(target, "venv").ok
            kit.rollback_host("pkg", "venv")
            assert host.files() == host.original and not (host.site / "pkg/new").exists()
            assert sorted(os.listdir(host.site)) == ["pkg", "pkg-1.0.dist-info"]
        if not failed:
            break
    assert step > 10
