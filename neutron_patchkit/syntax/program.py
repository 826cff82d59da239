"""What a name refers to in a tree of modules, found without running them. Modules are read on demand."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple, Protocol

from ..patch.model import decode
from ..runtime.lazy import lazy
from .faults import module_name
from .outline import Statement, outline_afresh
from .usage import Binding, Function, Imported, bindings, dotted, members_of, parameters, scopes_of

_MAKES_GLOBALS = re.compile(
    r"\bglobals\(\)|\bsys\.modules\b|\bexec\(|^\S.*\b(?:locals|vars)\(\)|\b__path__\b", re.M
)
_REACHES_CALLER = re.compile(r"\bsys\.modules\b|_getframe|f_globals")
_LITERAL = re.compile(r"\n\w+ = [^\sa-zA-Z_]")
_PLAIN_BASES = ("abc.ABC", "typing.Generic")
_DEEPEST = 40
# A refresh checks a version of a file for each patch, and needs only the last ones again.
_outline = lru_cache(maxsize=16)(outline_afresh)


class Sources(Protocol):
    """The files of a tree, by their path in site-packages."""

    def read(self, path: str) -> bytes | None: ...

    def listing(self, folder: str) -> Mapping[str, bool]: ...

    def modules(self, package: str) -> Mapping[str, bytes]:
        """Return every module of a top-level package, but for its tests."""


class Answer(Enum):
    MISSING = "it is certainly not there"
    UNKNOWN = "it may be there, and may be anything"


MISSING, UNKNOWN = Answer.MISSING, Answer.UNKNOWN


class Outside(NamedTuple):
    """Something of the standard library, by its dotted name."""

    name: str


@dataclass(eq=False)
class Module:
    name: str
    path: str
    data: bytes

    @lazy
    def source(self) -> str:
        return decode(self.data)

    @lazy
    def body(self) -> Statement | None:
        return _outline(self.source)

    @lazy
    def rebound(self) -> set[str]:
        """The names that its functions declare `global`."""
        return {
            name
            for names in re.findall(r"global ([\w, ]+)", self.source)
            for name in re.findall(r"\w+", names)
        }

    @lazy
    def has_lazy_annotations(self) -> bool:
        return bool(re.search(r"from __future__ import [^#]*?\bannotations\b", self.source))

    @lazy
    def has_star_import(self) -> bool:
        return bool(re.search(r"import *\*", self.source))

    @property
    def is_package(self) -> bool:
        return self.path.endswith("/__init__.py")


class Definition(NamedTuple):
    """A class or function."""

    module: Module
    statement: Statement

    @property
    def is_class(self) -> bool:
        return isinstance(self.statement.node, ast.ClassDef)

    @property
    def title(self) -> str:
        """Its dotted name within its module."""
        return ".".join(each.name for each in [self.statement, *scopes_of(self.statement)][-2::-1])


Value = Module | Definition | Outside | Answer


class Program:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.module = cache(self._module)
        self.at = cache(self._at)
        self.ancestry = cache(self._ancestry)
        self.mentions = cache(self._mentions)
        self.bound = cache(self._bound)
        self._members = cache(lambda scope: list(members_of(scope)))
        self._depth = 0

    def _at(self, path: str) -> Module | None:
        data = self.sources.read(path)
        return None if data is None else Module(module_name(path), path, data)

    def _module(self, name: str) -> Module | Outside | Answer:
        above, _, last = name.rpartition(".")
        if name.partition(".")[0] in sys.stdlib_module_names:
            return Outside(name)
        parent = self.module(above) if above else None
        if parent and not (isinstance(parent, Module) and parent.is_package):
            return MISSING if parent is MISSING or self._is_plain(parent) else UNKNOWN
        path = name.replace(".", "/")
        names = self.sources.listing(path.rpartition("/")[0])
        if any(each.startswith(f"{last}.") and each.endswith((".so", ".pyd")) for each in names):
            return UNKNOWN
        places = [f"{path}/__init__.py", f"{path}.py"]
        for place in places[::-1] if f"{last}.py" in names and last not in names else places:
            if found := self.at(place):
                return found
        # A top-level folder without __init__.py may be one part of a namespace, or no package at all.
        if not parent or f"{last}.pyc" in names or f"{last}.py" in names:
            return UNKNOWN
        if inside := self.sources.listing(path).keys() - {"__pycache__"}:
            return (
                UNKNOWN
                if "__init__" in {n.partition(".")[0] for n in inside}
                else Module(name, places[0], b"")
            )
        return MISSING if self._is_plain(parent) else UNKNOWN

    @staticmethod
    def _is_plain(module: Value) -> bool:
        """Tell whether a module leaves the finding of its submodules to Python."""
        return isinstance(module, Module) and not re.search(r"__path__|sys\.modules|meta_path", module.source)

    def _bound(self, scope: Statement, name: str) -> list[tuple[Statement, Binding]]:
        """Return the statements that bind a name in a scope. One that cannot be parsed may bind it."""
        found: list[tuple[Statement, Binding]] = []
        for statement in self._members(scope):
            if name in statement.text and _may_bind(statement, name):
                if not (node := statement.node):
                    found.append((statement, ast.Pass()))
                elif name in (bound := bindings(node)):
                    found.append((statement, bound[name]))
        return found

    def value_in(self, module: Module, scope: Statement, name: str) -> Value:
        """Return what a scope's own statements bind to a name."""
        found = self.bound(scope, name)
        if not found:
            return MISSING
        statement, binding = found[0]
        is_same_import = isinstance(binding, Imported) and all(other == binding for _, other in found)
        if (len(found) > 1 and not is_same_import) or self._depth > _DEEPEST:
            return UNKNOWN
        if isinstance(binding, Function | ast.ClassDef):
            return Definition(module, statement)
        self._depth += 1
        try:
            if isinstance(binding, Imported):
                value = self.imported(module, binding)
            else:
                value = UNKNOWN if scope.parent else self.evaluate(module, statement, binding)
        finally:
            self._depth -= 1
        return UNKNOWN if value is MISSING else value

    def absolute(self, module: Module, imported: Imported) -> str:
        """Return the dotted name of the module that an import names. Empty if it climbs out of the tree."""
        above = module.path.split("/")[: -imported.level] if imported.level else []
        return ".".join(filter(None, [*above, imported.module])) if above or not imported.level else ""

    def imported(self, module: Module, imported: Imported) -> Value:
        name = self.absolute(module, imported)
        source = self.module(name) if name else UNKNOWN
        if not imported.name or isinstance(source, Answer):
            return source
        if source is module and (submodule := self.module(f"{name}.{imported.name}")) is not MISSING:
            return submodule
        return self.attribute(source, imported.name)

    def evaluate(self, module: Module, statement: Statement, node: ast.AST) -> Value:
        """Return what a dotted name in a statement refers to."""
        parts = dotted(node)
        value = self.lookup(module, statement, parts[0]) if parts else UNKNOWN
        for part in parts[1:]:
            value = self.attribute(value, part)
        return UNKNOWN if value is MISSING else value

    def lookup(self, module: Module, statement: Statement, name: str) -> Value:
        """Return what a plain name in a statement refers to."""
        for depth, scope in enumerate(scopes_of(statement)):
            if scope.parent:
                node = scope.node
                if not node or (
                    isinstance(node, Function) and name in (p.arg for p in parameters(node.args))
                ):
                    return UNKNOWN
                if depth and isinstance(node, ast.ClassDef):
                    continue
            elif name in module.rebound:
                return UNKNOWN
            if (value := self.value_in(module, scope, name)) is not MISSING:
                return value
        is_builtin = hasattr(builtins, name) and not module.has_star_import
        return Outside(f"builtins.{name}") if is_builtin else self._starred(module, name)

    def attribute(self, value: Value, name: str) -> Value:
        if isinstance(value, Outside):
            return Outside(f"{value.name}.{name}")
        if isinstance(value, Definition) and value.is_class and not hasattr(type, name):
            return self.member(self.ancestry(value), name)
        if not isinstance(value, Module) or (name.startswith("__") and name.endswith("__")):
            return UNKNOWN
        found: Value = MISSING
        if (start := value.source.find(f"\n{name} = ")) >= 0 and _LITERAL.match(value.source, start):
            return UNKNOWN  # a constant, settled without an outline
        if name in value.source:
            found = self.value_in(value, value.body, name) if value.body else UNKNOWN
            found = UNKNOWN if name in value.rebound else found
        if found is MISSING and value.is_package:
            found = self.module(f"{value.name}.{name}")
        if found is MISSING:
            found = self._starred(value, name)
        return UNKNOWN if found is MISSING and self.makes_globals(value, name) else found

    def _starred(self, module: Module, name: str) -> Value:
        """Return what `from … import *` may bring under this name."""
        if not module.has_star_import:
            return MISSING
        if not module.body or self._depth > _DEEPEST:
            return UNKNOWN
        for _, star in self.bound(module.body, "*"):
            self._depth += _DEEPEST // 4  # stars can form cycles, and each step branches
            try:
                source = (
                    self.imported(module, star._replace(name="")) if isinstance(star, Imported) else UNKNOWN
                )
                found = self.attribute(source, name)
            finally:
                self._depth -= _DEEPEST // 4
            if found is not MISSING:
                return UNKNOWN
        return MISSING

    def makes_globals(self, module: Module, name: str) -> bool:
        """Tell whether a module may get this name at run time, by its own doing."""
        if not module.body or _MAKES_GLOBALS.search(module.source) or self.bound(module.body, "__getattr__"):
            return True
        for statement in self._members(module.body):
            node = statement.node if "(" in statement.text and not statement.name else None
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                called = self.evaluate(module, statement, node.value.func)
                if re.search(rf"__name__|['\"]{name}['\"]", statement.text):
                    return True
                if isinstance(called, Definition) and _REACHES_CALLER.search(called.statement.source()):
                    return True
        return False

    def _ancestry(self, of: Definition) -> list[Value]:
        """Return a class and its bases, in the order in which Python searches them."""
        node = of.statement.node
        if not isinstance(node, ast.ClassDef) or self._depth > _DEEPEST:
            return [UNKNOWN]
        lines: list[list[Value]] = []
        self._depth += _DEEPEST // 20
        try:
            for base in node.bases:
                value = self.evaluate(
                    of.module, of.statement, base.value if isinstance(base, ast.Subscript) else base
                )
                if isinstance(value, Definition) and value != of:
                    lines.append(self.ancestry(value))
                elif not isinstance(value, Outside) or value.name not in (*_PLAIN_BASES, "builtins.object"):
                    lines.append([value if isinstance(value, Outside) else UNKNOWN])
        finally:
            self._depth -= _DEEPEST // 20
        return [of, *_merged([*lines, [line[0] for line in lines]])]

    def member(self, ancestry: list[Value], name: str) -> Value:
        """Return the first thing that these classes' bodies bind to a name."""
        for each in ancestry:
            if isinstance(each, Definition):
                if (found := self.value_in(each.module, each.statement, name)) is not MISSING:
                    return found
            elif not isinstance(each, Outside) or _may_have(each, name):
                return UNKNOWN
        return UNKNOWN if hasattr(object, name) else MISSING

    def _mentions(self, package: str, word: str) -> list[Module]:
        """Return the modules of a top-level package whose text has the word."""
        needle = word.encode(errors="replace")
        paths = (path for path, data in self.sources.modules(package).items() if needle in data)
        return [module for module in map(self.at, paths) if module]


def _may_bind(statement: Statement, name: str) -> bool:
    """Tell, without parsing it, whether a statement may do more with a name than reach into it."""
    text = statement.text
    if text.count(name) == text.count(f"{name}.") and "import" not in text:
        return False
    return statement.name in ("", name) and statement.keyword != "@"


def _may_have(base: Outside, name: str) -> bool:
    known = getattr(builtins, base.name.removeprefix("builtins."), None)
    return not isinstance(known, type) or known is type or hasattr(known, name)


def _merged(lines: list[list[Value]]) -> Iterator[Value]:
    """Yield the classes in C3 order. Where there is none, the rest is unknown."""
    while lines := [line for line in lines if line]:
        heads = (line[0] for line in lines if not any(line[0] in other[1:] for other in lines))
        head = next(heads, None)
        yield head or UNKNOWN
        if not head:
            return
        lines = [line[1:] if line[0] == head else line for line in lines]
