import json
import tarfile
from pathlib import Path

import pytest

from neutron_patchkit.checks import engines
from neutron_patchkit.project.source_url import source_url
from tests.support import NEW, PACKAGE, need, project, sh, write
from tests.support.images import layout, pull, skopeo, venv_layer

SOURCE, REVISION = "org.opencontainers.image.source", "org.opencontainers.image.revision"
OURS = "https://github.com/Ops/cloud"


@pytest.mark.parametrize("lacks", ["manifest", "config", "layer"])
def test_an_archive_with_one_platforms_blobs(lacks, patchkit):
    project()
    fixed = venv_layer({**PACKAGE, "pkg/conf.py": NEW})
    image = layout("i", platforms={"amd64": [venv_layer()], "arm64": [fixed]})
    entry = json.loads(skopeo("inspect", "--raw", image))["manifests"][1]
    manifest = pull(image, "arm64")[0]
    gone = {"manifest": entry, "config": manifest["config"], "layer": manifest["layers"][0]}[lacks]
    Path("i/blobs/sha256", gone["digest"][7:]).unlink()
    with tarfile.open("saved.tar", "w") as archive:
        archive.add("i", ".")
    saved = "docker-archive:saved.tar"
    report = patchkit("bump-check", saved, "--json").json
    assert report["patches"][0]["platforms"] == {"linux/amd64": "needed"}
    assert "linux/arm64" in report["notes"][0]
    assert "linux/arm64" in patchkit("bump-check", saved, "--write", expect=2).err
    assert "--platform" in patchkit("overlay", saved, "-o", "out", expect=2).err
    assert "--platform" in patchkit("build", saved, "-t", "oci:out:x", expect=2).err
    patchkit("build", saved, "-t", "oci:out:x", "--platform", "linux/arm64", expect=2)
    assert not Path("out").exists()
    patchkit("build", saved, "-t", "oci:out:x", "--platform", "linux/amd64")
    assert len(pull("oci:out:x")[0]["layers"]) == 2


def test_the_source_is_ours_and_the_other_annotations_stay(repository, patchkit, monkeypatch):
    project()
    vendors = {SOURCE: "https://github.com/vendor/images", REVISION: "abc", "licence": "MIT"}
    base = layout("i", platforms={"amd64": [venv_layer()]}, config={"Labels": vendors}, annotations=vendors)
    patchkit("build", base, "-t", "oci:unknown:x")
    assert SOURCE not in pull("oci:unknown:x")[1]["config"]["Labels"]
    name = f"{repository}/ours:1"
    with monkeypatch.context() as job:
        job.setenv("GITHUB_SERVER_URL", "https://github.com")
        job.setenv("GITHUB_REPOSITORY", "Ops/cloud")
        staged = patchkit("build", base, "-t", name, "--no-tag").out.strip()
    sh("git", "init", "-q")
    sh("git", "remote", "add", "origin", "git@github.com:Ops/cloud.git")
    patchkit("build", base, "-t", name, "--expect", staged)
    index = json.loads(skopeo("inspect", "--raw", "--tls-verify=false", f"docker://{name}"))
    manifest, config, _ = pull(name)
    assert manifest["annotations"][SOURCE] == OURS
    for notes in (index["annotations"], config["config"]["Labels"]):
        assert (notes[SOURCE], notes["licence"], notes.get(REVISION)) == (OURS, "MIT", None)


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("https://user:p@ss@github.com/Ops/cloud.git", OURS),
        ("https://token@GitHub.com/Ops/cloud/?private_token=secret", OURS),
        ("ssh://git@github.com:22/Ops/cloud.git", OURS),
        ("https://git.example:8443/a/b/c", "https://git.example:8443/a/b/c"),
        ("https://user:12/34@github.com/Ops/cloud", ""),
        ("https://user:12/3?4@github.com/Ops/cloud", ""),
        ("/srv/git/cloud", ""),
        ("file:///srv/git/cloud", ""),
    ],
)
def test_the_source_has_no_login_and_no_local_path(remote, address, monkeypatch):
    monkeypatch.setenv("CI_PROJECT_URL", remote)
    assert source_url(Path()) == address


def test_an_engine_gets_a_layout_whose_path_has_capitals(tmp_path, monkeypatch):
    need("buildah", root=True)
    storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/graph"\nrunroot = "{tmp_path}/run"\n'
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(write(tmp_path, {"conf": storage}) / "conf"))
    monkeypatch.setattr(engines.shutil, "which", lambda name: name == "buildah")
    # The image has no Python, so mounting its container stands in for running it.
    monkeypatch.setattr(engines, "ask", lambda command, request: sh("buildah", "mount", command[3]).strip())
    assert engines.ask_image(layout("My Cloud/Image"), "", "python3", {}).startswith(f"{tmp_path}/graph")
