import os
from pathlib import Path

import pytest

import neutron_patchkit as kit
from neutron_patchkit.project.discovery import clone_url
from tests.support import OLD, diff, snapshot, write
from tests.support.clouds import collection, service_image

DOCS = "Home-page: https://docs.openstack.org/{}/latest/\n"


@pytest.fixture(scope="module")
def bases(registry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    return {
        name: service_image(folder, f"{registry}/init/{name}:2024.2", package, version, DOCS.format(name))
        for name, package, version in [
            ("neutron", "neutron", "25.1.0"),
            ("octavia", "octavia", "15.0.0"),
            ("ovn", "other", "1.0"),
        ]
    }


@pytest.fixture
def init(bases, patchkit, tmp_path_factory):
    keys = {
        "neutron_server": bases["neutron"],
        "neutron_coredns": "127.0.0.1:1/coredns:1",
        "ovn_logging_parser": bases["neutron"],
        "neutron_old": f"127.0.0.1:1/neutron:1@sha256:{'0' * 64}",
        "octavia_api": bases["octavia"],
        "ovn_northd": bases["ovn"],
    }
    source = collection(tmp_path_factory.mktemp("collection"), keys)

    def run(*arguments, registry="127.0.0.1:1/ops", expect=0):
        return patchkit("init", source, "--registry", registry, "--only", *arguments, expect=expect)

    return run


def test_an_empty_folder_becomes_a_project(init, bases):
    run = init("neutron", "octavia", "--only", "neutron")
    neutron, octavia = kit.load_settings().images
    assert (neutron.base, neutron.repository) == (bases["neutron"], "127.0.0.1:1/ops/neutron")
    assert (neutron.keys, octavia.keys) == (("neutron_server", "ovn_logging_parser"), ("octavia_api",))
    [series] = octavia.series()
    assert (series.folder, series.patches) == (Path("patches/octavia"), ())
    assert series.package.upstream == "https://opendev.org/openstack/octavia"
    assert "15.0.0 (2024.2 Dalmatian)" in run.out
    assert "neutron_old" in run.err


def test_the_bases_come_from_the_inventorys_mirror(repository, patchkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirrored")
    base = service_image(folder, f"{repository}/vendor.invalid/nova:2024.2", "nova", "30.0.0")
    source = collection(folder, {"nova_api": base.removeprefix(f"{repository}/")})
    write("inventory", {"hosts": "ctl1\n", "group_vars/all.yml": f"atmosphere_image_prefix: {repository}/\n"})
    patchkit("init", source, "--only", "nova", "--registry", "127.0.0.1:1/ops", "--inventory", "inventory")
    assert kit.load_settings().base == base


def test_a_dry_run_writes_nothing(init):
    assert "+[tool.neutron-patchkit.images.neutron]" in init("neutron", "--dry-run").out
    assert not os.listdir()


@pytest.mark.parametrize(
    ("name", "prefix", "cause"),
    [
        ("neutorn", "127.0.0.1:1/ops", "such as neutron"),
        ("neutron_server", "127.0.0.1:1/ops", "such as neutron"),
        ("ovn", "127.0.0.1:1/ops", "has no package ovn"),
        ("coredns", "127.0.0.1:1/ops", "only a tag"),
        ("neutron", "https://me:secret@127.0.0.1:1/ops", "not a registry prefix"),
        ("neutron", "ops", "not a registry prefix"),
    ],
)
def test_one_bad_argument_writes_nothing(init, name, prefix, cause):
    error = init("octavia", name, registry=prefix, expect=2).err
    assert cause in error
    assert "secret" not in error
    assert not os.listdir()


def test_builds_never_go_to_the_vendors_repository(init, registry):
    assert "where the base comes from" in init("neutron", registry=f"{registry}/init/", expect=2).err


@pytest.mark.parametrize("before", ['[project]\nname = "x"  # ours', "\ufeff[tool.ruff]\r\nfix = true\r\n"])
def test_what_is_there_stays(init, before):
    fix = diff(OLD, OLD + "x = 1\n", "neutron/conf.py")
    mine = {"pyproject.toml": before, ".gitignore": "venv", ".gitlab-ci.yml": "a: {script: b}\n"}
    write(".", {**mine, "patches/neutron/fix.patch": fix})
    assert "include: .gitlab/patchkit.yml" in init("neutron").err
    first = snapshot(".")
    assert all(first[name].startswith(text.encode()) for name, text in mine.items())
    assert first[".gitlab-ci.yml"].decode() == mine[".gitlab-ci.yml"]
    assert first[".gitignore"].startswith(b"venv\n")
    assert len(kit.load_settings().series()[0].patches) == 1

    assert "nothing to add" in init("neutron").out
    assert snapshot(".") == first
    init("neutron", "octavia")
    second = snapshot(".")
    assert second["pyproject.toml"].startswith(first["pyproject.toml"])
    assert {name for name in second if second[name] != first.get(name)} == {
        "pyproject.toml",
        "patches/octavia/series",
    }
    assert [image.name for image in kit.load_settings().images] == ["neutron", "octavia"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pyproject.toml": "[project"}, "not valid TOML"),
        ({"pyproject.toml": "tool = {ruff = {}}\n"}, "cannot take the new tables"),
        ({"pyproject.toml": '[tool.neutron-patchkit.packages.neutron]\npatches = "p"\n'}, "short form"),
        ({"patches": "a file"}, "patches"),
        ({"patches/neutron/notes.txt": ""}, "neither a series file"),
    ],
)
def test_what_cannot_be_added_to_is_left_alone(init, files, cause):
    before = snapshot(write(".", files))
    assert cause in init("neutron", expect=2).err
    assert snapshot(".") == before


def test_a_distribution_with_several_packages_gets_a_series_for_each(repository, patchkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("horizon")
    more = {"openstack_dashboard/__init__.py": ""}
    base = service_image(folder, f"{repository}/horizon:main", "horizon", "25.1.0", more=more)
    run = patchkit(
        "init", collection(folder, {"horizon": base}), "--only", "horizon", "--registry", "127.0.0.1:1"
    )
    packages = kit.load_settings().packages
    assert {name: each.project for name, each in packages.items()} == dict.fromkeys(
        ["horizon", "openstack_dashboard"], "horizon"
    )
    assert "set `upstream`" in run.err


@pytest.mark.parametrize(
    ("files", "prefix", "pipeline"),
    [
        ({}, "127.0.0.1:1/ops", ".gitlab-ci.yml"),
        ({}, "ghcr.io/ops", ".github/workflows/patchkit.yml"),
        ({".git/config": "url = git@github.com:o/r"}, "127.0.0.1:1/ops", ".github/workflows/patchkit.yml"),
        ({".git/config": "url = git@gitlab.example:o/r"}, "ghcr.io/ops", ".gitlab-ci.yml"),
    ],
)
def test_the_pipeline_suits_the_repository(init, files, prefix, pipeline):
    write(".", files)
    init("neutron", registry=prefix)
    assert Path(pipeline).exists()


@pytest.mark.parametrize(
    ("metadata", "url"),
    [
        (DOCS.format("oslo.messaging"), "https://opendev.org/openstack/oslo.messaging"),
        ("Project-URL: Homepage, https://docs.openstack.org/nova\r\n", "https://opendev.org/openstack/nova"),
        (
            DOCS.format("x") + "Project-URL: Source Code, https://opendev.org/a/b/\n",
            "https://opendev.org/a/b",
        ),
        ("Home-page: http://git.openstack.org/cgit/openstack/heat\n", "https://opendev.org/openstack/heat"),
        ("Home-page: https://github.com/a/b.js/tree/main#readme\n", "https://github.com/a/b.js"),
        ("Project-URL: Repository, https://git.example/a/b/c/-/tree/main\n", "https://git.example/a/b/c"),
        ("Home-page: https://www.openstack.org/\n\nHome-page: https://github.com/a/b\n", ""),
        ("Project-URL: Source, ext::sh -c id\n", ""),
        ("Project-URL: Funding, https://github.com/a/b\n", ""),
    ],
)
def test_upstream_is_an_address_that_git_can_clone(metadata, url):
    assert clone_url(metadata) == url


def test_an_image_without_a_package_of_its_name_gets_advice_that_init_can_follow(init):
    error = init("ovn", expect=2).err
    assert "leave ovn out of --only" in error and "--package" not in error
