"""YAML as text plus the positions of its nodes, so that an edit changes nothing else."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from .. import limits
from ..errors import PatchkitError
from ..fs import files
from ..fs.edits import newline_of

Splice = tuple[int, int, str]
# A password that starts with * or ! is taken for an alias or a tag, which the library then names.
_QUOTED_WORD = re.compile(r" '[\w!-]{2,}'")


class YamlText:
    """Nothing is constructed, so `!vault` and other tags need no handling."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self.text = files.read_text(path) if text is None else text
        self.newline = newline_of(self.text)
        try:
            depth = 0
            for event in yaml.parse(self.text, yaml.SafeLoader):
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(
                    event, yaml.CollectionEndEvent
                )
                limits.check_count(depth, limits.YAML_NESTING, "levels of nesting", path)
            self.documents: list[Node] = list(yaml.compose_all(self.text, yaml.SafeLoader))
        except yaml.MarkedYAMLError as error:
            # The library's own text quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = _QUOTED_WORD.sub("", error.problem or "")
            raise PatchkitError(f"not valid YAML: {problem}", where=f"{path}:{line}") from None
        except yaml.YAMLError:
            raise PatchkitError("not YAML text", where=path, hint="save it as UTF-8") from None

    @property
    def root(self) -> Node | None:
        return self.documents[0] if self.documents else None

    def place(self, node: Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"

    def line_start(self, index: int) -> int:
        return max(self.text.rfind("\n", 0, index) + 1, int(self.text.startswith("\ufeff")))

    def line_end(self, index: int) -> int:
        """Return the index at which this line's break begins."""
        found = re.compile(r"\r?\n").search(self.text, index)
        return found.start() if found else len(self.text)

    def line_after(self, index: int, line: str) -> Splice:
        end = self.line_end(index)
        return end, end, self.newline + line

    def without_lines(self, first: int, last: int) -> Splice:
        """Return the splice that removes these lines, also at the end of a file with no final newline."""
        start, end = self.line_start(first), self.line_end(last)
        if before := re.search(r"\r?\n\Z", self.text[max(start - 2, 0) : start]):
            return start - len(before[0]), end, ""
        return start, min(end + len(self.newline), len(self.text)), ""

    def is_plain_place(self, key: Node, value: Node) -> bool:
        """Tell whether an edit here changes nothing else, as it would at an anchor or alias."""
        return value.start_mark.index >= key.end_mark.index and self.text[value.start_mark.index :][:1] != "&"


def pairs(node: Node | None, key: str) -> list[tuple[Node, Node]]:
    return [pair for pair in node.value if pair[0].value == key] if isinstance(node, MappingNode) else []


def child(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = next((value for _, value in reversed(pairs(node, key))), None) or _merged(node, key)
    return node


def _merged(node: Node | None, key: str) -> Node | None:
    sources = [source for _, value in pairs(node, "<<") for source in items(value) or [value]]
    return next((value for source in sources for _, value in pairs(source, key)), None)


def entries(node: Node | None) -> dict[str, Node]:
    """Return a mapping's values by key, with those that `<<` brings."""
    merged = [source for _, value in pairs(node, "<<") for source in items(value) or [value]]
    mappings = (each for each in (*reversed(merged), node) if isinstance(each, MappingNode))
    return {text_of(key): value for each in mappings for key, value in each.value if key.value != "<<"}


def is_null(node: Node | None) -> bool:
    return isinstance(node, ScalarNode) and node.tag.endswith(":null")


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else []


def text_of(node: Node | None) -> str:
    return str(node.value).strip() if isinstance(node, ScalarNode) else ""


def descendants(root: Node) -> Iterator[Node]:
    """Yield each node once, however many aliases name it."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            pending += [value for _, value in node.value] if isinstance(node, MappingNode) else items(node)


def scalar(value: str, like: Node | None = None, *, in_flow: bool = False) -> str:
    """Return an image name or pattern as YAML, quoted as its neighbour is."""
    style = like.style if isinstance(like, ScalarNode) else None
    if style == "'":
        return "'" + value.replace("'", "''") + "'"
    return (
        json.dumps(value)
        if style == '"' or in_flow or not re.fullmatch(r"\w[\w./:@*-]*[\w*]", value)
        else value
    )
