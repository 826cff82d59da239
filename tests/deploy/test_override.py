import json
from pathlib import Path

import pytest
import yaml

from tests.support import need, project, sh, snapshot, write

IMAGE = "registry.example/ours/neutron:main@sha256:" + "1" * 64
NEWER = IMAGE.replace("1111", "2222")
ALL = "inventory/group_vars/all/all.yml"
VARIABLE = "atmosphere_image_overrides"
USUAL = f"""\
---
secret: !vault |
  $ANSIBLE_VAULT;1.1;AES256
  6162
{VARIABLE}:  # ours
    # needed until 2025.1
    nova_api:   "x/nova:1"
    glance: >-
      x/glance:1

other: [1,2]
"""
FORMS = {
    "usual": USUAL,
    "CRLF and BOM": "\ufeff" + USUAL.replace("\n", "\r\n"),
    "no final newline": f"{VARIABLE}:\n  nova_api: x",
    "empty": f"{VARIABLE}: {{}}\n",
    "flow": f"{VARIABLE}: {{ nova_api: x }}  # one\n",
    "JSON": json.dumps({VARIABLE: {"nova_api": "x"}}, indent=2),
    "only comments": f"{VARIABLE}:\n  # nova_api: x\nother: 1\n",
    "no value": f"{VARIABLE}:\nother: 1\n",
    "absent": "other: 1\n",
    "absent, no final newline": "other: 1",
    "empty file": "",
}


def overrides(path=ALL):
    return yaml.load(Path(path).read_bytes(), yaml.BaseLoader)[VARIABLE]


@pytest.fixture
def override(patchkit):
    return lambda *arguments, **options: patchkit(
        "override", *arguments, "--inventory", "inventory", **options
    )


@pytest.mark.parametrize("form", FORMS)
def test_set_change_and_remove_leave_the_file_as_it_began(form, override):
    write(".", {ALL: FORMS[form]})
    assert IMAGE in override(IMAGE, "--dry-run").out and Path(ALL).read_bytes() == FORMS[form].encode()
    for image in (IMAGE, IMAGE, NEWER):
        override(image)
        assert overrides()["neutron_metadata"] == image
    assert ("nova_api" in overrides()) == (form in [*list(FORMS)[:3], "flow", "JSON"])
    for _ in range(2):
        override("--remove")
        assert Path(ALL).read_bytes() == FORMS[form].encode()


@pytest.mark.parametrize("files", [{ALL: USUAL}, {"inventory/group_vars/all.yml": "a: 1\n"}, {}])
def test_ansible_sees_the_override(files, override):
    need("ansible-inventory")
    before = snapshot(write(".", {"inventory/hosts.ini": "[controllers]\nctl1\n", **files}))
    override(IMAGE)
    host = json.loads(sh("ansible-inventory", "-i", "inventory/hosts.ini", "--host", "ctl1", input=b""))
    assert host[VARIABLE]["neutron_metadata"] == IMAGE
    override("--remove")
    assert snapshot(".") == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("host_vars/ctl1", f"{VARIABLE}: {{}}"),
        ("group_vars/all/more.json", json.dumps({VARIABLE: {}})),
        ("hosts.yml", f"all:\n  vars:\n    {VARIABLE}: {{}}"),
        ("hosts.ini", f"[all:vars]\n{VARIABLE}={{}}"),
    ],
)
def test_a_second_definition_is_refused_by_name(name, text, override):
    before = snapshot(write(".", {ALL: USUAL, f"inventory/{name}": text}))
    error = override(IMAGE, expect=2).err
    assert name in error and "all.yml:5" in error and snapshot(".") == before


@pytest.mark.parametrize(
    "files",
    [
        {ALL: f'{VARIABLE}: "{{{{ ours }}}}"\n'},
        {ALL: f"shared: &a {{x: y}}\n{VARIABLE}: *a\n"},
        {ALL: f"{VARIABLE}: [\n"},
        {ALL: "$ANSIBLE_VAULT;1.1;AES256\n6162\n"},
        {ALL: "a: 1\n", "inventory/group_vars/all.yml": USUAL},
        {ALL: f"{VARIABLE}: " + "[" * 5000},
        {ALL: USUAL.encode("utf-16")},
    ],
    ids=["template", "alias", "broken", "encrypted", "file that Ansible ignores", "nested", "UTF-16"],
)
def test_what_cannot_be_edited_safely_is_left_alone(files, override):
    before = snapshot(write(".", files))
    assert "all.yml" in override(IMAGE, expect=2).err and snapshot(".") == before


@pytest.mark.parametrize("image", [IMAGE.partition("@")[0], IMAGE.replace(":main", ""), IMAGE + "\nx: y"])
def test_it_needs_a_tag_and_a_digest(image, override):
    write(".", {ALL: USUAL})
    assert "error" in override(image, expect=2).err


def test_the_key_that_nothing_reads_is_reported(override):
    write(".", {ALL: f"{VARIABLE}:\n  neutron_ovn_metadata: x\n"})
    assert "all.yml:2: neutron_ovn_metadata is a mistake" in override(IMAGE).err


def test_a_linked_file_stays_linked_and_keeps_its_mode(override):
    write(".", {"shared.yml": USUAL, "inventory/group_vars/all/x.yml": ""})
    Path("shared.yml").chmod(0o600)
    Path(ALL).symlink_to("../../../shared.yml")
    override(IMAGE)
    assert (
        overrides("shared.yml")["neutron_metadata"] == IMAGE
        and Path("shared.yml").stat().st_mode & 0o777 == 0o600
    )


@pytest.mark.parametrize(
    "files",
    [
        {"old/all.yml": USUAL},
        {"group_vars/all/old.bak/all.yml": USUAL},
        {"group_vars/all.yml": "a: 1\n", "group_vars/all.yaml": USUAL},
        {"production/group_vars/all.yml": USUAL},
        {"site.yml": f"- hosts: all\n  vars:\n    {VARIABLE}: {{}}\n"},
        {"group_vars/all.yml": f"common: &c\n  {VARIABLE}: {{nova_api: x}}\n<<: *c\n"},
        {"group_vars/all.yml": "password: |\n  secret"},
    ],
    ids=[
        "backup",
        "folder with a suffix",
        "second spelling",
        "nested",
        "playbook",
        "merged",
        "would change a value",
    ],
)
def test_an_edit_that_would_be_unseen_or_harmful_is_refused(files, override):
    before = snapshot(write("inventory", {"hosts.ini": "ctl1\n", **files}))
    override(IMAGE, expect=2)
    assert snapshot("inventory") == before


def test_a_definition_for_some_hosts_is_pointed_out(override):
    write(
        "inventory",
        {"hosts.yml": f"all:\n  children:\n    computes:\n      vars:\n        {VARIABLE}: {{}}\n"},
    )
    assert "some hosts only" in override(IMAGE).err


def test_removing_the_last_key_keeps_json_valid(override):
    write(".", {ALL: json.dumps({VARIABLE: {"a": "b", "neutron_metadata": IMAGE}})})
    override("--remove")
    assert json.loads(Path(ALL).read_text()) == {VARIABLE: {"a": "b"}}


def test_remove_says_that_it_cannot_see_into_an_encrypted_file(override):
    write(".", {ALL: "$ANSIBLE_VAULT;1.1;AES256\n6162\n"})
    assert "encrypted" in override("--remove").err


HELM_VALUES = {"images": {"tags": {"neutron_metadata": "x"}}}
MANY = [f"--key=key_{number}" for number in range(5)]


@pytest.mark.parametrize("form", [*FORMS.values(), "---\na: 1\n...\n", "---\n  a: 1\n", "---\n"])
def test_many_keys_come_and_go_together(form, override):
    write(".", {ALL: form})
    override(IMAGE, *MANY)
    assert list(overrides().values()).count(IMAGE) == len(MANY)
    override("--remove", *MANY)
    assert Path(ALL).read_bytes() == form.encode()


def test_secrets_between_changed_keys_stay_hidden(override):
    entries = "key_0: a, x: S3CRET, key_1: b, y: 'z,S3CRET', key_2: c"
    write(".", {ALL: f"{VARIABLE}: {{{entries}}}  # S3CRET\n"})
    for what in (IMAGE, NEWER, "--remove"):
        out = override(what, *MANY).out
        assert "S3CRET" not in out and "key_1" in out


def test_another_services_image_needs_its_keys_named(override):
    write(".", {ALL: USUAL})
    cinder = IMAGE.replace("neutron", "cinder")
    assert "--key" in override(cinder, expect=2).err
    project()
    override(cinder, expect=2)
    override(cinder, "--key", "cinder_api")
    assert overrides()["cinder_api"] == cinder and "neutron_metadata" not in overrides()


@pytest.mark.parametrize(
    ("host", "old", "start"),
    [
        ("ghcr.io", "", "{{ atmosphere_image_prefix }}"),
        ("registry.example", "", ""),
        ("registry.example", "{{atmosphere_image_prefix}}x.example/a:1", "{{atmosphere_image_prefix}}"),
        ("registry.example", "mirror.example/registry.example/a:1", "mirror.example/"),
        ("mirror.example", "{{ atmosphere_image_prefix }}x.example/a:1", ""),
    ],
)
def test_our_image_is_pulled_through_the_sites_mirror(host, old, start, override):
    write(".", {ALL: f'atmosphere_image_prefix: mirror.example/\n{VARIABLE}:\n  neutron_metadata: "{old}"\n'})
    image = IMAGE.replace("registry.example", host)
    override(image)
    assert overrides()["neutron_metadata"] == start + image


@pytest.mark.parametrize(
    "files",
    [
        {ALL: "neutron_helm_values: {images: {tags: {neutron_metadata: x}}}\n"},
        {"inventory/hosts": f"a\n[all:vars]\nneutron_helm_values={HELM_VALUES}"},
    ],
)
def test_helm_values_that_would_win_are_refused(files, override):
    write(".", files)
    assert "wins over" in override(IMAGE, expect=1).err


def test_the_unread_key_may_stand_beside_the_real_one(override):
    write(".", {ALL: USUAL})
    override(IMAGE, "--key=neutron_ovn_metadata", expect=1)
    assert not override(IMAGE, "--key=neutron_ovn_metadata", "--key=neutron_metadata").err


@pytest.mark.parametrize(("real", "link"), [("inventory", "prod"), ("prod", "inventory")])
def test_a_link_to_another_environment_is_pointed_out(real, link, override):
    write(".", {f"{real}/group_vars/all.yml": USUAL, f"{link}/group_vars/other.yml": ""})
    Path(f"{link}/group_vars/all.yml").symlink_to(f"../../{real}/group_vars/all.yml")
    assert "changes too" in override(IMAGE).err


def test_a_mapping_that_comments_keep_is_not_left_null(override):
    write(".", {ALL: f"{VARIABLE}:\n  # why\n  neutron_metadata: x\n"})
    override("--remove")
    assert Path(ALL).read_text() == f"{VARIABLE}: {{}}\n  # why\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("rest", ["", "\n", "\nother: 1\n", "  # none yet\n"])
def test_empty_braces_become_a_block_and_come_back(rest, newline, override):
    original = f"{VARIABLE}: {{}}{rest}".replace("\n", newline).encode()
    keys = ["--key", "neutron_server", "--key", "neutron_metadata"]
    write(".", {ALL: original})
    assert f"+{VARIABLE}:" in override(IMAGE, *keys).out
    assert {f"  {key}: {IMAGE}" for key in keys[1::2]} < set(Path(ALL).read_text().splitlines())
    override("--remove", *keys)
    assert Path(ALL).read_bytes() == original


@pytest.mark.parametrize("password", ["*S3CRET", "!S3CRET!x"])
def test_a_password_that_is_not_valid_yaml_stays_out_of_the_error(password, override):
    write(".", {ALL: f"password: {password}\n{VARIABLE}:\n"})
    error = override(IMAGE, expect=2).err
    assert "all.yml:1: not valid YAML" in error and "S3CRET" not in error
