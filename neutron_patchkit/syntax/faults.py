"""Why patched code cannot run, as data and as text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..errors import Refusal

Kind = Literal["syntax", "global", "module", "attribute", "member", "keyword", "argument"]


def module_name(path: str) -> str:
    """Return the dotted name of the module at this path in site-packages."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


@dataclass(frozen=True, order=True)
class Fault:
    """One place at which the code would raise an error."""

    path: str
    line: int
    message: str
    kind: Kind = "syntax"
    name: str = ""
    """The identifier that is missing: a global, a module's last part, an attribute or a parameter."""
    module: str = ""
    """The dotted name of the module that should define it. For a missing module, its own."""
    owner: str = ""
    """The class or function in `module` that should have it, if any."""

    @property
    def spellings(self) -> set[str]:
        """The ways to name it in `waive-names`: alone, or with its module and owner."""
        whole = (
            self.module
            if self.kind == "module"
            else ".".join(filter(None, (self.module, self.owner, self.name)))
        )
        return {self.name, whole} if self.name else set()

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class BrokenCode(Refusal):
    """The patched code cannot run. `problems` has every fault."""

    def __init__(self, problems: Iterable[Fault], where: object = "") -> None:
        self.problems = list(problems)
        hint = "mend the patch"
        if any(fault.name for fault in self.problems):
            hint += ", or add the one that it builds on; list a name made at run time in `waive-names`"
        details = "".join(f"\n  {fault}" for fault in self.problems)
        super().__init__(f"the patched code cannot run{details}", where=where, hint=hint)
