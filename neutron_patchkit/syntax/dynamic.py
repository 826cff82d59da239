"""The ways in which a name that no statement defines may still be there at run time.

These search whole packages, so they are asked only about what would otherwise be a fault.
"""

import ast
import re
from collections.abc import Iterator

from .outline import Statement
from .program import Definition, Module, Outside, Program, Value
from .usage import decorators_of

_MAKES_MEMBERS = re.compile(
    r"def __getattr(?:ibute)?__\b|setattr(?:__)?\(\s*(?:self|cls|type\(self\))[\w.]*,(?!\s*['\"]\w+['\"],)"
    r"|\.__dict__(?:\.update|\.setdefault|\[[^]]*\] *=[^=]| *\|?=[^=])|\bvars\(self\)[.[]"
)
_CLASS_HEADER = re.compile(r"class (\w+)([\[(][^:]*):")
_MEMBER_WORDS = ("__getattr", "setattr", "__dict__", "vars(")
_PLAIN_DECORATORS = (
    *(
        "builtins.staticmethod",
        "builtins.classmethod",
        "abc.abstractmethod",
        "typing.final",
        "typing.override",
    ),
    *("contextlib.contextmanager", "functools.cache", "functools.lru_cache", "functools.total_ordering"),
)


def statements_with(module: Module, word: str) -> Iterator[Statement]:
    return (each for each in module.body.walk() if word in each.text) if module.body else iter(())


def _stores(module: Module, name: str) -> Iterator[tuple[Statement, ast.expr]]:
    """Yield each object that the module gives this attribute, by assignment or with `setattr`."""
    may_store = re.compile(rf"\.\s*{name}\b(?![(.[])|['\"]{name}['\"]").search
    if not may_store(module.source):
        return
    for statement in (each for each in statements_with(module, name) if may_store(each.text)):
        for node in ast.walk(statement.node or ast.Pass()):
            if isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Store):
                yield statement, node.value
            elif (target := _setattr_target(node)) and re.search(rf"['\"]{name}['\"]", statement.text):
                yield statement, target


def _setattr_target(node: ast.AST) -> ast.expr | None:
    if (
        isinstance(node, ast.Call)
        and node.args
        and ast.unparse(node.func).endswith(("setattr", "__setattr__"))
    ):
        return node.args[0]
    return None


def is_set_from_outside(program: Program, packages: set[str], holder: Module | Definition, name: str) -> bool:
    """Tell whether code in these packages may give a module, a class or its instances this attribute."""
    for package in packages:
        for module in program.mentions(package, name):
            for statement, target in _stores(module, name):
                value = program.evaluate(module, statement, target)
                is_own = isinstance(target, ast.Name) and target.id in ("self", "cls")
                if value == holder or (isinstance(holder, Definition) and not is_own):
                    return True
        for module in program.mentions(package, "setattr("):
            # `self` is no module or class, and most modules set only on that.
            is_on_others = re.search(r"setattr\((?!self,)", module.source)
            for statement in statements_with(module, "setattr(") if is_on_others else ():
                targets = filter(None, map(_setattr_target, ast.walk(statement.node or ast.Pass())))
                if any(program.evaluate(module, statement, target) == holder for target in targets):
                    return True
    return False


def is_made_builtin(program: Program, package: str, name: str) -> bool:
    """Tell whether the package puts this name among the builtins, as `gettext.install` does with `_`."""
    installers = program.mentions(package, ".install(") if name == "_" else []
    if any(re.search("gettext|i18n", module.source) for module in installers):
        return True
    setting = re.compile(rf"builtins(?:__)?(?:\.{name} *=|.*['\"]{name}['\"])")
    return any(setting.search(module.source) for module in program.mentions(package, "builtins"))


def makes_member(program: Program, ancestry: list[Value], name: str) -> bool:
    """Tell whether these classes' methods, decorators or metaclasses may provide the attribute."""
    for each in ancestry:
        if isinstance(each, Definition):
            if _may_set(each, name) or has_metaclass(program, each):
                return True
            for decorator in decorators(program, each):
                is_dataclass = decorator == Outside("dataclasses.dataclass")
                if not is_dataclass and not (
                    isinstance(decorator, Definition) and _only_wraps(decorator, name)
                ):
                    return True
    return False


def assigns(owner: Definition, name: str) -> bool:
    """Tell whether a class has a plain assignment to this attribute of `self`."""
    return f"self.{name} = " in owner.module.source and f"self.{name} = " in owner.statement.source()


def _may_set(owner: Definition, name: str) -> bool:
    if not (name in owner.module.source or any(word in owner.module.source for word in _MEMBER_WORDS)):
        return False
    source = owner.statement.source()
    if _MAKES_MEMBERS.search(source) or re.search(
        rf"(?:__slots__[^)\]]*|attr\([^)]*)['\"]{name}['\"]", source
    ):
        return True
    return any(owner.statement in statement.ancestors() for statement, _ in _stores(owner.module, name))


def _only_wraps(decorator: Definition, name: str) -> bool:
    return not re.search(rf"setattr|\btype\(|\bclass |\b{name}\b", decorator.statement.source())


def has_metaclass(program: Program, of: Definition) -> bool:
    """Tell whether a class has a metaclass that may do more than ABCMeta."""
    keywords = of.statement.node.keywords if isinstance(of.statement.node, ast.ClassDef) else []
    return any(program.evaluate(of.module, of.statement, k.value) != Outside("abc.ABCMeta") for k in keywords)


def decorators(program: Program, of: Definition) -> list[Value]:
    """Return the decorators of a class or function, without those known to leave its interface alone."""
    nodes = (each.func if isinstance(each, ast.Call) else each for each in decorators_of(of.statement))
    values = (program.evaluate(of.module, of.statement, node) for node in nodes)
    return [value for value in values if not (isinstance(value, Outside) and value.name in _PLAIN_DECORATORS)]


def relatives(program: Program, package: str, name: str) -> set[str]:
    """Return the names of a class, of those that seem to inherit from it, and of their other bases."""
    heirs, others = [name], set[str]()
    for parent in heirs:
        for module in program.mentions(package, parent):
            spellings = {parent, *re.findall(rf"{parent} as (\w+)", module.source)}
            for heir, header in _CLASS_HEADER.findall(module.source):
                bases = re.findall(r"\w+\b(?!\.)", header)
                if spellings.intersection(bases) and heir not in heirs:
                    heirs.append(heir)
                    others.update(bases)
    return others.union(heirs) - {"object"}


def subclasses(program: Program, packages: set[str], of: Definition) -> list[Definition]:
    """Return the classes in these packages that inherit from this one, however indirectly."""
    found = [of]
    for parent in found:
        for module in (
            each for package in packages for each in program.mentions(package, parent.statement.name)
        ):
            for statement in statements_with(module, "class "):
                child = Definition(module, statement)
                if statement.name and child.is_class and child not in found and of in program.ancestry(child):
                    found.append(child)
    return found[1:]
