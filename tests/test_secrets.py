"""What stands beside our edits stays out of the output."""

from pathlib import Path

import pytest

from tests.support import MOVED, NEW, PACKAGE, project, snapshot, write

IMAGE = "registry.example/ops/neutron:main@sha256:" + "a" * 64
INVENTORIES = [
    "password: S3CRET\n",
    "password: S3CRET",
    "\ufeffpassword: S3CRET\r\natmosphere_image_overrides:\r\n  a: S3CRET\r\nother: S3CRET\r\n",
    '{"password": "S3CRET", "atmosphere_image_overrides": {"a": "S3CRET"}, "other": "S3CRET"}',
    "atmosphere_image_overrides: {nova_api: S3CRET}  # S3CRET\n",
    "atmosphere_image_overrides: {a: S3CRET, neutron_metadata: old, b: S3CRET}\n",
    "atmosphere_image_overrides:\n  neutron_metadata: old  # S3CRET\n",
]


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("text", INVENTORIES)
def test_an_inventorys_diff_shows_only_our_key(text, form, patchkit):
    write("inventory", {"group_vars/all.yml": text})
    for what in (IMAGE, "--remove"):
        run = patchkit("override", what, "--inventory", "inventory", *form)
        assert "S3CRET" not in run.out + run.err and "aaaa" in run.out


def test_the_settings_diff_shows_only_the_pin(patchkit):
    project(base=write("old", PACKAGE), top="# token S3CRET")
    write("new", {**PACKAGE, "pkg/conf.py": MOVED})
    out = patchkit("bump-check", "new", "--write", "--dry-run").out
    assert '+base = "new"' in out and "S3CRET" not in out


def test_hidden_files_of_a_copy_stay_out_unless_the_base_has_them(patchkit):
    project({}, base=write("tree", {**PACKAGE, "pkg/.shipped": "1\n"}))
    hidden = {"pkg/.env": "S3CRET\n", "pkg/.idea/a.xml": "S3CRET\n", "pkg/.shipped": "2\n"}
    write("copy", {**PACKAGE, "pkg/conf.py": NEW, **hidden})
    run = patchkit("add", "copy", "-m", "Fix")
    assert "pkg/.env" in run.err and "S3CRET" not in run.out + Path("patches/Fix.patch").read_text()
    patchkit("overlay", "-o", "out")
    assert snapshot("out") == {"pkg/conf.py": NEW.encode(), "pkg/.shipped": b"2\n"}
