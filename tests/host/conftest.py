import pytest

from tests.support import FIX, PACKAGE, diff, project, snapshot, venv

WIDE = FIX + diff("a = 1\n", None, "pkg/gone.py") + diff(None, "n = 1\n", "pkg/new/n.py")


class Host:
    def __init__(self):
        self.tree, self.site = venv({**PACKAGE, "pkg/gone.py": "a = 1\n"})
        self.original = self.files()

    def files(self):
        return snapshot(self.site / "pkg")


@pytest.fixture
def host():
    project({"fix.patch": WIDE})
    return Host()


@pytest.fixture
def state(patchkit):
    def read(tree):
        run = patchkit("status", tree, "--json", expect=None)
        assert run.code == (run.json["state"] not in ("patched", "already-fixed"))
        return run.json["state"]

    return read
