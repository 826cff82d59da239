"""Setting and removing our key in atmosphere_image_overrides. Removing undoes setting, byte for byte."""

import re
from contextlib import suppress
from pathlib import Path

from yaml import MappingNode, Node, ScalarNode

from ..errors import PatchkitError
from ..fs.edits import Edits, splice
from . import IMAGE_KEY
from .inventory import OWN_FILE, VARIABLE, Definition, Inventory
from .yamltext import Splice, YamlText, child, descendants, pairs, scalar, text_of

_BY_HAND = f"edit {IMAGE_KEY} by hand"
_WAS_EMPTY = "  # the first override"
_MISTAKEN_KEY = "neutron_ovn_metadata"


def override_edits(folder: Path, image: str | None) -> tuple[Edits, list[str]]:
    """The edits that set the image, or remove it if None, and what the user should know."""
    inventory = Inventory(folder)
    found = inventory.definition()
    if found is None:
        return ({} if image is None else _define(inventory.home(), image)), _warnings(inventory, None)
    source, key, value, _ = found
    entries = pairs(value, IMAGE_KEY)
    if image is None and isinstance(value, ScalarNode) and value.tag.endswith(":null"):
        return {}, _warnings(inventory, found)
    if not (isinstance(value, MappingNode) or _is_empty(value)) or not source.is_plain_place(key, value):
        raise PatchkitError(f"{VARIABLE} is not a plain mapping", where=source.place(key), hint=_BY_HAND)
    for name, old in entries:
        if not isinstance(old, ScalarNode) or not source.is_plain_place(name, old):
            raise PatchkitError(f"{IMAGE_KEY} is not a plain string", where=source.place(name), hint=_BY_HAND)
    if len(entries) > 1:
        raise PatchkitError(f"{IMAGE_KEY} is set twice", where=source.place(entries[1][0]))
    if image is None:
        changes = [_remove(found, *entry) for entry in entries]
    else:
        changes = [_replace(found, entries[0][1], image) if entries else _insert(found, image)]
    text = splice(source.text, changes)
    _confirm(source, text, image)
    is_ours = source.path == folder / OWN_FILE and not text.strip()
    return {source.path: None if is_ours else text.encode()}, _warnings(inventory, found)


def _warnings(inventory: Inventory, found: Definition | None) -> list[str]:
    warnings = [
        f"{path} is encrypted: make sure that it does not define {VARIABLE}" for path in inventory.encrypted
    ]
    warnings += [
        f"{place} also has {VARIABLE}, but Ansible does not read it there" for place in inventory.unread
    ]
    if found:
        warnings += [
            f"{found.source.place(key)}: {_MISTAKEN_KEY} is a mistake: nothing reads it, so it makes a Helm "
            f"revision and changes no pod; the key is {IMAGE_KEY}"
            for key, _ in pairs(found.value, _MISTAKEN_KEY)
        ]
        if not found.is_for_all:
            warnings.append(
                f"{found.source.path} applies to some hosts only: the one that runs Helm must be among them"
            )
    return warnings


def _reading(source: YamlText) -> tuple[list[str], list[str]]:
    """Our key's values, and every other string in the file."""
    nodes = [node for document in source.documents for node in descendants(document)]
    ours = [value for node in nodes if (value := child(node, VARIABLE, IMAGE_KEY))]
    others = [node.value for node in nodes if isinstance(node, ScalarNode) and node not in ours]
    return [text_of(value) for value in ours], list(filter(None, others))


def _confirm(source: YamlText, text: str, image: str | None) -> None:
    """Read the result back, as YAML has more forms than any splice foresees."""
    with suppress(PatchkitError):
        if _reading(YamlText(source.path, text)) == ([image] if image else [], _reading(source)[1]):
            return
    raise PatchkitError("cannot edit this form of YAML safely", where=source.path, hint=_BY_HAND)


def _is_empty(value: Node) -> bool:
    return isinstance(value, ScalarNode) and not value.value and not value.style


def _define(path: Path, image: str) -> Edits:
    source = YamlText(path, None if path.exists() else "")
    block = f"{VARIABLE}:{source.newline}  {IMAGE_KEY}: {scalar(image)}"
    is_ended = source.text.endswith("\n") or not source.text.strip("\ufeff")
    text = source.text + (block + source.newline if is_ended else source.newline + block)
    _confirm(source, text, image)
    return {path: text.encode()}


def _is_flow(value: Node) -> bool:
    return isinstance(value, MappingNode) and bool(value.flow_style)


def _replace(found: Definition, old: Node, image: str) -> Splice:
    start, end = old.start_mark.index, old.end_mark.index
    end = start + len(found.source.text[start:end].rstrip())  # a folded scalar ends after its line break
    if text_of(old) == image:
        return start, start, ""
    return start, end, ("" if end > start else " ") + scalar(image, old, in_flow=_is_flow(found.value))


def _insert(found: Definition, image: str) -> Splice:
    source, key, value, _ = found
    first = value.value[0] if value.value else None
    if _is_flow(value):
        at = value.start_mark.index + 1
        name = f'"{IMAGE_KEY}"' if getattr(key, "style", None) == '"' else IMAGE_KEY
        return at, at, f"{name}: {scalar(image, in_flow=True)}" + (", " if first else "")
    indent = first[0].start_mark.column if first else key.start_mark.column + 2
    line = f"{' ' * indent}{IMAGE_KEY}: {scalar(image, first and first[1])}"
    return source.line_after(key.end_mark.index, line + ("" if first else _WAS_EMPTY))


def _remove(found: Definition, name: Node, old: Node) -> Splice:
    source, key, value, _ = found
    text, start = source.text, name.start_mark.index
    end = start + len(text[start : old.end_mark.index].rstrip())
    if _is_flow(value):
        comma = re.compile(r"\s*, ?").match(text, end)
        if comma:
            return start, comma.end(), ""
        before = text[:start].rstrip()
        return len(before) - 1 if before.endswith(",") else start, end, ""
    rest = text[end : source.line_end(end)]
    if rest == _WAS_EMPTY:
        return source.without_lines(start, end)
    if "#" in rest:
        return start, end + rest.index("#"), ""
    # The variable goes with its last key, unless comments show that it is meant to stay.
    has_comments = "#" in text[key.start_mark.index : start] or re.compile(r"\s*?\n[ \t]+#").match(text, end)
    return source.without_lines(start if len(value.value) > 1 or has_comments else key.start_mark.index, end)
