import json
from pathlib import Path

import pytest

from tests.support import FIX, MOVED, NEW, OLD, PACKAGE, diff, project, write
from tests.support.images import SITE, VENV, Folder, Link, installed, layout, pull, push, skopeo, venv_layer

CONF = f"{SITE}/pkg/conf.py"
TWO = {"amd64": [venv_layer()], "arm64": [venv_layer({**PACKAGE, "pkg/conf.py": MOVED})]}


@pytest.fixture(autouse=True)
def series():
    project({"fix.patch": f"Upstream-commit: {'a' * 40}\n\n{FIX}"})


@pytest.mark.parametrize(("format", "family"), [("oci", "vnd.oci."), ("v2s2", "vnd.docker.")])
def test_each_platform_is_planned_on_its_own_files_in_the_bases_family(format, family, repository, patchkit):
    base = push(layout("base", platforms=TWO), f"{repository}/base:1", f"--format={format}")
    image = patchkit(
        "build", base, "-t", f"{repository}/ours:a", "-t", f"{repository}/more:b", "--json"
    ).json["image"]
    assert image.startswith(f"{repository}/ours:a@sha256:")
    index = json.loads(
        skopeo("inspect", "--raw", "--tls-verify=false", f"docker://{image.replace(':a@', '@')}")
    )
    assert family in index["mediaType"] and len(index["manifests"]) == 2
    for architecture, text in {"amd64": NEW, "arm64": MOVED.replace(OLD, NEW)}.items():
        manifest, config, layer = pull(f"{repository}/more:b", architecture)
        assert manifest["layers"][:-1] == pull(f"{repository}/base:1", architecture)[0]["layers"]
        assert all(
            family in each["mediaType"] for each in (manifest, manifest["config"], *manifest["layers"])
        )
        assert layer[CONF][1] == text.encode() and len(config["history"]) == len(config["rootfs"]["diff_ids"])
        labels = config["config"]["Labels"]
        assert "@".join(labels[f"org.opencontainers.image.base.{key}"] for key in ("name", "digest")) == base
        assert json.loads(labels["neutron-patchkit.patches"])[0]["upstream"] == ["a" * 40]
    patchkit("build", base, "-t", "oci:local:x")
    assert CONF in pull("oci:local:x", "arm64")[2]


def test_the_layer_has_whiteouts_and_the_bases_own_folders(patchkit):
    project({"x.patch": FIX + diff("a\n", None, "pkg/gone.py") + diff(None, "n = 1\n", "pkg/new/n.py")})
    compiled = [
        "pkg/__pycache__/conf.cpython-311.pyc",
        "pkg/__pycache__/conf.cpython-311.opt-1.pyc",
        "pkg/gone.pyc",
    ]
    files = {
        **PACKAGE,
        "pkg/gone.py": "a\n",
        "pkg/__pycache__/config.cpython-311.pyc": "",
        **dict.fromkeys(compiled, ""),
    }
    base = layout(
        "base", {VENV: Folder(0o2750, 42424)}, {f"{SITE}/pkg": Folder(0o755, 7), **venv_layer(files)}
    )
    patchkit("build", base, "-t", "oci:out:x")
    layer = pull("oci:out:x")[2]
    whiteouts = {name.removeprefix(f"{SITE}/").replace(".wh.", "") for name in layer if ".wh." in name}
    assert whiteouts == {*compiled, "pkg/gone.py", "pkg/__pycache__/gone.cpython-311.pyc"}
    assert (layer[VENV][0].mode, layer[VENV][0].uid) == (0o2750, 42424)
    assert layer[f"{SITE}/pkg/new"][0].uid == layer[f"{SITE}/pkg/new/n.py"][0].uid == 7


def test_bytecode_in_a_layer_that_was_not_read_is_hidden_too(patchkit):
    compiled = f"{SITE}/pkg/__pycache__/conf.cpython-311.pyc"
    patchkit("build", layout("base", {compiled: "old"}, venv_layer()), "-t", "oci:out:x")
    assert [name for name in pull("oci:out:x")[2] if "__pycache__" in name] == [f"{SITE}/pkg/.wh.__pycache__"]


def test_unread_bytecode_is_hidden_by_name_in_a_pycache_that_exists(patchkit):
    compiled = f"{SITE}/pkg/__pycache__/conf.cpython-311.pyc"
    top = venv_layer({**PACKAGE, "pkg/__pycache__/__init__.cpython-311.pyc": ""})
    patchkit("build", layout("base", {compiled: "old"}, top), "-t", "oci:out:x")
    assert [name for name in pull("oci:out:x")[2] if ".wh." in name] == [
        compiled.replace("/conf", "/.wh.conf")
    ]


@pytest.mark.parametrize("is_left_over", [True, False])
def test_a_new_folder_has_a_whiteout_only_over_left_over_bytecode(is_left_over, patchkit):
    project({"x.patch": diff(None, "n = 1\n", "pkg/new/n.py")})
    below = {f"{SITE}/pkg/new/__pycache__/n.cpython-311.pyc" if is_left_over else "etc/hostname": "old"}
    patchkit("build", layout("base", below, venv_layer()), "-t", "oci:out:x")
    whiteouts = [name for name in pull("oci:out:x")[2] if ".wh." in name]
    assert whiteouts == [f"{SITE}/pkg/new/.wh.__pycache__"] * is_left_over


def test_one_package_does_not_bring_back_the_pycache_that_another_hides(patchkit):
    project(
        {"x.patch": FIX.replace("pkg/conf.py", "pkg.py")},
        extra='[tool.neutron-patchkit.packages.other]\npatches = "more"',
    )
    write("more", {"x.patch": FIX.replace("pkg/conf.py", "other.py")})
    below = {f"{SITE}/other.py": OLD, f"{SITE}/__pycache__/pkg.cpython-311.pyc": "old"}
    patchkit(
        "build", layout("base", {"etc/hostname": ""}, below, venv_layer({"pkg.py": OLD})), "-t", "oci:out:x"
    )
    assert [name for name in pull("oci:out:x")[2] if "__pycache__" in name] == [f"{SITE}/.wh.__pycache__"]


def test_no_path_goes_through_a_symlink(patchkit):
    base = layout("base", {**venv_layer({}), **installed(site="opt/site"), SITE: Link("/opt/site")})
    patchkit("build", base, "-t", "oci:out:x")
    assert list(pull("oci:out:x")[2]) == ["opt", "opt/site", "opt/site/pkg", "opt/site/pkg/conf.py"]


def test_two_packages_share_the_layer(patchkit):
    project(extra='[tool.neutron-patchkit.packages.other]\npatches = "more"')
    write("more", {"x.patch": FIX.replace("pkg/", "other/")})
    base = layout("base", venv_layer({**PACKAGE, "other/__init__.py": "", "other/conf.py": OLD}))
    patchkit("build", base, "-t", "oci:out:x")
    assert {CONF, f"{SITE}/other/conf.py"} <= pull("oci:out:x")[2].keys()


def test_the_same_inputs_give_the_same_digest(patchkit, monkeypatch):
    def build(folder):
        return patchkit("build", layout(folder), "-t", f"oci:{folder}-out:x").out.partition("@")[2]

    first = build("a")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("other-cache").absolute()))
    assert build("b") == first
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    assert build("c") != first
    _, config, layer = pull("oci:c-out:x")
    assert (config["created"], layer[CONF][0].mtime) == ("1970-01-02T00:00:00Z", 86400)


def test_attestations_are_left_out_and_platforms_can_be_chosen(patchkit):
    base = layout("base", platforms={**TWO, "unknown": [{}]})

    def built(*options):
        return [
            each["platform"]
            for each in patchkit("build", base, "-t", "oci:o:x", "--json", *options).json["platforms"]
        ]

    assert built() == ["linux/amd64", "linux/arm64"]
    assert built("--platform", "linux/arm64/v8") == ["linux/arm64"]
    assert (
        "it has linux/amd64, linux/arm64"
        in patchkit("build", base, "-t", "oci:o:x", "--platform", "linux/s390x", expect=2).err
    )


def test_one_failing_platform_fails_the_build(patchkit):
    base = layout("base", platforms={**TWO, "arm64": [venv_layer({**PACKAGE, "pkg/conf.py": "x\n"})]})
    assert "linux/arm64" in patchkit("build", base, "-t", "oci:out:x", expect=1).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "destination", ["oci-archive:out.tar:localhost/x:1", "docker-archive:out.tar:localhost/x:1"]
)
def test_an_archive_loads_in_both_formats(destination, patchkit):
    patchkit("build", layout("base"), "-t", destination)
    for transport in ("oci-archive", "docker-archive"):
        assert pull(f"{transport}:out.tar:localhost/x:1")[2][CONF][1] == NEW.encode()


def test_a_layout_keeps_its_other_tags(patchkit):
    base = layout("base")
    patchkit("build", base, "-t", "oci:base:patched")
    assert (pull(base)[2][CONF][1], pull("oci:base:patched")[2][CONF][1]) == (OLD.encode(), NEW.encode())


@pytest.mark.parametrize(
    "destination", ["oci:base:base", "oci:patches:x", "oci-archive:pyproject.toml", "localhost/x"]
)
def test_a_destination_that_would_lose_something_is_refused(destination, patchkit):
    assert "error" in patchkit("build", layout("base"), "-t", destination, expect=2).err


def test_a_moving_tag_is_refused_with_the_pinned_form(repository, patchkit):
    pinned = push(layout("base"), f"{repository}/base:1")
    assert pinned in patchkit("build", f"{repository}/base:1", "-t", "oci:out:x", expect=2).err


def test_our_own_build_is_never_a_base(patchkit):
    patchkit("build", layout("base"), "-t", "oci:ours:x")
    for command in (["build", "-t", "oci:again:x"], ["bump-check"], ["bump-check", "--write"]):
        assert "our own builds" in patchkit(*command, "oci:ours:x", expect=2).err


def test_a_digest_is_staged_and_then_tagged_only_if_it_is_the_same(repository, patchkit):
    base, name = layout("base"), f"{repository}/ours:1"
    staged = patchkit("build", base, "-t", name, "--no-tag").out.strip()
    assert CONF in pull(staged.replace(":1@", "@"))[2]
    patchkit("build", base, "-t", name, "--expect", "sha256:" + "0" * 64, expect=1)
    assert "404" in patchkit("overlay", name, "-o", "out", expect=2).err
    assert patchkit("build", base, "-t", name, "--expect", staged).out.strip() == staged
    assert CONF in pull(name)[2]


def test_an_empty_series_builds_nothing(patchkit):
    project({})
    result = patchkit("build", layout("base"), "-t", "oci:out:x", "--json").json
    assert (result["image"], result["drop_override"], Path("out").exists()) == (None, True, False)


def test_one_bad_destination_moves_no_other(patchkit):
    write("bad", {"oci-layout": "{}", "index.json": "{"})
    patchkit("build", layout("base"), "-t", "oci:bad:x", "-t", "oci:good:x", expect=2)
    assert not Path("good").exists()


@pytest.mark.parametrize(
    "options",
    [["--expect", ""], ["--no-tag"], ["-t", "docker-archive:out.tar:b"], ["-t", "oci:base:localhost/x:base"]],
)
def test_options_that_would_not_do_what_they_say_are_refused(options, patchkit):
    assert patchkit("build", layout("base"), "-t", "oci-archive:out.tar:a", *options, expect=None).code
    assert not Path("out.tar").exists()


def test_the_tag_that_holds_the_base_stays(repository, patchkit):
    pinned = push(layout("base"), f"{repository}/base:1").replace(":1@", "@")
    assert "holds the base" in patchkit("build", pinned, "-t", f"{repository}/base:1", expect=2).err


@pytest.mark.parametrize(
    "login", ["bob:s3cr/et@127.0.0.1:1", "bob:s3cret@shared.invalid", "docker://bob:s3cret@x.invalid"]
)
def test_a_login_in_a_name_is_not_echoed(login, patchkit):
    for arguments in ([f"{login}/x:1", "-t", "oci:o:x"], [layout("base"), "-t", f"{login}/x:1"]):
        assert "s3cr" not in patchkit("build", *arguments, expect=2).err


def test_a_platform_whose_blobs_are_missing_can_be_left_out(patchkit):
    base = layout("base", platforms=TWO)
    next(
        path for path in Path("base/blobs/sha256").iterdir() if b'"arm64", "config"' in path.read_bytes()
    ).unlink()
    assert "missing" in patchkit("build", base, "-t", "oci:o:x", expect=2).err
    assert patchkit("build", base, "-t", "oci:o:x", "--platform=linux/amd64", "--json").json["image"]
