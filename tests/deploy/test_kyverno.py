from pathlib import Path

import pytest
import yaml

from tests.support import project, write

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
