"""override --tag and --check, on a real registry."""

from pathlib import Path

import pytest
import yaml

from tests.support import FIX, MOVED, PACKAGE, snapshot, write
from tests.support.images import layout, push, venv_layer

ALL = "inventory/group_vars/all.yml"
VARIABLE = "atmosphere_image_overrides"
START = f"{VARIABLE}:\n  horizon: x/horizon:1\n"
VALUES = "# ours\nconf:\n  password: S3CRET\n"


@pytest.fixture
def cloud(repository, patchkit):
    """Two images, each built as :1. Returns their references."""
    base = push(layout("base", venv_layer()), f"{repository}/base:1")
    settings = "".join(
        f'[tool.neutron-patchkit.images.{name}]\nbase = "{base}"\nrepository = "{repository}/{name}"\n'
        f'packages = ["{name}"]\nkeys = ["{name}_api", "{name}_db_sync"]\n'
        f'values = {{"values.yml" = ["images.tags.{name}"]}}\n'
        f'[tool.neutron-patchkit.packages.{name}]\npackage = "pkg"\n'
        for name in ("cinder", "nova")
    )
    write(".", {"pyproject.toml": settings, ALL: START, "values.yml": VALUES})
    built = {}
    for name in ("cinder", "nova"):
        write(f"patches/{name}", {"series": "fix.patch\n", "fix.patch": FIX})
    for name in ("cinder", "nova"):
        built[name] = patchkit("build", "--only", name, "-t", f"{repository}/{name}:1", "--json").json[
            "image"
        ]
    return built


@pytest.fixture
def override(patchkit):
    return lambda *arguments, **options: patchkit(
        "override", *arguments, "--inventory", "inventory", **options
    )


def overrides():
    return yaml.safe_load(Path(ALL).read_text())[VARIABLE]


def test_each_image_goes_to_its_own_keys_and_paths_until_it_needs_no_patch(cloud, override):
    assert "nothing names a build" in override("--check", expect=1).out
    assert "S3CRET" not in override("--tag", "1").out
    assert overrides() == {"horizon": "x/horizon:1"} | {
        f"{name}_{job}": image for name, image in cloud.items() for job in ("api", "db_sync")
    }
    assert yaml.safe_load(Path("values.yml").read_text())["images"] == {"tags": cloud}
    override("--check")
    override("--check", "--tag", "1")
    write("patches", {"nova/series": "", "cinder/series": ""})
    override("--check", expect=1)
    override("--tag", "never-built", "--only", "nova")
    assert set(overrides()) == {"horizon", "cinder_api", "cinder_db_sync"}
    override("--tag", "never-built")
    assert (Path(ALL).read_text(), Path("values.yml").read_text()) == (START, VALUES)
    override("--check")


@pytest.mark.parametrize("change", ["patch", "base", "tag"])
def test_a_stale_build_changes_nothing(change, cloud, override, repository):
    override("--tag", "1")
    if change == "patch":
        write("patches/nova", {"fix.patch": f"Reworded\n\n{FIX}"})
    elif change == "base":
        newer = push(layout("newer", venv_layer({**PACKAGE, "pkg/conf.py": MOVED})), f"{repository}/base:2")
        lines = Path("pyproject.toml").read_text().splitlines()
        write(".", {"pyproject.toml": "\n".join([lines[0], f'base = "{newer}"', *lines[2:]])})
    override("--check", expect=int(change != "tag"))
    write(".", {ALL: START})
    before = snapshot(".")
    error = override("--tag", "2" if change == "tag" else "1", expect=1).err
    assert {"patch": "another version", "base": "another base", "tag": "does not exist"}[change] in error
    assert snapshot(".") == before


def test_a_leftover_key_goes_and_somebody_elses_image_stays(cloud, override):
    write(".", {ALL: f"{START}  nova_api: other.example/nova:1\n  old: {cloud['nova']}\n"})
    write("patches", {"nova/series": ""})
    assert "old" in override("--check", "--only", "nova", expect=1).out
    assert "nova_api stays" in override("--tag", "1", "--only", "nova").err
    assert overrides() == {"horizon": "x/horizon:1", "nova_api": "other.example/nova:1"}


def test_an_image_is_told_by_its_repository(cloud, override):
    override(cloud["nova"])
    assert set(overrides()) == {"horizon", "nova_api", "nova_db_sync"}
    override(cloud["nova"].replace("/nova:", "/glance:"), expect=2)
    override("--remove")
    assert Path(ALL).read_text() == START


def test_values_alone_need_no_inventory(cloud, patchkit):
    assert "--inventory" in patchkit("override", "--tag", "1", expect=2).err
    lines = Path("pyproject.toml").read_text().splitlines(keepends=True)
    write(".", {"pyproject.toml": "".join(line for line in lines if not line.startswith("keys"))})
    patchkit("override", "--tag", "1")
    patchkit("override", "--check")
    assert cloud["cinder"] in Path("values.yml").read_text()


@pytest.mark.parametrize(("option", "status"), [("--check", 1), ("--dry-run", 0)])
def test_looking_writes_and_deletes_nothing(option, status, cloud, override):
    write("inventory", {".a.patchkit-undo": "", "group_vars/.all.yml.patchkit-undo": ""})
    before = snapshot(".")
    assert cloud["nova"] in override("--tag", "1", option, expect=status).out
    assert snapshot(".") == before


@pytest.mark.parametrize("path", ["images.tags.cinder", "images.tags", "conf.password.x", "conf", "a..b"])
def test_a_path_that_cannot_hold_an_image_changes_nothing(path, cloud, override):
    write(".", {"pyproject.toml": Path("pyproject.toml").read_text().replace("images.tags.nova", path)})
    before = snapshot(".")
    assert "S3CRET" not in override("--tag", "1", expect=2).err and snapshot(".") == before
