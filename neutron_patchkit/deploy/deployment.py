"""The files that say which images to deploy: an Ansible inventory, and values files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import PatchkitError
from ..fs import edits
from ..oci.reference import Reference, parse_reference
from .inventory import Inventory, folder_of
from .override import Overrides, named_image
from .yamledit import KeyPath, edited, value_at
from .yamltext import YamlText, entries


@dataclass(frozen=True)
class Pin:
    """What the keys and values paths of one image should name."""

    build: Reference | None
    """None takes them out."""
    keys: Sequence[str] = ()
    values: Mapping[Path, Sequence[str]] = field(default_factory=dict)
    repository: str = ""
    """If given, an entry is taken out only if it is from here, and so is any other key that is."""


class Outcome(NamedTuple):
    diff: str
    notes: list[str]


class Deployment:
    def __init__(self, sources: list[Path]) -> None:
        self._overrides = Overrides(Inventory(sources)) if sources else None

    def builds(self, pin: Pin) -> list[Reference]:
        """Return the images from the pin's repository that its keys and paths name now."""
        found = [self._ours(self._inventory(pin).entries.get(key), pin) for key in pin.keys]
        for file, paths in pin.values.items():
            source = _values_file(file)
            found += [self._ours(value_at(source, _key_path(path, file)), pin) for path in paths]
        return [image for image in found if image]

    def apply(self, pins: Sequence[Pin], *, dry_run: bool) -> Outcome:
        """Make the files say what the pins do."""
        _refuse_overlap(pins)
        notes: list[str] = []
        changes = self._key_changes(pins, notes)
        overrides = self._overrides if changes else None
        repositories = [_repository(pin) for pin in pins if pin.repository]
        new = dict(overrides.edits(changes, repositories)) if overrides else {}
        is_edited = any(not path.exists() or path.read_bytes() != data for path, data in new.items())
        if overrides:
            notes += [*overrides.notes(changes), *overrides.sharing(new if is_edited else {})]
        for pin in pins:
            for file, paths in pin.values.items():
                # Several images, and the inventory, may share a file under different names.
                file = next((path for path in new if path.resolve() == file.resolve()), file)
                source = YamlText(file, (new[file] or b"").decode()) if file in new else _values_file(file)
                new[file] = edited(source, dict(self._path_changes(source, paths, pin, notes))).encode()
        if not overrides:
            return Outcome(edits.commit(new, dry_run=dry_run), notes)
        confirm = partial(overrides.confirm, changes, is_edited=is_edited)
        if dry_run and not is_edited:
            confirm()
        return Outcome(edits.commit(new, dry_run=dry_run, confirm=confirm), notes)

    def remove_leftovers(self) -> None:
        """Remove what killed runs left anywhere in the inventory."""
        listings = self._overrides.inventory.files.values() if self._overrides else ()
        for folder in {path.parent for paths in listings for path in paths}:
            edits.remove_leftovers(folder)

    def _inventory(self, pin: Pin) -> Overrides:
        if not self._overrides:
            raise PatchkitError(f"say which inventory holds {pin.keys[0]}", hint="give --inventory DIR")
        return self._overrides

    def _ours(self, text: str | None, pin: Pin) -> Reference | None:
        if self._overrides:
            return self._overrides.image_in(text or "", _repository(pin))
        image = named_image(text or "")
        return image if image and image.repository == _repository(pin) else None

    def _is_foreign(self, text: str | None, pin: Pin) -> bool:
        return bool(text and pin.repository and not self._ours(text, pin))

    def _key_changes(self, pins: Sequence[Pin], notes: list[str]) -> dict[str, str | None]:
        changes: dict[str, str | None] = {}
        for pin in pins:
            for key in pin.keys:
                overrides = self._inventory(pin)
                if pin.build:
                    changes[key] = overrides.spelling(key, pin.build)
                elif self._is_foreign(overrides.entries.get(key), pin):
                    notes.append(f"{key} stays, as it names no image from {pin.repository}")
                else:
                    changes[key] = None
        for key, text in self._overrides.entries.items() if self._overrides else ():
            owner = next((pin for pin in pins if pin.repository and self._ours(text, pin)), None)
            if owner and key not in changes:
                changes[key] = None
                notes.append(f"{key} names {owner.repository}, but is not among its `keys`, so it has to go")
        return changes

    def _path_changes(
        self, source: YamlText, paths: Sequence[str], pin: Pin, notes: list[str]
    ) -> Iterator[tuple[KeyPath, str | None]]:
        for dotted in paths:
            path = _key_path(dotted, source.path)
            old = value_at(source, path)
            if pin.build:
                yield path, str(pin.build)
            elif self._is_foreign(old, pin):
                notes.append(f"{source.path}: {dotted} stays, as it names no image from {pin.repository}")
            elif old:
                notes.append(f"{source.path}: without {dotted}, the deployer's default must be the base")
                yield path, None


@contextmanager
def opened(sources: list[Path], pins: Sequence[Pin], *, dry_run: bool) -> Iterator[Deployment]:
    """Read the deployment, and keep other runs out of it. A dry run leaves even leftovers alone."""
    folders = [*map(folder_of, sources), *(file.parent for pin in pins for file in pin.values)]
    with edits.exclusively([] if dry_run else folders):
        deployment = Deployment(sources)
        if not dry_run:
            deployment.remove_leftovers()
        yield deployment


def _refuse_overlap(pins: Sequence[Pin]) -> None:
    """Refuse a path that is given twice or lies inside another, as only one of them could hold."""
    places = sorted(
        (file.resolve(), _key_path(dotted, file))
        for pin in pins
        for file, paths in pin.values.items()
        for dotted in paths
    )
    for (file, path), (next_file, next_path) in pairwise(places):
        if file == next_file and next_path[: len(path)] == path:
            raise PatchkitError(f"`values` set {'.'.join(path)} more than once", where=file)


def _repository(pin: Pin) -> str:
    return parse_reference(pin.repository).repository


def _values_file(file: Path) -> YamlText:
    if not file.is_file():
        raise PatchkitError("no such values file", where=file, hint="create it, or correct `values`")
    source = YamlText(file)
    if source.text.startswith("$ANSIBLE_VAULT") or "sops" in entries(source.root):
        raise PatchkitError("is encrypted, so it cannot be edited", where=file, hint="name a plain file")
    return source


def _key_path(dotted: str, file: Path) -> KeyPath:
    path = tuple(name.strip() for name in dotted.split("."))
    if not all(path):
        raise PatchkitError(f"{dotted!r} is not a path such as images.tags.api", where=file)
    return path
