from pathlib import Path

import pytest
import yaml

import neutron_patchkit as kit
from tests.support import FIX, project, snapshot, write

BASE, OURS = "ghcr.io/vexxhost/neutron", "registry.example/ours/neutron"
CONTROLS = ["Seccomp"] * 2 + ["Capabilities", "Privileged Containers"] + ["Privilege Escalation"] * 2
CONTROLS += ["Running as Non-root"] * 2 + ["Running as Non-root user"]
LISTS = ['\n        - "{}"  # the agent\n        - other/x:*', "\n      - {}", " ['{}', other/x]"]


def exception(pattern=f"{BASE}:*"):
    text = "kind: ConfigMap\n---\napiVersion: kyverno.io/v2\nkind: PolicyException\nspec:\n  podSecurity:\n"
    for number, name in enumerate(CONTROLS):
        text += f"    - controlName: {name}\n      images:{LISTS[number % 3].format(pattern)}\n"
    return (
        text + "    - controlName: Host Ports\n      images: [other/x]\n    - controlName: Host Namespaces\n"
    )


def lists():
    document = list(yaml.safe_load_all(Path("e.yaml").read_bytes()))[-1]
    return [control.get("images", []) for control in document["spec"]["podSecurity"]]


@pytest.fixture(autouse=True)
def settings():
    project(base=f"{BASE}:2024.2@sha256:{'0' * 64}", top=f'repository = "{OURS}"')


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_all_nine_lists_get_our_repository_and_no_other_does(newline, patchkit):
    original = exception().replace("\n", newline).encode()
    write(".", {"e.yaml": original})
    assert len(patchkit("kyverno", "e.yaml", "--check", "--json", expect=1).json["missing"]) == 9
    assert Path("e.yaml").read_bytes() == original
    for _ in range(2):
        patchkit("kyverno", "e.yaml")
        assert [images.count(f"{OURS}:*") for images in lists()] == [1] * 9 + [0, 0]
    patchkit("kyverno", "e.yaml", "--check")
    lines = Path("e.yaml").read_bytes().replace(f", '{OURS}:*'".encode(), b"").splitlines(True)
    assert b"".join(line for line in lines if OURS.encode() not in line) == original
    assert len(patchkit("kyverno", "e.yaml", "--remove", "--check", "--json", expect=1).json["stale"]) == 9
    for _ in range(2):
        patchkit("kyverno", "e.yaml", "--remove")
        assert Path("e.yaml").read_bytes() == original


@pytest.mark.parametrize(
    "old", ["registry.atmosphere.dev/library/neutron:*", "registry.atmosphere.dev/*", f"{BASE}:2023.2*"]
)
def test_a_base_that_has_moved_is_noticed(old, patchkit):
    write(".", {"e.yaml": exception(old)})
    assert "is not covered in 9 of the controls" in patchkit("kyverno", "e.yaml", "--check", expect=1).err
    patchkit("kyverno", "e.yaml")
    assert all({f"{BASE}:*", f"{OURS}:*"} <= set(images) for images in lists()[:9])


def test_a_shared_list_is_edited_once(patchkit):
    controls = f"  - images: &all\n    - {BASE}:*\n  - images: *all\n"
    write(".", {"e.yaml": f"kind: PolicyException\nspec:\n  podSecurity:\n{controls}"})
    patchkit("kyverno", "e.yaml")
    assert lists() == [[f"{BASE}:*", f"{OURS}:*"]] * 2


@pytest.mark.parametrize("text", ["kind: Policy\n", exception("other/y:*")])
def test_the_wrong_file_is_no_success(text, patchkit):
    write(".", {"e.yaml": text})
    assert "e.yaml" in patchkit("kyverno", "e.yaml", "--check", expect=2).err


@pytest.mark.parametrize("pattern", ["*:debug", "*@sha256:bbbb", "registry.atmosphere.dev/library/*:zed"])
def test_a_list_that_was_never_for_the_base_is_not_widened(pattern, patchkit):
    write(".", {"e.yaml": exception() + f"      images: ['{pattern}']\n"})
    patchkit("kyverno", "e.yaml")
    assert lists()[-1] == [pattern]


def matching(match, images="['ghcr.io/vexxhost/*']"):
    return f"kind: PolicyException\nspec:\n  match: {match}\n  podSecurity:\n  - images: {images}"


@pytest.mark.parametrize(
    "images",
    [
        f"[{BASE}:*]",
        f"[\n      '{BASE}:*',  # why\n    ]\n",
        f"\n    - {BASE}:*",
        f"\n    - >-\n      {BASE}:*\n",
        "[*base, x]",
        "\n    - *base\n",
    ],
)
def test_removing_undoes_adding(images, patchkit):
    original = f"\ufeffx: &base {BASE}:*\n" + matching("{}", images)
    write(".", {"e.yaml": original})
    patchkit("kyverno", "e.yaml")
    assert f"{OURS}:*" in lists()[0]
    patchkit("kyverno", "e.yaml", "--remove")
    assert Path("e.yaml").read_bytes() == original.encode()


@pytest.mark.parametrize(
    ("resources", "is_ours"),
    [
        ("namespaces: [openstack]", True),
        ("names: ['neutron-ovn-metadata-agent-default-*']", True),
        ("names: ['*metadata*', other]", True),
        ("names: ['neutron-*']", True),
        ("names: ['neutron-l3-agent*']", False),
        ("names: ['nova-*']", False),
        ("selector: {matchLabels: {application: neutron}}", True),
        ("selector: {matchLabels: {component: ovn-metadata-agent}}", True),
        ("selector: {matchLabels: {application: neutron, component: server}}", False),
        ("selector: {matchExpressions: [{key: application, operator: In, values: [nova]}]}", False),
    ],
)
@pytest.mark.parametrize("mode", ["any", "all"])
def test_only_an_exception_for_the_images_workloads_is_widened(mode, resources, is_ours, patchkit):
    write(".", {"e.yaml": matching(f"{{{mode}: [{{resources: {{{resources}}}}}]}}")})
    patchkit("kyverno", "e.yaml", expect=0 if is_ours else 2)
    assert (f"{OURS}:*" in lists()[0]) == is_ours


def test_another_service_is_never_added_and_a_mirror_is_seen_through():
    write(".", {"e.yaml": exception()})
    with pytest.raises(kit.PatchkitError, match="no control allows"):
        kit.allow_in_kyverno("e.yaml", "ghcr.io/vexxhost/nova:1", "registry.example/ours/nova")
    assert kit.allow_in_kyverno("e.yaml", f"mirror.example/{BASE}:1", OURS).controls == 9
    assert {f"mirror.example/{BASE}:*", f"{OURS}:*"} <= set(lists()[0])


def test_a_folder_follows_the_whole_project(patchkit):
    settings = ""
    for name, key in {"neutron": "neutron_l3", "nova": "nova_compute", "cinder": "cinder_api"}.items():
        settings += (
            f'[tool.neutron-patchkit.images.{name}]\nbase = "ghcr.io/vexxhost/{name}:1"\nkeys = ["{key}"]\n'
        )
        settings += f'repository = "registry.example/ours/{name}"\npackages = ["{name}"]\n'
        settings += f'[tool.neutron-patchkit.packages.{name}]\npatches = "{name}"\n'
        write(name, {"series": "fix.patch\n", "fix.patch": FIX.replace("pkg/", f"{name}/")})
    files = {
        f"{name}/e.yml": matching(f"{{any: [resources: {{names: ['{name}-*']}}]}}")
        for name in ("neutron", "nova")
    }
    write(".", {"pyproject.toml": settings})
    began = snapshot(write("policies", {**files, "template.yaml": "{{ if }}: ["}))

    def allowed():
        return {
            (file, name)
            for file, text in snapshot("policies").items()
            for name in ("neutron", "nova", "cinder")
            if f"ours/{name}".encode() in text
        }

    patchkit("kyverno", "policies", "--only", "cinder")
    assert not allowed()
    patchkit("kyverno", "policies")
    assert allowed() == {("neutron/e.yml", "neutron"), ("nova/e.yml", "nova")}
    write("nova", {"series": ""})
    assert (
        "still has registry.example/ours/nova:*" in patchkit("kyverno", "policies", "--check", expect=1).out
    )
    patchkit("kyverno", "policies")
    assert allowed() == {("neutron/e.yml", "neutron")}
    patchkit("kyverno", "policies/neutron/e.yml", "policies/nova", "--remove")
    assert snapshot("policies") == began


@pytest.mark.parametrize("images", [f"[{OURS}:*]", f"[&ours {OURS}:*, x]\n  - images: [*ours, y]"])
def test_a_removal_that_would_break_the_file_is_left_to_a_person(images, patchkit):
    write(".", {"e.yaml": matching("{}", images)})
    assert "by hand" in patchkit("kyverno", "e.yaml", "--remove", expect=2).err
    assert Path("e.yaml").read_text() == matching("{}", images)
