"""A module's canonical form: each scope as a list of lines, without comments, docstrings or layout.

Two scopes run alike if their lines are equal. Anything here may raise one of `UNREADABLE`.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from importlib.util import decode_source
from typing import Any

from ..runtime.lazy import lazy
from .lines import Key, Line, Piece
from .parser import parse

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Member = tuple[str, int]
"""A function or class by its name, and by how many of that name stand above it in its scope."""

_NEXT_DEFINITION = re.compile(r"\n\n(?=@|def |async def |class )")
_NEXT_METHOD = re.compile(r"\n\n(?=    (?:@|def |async def ))")
_BLOCKS = {"body": "", "handlers": "except", "cases": "", "orelse": "else", "finalbody": "finally"}


class Scope:
    """A module, a class body, or a function with its decorators."""

    def __init__(self, pieces: Sequence[Piece], shift: int = 0, definition: Line | None = None) -> None:
        self.definition = definition
        self.lines = [line for _, lines in pieces for line in lines]
        self._shifts = [shift + offset for offset, lines in pieces for _ in lines]
        self._inner: dict[int, Scope] = {}

    @lazy
    def keys(self) -> list[Key]:
        return [line.key for line in self.lines]

    @lazy
    def indexes(self) -> dict[str, list[int]]:
        """The indexes of the lines that define each function or class, and under "" those of all others."""
        found: dict[str, list[int]] = {}
        for index, line in enumerate(self.lines):
            found.setdefault(line.defines, []).append(index)
        return found

    def bearing_on(self, names: Iterable[str] = ()) -> list[int]:
        """Return the indexes of all lines but the definitions of other names, which can be thousands."""
        roots = {"", *(re.split(r"[.\[]", name)[0] for name in names)}
        return sorted(index for root in roots for index in self.indexes.get(root, ()))

    @property
    def is_function(self) -> bool:
        return bool(self.definition and not isinstance(self.definition.node, ast.ClassDef))

    def inside(self, index: int) -> "Scope":
        """Return the scope that the line at this index defines."""
        if index not in self._inner:
            self._inner[index] = Scope(_body_of(self.lines[index]), self._shifts[index], self.lines[index])
        return self._inner[index]

    def member(self, member: Member) -> "Scope":
        """Return the function or class of this name, or else `MISSING`."""
        name, nth = member
        namesakes = self.indexes.get(name, ())
        return self.inside(namesakes[nth]) if nth < len(namesakes) else MISSING

    def find(self, path: Sequence[Member]) -> "Scope":
        """Return the scope that these names lead to, or else `MISSING`."""
        return self.member(path[0]).find(path[1:]) if path else self

    def number(self, index: int) -> int:
        """Return where the line at this index starts in the file, counted from 1."""
        return self.numbers(self.lines[index].node, index).start

    def numbers(self, node: Any, index: int) -> range:
        """Return the file's lines that hold a node of the line at this index."""
        node = node.pattern if isinstance(node, ast.match_case) else node
        return range(self._shifts[index] + node.lineno, self._shifts[index] + node.end_lineno + 1)


MISSING = Scope([])
"""Stands for a scope that a module does not have."""


@lru_cache(maxsize=64)
def canonical(data: bytes) -> Scope:
    """Return the module's scope.

    Versions of a module share most definitions, so each is parsed alone, and once. Where every piece
    parses, no cut fell inside a statement, and the pieces add up to what the whole would give.
    """
    source = decode_source(data)
    try:
        return Scope([(shift, _top_level(text)) for shift, text in _cut(source, _NEXT_DEFINITION)])
    except SyntaxError:
        return Scope([(0, _lines_of(parse(source), has_tables=True))])


def _cut(source: str, boundary: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Yield the text between the boundaries, with the number of lines above it."""
    shift = 0
    for text in boundary.split(source):
        yield shift, text
        shift += text.count("\n") + 2


@lru_cache(maxsize=8192)
def _top_level(text: str) -> list[Line]:
    if text.startswith(("class ", "@")):
        try:
            return _class_by_methods(text)
        except SyntaxError:
            pass
    return _lines_of(parse(text), has_tables=True)


def _class_by_methods(text: str) -> list[Line]:
    (_, head), *methods = _cut(text, _NEXT_METHOD)
    match parse(f"{head}\n\n    pass"):
        case [ast.ClassDef(body=[*_, ast.Pass(col_offset=4)]) as node]:
            (line,) = _lines_of([node], has_tables=True)
            line.body = _body_of(line) + [(shift - 1, _methods(method)) for shift, method in methods]
            node.end_lineno = text.count("\n") + 1
            return [line]
    raise SyntaxError("not a class alone")


@lru_cache(maxsize=8192)
def _methods(text: str) -> list[Line]:
    match parse(f"class _:\n{text}"):
        case [ast.ClassDef(body=body)]:
            return _lines_of(body, has_tables=True)
    raise SyntaxError("the class ends here")


def _body_of(definition: Line) -> list[Piece]:
    if not definition.body:
        node, header = definition.node, _without_blocks(definition.node)
        lines = [Line((), f"@{ast.unparse(each)}", each, each) for each in node.decorator_list]
        lines.append(Line((), ast.unparse(header), node, header))
        definition.body = [(0, lines + _lines_of(node.body, has_tables=isinstance(node, ast.ClassDef)))]
    return definition.body


def _lines_of(block: Sequence[ast.AST], *, has_tables: bool) -> list[Line]:
    lines: list[Line] = []
    # No recursion, as each `elif` is one level deeper.
    pending: list[tuple[tuple[str, ...], ast.AST]] = [((), node) for node in reversed(block)]
    while pending:
        headers, node = pending.pop()
        if isinstance(node, Definition):
            keyword = "class" if isinstance(node, ast.ClassDef) else "def"
            lines.append(Line(headers, f"{keyword} {node.name}", node))
            lines[-1].defines = node.name
        elif any(hasattr(node, field) for field in _BLOCKS):
            header = _without_blocks(node)
            text = " ".join(map(str.strip, ast.unparse(header).strip().split("\n")))
            lines.append(Line(headers, text, node, header))
            for field, clause in reversed(_BLOCKS.items()):
                inner = (*headers, f"{text} {clause}".strip())
                pending += [(inner, each) for each in reversed(getattr(node, field, ()))]
        else:
            lines += _simple(headers, node, has_tables=has_tables)
    return lines


def _without_blocks(node: Any) -> Any:
    """Return a compound statement's header. It includes the handlers or cases, as they decide what runs."""
    header = copy(node)
    for field in filter(vars(node).__contains__, (*_BLOCKS, "decorator_list")):
        is_clauses = field in ("handlers", "cases")
        setattr(header, field, [*map(_without_blocks, getattr(node, field))] if is_clauses else [])
    return header


def _simple(headers: tuple[str, ...], node: ast.AST, *, has_tables: bool) -> list[Line]:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return []
        case ast.Import(names) | ast.ImportFrom(_, names):
            singles = [_replaced(node, names=[alias]) for alias in names]
            return [Line(headers, ast.unparse(single), single, single) for single in singles]
        case ast.Assign([ast.Name(name)], table) | ast.AnnAssign(ast.Name(name), _, table) if has_tables:
            if isinstance(table, ast.List | ast.Tuple | ast.Dict):
                return _table(headers, node, name, table)
    return [Line(headers, ast.unparse(node), node, node)]


def _table(
    headers: tuple[str, ...], assignment: ast.AST, name: str, table: ast.List | ast.Tuple | ast.Dict
) -> list[Line]:
    empty = _replaced(assignment, value=_replaced(table, elts=[], keys=[], values=[]))
    head = Line(headers, ast.unparse(empty), assignment, empty)
    lines, inner = [head], (*headers, head.text)
    if isinstance(table, ast.Dict):
        for key, value in zip(table.keys, table.values, strict=True):
            entry = ast.Dict([key], [value])
            lines.append(Line(inner, ast.unparse(entry)[1:-1], value, entry))
            if key:
                lines[-1].binds = {f"{name}[{ast.unparse(key)}]"}
            else:
                lines[-1].mutates = {name}
    else:
        for item in table.elts:
            lines.append(Line(inner, ast.unparse(item), item, item))
            lines[-1].binds = {f"{name}[{lines[-1].text}]"}
    return lines


def _replaced(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy(node)
    vars(changed).update(fields)
    return changed
