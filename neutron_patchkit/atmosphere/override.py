"""Setting and removing our key in atmosphere_image_overrides. Removing undoes setting, byte for byte."""

import re
from pathlib import Path

from yaml import MappingNode, Node, ScalarNode

from ..errors import PatchkitError
from ..system.edits import Edits, splice
from . import IMAGE_KEY
from .inventory import OWN_FILE, VARIABLE, Definition, Inventory
from .yamltext import Change, YamlText, child, descendants, pairs, scalar, text_of

_MISTAKEN_KEY = "neutron_ovn_metadata"


def override_edits(folder: Path, image: str | None) -> tuple[Edits, list[str]]:
    """The edits that set the image, or remove it if None, and what the user should know."""
    inventory = Inventory(folder)
    found = inventory.definition()
    if found is None:
        return ({} if image is None else _define(inventory.home(), image)), []
    source, key, value = found
    is_empty = isinstance(value, ScalarNode) and not value.value and not value.style
    entries = pairs(value, IMAGE_KEY)
    is_editable = all(
        isinstance(old, ScalarNode) and source.is_plain_place(name, old) for name, old in entries
    )
    if (
        not (isinstance(value, MappingNode) or is_empty)
        or not source.is_plain_place(key, value)
        or not is_editable
    ):
        raise PatchkitError(
            f"{VARIABLE} is not a plain mapping", where=source.place(key), hint=f"edit {IMAGE_KEY} by hand"
        )
    if len(entries) > 1:
        raise PatchkitError(f"{IMAGE_KEY} is set twice", where=source.place(entries[1][0]))
    if image is None:
        changes = [_remove(found, *entry) for entry in entries]
    else:
        changes = [_replace(found, entries[0][1], image) if entries else _insert(found, image)]
    text = splice(source.text, changes)
    _confirm(source.path, text, image)
    is_ours = source.path == folder / OWN_FILE and not text.strip()
    return {source.path: None if is_ours else text.encode()}, _warnings(inventory, found)


def _warnings(inventory: Inventory, found: Definition) -> list[str]:
    source = found.source
    warnings = [
        f"{source.place(key)}: {_MISTAKEN_KEY} is a mistake: nothing reads it, so it makes a Helm revision "
        f"and changes no pod; the key is {IMAGE_KEY}"
        for key, _ in pairs(found.value, _MISTAKEN_KEY)
    ]
    warnings += [
        f"{path} is encrypted: make sure that it does not define {VARIABLE} too"
        for path in inventory.encrypted
    ]
    if re.search(r"host_vars/|group_vars/(?!all\b)", source.path.relative_to(inventory.folder).as_posix()):
        warnings.append(
            f"{source.path} applies to some hosts only: the host that runs Helm must be among them"
        )
    return warnings


def _confirm(path: Path, text: str, image: str | None) -> None:
    """Read the result back, as YAML has more forms than any splice foresees."""
    try:
        nodes = [node for document in YamlText(path, text).documents for node in descendants(document)]
        values = [text_of(value) for node in nodes if (value := child(node, VARIABLE, IMAGE_KEY))]
    except PatchkitError:
        values = [""]
    if values != ([image] if image else []):
        raise PatchkitError(
            "cannot edit this form of YAML safely", where=path, hint=f"edit {IMAGE_KEY} by hand"
        )


def _define(path: Path, image: str) -> Edits:
    source = YamlText(path, None if path.exists() else "")
    block = f"{VARIABLE}:{source.newline}  {IMAGE_KEY}: {scalar(image)}"
    is_ended = source.text.endswith("\n") or not source.text.strip("\ufeff")
    text = source.text + (block + source.newline if is_ended else source.newline + block)
    _confirm(path, text, image)
    return {path: text.encode()}


def _is_flow(value: Node) -> bool:
    return isinstance(value, MappingNode) and bool(value.flow_style)


def _replace(found: Definition, old: Node, image: str) -> Change:
    start, end = old.start_mark.index, old.end_mark.index
    end = start + len(found.source.text[start:end].rstrip())  # a folded scalar ends after its line break
    if text_of(old) == image:
        return start, start, ""
    return start, end, ("" if end > start else " ") + scalar(image, old, in_flow=_is_flow(found.value))


def _insert(found: Definition, image: str) -> Change:
    source, key, value = found
    first = value.value[0] if value.value else None
    if _is_flow(value):
        at = value.start_mark.index + 1
        name = f'"{IMAGE_KEY}"' if getattr(key, "style", None) == '"' else IMAGE_KEY
        return at, at, f"{name}: {scalar(image, in_flow=True)}" + (", " if first else "")
    indent = first[0].start_mark.column if first else key.start_mark.column + 2
    return source.line_after(
        key.end_mark.index, f"{' ' * indent}{IMAGE_KEY}: {scalar(image, first and first[1])}"
    )


def _remove(found: Definition, name: Node, old: Node) -> Change:
    source, key, value = found
    text, start = source.text, name.start_mark.index
    end = start + len(text[start : old.end_mark.index].rstrip())
    if _is_flow(value):
        comma = re.compile(r"\s*, ?").match(text, end)
        return start, comma.end() if comma else end, ""
    rest = text[end : source.line_end(end)]
    if "#" in rest:
        return start, end + rest.index("#"), ""
    # The variable goes with its last key, unless comments show that it is meant to stay.
    has_comments = "#" in text[key.start_mark.index : start] or re.compile(r"\s*?\n[ \t]+#").match(text, end)
    return source.without_lines(start if len(value.value) > 1 or has_comments else key.start_mark.index, end)
