import gzip
import tarfile
from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.trees import open_tree
from tests.support import MOVED, NEW, OLD, PACKAGE, diff, project
from tests.support.images import SITE, VENV, Folder, Link, installed, layout, skopeo, tar, venv_layer

CONF = f"{SITE}/pkg/conf.py"
SYSTEM = "usr/lib/python3/dist-packages"
OTHER = {**PACKAGE, "pkg/conf.py": MOVED}


@pytest.fixture(autouse=True)
def series():
    project()


def base_text(image):
    series, tree = kit.load_series("patches", "pkg"), open_tree(image)
    kit.plan(series, tree)
    return tree.open(series.package)[0].read(["pkg/conf.py"])["pkg/conf.py"].data.decode()


@pytest.mark.parametrize("compression", ["+gzip", "+zstd", ""])
def test_the_top_layer_wins(compression):
    assert base_text(layout("i", venv_layer(), {f"./{CONF}": MOVED}, compression=compression)) == MOVED


@pytest.mark.parametrize(
    "top",
    [
        {f"{SITE}/pkg/.wh.conf.py": ""},
        {f"{SITE}/pkg/__init__.py": "", f"{SITE}/pkg/.wh..wh..opq": ""},
        {f"{SITE}/.wh.pkg": "", f"{SITE}/pkg/__init__.py": ""},
    ],
    ids=["whiteout", "opaque", "folder made anew"],
)
def test_a_hidden_file_is_gone(top):
    with pytest.raises(kit.ApplyError, match="no such file"):
        base_text(layout("i", venv_layer(), top))


@pytest.mark.parametrize(
    "top",
    [
        [(CONF, MOVED), (f"{SITE}/pkg/.wh.conf.py", "")],
        [(CONF, "early"), (CONF, MOVED)],
        [("opt/real.py", MOVED), (CONF, Link("opt/real.py", tarfile.LNKTYPE))],
        [("opt/real.py", MOVED), (CONF, Link("/opt/../opt/real.py"))],
        [(f"{VENV}/lib64", Link("lib")), (CONF.replace("/lib/python", "/lib64/python"), MOVED)],
        [*installed(OTHER, "opt").items(), (f"{SITE}/pkg", Link("/opt/pkg"))],
    ],
    ids=[
        "whiteout spares its own layer",
        "twice",
        "hard link",
        "symlink",
        "through a symlink",
        "linked package",
    ],
)
def test_links_and_repeats_read_as_they_unpack(top):
    assert base_text(layout("i", venv_layer(), top)) == MOVED


def test_every_gzip_member_is_read_and_a_bad_crc_is_not_ignored():
    layer = [*venv_layer().items(), (CONF, MOVED)]
    assert (
        base_text(
            layout("i", layer, pack=lambda data: gzip.compress(data[:2048]) + gzip.compress(data[2048:]))
        )
        == MOVED
    )
    with pytest.raises(kit.PatchkitError, match="damaged"):
        base_text(layout("j", pack=lambda data: gzip.compress(data)[:-8] + bytes(8)))


def test_a_blob_that_does_not_match_its_digest_is_refused():
    image = layout("i", compression="")
    blob = next(path for path in Path("i/blobs/sha256").iterdir() if OLD.encode() in path.read_bytes())
    blob.write_bytes(blob.read_bytes().replace(b"import os", b"import re"))
    with pytest.raises(kit.PatchkitError, match="does not match its digest"):
        base_text(image)


def test_layers_below_the_answer_are_not_read():
    assert base_text(layout("i", b"not even a tar", venv_layer())) == OLD


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ([f"PATH=/{VENV}/bin:/usr/bin"], OLD),
        (["PATH=/usr/bin"], MOVED),
        ([f"PATH=/{VENV}/bin", f"PYTHONPATH=/{SYSTEM}"], MOVED),
    ],
)
def test_of_two_copies_the_one_that_python_imports_is_taken(env, expected):
    system = {"usr/bin/python3.11": "", "usr/bin/python3": Link("python3.11"), **installed(OTHER, SYSTEM)}
    assert base_text(layout("i", system, venv_layer(), env=env)) == expected


@pytest.mark.parametrize(
    ("extra", "env"),
    [
        ({}, ["PATH=/nowhere"]),
        ({f"{SITE}/x.pth": f"import sys; sys.path.insert(0, '/{SYSTEM}')"}, [f"PATH=/{VENV}/bin"]),
    ],
)
def test_two_copies_and_no_way_to_tell_is_an_error(extra, env):
    with pytest.raises(kit.PatchkitError, match="2 copies"):
        base_text(layout("i", installed(OTHER, SYSTEM), venv_layer() | extra, env=env))


def test_a_symlink_loop_is_refused():
    with pytest.raises(kit.PatchkitError, match="symlinks in a row"):
        base_text(layout("i", venv_layer(), {CONF: Link("conf.py")}))


@pytest.mark.parametrize("transport", ["oci-archive", "docker-archive"])
def test_archives_are_trees(transport):
    skopeo("copy", layout("i", {"etc": Folder()}, venv_layer()), f"{transport}:saved.tar:localhost/x:1")
    assert base_text(f"{transport}:saved.tar") == base_text(f"{transport}:saved.tar:localhost/x:1") == OLD


def test_the_override_stays_unless_every_platform_has_the_patch(patchkit):
    image = layout(
        "i", platforms={"amd64": [venv_layer({**PACKAGE, "pkg/conf.py": NEW})], "arm64": [venv_layer()]}
    )
    report = patchkit("bump-check", image, "--json", expect=1).json
    assert report["patches"][0]["platforms"] == {"linux/amd64": "contained", "linux/arm64": "needed"}
    assert (report["patches"][0]["verdict"], report["drop_override"]) == ("partial", False)


def test_an_overlay_needs_the_platforms_to_agree(patchkit):
    image = layout("i", platforms={"amd64": [venv_layer(OTHER)], "arm64": [venv_layer()]})
    assert "--platform" in patchkit("overlay", image, "-o", "out", expect=2).err
    patchkit("overlay", image, "-o", "out", "--platform", "linux/arm64")
    assert Path("out/pkg/conf.py").read_text() == NEW


def test_a_file_that_the_first_pass_did_not_keep_is_read_in_a_second():
    image = layout("i", tar(venv_layer({**PACKAGE, "pkg/late.py": "a\n"})))
    base_text(image)
    project({"x.patch": diff("a\n", "a()\n", "pkg/late.py")})
    assert kit.plan(kit.load_series("patches", "pkg"), image).files["pkg/late.py"].data == b"a()\n"


DEBIAN = {"usr/bin/python3.11": "", "usr/bin/python3": Link("python3.11"), **installed(OTHER, SYSTEM)}
IN_SRC = installed(OTHER, "src")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (DEBIAN | IN_SRC, {"config": {"WorkingDir": "/src"}}),
        (venv_layer() | IN_SRC, {"config": {"WorkingDir": "/src"}}),
        (venv_layer() | IN_SRC | {f"{SITE}/x.pth": "import sys; sys.path.insert(0, '/src')"}, {}),
        (DEBIAN | venv_layer({"x.pth": "/src"}) | IN_SRC, {}),
        (DEBIAN | IN_SRC | {"usr/local/lib/python3.11/dist-packages/easy-install.pth": "/src"}, {}),
        (DEBIAN | installed(OTHER, "opt/u/lib/python3.11/site-packages"), {"env": ["PYTHONUSERBASE=/opt/u"]}),
    ],
    ids=["working folder", "working folder and venv", "sys.path", "editable", "easy-install", "user base"],
)
def test_a_copy_that_could_come_first_is_an_error(files, options):
    with pytest.raises(kit.PatchkitError, match="2 copies"):
        base_text(layout("i", files, **options))


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (DEBIAN | venv_layer(), {"env": [], "config": {"Entrypoint": [f"/{VENV}/bin/agent"]}}),
        (DEBIAN | installed(site="app"), {"env": ["PYTHONPATH=:/extra"], "config": {"WorkingDir": "/app"}}),
        (DEBIAN | IN_SRC | installed(site="usr/local/lib/python3.11/dist-packages"), {}),
        (
            DEBIAN
            | {
                "usr/local/bin/python3": Link("python3.12"),
                **installed(site="usr/local/lib/python3.12/site-packages"),
            },
            {"env": []},
        ),
    ],
    ids=["entry point", "empty PYTHONPATH entry", "pip over Debian", "python:slim"],
)
def test_the_copy_that_runs_is_taken(files, options):
    assert base_text(layout("i", files, **options)) == OLD


def test_an_overlay_sees_bytecode_below_a_second_copy_of_the_sources(patchkit):
    unchecked = {f"{SYSTEM}/pkg/__pycache__/conf.cpython-311.pyc": b"....\1\0\0\0"}
    assert (
        "FILE.tar" in patchkit("overlay", layout("i", DEBIAN | unchecked, DEBIAN), "-o", "out", expect=1).err
    )


def test_bytecode_under_a_prefix_is_refused():
    env = [f"PATH=/{VENV}/bin", "PYTHONPYCACHEPREFIX=/pyc"]
    with pytest.raises(kit.Refusal, match="bytecode in /pyc"):
        base_text(layout("i", venv_layer() | {f"pyc/{SITE}/pkg/conf.cpython-311.pyc": ""}, env=env))
