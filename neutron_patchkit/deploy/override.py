"""Our entries in an inventory's atmosphere_image_overrides."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from yaml import MappingNode

from ..errors import PatchkitError, Refusal
from ..fs.edits import Edits
from ..oci.reference import Reference, parse_reference
from . import ansible
from .hosts import Scope
from .inventory import HELM_VALUES, OWN_FILE, PREFIX, VARIABLE, Inventory, folder_of
from .keys import METADATA_AGENT
from .yamledit import edited
from .yamltext import YamlText, child, entries, is_null, text_of

Changes = Mapping[str, str | None]
"""The new text of each key. None removes it."""

_UNREAD_KEY = "neutron_ovn_metadata"
_PREFIXED = re.compile(rf"\{{\{{\s*{PREFIX}\b[^}}]*\}}\}}")
_PUBLIC_HOSTS = {
    *("docker.io", "gcr.io", "ghcr.io", "public.ecr.aws", "quay.io"),
    *("registry.atmosphere.dev", "registry.gitlab.com", "registry.k8s.io"),
}


def named_image(text: str, prefix: str = "") -> Reference | None:
    """Return the image that an entry names, if it plainly names one."""
    with suppress(PatchkitError):
        return parse_reference(_PREFIXED.sub("", text, count=1).removeprefix(prefix))
    return None


class Overrides:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._definitions = inventory.definitions()
        self._found = self._definitions[0] if self._definitions else None
        node = self._found.node if self._found else None
        if self._found and not is_null(node) and not isinstance(node, MappingNode):
            hint = "write it as a mapping of keys to images"
            raise PatchkitError(f"{VARIABLE} is not a plain mapping", where=self._found.place, hint=hint)
        self.entries = {key: text_of(value) for key, value in entries(node).items()}
        prefix = inventory.winner(PREFIX)
        self.prefix = prefix.text if prefix and not is_null(prefix.node) else ""

    @cached_property
    def _before(self) -> ansible.HostVariables:
        can_tell = self.inventory.hosts.names and ansible.is_installed()
        return ansible.host_variables(self.inventory) if can_tell else {}

    def image_in(self, text: str, repository: str) -> Reference | None:
        """Return the image that an entry names, with or without the site's prefix, if it is from there."""
        found = (named_image(text), named_image(text, self.prefix))
        return next((image for image in found if image and image.repository == repository), None)

    def spelling(self, key: str, image: Reference) -> str:
        """Return the entry for an image. Atmosphere puts its prefix before its own images only."""
        old = self.entries.get(key, "")
        if self.prefix and str(image).startswith(self.prefix):
            return str(image)
        if had_prefix := _PREFIXED.match(old):
            return f"{had_prefix[0]}{image}"
        if self.prefix and old.startswith(f"{self.prefix}{image.host}/"):
            return f"{self.prefix}{image}"
        is_mirrored = self.prefix and image.host in _PUBLIC_HOSTS
        return f"{{{{ {PREFIX} }}}}{image}" if is_mirrored else str(image)

    def edits(self, changes: Changes, repositories: list[str]) -> Edits:
        """Return the edit that makes these changes. Refuse those that would not take effect."""
        pinned = [key for key, image in changes.items() if image]
        if pinned == [_UNREAD_KEY]:
            raise Refusal(f"no pod runs {_UNREAD_KEY}", hint=f"the agent's key is {METADATA_AGENT}")
        self._refuse_helm_values(changes, repositories)
        if self._found and self._found.source:
            source, path = self._found.source, self._found.path
            if pinned:
                self._refuse_missed_hosts(self._found.place)
        elif pinned:
            self._refuse_hiding()
            home = self.inventory.home()
            source, path = YamlText(home, None if home.exists() else ""), (VARIABLE,)
        else:
            return {}
        text = edited(source, {(*path, key): image for key, image in changes.items()}, floor=len(path) - 1)
        is_spent = source.path.match(OWN_FILE) and not text.strip() and not source.path.is_symlink()
        return {source.path: None if is_spent else text.encode()}

    def _helm_tags(self) -> Iterator[tuple[str, str, str]]:
        """Yield the place, key and image of each tag in Helm values that reach a host that runs Helm."""
        hosts, helm_hosts = self.inventory.hosts, self.inventory.helm_hosts
        for each in self.inventory.variables:
            if not each.name.endswith(HELM_VALUES):
                continue
            if hosts.are_known and not hosts.members(each.scope) & helm_hosts:
                continue
            if each.source:
                for key, image in entries(child(each.node, "images", "tags")).items():
                    yield each.source.place(image), key, text_of(image)
            else:
                for key, image in re.findall(r"""(\w+)["']?\s*:\s*["']([^"']*)""", each.text):
                    yield each.place, key, image
        yield from ansible.helm_tags(self._before, helm_hosts)

    def _refuse_helm_values(self, changes: Changes, repositories: list[str]) -> None:
        for place, key, image in self._helm_tags():
            follows_override = re.search(rf"\batmosphere_image(s|_overrides)\W+{re.escape(key)}\b", image)
            is_ours = any(self.image_in(image, repository) for repository in repositories)
            if key in changes and (changes[key] or is_ours) and not follows_override:
                message = f"these Helm values set images.tags.{key}, which wins over {VARIABLE}"
                raise Refusal(message, where=place, hint="remove that entry")

    def _refuse_missed_hosts(self, place: str) -> None:
        hosts = self.inventory.hosts
        missed = self.inventory.helm_hosts.difference(*(hosts.members(d.scope) for d in self._definitions))
        if missed and hosts.are_known:
            message = f"{VARIABLE} does not reach {min(missed)}, from which Helm may run"
            raise Refusal(message, where=place, hint="move it to group_vars/all")

    def _refuse_hiding(self) -> None:
        """Refuse to add a definition while one that we cannot see may exist."""
        encrypted = self.inventory.encrypted
        if any(VARIABLE in variables for variables in self._before.values()):
            message = f"Ansible finds {VARIABLE} in a file that cannot be edited, such as an encrypted one"
            raise PatchkitError(message, hint="move it to a plain file in group_vars/all")
        if encrypted and not (self._before and self.inventory.hosts.are_known):
            hint = (
                f"set ANSIBLE_VAULT_PASSWORD_FILE, so that {ansible.PROGRAM} can tell; "
                f"or, if it does not, add `{VARIABLE}: {{}}` to a plain file in group_vars/all"
            )
            raise PatchkitError(f"this encrypted file may define {VARIABLE}", where=encrypted[0], hint=hint)

    def confirm(self, changes: Changes, *, is_edited: bool) -> None:
        """Have ansible-inventory confirm the files as they are now, if it could read them before."""
        if self._before:
            after = ansible.host_variables(self.inventory) if is_edited else self._before
            ansible.confirm(self._before, after, changes, self.inventory.helm_hosts)

    def notes(self, changes: Changes) -> Iterator[str]:
        """Yield what the user should know about these changes."""
        inventory = self.inventory
        if not self._before:
            for path in inventory.encrypted:
                yield f"{path} is encrypted: make sure that it does not define {VARIABLE}"
            if inventory.hosts.names and ansible.is_installed():
                yield f"{ansible.PROGRAM} cannot read this inventory, so it has not confirmed the result"
        for place in inventory.unread:
            yield f"{place} also has {VARIABLE}, but Ansible does not read it there"
        for each in inventory.variables:
            values = each.node if each.name.endswith(HELM_VALUES) else None
            levels = (values, child(values, "images"), child(values, "images", "tags"))
            if any("{{" in text_of(level) for level in levels):
                yield f"{each.place}: {each.name} is a template: make sure that it sets none of our images"
        if unprefixed := [i for i in changes.values() if i and self.prefix and not self._is_mirrored(i)]:
            host = unprefixed[0].partition("/")[0]
            yield f"{host} is no public registry, so nodes pull from it without {PREFIX}"
        if not self._found or not self._found.source:
            return
        result = {**self.entries, **changes}
        if _UNREAD_KEY not in changes and result.get(_UNREAD_KEY) not in (None, result.get(METADATA_AGENT)):
            place = self._found.source.place(entries(self._found.node)[_UNREAD_KEY])
            yield f"{place}: {_UNREAD_KEY} is a mistake: no pod runs it; the agent's key is {METADATA_AGENT}"
        if not inventory.hosts.are_known and Scope("all") not in (d.scope for d in self._definitions):
            path = self._found.source.path
            yield f"{path} applies to some hosts only: the one that runs Helm must be among them"

    def _is_mirrored(self, entry: str) -> bool:
        return bool(_PREFIXED.match(entry)) or entry.startswith(self.prefix.partition("/")[0] + "/")

    def sharing(self, edits: Edits) -> Iterator[str]:
        """Yield a note for each link through which these edits reach another environment."""
        folders = [folder_of(source).resolve() for source in self.inventory.sources]
        for path in edits:
            real = path.resolve()
            if not any(map(real.is_relative_to, folders)):
                yield f"{path} is a link to {real}: every environment that uses that file changes too"
                continue
            patterns = ("*/*_vars", "*/*_vars/*", "*/*_vars/*/*")
            nearby = {link for f in folders for pattern in patterns for link in f.parent.glob(pattern)}
            for link in sorted(nearby):
                is_elsewhere = not any(map(link.parent.resolve().is_relative_to, folders))
                if (
                    link.is_symlink()
                    and link.exists()
                    and is_elsewhere
                    and real.is_relative_to(link.resolve())
                ):
                    yield f"{link} is a link that leads to {path}: that environment changes too"
