"""Giving a merged module the imports that its code uses."""

import ast
from copy import copy
from typing import Any

from .outline import Statement, outline
from .tokens import words_of


def bound_by(statement: Statement) -> set[str]:
    """Return the names that an import binds. Empty for any other statement."""
    node = statement.node if statement.keyword in ("import", "from") else None
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    return set(map(_name_of, node.names))


def _name_of(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _narrowed(statement: Statement, names: set[str]) -> str:
    """Return an import of only these names."""
    node: Any = copy(statement.node)
    node.names = [alias for alias in node.names if _name_of(alias) in names]
    return ast.unparse(node) + "\n"


def _names(statement: Statement, use: type[ast.expr_context]) -> set[str]:
    nodes = list(ast.walk(statement.node)) if statement.node else []
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg) and use is ast.Store}
    return parameters | {
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)
    }


def _is_local(name: str, statement: Statement) -> bool:
    functions = [above for above in statement.ancestors() if above.keyword == "def"]
    inside = (each for function in functions for each in (function, *function.walk()) if name in each.text)
    return any(name in _names(each, ast.Store) for each in inside)


def used_names(module: Statement, names: set[str]) -> set[str]:
    """Return those of `names` that the module's code reads as globals."""
    used: set[str] = set()
    for statement in module.walk():
        mentioned = [name for name in names - used if name in statement.text]
        if mentioned and not bound_by(statement):
            seen = {
                name
                for name in _names(statement, ast.Load)
                if name in mentioned and not _is_local(name, statement)
            }
            is_listing = statement.text.startswith("__all__") or not statement.node
            used.update(name for name in mentioned if is_listing or name in seen)
    return used


def _imports(module: Statement) -> dict[Statement, set[str]]:
    return {statement: names for statement in module.children if (names := bound_by(statement))}


def _assigned(module: Statement) -> set[str]:
    """Return the names that the module binds at its top, also under a condition."""
    tops = [each for top in module.children for each in ([top] if top.name else (top, *top.walk()))]
    return {name for each in tops for name in (*bound_by(each), each.name or words_of(each.text)[0])}


def with_imports(merged: str, base: str, new: str) -> str:
    """Return `merged` with the imports of `base` and `new` that it needs, and without those that it idled."""
    module, sources = outline(merged), [source for text in (base, new) if (source := outline(text))]
    if not module:
        return merged
    present = _imports(module)
    offered = [_imports(source) for source in sources]
    names = {name for imports in (present, *offered) for bound in imports.values() for name in bound}
    used, assigned = used_names(module, names), _assigned(module)
    # An import that neither version uses is there for its effect, or to be imported from here.
    idle = set().union(*(used_names(source, names - used) for source in sources))
    texts = {statement: "" if bound <= idle else statement.text for statement, bound in present.items()}
    on_top = ""
    for imports in offered:
        place = None
        for statement, bound in imports.items():
            place = next((own for own in present if present[own] == bound), place)
            if missing := bound & used - assigned:
                assigned |= missing
                text = statement.text if missing == bound else _narrowed(statement, missing)
                if place:
                    texts[place] += text
                else:
                    on_top += text
    first = next(iter(present), None) or next((s for s in module.children if s.text[0] not in "\"'"), None)
    if first:
        texts[first] = on_top + texts.get(first, first.text)
    return "".join(each.lead + texts.get(each, each.text) for each in module.walk()) + module.lead
