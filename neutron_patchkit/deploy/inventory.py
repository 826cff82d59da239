"""Where an Ansible inventory defines atmosphere_image_overrides."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from yaml import Node

from .. import limits
from ..errors import PatchkitError
from ..fs import edits, files
from .yamltext import YamlText, child, descendants, items, pairs

VARIABLE = "atmosphere_image_overrides"
OWN_FILE = "group_vars/all/atmosphere-image-overrides.yml"
_VARS_SUFFIXES = ("", ".yml", ".yaml", ".json")
_VARS_FOLDERS = {"group_vars", "host_vars"}


class Definition(NamedTuple):
    source: YamlText
    key: Node
    value: Node
    is_for_all: bool


class Inventory:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise PatchkitError(
                "not a folder", where=folder, hint="give the folder that holds the hosts file"
            )
        self.folder = folder
        self.encrypted: list[Path] = []
        self._definitions: list[Definition] = []
        self._elsewhere: list[str] = []
        """In an INI file or a playbook: they count, but are not edited."""
        self.unread: list[str] = []
        """Where Ansible does not look."""
        for path in self._files():
            self._search(path)

    def _files(self) -> Iterator[Path]:
        seen = set()
        for root, folders, names in os.walk(self.folder, followlinks=True):
            is_vars = bool(_VARS_FOLDERS & {*Path(root).relative_to(self.folder).parts})
            seen.add(os.path.realpath(root))
            edits.remove_leftovers(Path(root))
            fresh = (name for name in sorted(folders) if os.path.realpath(f"{root}/{name}") not in seen)
            # Installed collections define the variable's default, which an inventory is meant to replace.
            folders[:] = [
                name for name in fresh if name[0] != "." and name not in ("ansible_collections", "roles")
            ]
            for path in (Path(root, name) for name in sorted(names) if name[0] != "." and name[-1] != "~"):
                if path.is_file() and (
                    path.suffix in _VARS_SUFFIXES or (path.suffix == ".ini" and not is_vars)
                ):
                    yield path

    def _search(self, path: Path) -> None:
        is_vars = bool(_VARS_FOLDERS & {*path.relative_to(self.folder).parts})
        if not is_vars and path.stat().st_size > limits.DOCUMENT_BYTES:
            return
        data = files.read_bytes(path, limits.DOCUMENT_BYTES)
        if data.startswith(b"$ANSIBLE_VAULT"):
            self.encrypted.append(path)
        elif VARIABLE.encode() not in data.replace(b"\0", b""):
            return
        elif not is_vars and (assigned := re.search(rb"^[^#;\n]*\b%b *=" % VARIABLE.encode(), data, re.M)):
            self._elsewhere.append(f"{path}:{len(data[: assigned.end()].splitlines())}")
        elif is_vars or path.suffix != ".ini":
            self._search_yaml(YamlText(path), is_vars)

    def _search_yaml(self, source: YamlText, is_vars: bool) -> None:
        parts = source.path.relative_to(self.folder).parts
        for document in source.documents:
            for_all = (
                document
                if is_vars and re.match(r"group_vars/all(\W|$)", "/".join(parts))
                else child(document, "all", "vars")
            )
            for mapping in [document] if is_vars else descendants(document):
                if child(mapping, VARIABLE) and not pairs(mapping, VARIABLE):
                    self._elsewhere.append(f"{source.place(mapping)} (through <<)")
                for key, value in pairs(mapping, VARIABLE):
                    if items(document):
                        self._elsewhere.append(source.place(key))
                    # At the top of a hosts file, it would name a group.
                    elif self._is_loaded(parts) if is_vars else mapping is not document:
                        self._definitions.append(Definition(source, key, value, mapping is for_all))
                    else:
                        self.unread.append(source.place(key))

    def _is_loaded(self, parts: tuple[str, ...]) -> bool:
        """Of all/, all.yml and all.yaml Ansible takes the first, and it skips folders with a suffix."""
        if parts[0] not in _VARS_FOLDERS or any(Path(name).suffix for name in parts[2:-1]):
            return False
        stem = re.sub(r"\.(ya?ml|json)$", "", parts[1])
        spellings = (self.folder / parts[0] / (stem + suffix) for suffix in _VARS_SUFFIXES)
        return next(filter(Path.exists, spellings)).name == parts[1]

    def definition(self) -> Definition | None:
        places = [found.source.place(found.key) for found in self._definitions] + self._elsewhere
        if len(places) > 1:
            message = f"{VARIABLE} is defined in {len(places)} places: {', '.join(places)}"
            hint = "Ansible keeps one whole dictionary and loses the other's overrides: merge them into one"
            raise PatchkitError(message, hint=hint)
        if self._elsewhere or (self.unread and not places):
            reason = "cannot be edited in this form" if places else "is where Ansible does not read it"
            hint = "move it to the top level of a file in this inventory's group_vars/all"
            raise PatchkitError(f"{VARIABLE} {reason}", where=(places or self.unread)[0], hint=hint)
        return self._definitions[0] if self._definitions else None

    def home(self) -> Path:
        """The file in which to define the variable, if none does."""
        if self.encrypted:
            hint = f"if it does not, add `{VARIABLE}: {{}}` to a plain file in group_vars/all"
            raise PatchkitError(
                f"this encrypted file may define {VARIABLE}", where=self.encrypted[0], hint=hint
            )
        group = self.folder / "group_vars"
        if (
            not group.is_dir()
            and not any(self.folder.glob("hosts*"))
            and not any(self.folder.glob("inventory.*"))
        ):
            raise PatchkitError(
                "has neither group_vars nor a hosts file",
                where=self.folder,
                hint="give the inventory's folder",
            )
        above = group / "all" if (group / "all").is_dir() else group
        existing = (above / f"all{suffix}" for suffix in _VARS_SUFFIXES)
        return next(filter(Path.is_file, existing), self.folder / OWN_FILE)
