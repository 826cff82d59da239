"""Setting and removing strings in a YAML file. Removing undoes setting, and nothing else changes."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from yaml import MappingNode, Node, ScalarNode

from ..errors import PatchkitError
from ..fs.edits import splice
from .yamltext import Splice, YamlText, child, descendants, is_null, pairs, scalar, text_of

KeyPath = tuple[str, ...]
_Nested: TypeAlias = "dict[str, str | _Nested]"
_WAS_EMPTY = "  # the first override"
_WAS_BRACES = "  # was empty"
_BARE_BRACES = re.compile(r": \{\}( +#[^\r\n]*)?(?=\r?\n|\Z)")
_BY_HAND = "write it as a plain mapping of strings, or edit it by hand"


class _Entry(NamedTuple):
    key: Node | None
    """None for the document itself."""
    value: Node | None


def edited(source: YamlText, changes: Mapping[KeyPath, str | None], *, floor: int = 0) -> str:
    """Return the text with each path set, or removed if None.

    A mapping goes with its last entry, except for those that the first `floor` keys of a path name.
    """
    changes = {path: new for path, new in changes.items() if value_at(source, path) != new}
    if not changes:
        return source.text
    if len(source.documents) > 1:
        raise PatchkitError("has several YAML documents", where=source.path, hint="keep one")
    values = {path: new for path, new in changes.items() if new is not None}
    result = _spliced(source, [*_settings(source, values)])
    while removals := _removals(result, [path for path in changes if path not in values], floor):
        result = _spliced(result, removals)
    # Read the result back, as YAML has more forms than any splice foresees.
    is_set = all(value_at(result, path) == new for path, new in changes.items())
    if not is_set or _other_strings(result, changes) != _other_strings(source, changes):
        raise _unsafe(source)
    return result.text


def value_at(source: YamlText, path: KeyPath) -> str | None:
    """Return the string at this path, or None if there is no such entry."""
    node = child(source.root, *path)
    return None if node is None else text_of(node)


def _unsafe(source: YamlText) -> PatchkitError:
    return PatchkitError("cannot edit this form of YAML safely", where=source.path, hint=_BY_HAND)


def _spliced(source: YamlText, splices: list[Splice]) -> YamlText:
    with suppress(PatchkitError):
        return YamlText(source.path, splice(source.text, splices)) if splices else source
    raise _unsafe(source)


def _other_strings(source: YamlText, paths: Mapping[KeyPath, object]) -> list[str]:
    ours = {child(source.root, *path) for path in paths}
    nodes = descendants(source.root) if source.root else ()
    return [n.value for n in nodes if isinstance(n, ScalarNode) and n not in ours and not is_null(n)]


def _trail(source: YamlText, path: KeyPath) -> list[_Entry]:
    """Return the document, then each entry along the path as far as they exist."""
    trail = [_Entry(None, source.root)]
    for depth, name in enumerate(path, 1):
        holder, is_leaf = trail[-1].value, depth == len(path)
        found = pairs(holder, name)
        if not found:
            if not is_leaf and (merged := child(holder, name)):
                raise PatchkitError(f"{name} comes through <<", where=source.place(merged), hint=_BY_HAND)
            break
        key, value = found[-1]
        if len(found) > 1:
            raise PatchkitError(f"{name} is set twice", where=source.place(key))
        fits = isinstance(value, ScalarNode if is_leaf else MappingNode) or is_null(value)
        if not fits or not source.is_plain_place(key, value):
            kind = "string" if is_leaf else "mapping"
            raise PatchkitError(f"{name} is not a plain {kind}", where=source.place(key), hint=_BY_HAND)
        trail.append(_Entry(key, value))
    return trail


def _is_flow(node: Node | None) -> bool:
    return isinstance(node, MappingNode) and bool(node.flow_style)


def _end(source: YamlText, node: Node) -> int:
    """Return where a node's text ends. A folded scalar's mark stands after its line break."""
    start: int = node.start_mark.index
    return start + len(source.text[start : node.end_mark.index].rstrip())


def _settings(source: YamlText, values: Mapping[KeyPath, str]) -> Iterator[Splice]:
    additions: dict[tuple[_Entry, bool], _Nested] = {}
    for path, new in values.items():
        trail = _trail(source, path)
        missing, old = path[len(trail) - 1 :], trail[-1].value
        if missing:
            in_flow = any(_is_flow(each.value) for each in trail[:-1])
            level = additions.setdefault((trail[-1], in_flow), {})
            for name in missing[:-1]:
                inner = level.setdefault(name, {})
                level = inner if isinstance(inner, dict) else {}
            level[missing[-1]] = new
        elif old:
            start, end = old.start_mark.index, _end(source, old)
            yield start, end, " " * (end == start) + scalar(new, old, in_flow=_is_flow(trail[-2].value))
    for (entry, in_flow), new_entries in additions.items():
        yield _insertion(source, entry, new_entries, in_flow=in_flow)


def _name(name: str) -> str:
    return name if re.fullmatch(r"\w[\w-]*", name) else json.dumps(name)


def _flow(entries: _Nested, *, is_json: bool) -> str:
    return ", ".join(
        f"{json.dumps(name) if is_json else _name(name)}: "
        + (json.dumps(value) if isinstance(value, str) else f"{{{_flow(value, is_json=is_json)}}}")
        for name, value in entries.items()
    )


def _block(entries: _Nested, indent: int, like: Node | None) -> Iterator[str]:
    for name, value in entries.items():
        start = f"{' ' * indent}{_name(name)}:"
        if isinstance(value, str):
            yield f"{start} {scalar(value, like)}"
        else:
            yield from (start, *_block(value, indent + 2, None))


def _insertion(source: YamlText, entry: _Entry, new: _Nested, *, in_flow: bool) -> Splice:
    key, value = entry
    first_key, first_value = value.value[0] if isinstance(value, MappingNode) and value.value else (None,) * 2
    is_json = source.path.suffix == ".json" or getattr(key or first_key, "style", None) == '"'
    if (
        key
        and not is_json
        and (braces := _BARE_BRACES.match(source.text, key.end_mark.index))
        and not in_flow
    ):
        # A comment keeps the mapping when its last entry goes, so that the braces come back.
        lines = source.newline.join(_block(new, key.start_mark.column + 2, None))
        return *braces.span(), f":{braces[1] or _WAS_BRACES}{source.newline}{lines}"
    if value and _is_flow(value):
        at = source.text.index("{", value.start_mark.index) + 1
        return at, at, _flow(new, is_json=is_json) + ", " * bool(first_key)
    if value and is_null(value) and value.value:
        return value.start_mark.index, value.end_mark.index, f"{{{_flow(new, is_json=is_json)}}}"
    indent = first_key.start_mark.column if first_key else key.start_mark.column + 2 if key else 0
    lines = source.newline.join(_block(new, indent, first_value if key else None))
    if key:
        return source.line_after(key.end_mark.index, lines + ("" if first_key else _WAS_EMPTY))
    document_end = re.search(r"^\.\.\.(\s|\Z)", source.text, re.M)
    at = document_end.start() if document_end else len(source.text)
    is_line_start = at == source.line_start(at)
    return at, at, lines + source.newline if is_line_start else source.newline + lines


def _removals(source: YamlText, paths: list[KeyPath], floor: int) -> list[Splice]:
    """Return the next splices that remove these paths. They are of one mapping, and no two touch."""
    trails = [trail for path in paths if len(trail := _trail(source, path)) > len(path)]
    siblings = [trail for trail in trails if trail[-2] == trails[0][-2]]
    siblings.sort(key=lambda trail: trail[-1].key.start_mark.index if trail[-1].key else 0)
    # The last one waits, as it may carry the mark of a mapping that was empty.
    return [each for trail in siblings[:-1:2] or siblings for each in _removal(source, trail, floor)]


def _removal(source: YamlText, trail: list[_Entry], floor: int) -> Iterator[Splice]:
    name, old = trail[-1]
    assert name and old
    text, start, end = source.text, name.start_mark.index, _end(source, old)
    if _is_flow(trail[-2].value):
        comma, before = re.compile(r"\s*, ?").match(text, end), text[:start].rstrip()
        if comma:
            yield start, comma.end(), ""
        else:
            yield len(before) - 1 if before.endswith(",") else start, end, ""
        return
    rest = text[end : source.line_end(end)]
    if rest == _WAS_EMPTY:
        yield source.without_lines(start, end)
        return
    has_comment_after = "#" in rest or re.compile(r"\s*?\n[ \t]+#").match(text, end)
    for key, holder in reversed(trail[floor + 1 : -1]):
        if not key or not holder or len(holder.value) > 1:
            break
        if has_comment_after or "#" in text[key.start_mark.index : start]:
            # Comments keep a mapping. Left without a value, it would make Helm delete the chart's defaults.
            colon = text.index(":", key.end_mark.index) + 1
            is_marked = text[colon : source.line_end(colon)] == _WAS_BRACES
            yield colon, colon + len(_WAS_BRACES) * is_marked, " {}"
            break
        start = key.start_mark.index
    yield (start, end + rest.index("#"), "") if "#" in rest else source.without_lines(start, end)
