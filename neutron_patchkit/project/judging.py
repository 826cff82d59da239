"""The verdicts on one series in one tree, from its files and upstream's history."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.apply import is_idle, unshippable
from ..patch.levels import refuse_wrong_levels
from ..patch.model import Commit, File, Files, Series
from ..patch.scope import is_test, runtime_diffs
from ..patch.scoping import scoped
from ..patch.sighting import Sighting
from ..shipping.requirements import check_requirements
from ..syntax.faults import Fault
from ..trees.base import Installed
from ..verdict.commit import judge_commit
from ..verdict.history import backport_differences, later_changes, weigh_history
from ..verdict.model import ADVICE, Action, Evidence, Judgement, Verdict, combine
from ..verdict.series import AncestorOf, judge_series
from ..verdict.similarity import heir_of, relocations
from .entry_verdicts import is_put_on_later, with_entry_points
from .old_base import Opener, first_fitting

if TYPE_CHECKING:
    from ..upstream.history import History
    from ..upstream.repository import Repository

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


def verdicts_on(
    series: Series,
    copies: list[Installed],
    location: "StrPath | Repository",
    notes: list[str],
    old_bases: Iterable[Opener] = (),
) -> Iterator[PatchVerdict]:
    """Yield each patch's verdict. The first of `old_bases` that a patch fits gives it its whole files."""
    for copy in copies:
        refuse_wrong_levels(series, copy.read, copy.name)
    series = scoped(series, *copies)
    made_for = first_fitting(series, old_bases, notes)
    columns = {copy: _judge_with_history(series, copy, location, made_for, notes) for copy in copies}
    columns = {copy: with_entry_points(series, copy, column) for copy, column in columns.items()}
    for index, patch in enumerate(series.patches):
        overall = combine(column[index] for column in columns.values())
        platforms = {
            copy.platform: column[index].verdict for copy, column in columns.items() if copy.platform
        }
        action, advice = _ACTIONS.get(overall.verdict, "review"), ADVICE[overall.verdict]
        if overall.verdict == "needed" and any(unshippable(patch, series.package)):
            action, advice = "review", "review: it changes files that an overlay cannot carry"
        elif overall.verdict == "contained" and any(commit.misplaced for commit in patch.commits):
            action, advice = "review", "review: it also changes installed files that were not judged"
        elif overall.verdict == "needed" and is_idle(patch):
            advice = "keep or drop: nothing of it is installed"
        elif overall.verdict == "contained" and any(is_put_on_later(patch, copy) for copy in copies):
            action, advice = "review", "review: it was put on after installation, perhaps by our own overlay"
        elif overall.verdict == "needed" and (
            unmet := [p for c in copies for p in check_requirements([patch], c)[1]]
        ):
            action, advice = "review", f"review: {unmet[0].message}"
        elif location:
            advice = advice.removesuffix(", or give --upstream")
        yield PatchVerdict(
            patch.name,
            series.package.name,
            overall.verdict,
            action,
            advice,
            overall.evidence,
            platforms,
            series.image,
        )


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


def _judge_with_history(
    series: Series, copy: Installed, location: "StrPath | Repository", made_for: AncestorOf, notes: list[str]
) -> list[Judgement]:
    files = files_for(series, copy)
    if location:
        try:
            return _judge_by(_history_of(series, copy, files, location), series, files, made_for)
        except PatchkitError as error:
            notes.append(
                f"history is unavailable, so {series.package.name} is judged from its files alone: {error}"
            )
    return judge_series(series, files, ancestor_of=made_for)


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


def _judge_by(history: "History", series: Series, files: Files, made_for: AncestorOf) -> list[Judgement]:
    """Return the judgements with history's help, and its account of each patch that is left to review."""
    sightings: dict[int, Sighting | None] = {}

    def ancestor_of(commit: Commit) -> Files | None:
        return made_for(commit) or history.ancestor(commit)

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

    judgements = judge_series(series, files, consult, ancestor_of)
    for index, (patch, judgement) in enumerate(zip(series.patches, judgements, strict=True)):
        if judgement.verdict not in _ACTIONS:
            told = [item for commit in patch.commits for item in account(commit)]
            judgements[index] = replace(judgement, evidence=(*judgement.evidence, *told))
    return judgements
