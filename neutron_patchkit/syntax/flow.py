"""Which lines of a scope can keep another from running, or take its effect away."""

import ast
from collections.abc import Iterator, Sequence
from operator import attrgetter

from .canonical import Scope
from .lines import JUMPS, Line, is_exit


def outermost_loop(headers: tuple[str, ...]) -> tuple[str, ...]:
    """Return the headers down to the first that is a loop's. Empty if none is."""
    for depth, header in enumerate(headers, 1):
        if header.startswith(("for ", "async for ", "while ")):
            return headers[:depth]
    return ()


def _on_the_way(scope: Scope, index: int, others: Sequence[int]) -> Iterator[int]:
    """Yield those of the lines above or below this one that stand in its block, or in a block around it."""
    headers = scope.lines[index].headers
    for at in others:
        own = scope.lines[at].headers
        while own[: len(headers)] != headers:
            headers = headers[:-1]
        if own == headers:
            yield at


def interfering(lines: Sequence[Line], scope: Scope) -> list[int]:
    """Return the indexes of the scope's lines that may undo what one of these sets or mutates."""
    binds, mutates, empties, holders = (
        set[str]().union(*map(attrgetter(what), lines)) for what in ("binds", "mutates", "empties", "holders")
    )
    set_within = set[str]().union(*(line.holders for line in lines if line.binds))

    def interferes(other: Line) -> bool:
        if "*" in binds or "*" in other.binds:
            return bool(holders and other.holders)
        is_rebound = not binds.isdisjoint(other.holders) or not holders.isdisjoint(other.binds)
        is_mutated = not other.mutates.isdisjoint(set_within)
        return is_rebound or is_mutated or bool(mutates & other.empties or empties & other.mutates)

    return [at for at in scope.bearing_on(holders) if interferes(scope.lines[at])]


def undoing(scope: Scope, index: int) -> Iterator[tuple[int, str]]:
    """Yield the index of each line that surely takes the effect of this one away, and how it does."""
    line, number = scope.lines[index], scope.number(index)
    for at in _on_the_way(scope, index, [at for at in scope.bearing_on()[::-1] if at < index]):
        above = scope.lines[at]
        if number not in scope.numbers(above.node, at):
            if _leaves(above.node):
                yield at, "it is never reached"
        elif isinstance(above.node, ast.If | ast.While):
            is_in_else = f"{above.text} else" in line.headers
            if _truth(above.node.test) is is_in_else:
                yield at, "it is in a branch that never runs"
    for name in sorted(line.holders) if line.binds else ():
        yield from ((at, "a later statement overrides it") for at in _overriding(scope, index, name))


def _overriding(scope: Scope, index: int, name: str) -> Iterator[int]:
    """Yield the later lines that set the name again without building on its value."""
    below = [at for at in scope.bearing_on([name]) if at > index]
    certain = set(_on_the_way(scope, index, below))
    # What a module or class defines is read later, so there an override under any condition counts.
    is_definition = not scope.is_function and not scope.lines[index].headers
    for at in below:
        line = scope.lines[at]
        if at in certain and isinstance(line.node, JUMPS):
            return
        if name in line.reads and (scope.is_function or name in line.binds):
            return
        if line.defines == name and _builds_on(scope.inside(at), name):
            return
        if name in line.binds and (at in certain or is_definition):
            yield at


def _builds_on(definition: Scope, name: str) -> bool:
    """Tell whether a definition extends the earlier one of its name, as a property's setter does."""
    return any(line.text.startswith(f"@{name}.") for line in definition.lines)


def _truth(test: ast.expr) -> bool | None:
    """Return the value of a test that is the same on every run."""
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := _truth(operand)) is None else not inner
        case ast.BoolOp(operator, values):
            decisive = isinstance(operator, ast.Or)
            return decisive if decisive in map(_truth, values) else None
        case ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING"):
            return False
    return None


def _always_leaves(block: Sequence[ast.AST]) -> bool:
    """Tell whether no way through the block reaches its end."""
    return any(map(_leaves, block))


def _leaves(node: ast.AST) -> bool:
    match node:
        case ast.If():
            return all(map(_always_leaves, _branches(node)))
        case ast.With(body=body) | ast.AsyncWith(body=body):
            return _always_leaves(body)
        case ast.Try(body, handlers, orelse, finalbody):
            ways = [body + orelse, *(handler.body for handler in handlers)]
            return _always_leaves(finalbody) or all(map(_always_leaves, ways))
        case ast.For() | ast.AsyncFor() | ast.While():
            is_endless = isinstance(node, ast.While) and _truth(node.test) is True
            has_break = any(isinstance(each, ast.Break) for each in ast.walk(node))
            return not has_break and (is_endless or _always_leaves(node.orelse))
        case ast.Match(cases=[*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            return all(_always_leaves(case.body) for case in cases)
        case ast.Assert(test):
            return _truth(test) is False
    return isinstance(node, JUMPS) or is_exit(node)


def _branches(node: ast.If) -> Iterator[list[ast.stmt]]:
    """Yield the blocks of an `if` and its `elif`s that can run. A missing `else` is an empty block."""
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(clause := rest[0], ast.If):
        truth = _truth(clause.test)
        if truth is not False:
            yield clause.body
        if truth is True:
            return
        rest = clause.orelse
    yield rest
