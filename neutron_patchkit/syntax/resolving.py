"""The faults of one statement: what it imports, reads or calls that the tree does not have."""

import ast
import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from . import dynamic
from .calls import misfit
from .faults import Fault, Kind
from .outline import CLAUSES, Statement
from .program import MISSING, UNKNOWN, Definition, Module, Program, Value
from .usage import SUPER, Function, Imported, Use, decorators_of, dotted, is_guarded, scopes_of, uses

_MAY_USE = re.compile(r"[.(]|import")


def uses_at_run_time(module: Module, statement: Statement) -> Iterator[Use]:
    """Yield what a statement reads, with those of its annotations that Python evaluates."""
    is_evaluated = bool(statement.name) or scopes_of(statement)[0].keyword != "def"
    return uses(statement, annotations=is_evaluated and not module.has_lazy_annotations)


class Resolver:
    def __init__(self, program: Program, module: Module, statement: Statement) -> None:
        self._program, self._module, self._statement = program, module, statement

    def faults(self, words: Collection[str] | None = None) -> Iterator[Fault]:
        """Yield the statement's faults, or only those in dotted names that have one of these words."""
        node = self._statement.node if _MAY_USE.search(self._statement.text) else None
        if not node:
            return
        # Imports may follow a semicolon, or the colon of a header.
        for each in ast.walk(node) if "import" in self._statement.text else ():
            if isinstance(each, ast.Import | ast.ImportFrom) and not self._may_fail(each is node):
                yield from self._imports(each)
        for use in uses_at_run_time(self._module, self._statement):
            if (use.call or use.parts[1:]) and (words is None or any(part in words for part in use.parts)):
                fault = self._follow(use)
                if fault and not is_guarded(self._statement, fault.kind):
                    yield fault

    def _may_fail(self, is_alone: bool) -> bool:
        """Tell whether an import is prepared to fail, perhaps by a header on its own line."""
        own = self._statement
        return is_guarded(own if is_alone else Statement("", "", own.line, own.indent, own), "module")

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[Fault]:
        for alias in node.names:
            line = self._statement.line + alias.lineno - (self._statement.keyword in CLAUSES)
            wanted = Imported(alias.name)
            if isinstance(node, ast.ImportFrom):
                wanted = Imported(node.module or "", node.level, alias.name.strip("*"))
            if self._program.imported(self._module, wanted) is not MISSING:
                continue
            name = self._program.absolute(self._module, wanted)
            source = self._program.module(name)
            if not isinstance(source, Module):
                while self._program.module(name.rpartition(".")[0]) is MISSING:
                    name = name.rpartition(".")[0]
                message = f"there is no module {name}"
                yield Fault(self._module.path, line, message, "module", name.rpartition(".")[2], name)
            elif fault := self._absent(source, wanted.name, line):
                yield fault

    def _follow(self, use: Use) -> Fault | None:
        program, (first, *rest) = self._program, use.parts
        if rest and (own := self._own_class(first)):
            return self._on_self(own, use)
        holder: Value = UNKNOWN
        value = program.lookup(self._module, self._statement, first)
        for part in rest:
            holder, value = value, program.attribute(value, part)
            if value is MISSING and isinstance(holder, Module | Definition):
                return self._absent(holder, part, use.line)
        fault = self._call(value, use, on_instance=False)
        if fault and isinstance(holder, Module | Definition) and self._is_made(holder, use.parts[-1]):
            return None
        return fault

    def _packages(self, holder: Module | Definition) -> set[str]:
        module = holder if isinstance(holder, Module) else holder.module
        return {each.name.partition(".")[0] for each in (module, self._module)}

    def _is_made(self, holder: Module | Definition, name: str) -> bool:
        program = self._program
        if isinstance(holder, Definition) and dynamic.makes_member(program, program.ancestry(holder), name):
            return True
        return dynamic.is_set_from_outside(program, self._packages(holder), holder, name)

    def _absent(self, holder: Module | Definition, name: str, line: int) -> Fault | None:
        is_probed = re.search(rf"(?:has|get)attr\([^)]*['\"]{name}['\"]", self._module.source)
        if is_probed or self._is_made(holder, name):
            return None
        if isinstance(holder, Module):
            return Fault(
                self._module.path, line, f"{holder.name} has no {name}", "attribute", name, holder.name
            )
        message = f"the class {holder.module.name}.{holder.title} has no {name}"
        return Fault(self._module.path, line, message, "member", name, holder.module.name, holder.title)

    def _own_class(self, name: str) -> Definition | None:
        """Return the class of the enclosing method, if `name` is its `self`, `cls` or `super()`."""
        scopes = scopes_of(self._statement)
        for scope, above in pairwise(scopes):
            node = scope.node
            if not isinstance(node, Function) or self._program.bound(scope, name):
                return None
            taken = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
            if above.keyword == "class":
                is_own = name == SUPER or (taken[:1] == [name] and name in ("self", "cls"))
                return Definition(self._module, above) if is_own and not _is(scope, "staticmethod") else None
            if name in taken:
                return None
        return None

    def _on_self(self, own: Definition, use: Use) -> Fault | None:
        """Return the fault only if no subclass mends it, as `self` may be an instance of any of them."""
        name = use.parts[1]
        named_class = (
            re.search(r"super\(\s*([\w.]+)", self._statement.text) if use.parts[0] == SUPER else None
        )
        if named_class and named_class[1] != own.statement.name:
            return None
        if (name.startswith("__") and name != "__init__") or (use.parts[0] == "cls" and hasattr(type, name)):
            return None
        outcome = self._on_instance(own, own, use)
        if not outcome or self._is_made(own, name):
            return None
        heirs = dynamic.subclasses(self._program, self._packages(own), own)
        if any(not self._on_instance(heir, own, use) or self._is_made(heir, name) for heir in heirs):
            return None
        if isinstance(outcome, Fault):
            return outcome
        is_mixin = "mixin" in own.statement.name.lower() and not heirs
        return None if is_mixin else self._absent(own, name, use.line)

    def _on_instance(self, actual: Definition, own: Definition, use: Use) -> Fault | bool | None:
        """Return True if an instance of the actual class lacks the member, or else the fault of its call."""
        program, name = self._program, use.parts[1]
        found = MISSING if use.parts[0] == SUPER else program.value_in(actual.module, actual.statement, name)
        if found is MISSING:
            if dynamic.assigns(actual, name):
                return None  # the usual attribute, settled without reading the base classes
            ancestry = program.ancestry(actual)
            found = program.member(
                ancestry[ancestry.index(own) + 1 :] if use.parts[0] == SUPER else ancestry, name
            )
        if found is MISSING:
            owners = (each for each in program.ancestry(actual) if isinstance(each, Definition))
            return None if any(dynamic.assigns(each, name) for each in owners) else True
        if use.parts[2:]:
            return None
        is_class_method = use.parts[0] == "cls" or scopes_of(self._statement)[0].name == "__new__"
        return self._call(found, use, on_instance=not is_class_method)

    def _call(self, called: Value, use: Use, *, on_instance: bool) -> Fault | None:
        program = self._program
        if not use.call or not isinstance(called, Definition):
            return None
        ancestry = program.ancestry(called) if called.is_class else []
        function = program.member(ancestry, "__init__") if ancestry else called
        node = function.statement.node if isinstance(function, Definition) else None
        if not isinstance(function, Definition) or not isinstance(node, Function):
            return None
        is_bound = (on_instance or bool(ancestry)) and not _is(function.statement, "staticmethod")
        wrong = misfit(use.call, node.args, int(is_bound or _is(function.statement, "classmethod")))
        if not wrong or self._may_adapt(function, wrong.kind, wrong.name):
            return None
        for each in ancestry:
            if not isinstance(each, Definition):
                continue
            if program.bound(each.statement, "__new__") or dynamic.has_metaclass(program, each):
                return None
            if self._may_adapt(each, wrong.kind, wrong.name):
                return None
        message = f"{function.module.name}.{function.title}() {wrong.complaint}"
        name = wrong.name or use.parts[-1]
        return Fault(
            self._module.path, use.line, message, wrong.kind, name, function.module.name, function.title
        )

    def _may_adapt(self, called: Definition, kind: Kind, name: str) -> bool:
        """Tell whether a decorator may mend the call. To take a keyword away, it must name it."""
        found = dynamic.decorators(self._program, called)
        if not found or kind != "keyword":
            return bool(found)
        texts = [ast.unparse(each) for each in decorators_of(called.statement)]
        texts += [each.statement.source() if isinstance(each, Definition) else name for each in found]
        return any(
            re.search(rf"\b{name}\b|\b(?:signature|getfullargspec|getargspec)\(", text) for text in texts
        )


def _is(function: Statement, decorator: str) -> bool:
    return any(dotted(each) == (decorator,) for each in decorators_of(function))
