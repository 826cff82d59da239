"""The verdicts on one series in one tree, from its files and upstream's history."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.apply import is_idle, unshippable
from ..patch.model import Commit, File, Files, Patch, Series
from ..patch.scope import is_test, runtime_diffs
from ..patch.series import DESPITE_REVERT
from ..patch.sighting import Sighting
from ..shipping.requirements import check_requirements
from ..syntax.faults import Fault
from ..trees.base import Installed
from ..verdict.commit import judge_commit
from ..verdict.history import backport_differences, later_changes, weigh_history
from ..verdict.model import ADVICE, Action, Evidence, Judgement, Verdict, combine
from ..verdict.series import judge_series
from ..verdict.similarity import heir_of, relocations
from .ancestors import Ancestors
from .entry_verdicts import is_put_on_later, with_entry_points

if TYPE_CHECKING:
    from ..upstream.history import History
    from ..upstream.repository import Repository
    from .stack import Stack

_ACTIONS: dict[Verdict, Action] = {"needed": "keep", "contained": "drop"}


@dataclass(frozen=True)
class PatchVerdict:
    name: str
    package: str
    verdict: Verdict
    action: Action
    advice: str
    evidence: tuple[Evidence, ...]
    platforms: dict[str, Verdict] = field(default_factory=dict)
    image: str = ""
    faults: tuple[Fault, ...] = ()
    """Why it could not run on this base, although it applies."""
    revert: str = ""
    """The commit with which upstream reverted it, unless the series says that it stays."""


def verdicts_of(stacks: Sequence["Stack"], *, has_upstream: bool = False) -> Iterator[PatchVerdict]:
    """Yield the verdict on each patch of one series, over the stacks of all its platforms."""
    series = stacks[0].series
    for patch in series.patches:
        judgements = {stack.copy.platform: stack.judgements[patch.name] for stack in stacks}
        overall = combine(stack.judgements[patch.name] for stack in stacks)
        action, advice = _ACTIONS.get(overall.verdict, "review"), ADVICE[overall.verdict]
        if reason := _reason_to_review(patch, overall, stacks):
            action, advice = "review", f"review: {reason}"
        elif overall.verdict == "needed" and is_idle(patch):
            advice = "keep or drop: nothing of it is installed"
        elif has_upstream:
            advice = advice.removesuffix(", or give --upstream")
        platforms = {platform: each.verdict for platform, each in judgements.items() if platform}
        yield PatchVerdict(
            patch.name,
            series.package.name,
            overall.verdict,
            action,
            advice,
            overall.evidence,
            platforms,
            series.image,
            revert=_unheeded_revert(patch, overall),
        )


def _unheeded_revert(patch: Patch, judgement: Judgement) -> str:
    is_heeded = patch.despite_revert or patch.is_reversed or judgement.verdict == "contained"
    return "" if is_heeded else judgement.revert


def _reason_to_review(patch: Patch, judgement: Judgement, stacks: Sequence["Stack"]) -> str:
    """Return why a person must look at the patch, whatever its verdict would advise."""
    if revert := _unheeded_revert(patch, judgement):
        remedy = f"drop it, or end its line in the series with `{DESPITE_REVERT}`"
        return f"upstream reverted it in {revert[:10]}; {remedy}"
    if judgement.verdict == "needed":
        if any(unshippable(patch, stacks[0].series.package)):
            return "it changes files that an overlay cannot carry"
        for stack in stacks:
            for problem in check_requirements([patch], stack.copy)[1]:
                return problem.message
    elif judgement.verdict == "contained":
        if not all(stack.has(patch) for stack in stacks):
            return "it also changes installed files that were not judged"
        if any(is_put_on_later(patch, stack.copy) for stack in stacks):
            return "it was put on after installation, perhaps by our own overlay"
        if stacks[0].ancestors.has_lost(patch):
            return "it was unsettled, and the base that it last fitted cannot be read"
    return ""


def _heirs(series: Series, gone: set[str], copy: Installed, names: list[str]) -> dict[str, File]:
    """Return the files in which those that the series deletes live on. That takes reading every module."""
    diffs = (diff for _, commit in series.commits() for diff in runtime_diffs(commit))
    deletions = [diff for diff in diffs if not diff.new_path and diff.path in gone]
    suffixes = tuple(os.path.splitext(diff.path)[1] for diff in deletions)
    others = copy.read(
        {name for name in names if name.endswith(suffixes) and not is_test(name)} - series.paths
    )
    return {heir: others[heir] for diff in deletions if (heir := heir_of(diff, others))}


def files_for(series: Series, copy: Installed) -> dict[str, File]:
    """The files that the series names, and for those that are gone, the files that they may have become."""
    from ..host.installation import before_apply

    # On a host that we patched ourselves, every patch would look contained.
    originals = before_apply(copy)
    found = copy.read(series.paths)
    if gone := series.paths - found.keys():
        names = list(copy.names())
        found |= copy.read({other for path in gone for other in relocations(path, names)})
        found |= _heirs(series, gone, copy, names)
    return {path: file for path, file in (found | originals).items() if file}


def judge(
    series: Series,
    copy: Installed,
    files: Files,
    ancestors: Ancestors,
    location: "StrPath | Repository",
    notes: list[str],
) -> list[Judgement]:
    """Return a judgement per patch, from the copy's files, its entry points and any history."""
    judgements = None
    if location:
        try:
            judgements = _judge_by(_history_of(series, copy, files, location), series, files, ancestors)
        except PatchkitError as error:
            notes.append(
                f"history is unavailable, so {series.package.name} is judged from its files alone: {error}"
            )
    if judgements is None:
        judgements = judge_series(series, files, None, ancestors.of, ancestors.last_fitted)
    return with_entry_points(series, copy, judgements)


def _history_of(series: Series, copy: Installed, files: Files, location: "StrPath | Repository") -> "History":
    from ..upstream.history import History, base_commit
    from ..upstream.repository import Repository

    repository = location if isinstance(location, Repository) else Repository(location)
    return History(
        repository,
        base_commit(repository, copy.distribution, copy.version, copy.commit),
        [commit for _, commit in series.commits() if commit.diffs],
        lambda commit: judge_commit(commit, files).verdict not in _ACTIONS,
    )


def _judge_by(history: "History", series: Series, files: Files, ancestors: Ancestors) -> list[Judgement]:
    """Return the judgements with history's help, and its account of each patch that is left to review."""
    sightings: dict[int, Sighting | None] = {}

    def ancestor_of(commit: Commit) -> Files | None:
        return ancestors.of(commit) or history.ancestor(commit)

    def consult(commit: Commit, judgement: Judgement) -> Judgement:
        sighting = sightings[id(commit)] = history.sighting(
            commit, search_diffs=judgement.verdict not in _ACTIONS
        )
        at_base, ancestor = partial(history.base_files, commit), partial(ancestor_of, commit)
        return weigh_history(commit, judgement, sighting, files, at_base, ancestor)

    def account(commit: Commit) -> Iterator[Evidence]:
        sighting = sightings.get(id(commit))
        if sighting:
            yield from backport_differences(commit, sighting.step())
        yield from later_changes(commit, sighting.later() if sighting else history.steps_since(commit))

    judgements = judge_series(series, files, consult, ancestor_of, ancestors.last_fitted)
    for index, (patch, judgement) in enumerate(zip(series.patches, judgements, strict=True)):
        if judgement.verdict not in _ACTIONS:
            told = [item for commit in patch.commits for item in account(commit)]
            judgements[index] = replace(judgement, evidence=(*judgement.evidence, *told))
    return judgements
