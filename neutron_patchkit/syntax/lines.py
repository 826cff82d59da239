"""One line of the canonical form, and what it reads, sets and calls."""

import ast
import re
from typing import Any

from ..runtime.lazy import lazy

JUMPS = ast.Return | ast.Raise | ast.Break | ast.Continue
Key = tuple[tuple[str, ...], str]
Piece = tuple[int, list["Line"]]
"""Lines that were parsed together, and what to add to their line numbers."""

_EXITS = ("sys.exit", "os._exit", "os.abort", "exit", "quit")
_EMPTYING = ("clear", "discard", "pop", "popitem", "remove", "update")
_TARGETS = ast.Name | ast.Attribute | ast.Subscript


class Line:
    """One statement, block header or item of a table, with all the headers above it."""

    def __init__(self, headers: tuple[str, ...], text: str, node: Any, *code: ast.AST) -> None:
        self.headers, self.text, self.key = headers, text, (headers, text)
        self.node = node
        """With its blocks."""
        self.code = code
        """What the line itself runs."""
        self.defines = ""
        """The function or class that it stands for. That one's own lines are a scope of their own."""
        self.body: list[Piece] = []
        """Those lines, once they have been asked for."""

    @lazy
    def nodes(self) -> list[ast.AST]:
        return [node for part in self.code for node in ast.walk(part)]

    @lazy
    def binds(self) -> set[str]:
        """The names, attributes and items that it sets or deletes."""
        found = {self.defines} - {""}
        for node in self.nodes:
            if isinstance(node, _TARGETS) and not isinstance(node.ctx, ast.Load):
                found.add(_spelled(node))
            elif isinstance(node, ast.alias):
                found.add(node.asname or node.name)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                found.update(node.names)
        return found

    @lazy
    def reads(self) -> set[str]:
        """The names, attributes and items whose value it uses."""
        loaded = [n for n in self.nodes if isinstance(n, _TARGETS) and isinstance(n.ctx, ast.Load)]
        updated = [node.target for node in self.nodes if isinstance(node, ast.AugAssign)]
        return {_spelled(node) for node in (*loaded, *updated)}

    @lazy
    def calls(self) -> set[str]:
        return {_spelled(node.func) for node in self.nodes if isinstance(node, ast.Call)}

    @lazy
    def mutates(self) -> set[str]:
        """The object whose method it calls for the effect, as `roles` in `roles.remove(x)`."""
        match self.node:
            case ast.Expr(ast.Call(ast.Attribute(owner))):
                return {_spelled(owner)} - {"self", "cls"}
        return set()

    @lazy
    def empties(self) -> set[str]:
        """The containers that it may take something out of, or overwrite a part of."""
        methods = (call.rpartition(".") for call in self.calls)
        return {owner for owner, _, method in methods if owner and method in _EMPTYING}

    @lazy
    def holders(self) -> set[str]:
        """What it sets or mutates, and each object that holds one of those, as `a` and `a.b` do `a.b[c]`."""
        return {
            name[: cut.start()]
            for name in self.binds | self.mutates
            for cut in re.finditer(r"[.\[]", f"{name}.")
        }

    @lazy
    def marks(self) -> tuple[str, ...]:
        return (self.text, *(f"{call}()" for call in self.calls))

    @lazy
    def jump(self) -> str:
        """How it may keep the lines below it from running. Empty if it cannot."""
        if isinstance(self.node, JUMPS | ast.Assert | ast.While):
            return type(self.node).__name__
        if self.text.startswith("@"):
            return self.text
        return "exit" if is_exit(self.node) else ""

    @lazy
    def parents(self) -> list[str]:
        """The bases of the class that it defines."""
        return (
            [*map(_spelled, self.node.bases)] if self.defines and isinstance(self.node, ast.ClassDef) else []
        )

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_constant(self) -> bool:
        """Whether it gives a plain name a value that calls nothing."""
        is_assignment = isinstance(self.node, ast.Assign | ast.AnnAssign)
        return is_assignment and not self.calls and all(map(str.isidentifier, self.binds))


def is_exit(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(function)):
            return _spelled(function) in _EXITS
    return False


def _spelled(node: ast.AST) -> str:
    """Return an expression's text. A dotted name is spared `unparse`, which is many times slower."""
    if isinstance(node, ast.Attribute):
        return f"{_spelled(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ast.unparse(node)
