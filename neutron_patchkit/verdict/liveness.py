"""What keeps a statement from having its effect, as far as reading its module can tell."""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from ..syntax.imports import bound_by
from ..syntax.matching import CLAUSES
from ..syntax.outline import Statement, parse_header
from ..syntax.usage import members_of

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_EXITS = ("sys.exit", "os._exit", "os.abort", "exit", "quit")
_MAY_JUMP = re.compile(r"\b(?:return|raise|break|continue|assert|while|_?exit|quit|abort)\b")
"""Code without one of these words need not be parsed."""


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


def _source(head: Statement) -> str:
    """Return the code of a statement with its block and its clauses, as the block of an `if`."""
    siblings = head.parent.children if head.parent else []
    after = bisect_right(siblings, head.line, key=lambda each: each.line)
    later = (siblings[index] for index in range(after, len(siblings)))
    clauses = takewhile(lambda each: each.keyword in CLAUSES, later)
    return "if 1:\n" + "".join(f" {each.text}" for top in (head, *clauses) for each in (top, *top.walk()))


@lru_cache(maxsize=4096)
def _jumps_in(header: Statement) -> list[Statement]:
    """Return the statements of its block after which nothing can run."""
    return [*filter(_always_jumps, header.children)]


def _always(block: Sequence[ast.AST | None], does_it: Callable[[ast.AST], bool]) -> bool:
    """Tell whether every way through the block meets a statement that `does_it`."""
    return any(
        does_it(node) or any(all(_always(way, does_it) for way in fork) for fork in _forks(node))
        for node in block
        if node
    )


def _forks(node: ast.AST) -> list[list[list[ast.stmt]]]:
    """Return groups of the statement's blocks. Of each group, one block is sure to run."""
    match node:
        case ast.If(test, body, orelse):
            return [{True: [body], False: [orelse], None: [body, orelse]}[_truth(test)]]
        case ast.With(body=body) | ast.AsyncWith(body=body):
            return [[body]]
        case ast.Try(body, handlers, orelse, finalbody):
            return [[finalbody], [body + orelse, *(handler.body for handler in handlers)]]
        case ast.For() | ast.AsyncFor() | ast.While() if not _breaks(node):
            return [[node.orelse]]
        case ast.Match(cases=[*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            return [[case.body for case in cases]]
    return []


def _breaks(loop: ast.AST) -> bool:
    return any(isinstance(node, ast.Break) for node in ast.walk(loop))


def _is_jump(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(function)):
            return ast.unparse(function) in _EXITS
        case ast.Assert(test):
            return _truth(test) is False
        case ast.While(test):
            return _truth(test) is True and not _breaks(node)
    return isinstance(node, _JUMPS)


def _always_jumps(statement: Statement) -> bool:
    """Tell whether nothing after this statement of a block can run."""
    if statement.name or statement.keyword in CLAUSES:
        return False
    source = _source(statement)
    return bool(_MAY_JUMP.search(source)) and _always([parse_header(source)], _is_jump)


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


def _binds(node: ast.AST | None, name: str) -> bool:
    """Tell whether the statement itself, and not its block, assigns to the name."""
    match node:
        case ast.For(target) | ast.AsyncFor(target):
            parts: list[ast.AST] = [target]
        case ast.With(items) | ast.AsyncWith(items):
            parts = [*items]
        case ast.If(test) | ast.While(test):
            parts = [test]
        case ast.Assign(targets) | ast.Delete(targets):
            parts = [*targets]
        case ast.AnnAssign(target) | ast.Expr(ast.NamedExpr(target)):
            parts = [target]
        case _:
            parts = []
    written = (each for part in parts for each in ast.walk(part))
    return any(
        isinstance(getattr(e, "ctx", None), ast.Store | ast.Del) and ast.unparse(e) == name for e in written
    )


def _always_binds(statement: Statement, name: str) -> bool:
    may_hold_it = bool(statement.children) or name in statement.text
    if not may_hold_it or statement.name or statement.keyword in CLAUSES:
        return False
    source = _source(statement)
    return name in source and _always([parse_header(source)], lambda node: _binds(node, name))


def _reads(statement: Statement, name: str) -> bool:
    return any(name in _targets(each, ast.Load) for each in statement.walk())


@lru_cache(maxsize=1024)
def _in_scope(header: Statement) -> list[Statement]:
    """Return the statements that run when this function, class or module does, in order."""
    return list(members_of(header))


@lru_cache(maxsize=1024)
def _definitions_in(header: Statement) -> set[Statement]:
    return {each for each in _in_scope(header) if each.name}


def _overriding(statement: Statement) -> Iterator[Statement]:
    """Yield each later statement that gives its name another value, without building on the first."""
    scope = next(above for above in statement.ancestors() if above.name or not above.parent)
    is_local = scope.keyword == "def"
    for name in _bound(statement):
        word = name.partition("[")[0].rpartition(".")[2]
        idle = _definitions_in(scope)  # unless their header has the word
        telling = [each for each in _in_scope(scope) if word in each.text or each not in idle]
        for later in (each for each in telling if each.line > statement.line):
            is_certain = any(later.parent is above for above in statement.ancestors())
            if is_certain and later.keyword in ("return", "raise", "continue", "break"):
                break
            if later.text.strip() == statement.text.strip() and not later.children:
                continue
            is_mentioned = word in later.text
            binds = is_mentioned and name in _bound(later)
            is_read = is_mentioned and name in _targets(later, ast.Load)
            if is_read and (is_local or binds or later.keyword == "@"):
                break
            # What a module or class defines is read later, so an override under any condition counts.
            is_definition = not is_local and statement.parent is scope
            is_bound_inside = is_certain and _always_binds(later, name) and not _reads(later, name)
            if is_bound_inside or (binds and (is_certain or is_definition)):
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
