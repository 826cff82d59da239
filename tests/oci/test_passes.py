"""How often a layer is inflated."""

import errno
import tempfile

import pytest

import neutron_patchkit as kit
from neutron_patchkit.oci import layer
from neutron_patchkit.syntax.faults import BrokenCode
from tests.support import OLD, PACKAGE, diff, write
from tests.support.images import layout, venv_layer

LIBRARIES = {
    "first/__init__.py": "from second import *\n",
    "second/__init__.py": "from third import *\n",
    "third/__init__.py": "def there(): ...\n",
}


@pytest.fixture
def passes(monkeypatch):
    seen, inflate = [], layer.inflate
    monkeypatch.setattr(layer, "inflate", lambda chunks: seen.append(chunks) or inflate(chunks))
    layout("base", venv_layer(PACKAGE | LIBRARIES))
    return seen


def plan_calling(name):
    write("patches", {"fix.patch": diff(OLD, f"{OLD}import first\nfirst.{name}()\n", "pkg/conf.py")})
    return kit.plan(kit.load_series("patches", "pkg"), "oci:base:base")


def test_following_imports_takes_no_further_pass(passes):
    with pytest.raises(BrokenCode, match="absent"):
        plan_calling("absent")
    assert len(passes) == 1


def test_a_known_layer_takes_one_pass_for_all_new_files(passes):
    write("patches", {"fix.patch": diff(OLD, f"{OLD}# a comment\n", "pkg/conf.py")})
    kit.plan(kit.load_series("patches", "pkg"), "oci:base:base")
    assert plan_calling("there").files
    assert len(passes) == 2


def test_a_full_disk_costs_only_passes(passes, monkeypatch):
    def full(**options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(BrokenCode, match="absent"):
        plan_calling("absent")
    assert len(passes) > 1
