import pytest

from neutron_patchkit.oci.layer import Layer
from neutron_patchkit.patch.model import Package
from neutron_patchkit.trees import open_tree
from tests.support import NEW, PACKAGE, record, write
from tests.support.images import layout, venv_layer

OWNS = record(PACKAGE)
OTHERS = {"pip-24.0.dist-info/RECORD": "pip/__init__.py,,\n", "zope-5.egg-info": ""}


def installed(files):
    return open_tree(write("site", {**PACKAGE, **files})).open(Package("pkg"))[0]


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"python_pkg-2.0.dist-info/RECORD": OWNS}, "python-pkg"),
        ({"soup-2.0.dist-info/RECORD": OWNS.replace("\n", "\r\n")}, "soup"),
        ({"Soup-2.0-py3.8.egg-info/top_level.txt": "_pkg\npkg\n"}, "soup"),
        ({"soup-2.0.egg-info/installed-files.txt": "../pkg/__init__.py\n"}, "soup"),
        ({"soup.egg-info/top_level.txt": "pkg\n", "soup.egg-info/PKG-INFO": "Version: 2.0\n"}, "soup"),
        ({"PyPkg-2.0.egg-info": "Version: 2.0\n"}, "pypkg"),
        (
            {"pkg-0.1.dist-info/RECORD": "pkg-0.1.dist-info/RECORD,,\n", "soup-2.0.dist-info/RECORD": OWNS},
            "soup",
        ),
        ({"pkg-0.1.egg-info/top_level.txt": "\n", "pkg_core-2.0.egg-info/top_level.txt": "pkg"}, "pkg-core"),
        ({"pkg_plugin-0.1.dist-info/RECORD": "pkg/plugin.py,,\n", "soup-2.0.dist-info/RECORD": OWNS}, "soup"),
        ({"pkg-2.0.dist-info/METADATA": "", "pkg_lib-0.1.dist-info/METADATA": ""}, "pkg"),
    ],
)
def test_the_distribution_is_found_by_what_it_installs(files, name):
    copy = installed({**OTHERS, **files})
    assert (copy.distribution, copy.version) == (name, "2.0")


def test_another_distributions_version_is_never_taken():
    copy = installed({"pip-24.0.dist-info/RECORD": "pip/__init__.py,,\n"})
    assert (copy.distribution, copy.version, copy.record) == ("pkg", "", {})


def test_altered_files_are_those_that_contradict_a_hash():
    rows = OWNS + "pkg/unhashed.py,,\n" + record({"pkg/missing.py": ""})
    changes = {"pkg/conf.py": NEW, "pkg/unhashed.py": "x", "pkg/unlisted.py": "x"}
    copy = installed({"soup-2.0.dist-info/RECORD": rows, **changes})
    assert copy.altered([*PACKAGE, *changes, "pkg/missing.py"]) == ["pkg/conf.py"]


def test_a_likely_record_costs_no_second_pass_over_a_layer(monkeypatch):
    monkeypatch.setattr(Layer, "_extract", lambda *_: pytest.fail("a second pass"))
    files = {**PACKAGE, **OTHERS, "python_pkg-2.0.dist-info/RECORD": OWNS}
    tree = open_tree(layout("i", venv_layer(files)))
    tree.expect(Package("pkg"), PACKAGE)
    copy = tree.open(Package("pkg"))[0]
    assert (copy.distribution, set(copy.record)) == ("python-pkg", set(PACKAGE))
