"""What keeps a statement from having its effect, as far as reading its module can tell."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from ..syntax.imports import bound_by
from ..syntax.matching import CLAUSES
from ..syntax.outline import Statement
from ..syntax.usage import members_of

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_EXITS = ("sys.exit", "os._exit", "os.abort", "exit", "quit")
_MAY_JUMP = (
    "return",
    "raise",
    "break",
    "continue",
    "assert",
    "if",
    "with",
    "try",
    "while",
    "sys",
    "os",
    "exit",
    "quit",
)


def undoing(statement: Statement) -> Iterator[tuple[Statement, str]]:
    """Yield each statement that keeps this one from having its effect, and how."""
    for each in (statement, *statement.ancestors()):
        if not each.parent:
            break
        siblings = each.parent.children
        above = siblings[: siblings.index(each)]
        if each.keyword in CLAUSES:
            chain = [*takewhile(lambda s: s.keyword in CLAUSES, above[::-1])]
            heads, above = above[-len(chain) - 1 :], above[: -len(chain) - 1]
            yield from ((s, "it is in a branch that never runs") for s in heads if _constant(s) is True)
        if each is not statement and _constant(each) is False:
            yield each, "it is in a branch that never runs"
        jumps = _jumps_in(each.parent) if above else ()
        yield from ((s, "it is never reached") for s in jumps if s.line <= above[-1].line)
        if each is statement or each.name:
            yield from ((later, "a later statement overrides it") for later in _overriding(each))
    yield from ((use, "it comes after a use of its name") for use in _earlier_uses(statement))
    if _repeats_a_key(statement):
        yield statement, "a later entry overrides one of its keys"


def _truth(test: ast.expr) -> bool | None:
    if isinstance(test, ast.Constant):
        return bool(test.value)
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return None if (inner := _truth(test.operand)) is None else not inner
    if isinstance(test, ast.BoolOp):
        decisive = isinstance(test.op, ast.Or)
        return decisive if decisive in map(_truth, test.values) else None
    return False if ast.unparse(test).endswith("TYPE_CHECKING") else None


def _constant(statement: Statement) -> bool | None:
    """Return the value of an `if`, `elif` or `while` test that is the same on every run."""
    if statement.keyword not in ("if", "elif", "while"):
        return None
    node = statement.node
    node = node.orelse[0] if statement.keyword == "elif" and isinstance(node, ast.If) else node
    return _truth(node.test) if isinstance(node, ast.If | ast.While) else None


def _is_jump(node: ast.AST | None) -> bool:
    if isinstance(node, ast.Module) or (isinstance(node, ast.If) and _truth(node.test)):
        return any(map(_is_jump, node.body))
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return ast.unparse(node.value.func) in _EXITS
    return isinstance(node, _JUMPS) or (isinstance(node, ast.Assert) and _truth(node.test) is False)


@lru_cache(maxsize=4096)
def _jumps_in(header: Statement) -> list[Statement]:
    """Return the statements of its block after which nothing can run."""
    return [
        s for index, s in enumerate(header.children) if not s.name and _always_jumps(header.children, index)
    ]


def _leaves(header: Statement) -> bool:
    return bool(_jumps_in(header))


def _always_jumps(block: list[Statement], index: int) -> bool:
    """Tell whether nothing after this statement of the block can run."""
    statement = block[index]
    if not statement.children:
        return (statement.keyword in _MAY_JUMP or ";" in statement.text) and _is_jump(statement.node)
    clauses = [*takewhile(lambda each: each.keyword in CLAUSES, block[index + 1 :])]
    if statement.keyword == "while":
        return _constant(statement) is True and all(each.keyword != "break" for each in statement.walk())
    if statement.keyword not in ("if", "try", "with") or not _leaves(statement):
        return False
    if statement.keyword == "if":
        has_else = any(clause.keyword == "else" for clause in clauses)
        return _constant(statement) is True or (has_else and all(map(_leaves, clauses)))
    return all(_leaves(clause) for clause in clauses if clause.keyword == "except")


@lru_cache(maxsize=4096)
def _targets(
    statement: Statement, use: type[ast.expr_context] | tuple[type[ast.expr_context], ...]
) -> set[str]:
    """Return the names, attributes and items that the statement reads or writes, as text."""
    nodes = list(ast.walk(statement.node)) if statement.node else []
    kinds = ast.Name | ast.Attribute | ast.Subscript
    found = {ast.unparse(node) for node in nodes if isinstance(node, kinds) and isinstance(node.ctx, use)}
    return found | {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AugAssign)}


@lru_cache(maxsize=4096)
def _bound(statement: Statement) -> set[str]:
    if statement.name:
        return {statement.name}
    may_bind = statement.keyword == "del" or ("=" in statement.text and not statement.children)
    is_binding = may_bind and isinstance(statement.node, ast.Assign | ast.AnnAssign | ast.Delete | ast.Module)
    names = (
        bound_by(statement)
        if "." not in statement.text or statement.keyword == "from" or " as " in statement.text
        else set()
    )
    return _targets(statement, (ast.Store, ast.Del)) if is_binding else names


@lru_cache(maxsize=1024)
def _in_scope(header: Statement) -> list[Statement]:
    """Return the statements that run when this function, class or module does, in order."""
    return list(members_of(header))


def _overriding(statement: Statement) -> Iterator[Statement]:
    """Yield each later statement that gives its name another value, without building on the first."""
    scope = next(above for above in statement.ancestors() if above.name or not above.parent)
    for name in _bound(statement):
        word = name.partition("[")[0].rpartition(".")[2]
        # A header is no jump.
        telling = [each for each in _in_scope(scope) if word in each.text or not each.children]
        for later in (each for each in telling if each.line > statement.line):
            is_certain = any(later.parent is above for above in statement.ancestors())
            if is_certain and later.keyword in ("return", "raise", "continue", "break"):
                break
            if word not in later.text or (
                later.text.strip() == statement.text.strip() and not later.children
            ):
                continue
            if name in _targets(later, ast.Load) and (
                scope.keyword == "def" or later.keyword == "@" or name in _bound(later)
            ):
                break
            if name in _bound(later) and (
                is_certain or (scope.keyword != "def" and statement.parent is scope)
            ):
                yield later
        if scope.keyword == "class" and scope.parent:
            patches = (each for each in _in_scope(scope.parent) if f"{scope.name}.{name}" in each.text)
            yield from (each for each in patches if f"{scope.name}.{name}" in _bound(each))


def _earlier_uses(statement: Statement) -> Iterator[Statement]:
    """Yield the uses of an import's names that stand above it in its function or module."""
    scope = next(above for above in statement.ancestors() if above.name or not above.parent)
    for name in bound_by(statement):
        above = [*takewhile(lambda each: each is not statement, scope.walk())]
        mentions = [each for each in above if name in each.text]
        if not any(name in bound_by(each) for each in mentions if each.parent is statement.parent):
            yield from (each for each in mentions if name in _targets(each, ast.Load))


def _repeats_a_key(statement: Statement) -> bool:
    nodes = ast.walk(statement.node) if "{" in statement.text and statement.node else ()
    tables = ([ast.dump(key) for key in node.keys if key] for node in nodes if isinstance(node, ast.Dict))
    return any(len(set(keys)) < len(keys) for keys in tables)
