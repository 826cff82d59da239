"""Which of the patches that a tree needs could not run on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..patch.model import Patch, Series
from ..patch.scope import is_test
from ..shipping.runnable import new_faults
from ..syntax.faults import Fault, module_name
from ..verdict.model import Evidence
from .judging import PatchVerdict
from .stack import Stack


def with_faults(
    stacks: list[Stack], verdicts: Sequence[PatchVerdict], beside: list[Series]
) -> list[PatchVerdict]:
    """Return the verdicts, with a review for each patch that applies and then cannot run."""
    if all(verdict.action != "keep" for verdict in verdicts):
        return list(verdicts)
    blamed: dict[str, dict[Fault, None]] = {}
    for stack in stacks:
        for patch, fault in _faults(stack.fork(), beside):
            blamed.setdefault(patch.name, {})[fault] = None
    return [_reviewed(verdict, (*blamed.get(verdict.name, ()),)) for verdict in verdicts]


def _reviewed(verdict: PatchVerdict, faults: tuple[Fault, ...]) -> PatchVerdict:
    if not faults:
        return verdict
    evidence = (Evidence("stops", fault.message, fault.path, fault.line) for fault in faults)
    advice = "review: it applies, but cannot run on this base"
    return replace(
        verdict, action="review", advice=advice, evidence=(*evidence, *verdict.evidence), faults=faults
    )


def _faults(stack: Stack, beside: list[Series]) -> Iterator[tuple[Patch, Fault]]:
    """Yield the faults of the needed patches' end result, each with the patch that most likely brings it."""
    outcomes = [(patch, stack.push(patch).outcome) for patch in stack.series.patches]
    applied = [patch for patch, outcome in outcomes if outcome == "applied"]
    waiting = [patch for patch, outcome in outcomes if outcome == "conflict"]
    for fault in new_faults(stack.base, stack.changes(), stack.copy, beside):
        # A patch that still has to be merged may be the one that brings the name.
        if not is_test(fault.path) and not any(_names(patch, fault) for patch in waiting):
            yield max(applied[::-1], key=lambda patch: _closeness(patch, fault)), fault


def _names(patch: Patch, fault: Fault) -> bool:
    """Tell whether a line that the patch changes has the fault's name."""
    hunks = (hunk for commit in patch.commits for diff in commit.diffs for hunk in diff.hunks)
    return bool(fault.name) and any(fault.name in line for hunk in hunks for line in hunk.without(" "))


def _closeness(patch: Patch, fault: Fault) -> tuple[bool, ...]:
    return _names(patch, fault), fault.path in patch.paths, fault.module in map(module_name, patch.paths)
