import sys

from neutron_patchkit.trees.metadata import parse_record
from tests.support import PACKAGE, diff, record, sh, snapshot, write

INFO = "pkg-1.0.dist-info"


def install(host):
    metadata = {f"{INFO}/METADATA": "Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\n"}
    rows = record({**PACKAGE, "pkg/gone.py": "a = 1\n", **metadata}) + f"{INFO}/RECORD,,\n"
    write(host.site, {**metadata, f"{INFO}/RECORD": rows})


def test_record_is_true_after_apply_and_after_rollback(host, patchkit):
    install(host)
    before = snapshot(host.site)
    patchkit("apply", host.tree)
    files = {path: data for path, data in snapshot(host.site).items() if "/" in path}
    listed = parse_record(files[f"{INFO}/RECORD"], "RECORD")
    assert listed.keys() == files.keys()
    assert [path for path in files if not listed[path].matches(files[path])] == [f"{INFO}/RECORD"]
    patchkit("rollback", host.tree)
    assert snapshot(host.site) == before


def test_pip_leaves_no_added_module_behind(host, patchkit):
    install(host)
    patchkit("apply", host.tree)
    sh(sys.executable, "-m", "pip", "--python", host.tree.removeprefix("python:"), "uninstall", "-y", "pkg")
    assert [path.name for path in host.site.iterdir()] == ["pkg.neutron-patchkit.json"]


def test_a_true_record_does_not_make_our_patch_look_like_upstreams(host, patchkit):
    install(host)
    patchkit("apply", host.tree)
    unmarked = write("copy", {path: data for path, data in snapshot(host.site).items() if "/" in path})
    assert patchkit("bump-check", unmarked, "--json", expect=None).json["patches"][0]["action"] == "review"


def test_a_siblings_rows_outlast_our_rollback(host, patchkit):
    install(host)
    listing = host.site / INFO / "RECORD"
    write(host.site, {"sib/__init__.py": "", listing: listing.read_text() + record({"sib/__init__.py": ""})})
    write("more", {"q.patch": diff(None, "x = 1\n", "sib/extra.py")})
    before = snapshot(host.site)
    patchkit("apply", host.tree)
    patchkit("apply", host.tree, "--package", "sib", "--patches", "more")
    patchkit("rollback", host.tree)
    assert "sib/extra.py" in listing.read_text() and "pkg/new/n.py" not in listing.read_text()
    patchkit("rollback", host.tree, "--package", "sib")
    assert snapshot(host.site) == before
