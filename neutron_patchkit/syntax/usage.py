"""The names that one statement binds and uses, and whether it is prepared for their absence."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .faults import Kind
from .outline import Statement

SUPER = "super()"
Function = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = re.compile(r"\s*(?:async\s+)?(?:def|class)\b")
_PROBES = re.compile(
    r"TYPE_CHECKING|\b(?:hasattr|getattr|signature|getfullargspec|find_spec|globals|locals|dir)\(|\bPY[23]"
    r"|version_info|__version__|\bsys\.platform|\bos\.name|\bif (?:False|0):"
)
_IMPORT_ERRORS = r"ImportError|ModuleNotFoundError"
_ERRORS: dict[Kind, str] = {
    "global": "NameError|UnboundLocalError",
    "module": rf"{_IMPORT_ERRORS}|Exception\b|except\s*:",
    "attribute": "AttributeError",
    "member": "AttributeError",
    "keyword": "TypeError",
    "argument": "TypeError",
}


class Imported(NamedTuple):
    """What an import binds to a name: a module, or with `name` something in it."""

    module: str
    level: int = 0
    name: str = ""


class Use(NamedTuple):
    """A dotted name that is read, and the call that is made of it."""

    parts: tuple[str, ...]
    line: int
    call: ast.Call | None = None


Binding = Imported | ast.AST


def dotted(node: ast.AST) -> tuple[str, ...]:
    """Return the parts of `a.b.c` or `super().b`. Any other expression has none."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        return (node.id, *parts[::-1])
    is_super = isinstance(node, ast.Call) and dotted(node.func) == ("super",)
    return (SUPER, *parts[::-1]) if is_super and parts else ()


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    rest = filter(None, (arguments.vararg, arguments.kwarg))
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *rest]


@lru_cache(maxsize=20_000)
def bindings(node: ast.AST | None) -> dict[str, Binding]:
    """Return what a statement binds: an import, a definition, the value assigned, or else the name's node."""
    if isinstance(node, Function | ast.ClassDef):
        return {node.name: node}
    if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
        if not isinstance(node.value, ast.Call | ast.Lambda):
            return {node.targets[0].id: node.value if dotted(node.value) else node}
        return {**_bound_within(node), node.targets[0].id: node}
    return _bound_within(node) if node else {}


def _bound_within(node: ast.AST) -> dict[str, Binding]:
    found: dict[str, Binding] = {}
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            if not isinstance(each.ctx, ast.Load):
                found[each.id] = node
        elif isinstance(each, ast.Import):
            for alias in each.names:
                top = alias.name.partition(".")[0]
                found[alias.asname or top] = Imported(alias.name if alias.asname else top)
        elif isinstance(each, ast.ImportFrom):
            found |= {a.asname or a.name: Imported(each.module or "", each.level, a.name) for a in each.names}
        elif isinstance(each, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and each.name:
            found[each.name] = node
        elif isinstance(each, ast.MatchMapping) and each.rest:
            found[each.rest] = node
    return found


def members_of(scope: Statement) -> Iterator[Statement]:
    """Yield the statements that run in a module's, class's or function's own scope."""
    for statement in scope.children:
        yield statement
        if statement.children and not _BLOCKS.match(statement.text):
            yield from members_of(statement)


def scopes_of(statement: Statement) -> list[Statement]:
    """Return the functions and classes around a statement, from the innermost, and then its module."""
    return [above for above in statement.ancestors() if not above.parent or _BLOCKS.match(above.text)]


def decorators_of(definition: Statement) -> list[ast.expr]:
    """Return its decorators. One that cannot be parsed is a constant, which resolves to nothing."""
    found: list[ast.expr] = []
    for statement in _siblings(definition, -1):
        if statement.keyword != "@":
            break
        node = statement.node
        found += node.decorator_list if isinstance(node, ast.FunctionDef) else [ast.Constant(None)]
    return found


def _siblings(statement: Statement, step: int) -> list[Statement]:
    """Return the statements of its block that follow it, or with -1 that precede it, nearest first."""
    block = statement.parent.children if statement.parent else [statement]
    return block[block.index(statement) :: step][1:]


def uses(statement: Statement, *, annotations: bool = False) -> Iterator[Use]:
    """Yield the dotted names that the statement reads from the scopes around it."""
    node = statement.node
    skipped = statement.keyword in ("elif", "else", "except", "finally")
    pending, found, inner = [node] if node else [], [], set[str]()
    ignored = ("ctx",) if annotations else ("ctx", "annotation", "returns")
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            continue
        call = node if isinstance(node, ast.Call) else None
        target = call.func if call else node
        if isinstance(getattr(target, "ctx", None), ast.Load) and (parts := dotted(target)):
            found.append(Use(parts, statement.line + (target.end_lineno or 1) - skipped, call))  # type: ignore[attr-defined]
            pending += [*call.args, *call.keywords] if call else []
            continue
        if isinstance(node, Function | ast.ClassDef) and not isinstance(node.body[-1], ast.Pass):
            inner.update(_bound_within(node))  # its block is on the same line
            inner.update(each.arg for each in ast.walk(node) if isinstance(each, ast.arg))
        elif isinstance(node, ast.Lambda):
            inner.update(each.arg for each in parameters(node.args))
        elif isinstance(node, ast.comprehension):
            inner.update(bindings(node.target))
        for field in node._fields:
            if field not in ignored:
                value = getattr(node, field, None)
                if isinstance(value, list):
                    pending += [child for child in value if isinstance(child, ast.AST)]
                elif isinstance(value, ast.AST):
                    pending.append(value)
    return (use for use in found if use.parts[0] not in inner)


def is_guarded(statement: Statement, kind: Kind) -> bool:
    """Tell whether the code around a statement expects this kind of fault, or tests for it first."""
    errors = re.compile(_ERRORS[kind])
    if _PROBES.search(statement.text) and re.search(r"\b(?:if|and|or)\b", statement.text):
        return True
    for above in statement.ancestors():
        keyword = above.keyword
        if keyword == "try":
            handlers = _clauses(above, 1, ("except",))
        elif keyword == "with":
            handlers = [above] if "suppress" in above.text else []
        elif keyword in ("if", "elif", "else"):
            earlier = [] if keyword == "if" else _clauses(above, -1, ("elif", "except"), last="if")
            if any(_PROBES.search(clause.text) for clause in [above, *earlier]):
                return True
            handlers = [clause for clause in earlier if re.search(_IMPORT_ERRORS, clause.text)]
        elif keyword == "except" and re.search(f"{_IMPORT_ERRORS}|AttributeError|NameError", above.text):
            return True  # a fallback, which may be for other releases
        else:
            continue
        if any(errors.search(handler.text) for handler in handlers):
            return True
    return False


def _clauses(statement: Statement, step: int, keywords: tuple[str, ...], last: str = "") -> list[Statement]:
    found: list[Statement] = []
    for sibling in _siblings(statement, step):
        if sibling.keyword not in keywords:
            return [*found, sibling] if last and sibling.keyword == last else found
        found.append(sibling)
    return found
