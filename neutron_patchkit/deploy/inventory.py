"""An Ansible inventory, read as Ansible reads the same sources, but without running anything."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .. import limits
from ..errors import PatchkitError, own_errors
from ..fs import files
from ..fs.files import StrPath
from .hosts import Hosts, Scope, Variable, variables_in
from .yamltext import YamlText, descendants, entries, is_null, items, pairs

VARIABLE = "atmosphere_image_overrides"
PREFIX = "atmosphere_image_prefix"
HELM_VALUES = "_helm_values"
HELM_GROUP = "controllers"
OWN_FILE = "group_vars/all/atmosphere-image-overrides.yml"
_YAML_SUFFIXES = ("", ".yml", ".yaml", ".json")
_VARS_FOLDERS = ("group_vars", "host_vars")
_NO_HOSTS_FILE = (".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry")
# Installed collections define the variable's default, which an inventory is meant to replace.
_SKIPPED_FOLDERS = ("ansible_collections", "roles", "vars_plugins")

Sources = StrPath | Iterable[StrPath]
"""What Ansible gets with -i, in that order: folders, or hosts files."""


def source_paths(sources: Sources) -> list[Path]:
    return [Path(sources)] if isinstance(sources, str | os.PathLike) else [*map(Path, sources)]


def folder_of(source: Path) -> Path:
    """Return the folder that holds a source's group_vars."""
    return source if source.is_dir() else source.parent


@own_errors()
def image_prefix(inventories: Sources) -> str:
    """Return the `atmosphere_image_prefix` that these sources set, or an empty string."""
    found = Inventory(inventories).winner(PREFIX)
    if not found or is_null(found.node):
        return ""
    if "{{" in found.text or found.text.startswith("$ANSIBLE_VAULT"):
        raise PatchkitError(f"cannot work out {PREFIX}", where=found.place, hint="write it as plain text")
    return found.text


class Inventory:
    def __init__(self, sources: Sources) -> None:
        self.sources = source_paths(sources)
        self.hosts = Hosts()
        self.encrypted: list[Path] = []
        self.unread: list[str] = []
        """The places that define the overrides where Ansible does not look."""
        self._in_playbooks: list[str] = []
        self.files = {source: [*_files_of(source)] for source in self.sources}
        for source, paths in self.files.items():
            for path in paths:
                if not _is_vars(path, source):
                    self._read_hosts_file(path)
        self.variables = [each for each in self.hosts.variables if self._applies(each.scope)]
        for source, paths in self.files.items():
            for path in paths:
                if _is_vars(path, source):
                    self._read_vars_file(path, folder_of(source))
        read = {each.place for each in self.variables if each.name == VARIABLE}
        self.unread = [place for place in dict.fromkeys(self.unread) if place not in read]

    def _read_hosts_file(self, path: Path) -> None:
        if path.name.endswith(_NO_HOSTS_FILE) or path.stat().st_size > limits.DOCUMENT_BYTES:
            return
        data = files.read_bytes(path, limits.DOCUMENT_BYTES)
        if data.startswith(b"$ANSIBLE_VAULT"):
            self.encrypted.append(path)
        is_script = data.startswith(b"#!") and os.access(path, os.X_OK)
        if is_script or path in self.encrypted or path.suffix == ".toml":
            self.hosts.has_unread_source = True
            if path.suffix == ".toml" and VARIABLE.encode() in data:
                self.hosts.variables.append(Variable(VARIABLE, Scope("all"), str(path), ""))
            return
        source = None
        if path.suffix in _YAML_SUFFIXES:
            # Without a suffix, what is not YAML is INI.
            with suppress(*([] if path.suffix and _mentions(data, VARIABLE) else [PatchkitError])):
                source = YamlText(path)
        if source and entries(source.root):
            self.hosts.read_yaml(source)
            self.unread += _definitions_in(source)
        elif source and items(source.root) and path.suffix:
            self._in_playbooks += _definitions_in(source)
        else:
            self.hosts.read_ini(path, data.decode("utf-8-sig", "replace"))

    def _read_vars_file(self, path: Path, folder: Path) -> None:
        scope = next(filter(self._applies, _scopes(path, folder)), None)
        if not scope and path.stat().st_size > limits.DOCUMENT_BYTES:
            return
        data = files.read_bytes(path, limits.DOCUMENT_BYTES)
        if data.startswith(b"$ANSIBLE_VAULT"):
            self.encrypted += [path] if scope else []
        elif scope and _mentions(data, VARIABLE, PREFIX, HELM_VALUES):
            found = variables_in(YamlText(path), (), scope)
            self.variables += [each._replace(is_in_hosts_file=False) for each in found]
        elif _mentions(data, VARIABLE):
            with suppress(PatchkitError):
                self.unread += _definitions_in(YamlText(path))

    def _applies(self, scope: Scope) -> bool:
        return not self.hosts.are_known or bool(self.hosts.members(scope))

    @property
    def helm_hosts(self) -> set[str]:
        """The hosts from which Atmosphere may run Helm."""
        return self.hosts.members(Scope(HELM_GROUP)) or self.hosts.names

    def winner(self, name: str) -> Variable | None:
        """Return the definition of a variable that the first host to run Helm gets."""

        def precedence(each: Variable) -> tuple[bool, bool, int, str]:
            depth = 0 if each.scope.is_host else self.hosts.depth(each.scope.name)
            return each.scope.is_host, not each.is_in_hosts_file, depth, each.scope.name

        found = [each for each in self.variables if each.name == name]
        if self.hosts.are_known:
            first = min(self.helm_hosts)
            found = [each for each in found if first in self.hosts.members(each.scope)]
        return max(reversed(found), key=precedence, default=None)

    def definitions(self) -> list[Variable]:
        """Return the one definition of the overrides, once for each scope that it serves."""
        found = [each for each in self.variables if each.name == VARIABLE]
        # Links can bring one file in twice.
        places = {
            (each.source.path.resolve(), each.path) if each.source else each.place: each for each in found
        }
        every = [each.place for each in places.values()] + self._in_playbooks
        if len(every) > 1:
            message = f"{VARIABLE} is defined in {len(every)} places: {', '.join(every)}"
            hint = "Ansible keeps one whole dictionary and loses the other's overrides: merge them into one"
            raise PatchkitError(message, hint=hint)
        if not (found and found[0].source) and (every or self.unread):
            reason = "cannot be edited in this form" if every else "is where Ansible does not read it"
            hint = "move it to the top level of a file in this inventory's group_vars/all"
            raise PatchkitError(f"{VARIABLE} {reason}", where=(every or self.unread)[0], hint=hint)
        return found

    def home(self) -> Path:
        """Return the file in which to define the overrides. The last source is the least shared."""
        folder = folder_of(self.sources[-1])
        group = folder / "group_vars"
        if not (group.is_dir() or self.hosts.names or self.hosts.has_unread_source):
            hint = "give the inventory's folder"
            raise PatchkitError("has neither group_vars nor a hosts file", where=folder, hint=hint)
        above = group / "all" if (group / "all").is_dir() else group
        existing = next(filter(Path.is_file, (above / f"all{suffix}" for suffix in _YAML_SUFFIXES)), None)
        if existing in self.encrypted and above == group:
            hint = "move it into a folder group_vars/all, so that a plain file can stand beside it"
            raise PatchkitError("is encrypted, so it cannot be edited", where=existing, hint=hint)
        return existing if existing and existing not in self.encrypted else folder / OWN_FILE


def _mentions(data: bytes, *names: str) -> bool:
    """Tell whether a file has one of these names, also as UTF-16, which is then refused by name."""
    return any(name.encode() in data.replace(b"\0", b"") for name in names)


def _definitions_in(source: YamlText) -> list[str]:
    nodes = (node for document in source.documents for node in descendants(document))
    return [source.place(key) for node in nodes for key, _ in pairs(node, VARIABLE)]


def _is_vars(path: Path, source: Path) -> bool:
    return any(name in _VARS_FOLDERS for name in path.relative_to(folder_of(source)).parts[:-1])


def _files_of(source: Path) -> Iterator[Path]:
    if source.is_dir():
        yield from _walk(source, frozenset(), is_vars=False)
    elif source.is_file():
        yield source
        for name in _VARS_FOLDERS:
            yield from _walk(source.parent / name, frozenset(), is_vars=True)
    else:
        raise PatchkitError("not a folder", where=source, hint="give the folder that holds the hosts file")


def _walk(path: Path, above: frozenset[Path], *, is_vars: bool) -> Iterator[Path]:
    """Yield the files in Ansible's order, without hidden ones and backups."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above:
        for entry in sorted(path.iterdir()):
            name = entry.name
            if name[0] != "." and name[-1] != "~" and (is_vars or name not in _SKIPPED_FOLDERS):
                yield from _walk(entry, above | {path.resolve()}, is_vars=is_vars or name in _VARS_FOLDERS)


def _scopes(path: Path, folder: Path) -> Iterator[Scope]:
    """Yield the groups or hosts for which Ansible would load this file, if they exist."""
    kind, entry, *inner = path.relative_to(folder).parts
    is_skipped = inner and (path.suffix not in _YAML_SUFFIXES or any(Path(n).suffix for n in inner[:-1]))
    if kind not in _VARS_FOLDERS or is_skipped:
        return
    for name in dict.fromkeys((re.sub(r"\.(ya?ml|json)$", "", entry), entry)):
        # Of all/, all.yml and all.yaml, Ansible takes only the first.
        spellings = (folder / kind / (name + suffix) for suffix in _YAML_SUFFIXES)
        is_first = next(filter(Path.exists, spellings)).name == entry
        # A host's name has dots, but all.yml.bak is no group's.
        if is_first and (kind == "host_vars" or not re.search(r"\.(ya?ml|json)(\.|$)", name)):
            yield Scope(name, is_host=kind == "host_vars")
