import py_compile

import pytest

from tests.support import FIX, NEW, OLD, PACKAGE, diff, project, venv, write

CHECK = "def check_render():\n    from pkg import conf\n"
CHECK += "    assert 'nbthread' in conf.render(), 'no thread limit'\n"


def failures(patchkit, *arguments):
    run = patchkit("smoke", "--json", *arguments, expect=None)
    failed = [check["detail"] for check in run.json["checks"] if not check["passed"]]
    assert run.code == bool(failed)
    return failed


def test_it_passes_only_where_python_loads_the_patch(patchkit):
    project({"fix.patch": FIX, "fix.check.py": CHECK})
    tree, site = venv(PACKAGE)
    write(".", {**PACKAGE, "pkg/conf.py": NEW})
    assert failures(patchkit, tree) == ["pkg/conf.py lacks fix.patch", "no thread limit"]
    write(site, {"pkg/conf.py": NEW})
    assert failures(patchkit, "--run", f"env 'PATH={site}/../../../bin'") == []


def test_stale_bytecode_fails(patchkit):
    project()
    tree, site = venv(PACKAGE)
    py_compile.compile(site / "pkg/conf.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    write(site, {"pkg/conf.py": NEW})
    assert "stale bytecode" in failures(patchkit, tree)[0]


@pytest.mark.parametrize(
    "patch", [diff(OLD, None), diff(OLD, OLD.replace("    daemon\n", ""), context=0)], ids=["file", "line"]
)
def test_a_deletion_that_did_not_happen_fails(patch, patchkit):
    project({"x.patch": patch})
    assert failures(patchkit, venv(PACKAGE)[0])


@pytest.mark.parametrize(
    "check",
    [
        "x = 1",
        "def check_a(): return False",
        "def check_a(): import os; os._exit(0)",
        "def check_a(): raise SystemExit(0)",
        "(",
        "def check_a(): assert 0",
    ],
)
def test_a_check_that_proves_nothing_fails(check, patchkit, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    project({"fix.patch": FIX, "fix.check.py": check})
    assert len(failures(patchkit, venv({**PACKAGE, "pkg/conf.py": NEW})[0])) == 1


def test_a_prefix_that_drops_standard_input_is_no_pass(patchkit):
    project()
    assert "gave no answer" in patchkit("smoke", "--run", "true", expect=2).err


def test_any_callable_is_a_check_and_its_children_end_with_it(patchkit):
    source = "from functools import partial\nfrom subprocess import Popen, check_output\n"
    source += "def start(seconds): Popen(['sleep', seconds]); assert 0, 'broken'\n"
    source += "check_it = partial(start, '3000')\n"
    project({"fix.patch": FIX, "fix.check.py": source})
    assert failures(patchkit, venv({**PACKAGE, "pkg/conf.py": NEW})[0]) == ["broken"]


def test_the_platform_is_always_checked(patchkit):
    project()
    tree = venv({**PACKAGE, "pkg/conf.py": NEW})[0]
    assert len(failures(patchkit, tree, "--platform", "linux/s390x")) == 1
    patchkit("smoke", tree, "--platform", "arm64", expect=2)
