"""How override reads an inventory, with real ansible-inventory as the judge."""

import json
import os
import random
from pathlib import Path

import pytest
import yaml

import neutron_patchkit as kit
from neutron_patchkit.deploy import ansible
from neutron_patchkit.deploy.inventory import PREFIX, VARIABLE, image_prefix
from tests.support import need, sh, snapshot, write

IMAGE = "registry.example/ours/neutron:main@sha256:" + "1" * 64
KEYS = ["neutron_metadata", "neutron_server"]
HOSTS = "[controllers]\nctl[1:2].example.com:22\n[computes]\nkvm1\n[cloud:children]\ncontrollers\ncomputes\n"
YAML_HOSTS = """\
all:
  children:
    cloud:
      children:
        controllers: {hosts: {"ctl[1:2].example.com": }}
        computes: {hosts: kvm1}
"""
CONTROLLERS = ["ctl1.example.com", "ctl2.example.com"]
FOR_CONTROLLERS = [
    f"group_vars/{group}{rest}"
    for group in ("all", "cloud", "controllers")
    for rest in (".yml", ".yaml", ".json", "/main.yml", "/deep/images")
]
ELSEWHERE = [
    *("group_vars/all-old.yml", "group_vars/all.yml.bak", "group_vars/all/x.yml~", "group_vars/all/.x.yml"),
    *("group_vars/all/old.d/x.yml", "group_vars/all/x.txt", "group_vars/computes.yml", "group_vars/gone"),
    *("host_vars/ctl1.example.com", "host_vars/ctl1.example.com.yml", "host_vars/kvm1/x.yml"),
    *("host_vars/ctl1.yml", "old/group_vars/all.yml"),
]
SEEDS = int(os.environ.get("INVENTORY_SEEDS", "8"))


@pytest.fixture(autouse=True)
def ini_files_count(monkeypatch):
    """Before 2.19, ansible-core passes over a folder's hosts.ini unless it is told otherwise."""
    monkeypatch.setenv(
        "ANSIBLE_INVENTORY_IGNORE", ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry"
    )


def hosts_of(*sources):
    listing = sh("ansible-inventory", *(f"--inventory={source}" for source in sources), "--list", input=b"")
    variables = json.loads(listing)["_meta"]["hostvars"]
    return {host: variables.get(host, {}) for host in (*CONTROLLERS, "kvm1")}


def generated(rng):
    """Write an inventory, and return its sources."""
    folders = ["common", "dev"][: rng.randint(1, 2)]
    files = {}
    for folder in folders:
        write(folder, rng.choice([{"hosts": HOSTS}, {"hosts.ini": HOSTS}, {"hosts.yml": YAML_HOSTS}]))
    for name, places in [(VARIABLE, FOR_CONTROLLERS), (VARIABLE, ELSEWHERE), *[(PREFIX, None)] * 3]:
        if rng.random() < 0.7:
            path = f"{rng.choice(folders)}/{rng.choice(places or FOR_CONTROLLERS + ELSEWHERE)}"
            keys = rng.sample(["horizon", "nova_api", *KEYS], rng.randint(0, 3))
            value = dict.fromkeys(keys, f"x/{len(files)}:1") if places else f"mirror{len(files)}.example/"
            files.setdefault(path, {"password": "S3CRET"})[name] = value
    for path, variables in files.items():
        flow = rng.choice([True, False, None])
        text = yaml.safe_dump(variables, default_flow_style=flow, explicit_end=rng.random() < 0.3)
        write(".", {path: json.dumps(variables) if path.endswith(".json") else text})
    return [rng.choice([Path(folder), *Path(folder).glob("hosts*")]) for folder in folders]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_generated_inventory_changes_by_our_keys_or_not_at_all(seed, monkeypatch):
    need("ansible-inventory")
    monkeypatch.setattr(ansible, "is_installed", lambda: False)  # our own reading is on trial
    sources = generated(random.Random(seed))
    files, before = snapshot("."), hosts_of(*sources)
    assert image_prefix(sources) == before[CONTROLLERS[0]].get(PREFIX, "")
    try:
        diff = kit.set_override(sources, IMAGE, keys=KEYS).diff
    except kit.PatchkitError:
        definitions = [name for name, data in files.items() if VARIABLE.encode() in data]
        reaches_all = all(VARIABLE in before[host] for host in CONTROLLERS)
        assert snapshot(".") == files and (len(definitions) > 1 or (definitions and not reaches_all))
        return
    assert "S3CRET" not in diff
    for host, variables in hosts_of(*sources).items():
        wanted = {**before[host], VARIABLE: before[host].get(VARIABLE, {}) | dict.fromkeys(KEYS, IMAGE)}
        assert variables == wanted or (host not in CONTROLLERS and variables == before[host])


@pytest.fixture
def override(patchkit):
    need("ansible-inventory")
    write("inventory", {"hosts.ini": HOSTS})
    return lambda *arguments, **options: patchkit(
        "override", "--inventory", "inventory", *arguments, **options
    )


def encrypt(path, text):
    write(".", {path: text, "password": "open sesame"})
    sh("ansible-vault", "encrypt", "--vault-password-file=password", path, input=b"")


def test_an_edit_that_an_encrypted_file_defeats_is_undone(override, monkeypatch):
    write("inventory", {"group_vars/all.yml": f"{VARIABLE}: {{}}\n"})
    encrypt("inventory/group_vars/controllers.yml", f"{VARIABLE}: {{horizon: S3CRET}}\n")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "password")
    before = snapshot("inventory")
    error = override(IMAGE, expect=1).err
    assert "wrong neutron_metadata" in error and "S3CRET" not in error and snapshot("inventory") == before


def test_a_definition_is_added_beside_a_vault_only_if_ansible_can_look_inside(override, monkeypatch):
    encrypt("inventory/group_vars/all/vault.yml", "password: S3CRET\n")
    assert "vault.yml" in override(IMAGE, expect=2).err
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "password")
    run = override(IMAGE)
    assert IMAGE in run.out and not run.err


def test_an_inventory_script_is_not_run(override):
    write("inventory", {"cloud.sh": "#!/bin/sh\ntouch ran\n"})
    Path("inventory/cloud.sh").chmod(0o755)
    assert IMAGE in override(IMAGE).out and not Path("ran").exists()


def test_a_definition_that_misses_a_controller_is_refused(override):
    write("inventory", {"host_vars/ctl1.example.com": f"{VARIABLE}: {{}}\n"})
    assert "does not reach ctl2.example.com" in override(IMAGE, expect=1).err
