"""What ansible-inventory says that each host gets. Its output holds secrets, so none of it is shown."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..errors import PatchkitError, Refusal
from ..runtime.process import run
from .inventory import HELM_VALUES, VARIABLE, Inventory

PROGRAM = "ansible-inventory"
_SETTINGS = (
    "ANSIBLE_INVENTORY_ENABLED=yaml,ini,toml",  # no script runs, and no plugin calls a cloud
    "ANSIBLE_INVENTORY_EXPORT=False",
    "ANSIBLE_ASK_VAULT_PASS=False",
    "ANSIBLE_VERBOSITY=0",
)

HostVariables = dict[str, dict[str, Any]]


def is_installed() -> bool:
    return bool(shutil.which(PROGRAM))


def host_variables(inventory: Inventory) -> HostVariables:
    """Return each host's variables. Empty if Ansible finds no host, or lacks a vault password."""
    sources = (f"--inventory={source.absolute()}" for source in inventory.sources)
    with suppress(PatchkitError, ValueError, KeyError):
        listing = json.loads(run(["env", *_SETTINGS, PROGRAM, *sources, "--list"]).stdout, object_hook=_plain)
        variables = listing.pop("_meta")["hostvars"]
        return {
            host: variables.get(host, {}) for group in listing.values() for host in group.get("hosts", ())
        }
    return {}


def _plain(value: dict[str, Any]) -> object:
    return value.get("__ansible_unsafe", value)


def _mapping(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def helm_tags(variables: HostVariables, hosts: set[str]) -> list[tuple[str, str, str]]:
    """Return the place, key and image of each tag in these hosts' Helm values."""
    return [
        (f"{name} of {host}", key, str(image))
        for host in sorted(hosts & variables.keys())
        for name, values in variables[host].items()
        if name.endswith(HELM_VALUES)
        for key, image in _mapping(values, "images", "tags").items()
    ]


def confirm(
    before: HostVariables, after: HostVariables, changes: Mapping[str, str | None], helm_hosts: set[str]
) -> None:
    """Refuse, unless each host's overrides differ by `changes` alone. One that runs no Helm may miss them."""
    hint = "nothing was changed: look for another definition, also in encrypted files and ansible.cfg"
    if before.keys() != after.keys():
        raise Refusal(f"{PROGRAM} could not read the edited inventory", hint=hint)
    for host in before:
        old, new = _mapping(before[host], VARIABLE), _mapping(after[host], VARIABLE)
        wanted = {key: image for key, image in {**old, **changes}.items() if image is not None}
        wrong = sorted(key for key in {*wanted, *new} if wanted.get(key) != new.get(key))
        runs_helm = host in helm_hosts or not helm_hosts & before.keys()
        if wrong and (runs_helm or new != old):
            raise Refusal(f"{PROGRAM} shows that {host} would get the wrong {', '.join(wrong)}", hint=hint)
