"""The README's way from an empty folder to an inventory, and its upgrade report, on stand-in images."""

import re
import shlex
from pathlib import Path

import yaml

from tests.support import NEW, OLD, ROOT, diff, write
from tests.support.clouds import collection, service_image

README = (ROOT / "README.md").read_text()


def release(folder, repository, version, files):
    """Return a collection with an image for each service in `files`."""
    return collection(
        folder,
        {
            f"{name}_api": service_image(folder, f"{repository}/{name}:{version}", name, version, more=own)
            for name, own in files.items()
        },
    )


def test_the_commands_lead_from_an_empty_folder_to_an_inventory(repository, patchkit, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside"), {"inventory/hosts": "ctl1\n"})
    words = {
        "atmosphere:COLLECTION": release(outside, repository, "1", {"neutron": {}, "cinder": {}}),
        "registry.example/ops": f"{repository}/ops",
        "DIR": outside / "inventory",
    }
    for line in re.search(r"```sh\n(patchkit init .*?)```", README, re.S)[1].splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        if "FIX" in arguments:
            words["FIX"] = outside / "fix.patch"
            words["FIX"].write_text(diff(OLD, NEW, f"{arguments[-1]}/conf.py"))
        patchkit(*(words.get(word, word) for word in arguments))
    [variables] = outside.glob("inventory/group_vars/all/*")
    overrides = yaml.safe_load(variables.read_text())["atmosphere_image_overrides"]
    assert {key: image.partition("@")[0] for key, image in overrides.items()} == {
        f"{name}_api": f"{repository}/ops/{name}:v1" for name in ("neutron", "cinder")
    }


def test_the_upgrade_report_has_the_form_that_is_printed(repository, patchkit, tmp_path_factory):
    shown = re.search(r"```text\n\$ patchkit bump-check .*?\n(.*?)```", README, re.S)[1]
    table, advice = shown.split("…\n")
    old, new, patches = {}, {}, []
    for number, row in enumerate(table.splitlines()[1:]):
        image, _, name, verdict, _ = row.split()
        path = f"{image}/module{number}.py"
        old.setdefault(image, {})[path] = OLD
        new.setdefault(image, {})[path] = NEW if verdict == "contained" else OLD
        patches.append(write("inbox", {name: diff(OLD, NEW, path)}) / name)
    before = release(tmp_path_factory.mktemp("old"), repository, "1", old)
    after = release(tmp_path_factory.mktemp("new"), repository, "2", new)
    patchkit("init", before, "--only", *old, "--registry", f"{repository}/ops")
    for patch in patches:
        patchkit("add", patch)
    printed = patchkit("bump-check", after, "--write").out
    assert printed.startswith(table) and printed.endswith(advice)
    assert Path("patches/neutron/series").read_text() == ""
