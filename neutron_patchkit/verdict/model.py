"""Verdicts and the evidence for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..patch.problems import Problem

Verdict = Literal["needed", "contained", "likely-contained", "partial", "conflict", "ambiguous"]
Finding = Literal["found", "absent", "both-ways", "undone", "reworked", "unknown", "stops", "history"]

Action = Literal["keep", "drop", "review"]

ADVICE: dict[Verdict, str] = {
    "needed": "keep",
    "contained": "drop",
    "likely-contained": "review the lines shown, or give --upstream",
    "partial": "review, then refresh",
    "conflict": "refresh",
    "ambiguous": "review",
}
MOST_LINES_SHOWN = 12
_WIDEST_SHOWN = 200
_WIDEST_QUOTED = 60


@dataclass(frozen=True)
class Evidence:
    """What the base shows of one function, hunk or file, or what history shows of the whole patch."""

    finding: Finding
    detail: str
    path: str = ""
    line: int = 0
    patch_line: int = 0
    differences: tuple[str, ...] = ()
    """Lines of the patch that the base lacks (`-`), and the base's lines in their place (`+`)."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    evidence: tuple[Evidence, ...]
    objections: tuple[Problem, ...] = ()
    """Why the patch must not be applied, although its text fits."""
    revert: str = ""
    """The commit in the base's history that reverts it."""


def quoted(code: str) -> str:
    """Return a statement for use in an evidence's `detail`."""
    return f"`{code}`" if len(code) <= _WIDEST_QUOTED else f"`{code[:_WIDEST_QUOTED]}…`"


def shown(ours: Iterable[str], theirs: Iterable[str]) -> tuple[str, ...]:
    """Return lines of the patch, and the base's in their place, as an evidence's `differences`."""
    lines = [*(f"-{line}" for line in ours), *(f"+{line}" for line in theirs)]
    return tuple(line[:_WIDEST_SHOWN] for line in lines)


def combine(parts: Iterable[Judgement]) -> Judgement:
    """Return one verdict for several commits of a patch, or for one patch on several platforms."""
    parts = list(parts)
    evidence = tuple(dict.fromkeys(item for part in parts for item in part.evidence))
    objections = tuple(dict.fromkeys(problem for part in parts for problem in part.objections))
    revert = next((part.revert for part in parts if part.revert), "")
    return Judgement(_overall({part.verdict for part in parts}), evidence, objections, revert)


def _overall(verdicts: set[Verdict]) -> Verdict:
    if len(verdicts) == 1:
        return verdicts.pop()
    if verdicts == {"contained", "likely-contained"}:
        return "likely-contained"
    if "ambiguous" in verdicts:
        return "ambiguous"
    return "conflict" if verdicts <= {"needed", "conflict"} else "partial"
