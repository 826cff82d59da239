from pathlib import Path

import pytest

from tests.support import FIX, MOVED, NEW, OLD, PACKAGE, project, snapshot, write
from tests.support.images import SITE, layout, pull, push, venv_layer

VARS = "ansible_collections/vexxhost/atmosphere/roles/defaults/vars/main.yml"
INVENTORY = {"group_vars/all/all.yml": "# ours\natmosphere_image_overrides:\n  nova_api: x/nova:1  # keep\n"}


def collection(image):
    text = 'atmosphere_release: "2024.2"\n_atmosphere_images:\n'
    text += f'  neutron_metadata: "{{{{ atmosphere_image_prefix }}}}{image}"\n'
    return f"atmosphere:{write('collections', {VARS: text})}"


@pytest.fixture
def release(repository):
    def publish(tag, conf):
        layers = [venv_layer({**PACKAGE, "pkg/conf.py": conf})]
        return push(layout(tag, platforms={"amd64": layers, "arm64": layers}), f"{repository}/neutron:{tag}")

    return publish


def test_from_the_first_override_to_the_last(release, repository, patchkit):
    def build_and_override():
        image = patchkit("build", "-t", f"{repository}/ours:main").out.strip()
        patchkit("override", image, "--inventory", "inventory")
        assert image in Path("inventory/group_vars/all/all.yml").read_text()
        return pull(f"{repository}/ours:main", "arm64")[2][f"{SITE}/pkg/conf.py"][1].decode()

    first, second, third = release("2024.2", OLD), release("2025.1", MOVED), release("2025.2", NEW)
    project({"fix.patch": FIX, "fix.check.py": "def check_it(): pass\n"}, base=first)
    write(".", {"Containerfile": f"ARG BASE={first}\n"})
    began, settings = snapshot(write("inventory", INVENTORY)), Path("pyproject.toml").read_text()
    assert build_and_override() == NEW

    assert second in patchkit("bump-check", collection(second), "--write", "--dry-run").out
    assert Path("pyproject.toml").read_text() == settings
    assert "Rebuild" in patchkit("bump-check", collection(second), "--write").out
    assert Path("pyproject.toml").read_text() == settings.replace(first, second)
    assert Path("Containerfile").read_text() == f"ARG BASE={second}\n"
    assert "up to date" in patchkit("bump-check", collection(second), "--write").out
    assert build_and_override() == MOVED.replace(OLD, NEW)

    assert "Remove the image override" in patchkit("bump-check", collection(third), "--write").out
    assert snapshot("patches") == {"series": b""}
    patchkit("override", "--remove", "--inventory", "inventory")
    assert snapshot("inventory") == began


def test_write_never_drops_on_a_weaker_verdict(release, patchkit):
    project(base=release("1", OLD))
    report = patchkit(
        "bump-check", release("2", NEW.replace("nbthread 2", "nbthread 4")), "--write", "--json", expect=1
    ).json
    assert "Review fix.patch" in report["next_step"] and Path("patches/fix.patch").exists()


def test_write_never_drops_what_the_pinned_image_still_needs(release, patchkit):
    project(base=release("1", OLD))
    write("tree", {**PACKAGE, "pkg/conf.py": NEW})
    for tree in ("tree", release("2", NEW).partition("@")[0]):
        patchkit("bump-check", tree, "--write", expect=2)
        assert Path("patches/fix.patch").exists()


def test_a_collection_with_only_a_tag_sends_the_user_to_the_cluster(patchkit):
    project()
    error = patchkit(
        "bump-check", collection("registry.example/neutron:{{ atmosphere_release }}"), expect=2
    ).err
    assert "neutron:2024.2" in error and "daemonset:" in error


def test_write_needs_the_settings_own_series(release, patchkit):
    project(base=release("1", OLD))
    write("other", {"series": ""})
    assert (
        "--patches"
        in patchkit("bump-check", release("2", MOVED), "--write", "--patches", "other", expect=2).err
    )
