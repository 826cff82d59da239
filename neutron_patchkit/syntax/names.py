"""The missing names and misfitting calls that a change brings into a tree."""

import ast
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import compress, count, pairwise
from operator import attrgetter, not_
from typing import NamedTuple

from ..patch.model import decode
from ..patch.scope import is_test
from . import dynamic
from .calls import is_narrower
from .faults import Fault, module_name
from .outline import Statement
from .program import MISSING, Definition, Module, Program
from .resolving import Resolver, uses_at_run_time
from .usage import Function, Imported, bindings, is_guarded, members_of, scopes_of

_FIRST_DEFINITION = re.compile(rb"\n(?=class |def |@)")
_DEFINITION_LINE = re.compile(rb"\n *(?:class|def|async def) .*")
_FEW = 3
"""So many modules are quicker to look into than to sift."""
_STORED = re.compile(r"\b(?:self|cls)\.(\w+)\s*(?::[^=\n]+)?=[^=]")


class _Loss(NamedTuple):
    """A name whose users may now break."""

    name: str
    owner: str = ""
    """The class that had it, if any."""
    module: str = ""
    """The last part of the module that they must import it from, if there is no other way to it."""

    def concerns(self, user: Module) -> bool:
        if self.name not in user.source or (self.owner and f".{self.name}" not in user.source):
            return False
        if not self.module or f"{self.module} import" in user.source or "from . import" in user.source:
            return True
        aliases = [self.module, *re.findall(rf"{re.escape(self.module)} as (\w+)", user.source)]
        return any(f"{alias}.{self.name}" in user.source for alias in aliases)


def new_name_faults(
    before: Program, after: Program, paths: Collection[str], users: Iterable[str]
) -> list[Fault]:
    """Return what breaks as these modules change. `users` are the packages to search for callers."""
    found: set[Fault] = set()
    lost: set[_Loss] = set()
    for path in paths:
        old, new = before.at(path), after.at(path)
        if is_test(path):
            found.update(_in_imports(after, old, new) if new else ())
            continue
        edited = _changed(new, old) if new else []
        if new:
            found.update(fault for each in edited for fault in Resolver(after, new, each).faults())
        if old and (not new or _may_lose(old, new, edited)):
            lost.update(_losses(before, after, old, new))
    for package in users if lost else ():
        for loss in lost:
            for module in _users(after, package, loss):
                found.update(_faults_with(after, module, loss.name))
    deleted = [gone for path in paths if not after.at(path) and (gone := before.at(path))]
    return sorted(fault for fault in found if not _was_there(before, fault, deleted))


def is_raised(program: Program, undefined: Fault) -> bool:
    """Tell whether a global that ruff finds undefined would really raise an error."""
    module = program.at(undefined.path)
    if not module or not module.body:
        return True
    statement = _statement_at(module.body, undefined.line - 1)
    is_read = any(use.parts[0] == undefined.name for use in uses_at_run_time(module, statement))
    # `x += 1` and `del x` need the name without reading it as an expression.
    if not is_read and not isinstance(statement.node, ast.AugAssign | ast.Delete | None):
        return False
    return not (
        is_guarded(statement, "global")
        or program.makes_globals(module, undefined.name)
        or dynamic.is_made_builtin(program, module.name.partition(".")[0], undefined.name)
    )


def _in_imports(program: Program, old: Module | None, new: Module) -> Iterator[Fault]:
    """Yield the faults above a module's first definition. Tests are long, and their faults only noted."""
    head = Module(new.name, new.path, _FIRST_DEFINITION.split(new.data, 1)[0])
    if not old or not old.data.startswith(head.data):
        for statement in head.body.walk() if head.body else ():
            if "import " in statement.text and not (old and statement.text in old.source):
                yield from Resolver(program, head, statement).faults()


def _changed(module: Module, other: Module | None) -> list[Statement]:
    """Return the statements with a line that the other version lacks, or has after another line."""
    if not other:
        return list(module.body.walk()) if module.body else []
    lines = _new_lines(module, other)
    body = module.body if lines else None
    return list(dict.fromkeys(_statement_at(body, line) for line in lines)) if body and body.children else []


def _new_lines(module: Module, other: Module) -> list[int]:
    """Return the numbers, from 0, of the lines that do not follow the same line in the other version."""
    lines = module.data.split(b"\n")
    known = set(pairwise([b"", *filter(None, other.data.split(b"\n"))]))
    is_known = map(known.__contains__, pairwise([b"", *filter(None, lines)]))
    return list(compress(compress(count(), lines), map(not_, is_known)))


def _may_lose(old: Module, new: Module, edited: list[Statement]) -> bool:
    """Tell cheaply whether a change may do more than add code, or edit the inside of functions."""
    for statement in edited:
        is_outer = statement.text.count("\n") > 1 and scopes_of(statement)[0].keyword != "def"
        if is_outer and statement.text not in old.source and statement.text.partition("\n")[0] in old.source:
            return True
    definitions = iter(_DEFINITION_LINE.findall(b"\n" + new.data))
    if not all(line in definitions for line in _DEFINITION_LINE.findall(b"\n" + old.data)):
        return True
    removed = Counter(old.data.split(b"\n")) - Counter(new.data.split(b"\n"))
    for line in map(decode, removed):
        is_deep = line.startswith(" " * 8) and not _STORED.search(line) and "import " not in line
        if not is_deep and line.strip()[:1] not in "#":
            return True
    return False


def _statement_at(block: Statement, line: int) -> Statement:
    """Return the last statement that starts on this line or above it, or else the first."""
    while index := bisect_right(block.children, line, key=attrgetter("line")):
        block = block.children[index - 1]
    return block if block.parent or not block.children else block.children[0]


def _losses(before: Program, after: Program, old: Module, new: Module | None) -> Iterator[_Loss]:
    """Yield each name whose users may now break."""
    stem = old.name.rpartition(".")[2]
    if not new:
        yield _Loss(stem)
        return
    edited = _changed(old, new)
    # The first line of a removed method may stand unchanged in another class.
    for statement in {*edited, *(scope for each in edited for scope in scopes_of(each))}:
        scopes = scopes_of(statement)
        if not scopes or not new.body:
            continue
        if scopes[0].keyword == "def":
            for name in _STORED.findall(statement.text):
                owner = _counterpart(after, new.body, scopes[1:])
                if owner and name not in _STORED.findall(owner.source()):
                    yield _Loss(name, owner.name)
            continue
        scope = _counterpart(after, new.body, scopes)
        for name, was in bindings(statement.node).items() if statement.keyword != "@" else ():
            now = [binding for _, binding in after.bound(scope, name)] if scope else []
            if name == "*" and was not in now:
                yield _Loss(stem)
            elif isinstance(was, Imported):
                yield from [] if was in now else [_Loss(name, module=stem)]
            elif not now or (isinstance(was, Function) and any(_is_stricter(was, each) for each in now)):
                if name == "__init__":
                    yield from (_Loss(name, scopes[0].name), _Loss(scopes[0].name))
                else:
                    yield _Loss(name, scopes[0].name)
            elif isinstance(was, ast.ClassDef) and scope:
                kept = after.value_in(new, scope, name)
                if isinstance(kept, Definition) and kept.statement.text != statement.text:
                    yield from _lost_with_bases(before, after, Definition(old, statement), kept)


def _is_stricter(old: Function, new: object) -> bool:
    return not isinstance(new, Function) or is_narrower(old.args, new.args)


def _lost_with_bases(before: Program, after: Program, old: Definition, new: Definition) -> Iterator[_Loss]:
    ancestry = after.ancestry(new)
    for base in before.ancestry(old)[1:]:
        if isinstance(base, Definition):
            names = {name for statement in members_of(base.statement) for name in bindings(statement.node)}
            for name in names.union(_STORED.findall(base.statement.source())):
                if after.member(ancestry, name) is MISSING:
                    yield _Loss(name, old.statement.name)


def _counterpart(program: Program, block: Statement, scopes: list[Statement]) -> Statement | None:
    """Return the class or function in another version of the module that has the same dotted name."""
    for scope in scopes[-2::-1]:
        if not (found := program.bound(block, scope.name)):
            return None
        block = found[-1][0]
    return block


def _users(program: Program, package: str, loss: _Loss) -> list[Module]:
    """Return the modules of a package whose text suggests that they use what was lost."""
    found = [each for each in program.mentions(package, loss.module or loss.name) if loss.concerns(each)]
    if loss.owner and len(found) > _FEW:
        family = dynamic.relatives(program, package, loss.owner)
        return [each for each in found if any(name in each.source for name in family)]
    return found


def _faults_with(program: Program, module: Module, word: str) -> Iterator[Fault]:
    """Yield the faults of a module's dotted names and imports that have the word."""
    if word.isidentifier() and re.search(rf"{word}\b", module.source):
        words = {word, *re.findall(rf"{word} as (\w+)", module.source)}
        for statement in (each for word in words for each in dynamic.statements_with(module, word)):
            yield from Resolver(program, module, statement).faults(words)


def _was_there(before: Program, fault: Fault, deleted: list[Module]) -> bool:
    """Tell whether the module had this fault already. A new module may be a deleted one, renamed."""
    old = before.at(fault.path)
    *outer, function = fault.owner.split(".")
    words = {function, *outer[-1:]} if fault.kind in ("keyword", "argument") else {fault.name}
    for module in [old] if old else deleted:
        moved = (module.name, module_name(fault.path))
        for other in (each for word in words for each in _faults_with(before, module, word)):
            is_in_same = other.module == fault.module or (other.module, fault.module) == moved
            if is_in_same and (other.kind, other.name, other.owner) == (fault.kind, fault.name, fault.owner):
                return True
    return False
