"""Which of the patches that a tree needs could not run on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..patch.apply import Split, apply_patch
from ..patch.changeset import changes_between
from ..patch.model import Patch, Series
from ..patch.scope import is_test
from ..patch.scoping import scoped
from ..shipping.runnable import new_faults
from ..syntax.faults import Fault, module_name
from ..trees.base import Installed
from ..verdict.model import Evidence
from .judging import PatchVerdict, files_for


def with_faults(
    series: Series, copies: list[Installed], verdicts: Sequence[PatchVerdict], beside: list[Series]
) -> list[PatchVerdict]:
    """Return the verdicts, with a review for each patch that applies and then cannot run."""
    if all(verdict.action != "keep" for verdict in verdicts):
        return list(verdicts)
    blamed: dict[str, dict[Fault, None]] = {}
    for copy in copies:
        for patch, fault in _faults(series, copy, verdicts, beside):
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


def _faults(
    series: Series, copy: Installed, verdicts: Sequence[PatchVerdict], beside: list[Series]
) -> Iterator[tuple[Patch, Fault]]:
    """Yield the faults of the needed patches' end result, each with the patch that most likely brings it."""
    series = scoped(series, copy)
    state = base = files_for(series, copy)
    applied, waiting = list[Patch](), list[Patch]()
    split: Split = {}
    for patch, verdict in zip(series.patches, verdicts, strict=True):
        trial = dict(state)
        if verdict.verdict == "needed" and not apply_patch(patch, trial, split):
            state = trial
            applied.append(patch)
        elif verdict.verdict != "contained":
            waiting.append(patch)
    for fault in new_faults(base, changes_between(base, state), copy, beside):
        # A patch that still has to be merged may be the one that brings the name.
        if not is_test(fault.path) and not any(_names(patch, fault) for patch in waiting):
            yield max(applied[::-1], key=lambda patch: _closeness(patch, fault)), fault


def _names(patch: Patch, fault: Fault) -> bool:
    """Tell whether a line that the patch changes has the fault's name."""
    hunks = (hunk for commit in patch.commits for diff in commit.diffs for hunk in diff.hunks)
    return bool(fault.name) and any(fault.name in line for hunk in hunks for line in hunk.without(" "))


def _closeness(patch: Patch, fault: Fault) -> tuple[bool, ...]:
    return _names(patch, fault), fault.path in patch.paths, fault.module in map(module_name, patch.paths)
