"""A series meets a tree, and gives a verdict per patch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ..errors import PatchkitError, own_errors
from ..fs.files import StrPath
from ..patch.apply import unshippable
from ..patch.model import Commit, File, Files, Series
from ..project.dropping import Dropping
from ..project.series_names import series_name
from ..trees import Tree, TreeLike
from ..trees.base import Installed
from ..verdict.commit import relocations
from ..verdict.history import UNSETTLED, weigh_history
from ..verdict.model import ADVICE, Action, Evidence, Judgement, Verdict, combine
from ..verdict.series import judge_series
from .own_work import is_overlay
from .planning import REMOVE_OVERRIDE, SeriesLike, meet

if TYPE_CHECKING:
    from ..upstream.history import History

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


@dataclass(frozen=True)
class Found:
    """The release of a package that a tree holds."""

    package: str
    version: str
    series: str


@dataclass(frozen=True)
class BumpCheck:
    base: str
    packages: tuple[Found, ...]
    patches: tuple[PatchVerdict, ...]
    drop_override: bool
    ok: bool
    """Whether the series can stay as it is."""
    next_step: str
    notes: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Patch files that the series does not name, and so were not judged."""
    diff: str = ""
    """What `upgrade` changed."""


@own_errors()
def bump_check(series: SeriesLike, tree: TreeLike, *, upstream: StrPath | None = None) -> BumpCheck:
    """Say which patches the tree already has. `upstream` is a git repository, in place of the settings'."""
    return judge(*meet(series, tree), upstream)[0]


def judge(every: list[Series], tree: Tree, upstream: StrPath | None) -> tuple[BumpCheck, Dropping]:
    """The report, and what it lets the project drop."""
    found, judged, notes = [], [], list[str]()
    for each in (each for each in every if each.patches):
        copies = tree.open(each.package)
        found += [found_in(copy) for copy in copies]
        notes += [note for patch in each.patches for note in patch.notes]
        own = _verdicts(each, copies, upstream or each.package.upstream, notes)
        judged += [(each, patch, verdict) for patch, verdict in zip(each.patches, own, strict=True)]
    if any(verdict.action == "drop" for *_, verdict in judged) and is_overlay(every, tree):
        doubt = "review: this tree is an overlay, not a base"
        judged = [
            (each, patch, replace(verdict, action="review", advice=doubt)) for each, patch, verdict in judged
        ]
    spent = {id(patch) for _, patch, verdict in judged if verdict.action == "drop"}
    dropping = Dropping(every, lambda _, patch: id(patch) in spent)
    verdicts = []
    for each, patch, verdict in judged:
        holders = dropping.holders(each, patch) if id(patch) in spent else []
        held = replace(verdict, action="keep", advice=f"keep: {', '.join(holders)} needs it")
        verdicts.append(held if holders else verdict)
    report = BumpCheck(
        tree.name,
        (*dict.fromkeys(found),),
        (*verdicts,),
        dropping.ends_override,
        all(patch.action == "keep" for patch in verdicts),
        _next_step(verdicts, dropping),
        (*dict.fromkeys(notes),),
        tuple(str(each.folder / name) for each in every for name in each.unlisted),
    )
    return report, dropping


def _verdicts(
    series: Series, copies: list[Installed], location: StrPath, notes: list[str]
) -> Iterator[PatchVerdict]:
    columns = {copy: _judge_with_history(series, copy, location, notes) for copy in copies}
    for index, patch in enumerate(series.patches):
        overall = combine(column[index] for column in columns.values())
        platforms = {
            copy.platform: column[index].verdict for copy, column in columns.items() if copy.platform
        }
        action, advice = _ACTIONS.get(overall.verdict, "review"), ADVICE[overall.verdict]
        if overall.verdict == "needed" and any(unshippable(patch, series.package)):
            action, advice = "review", "review: it changes files that an overlay cannot carry"
        elif overall.verdict == "contained" and any(copy.altered(patch.paths) for copy in copies):
            action, advice = "review", "review: it was put on after installation, perhaps by our own overlay"
        elif location:
            advice = advice.removesuffix(", or give --upstream")
        yield PatchVerdict(
            patch.name, series.package.name, overall.verdict, action, advice, overall.evidence, platforms
        )


def found_in(copy: Installed) -> Found:
    return Found(copy.package.name, copy.version, series_name(copy.distribution, copy.version))


def review_step(verdicts: Iterable[PatchVerdict]) -> list[str]:
    names = [patch.name for patch in verdicts if patch.action == "review"]
    return [f"Review {', '.join(names)}; `patchkit refresh` carries a patch onto this base."] if names else []


def _next_step(verdicts: list[PatchVerdict], dropping: Dropping) -> str:
    if dropping.ends_override:
        reason = "The base has every patch." if verdicts else "The series is empty."
        return f"{reason} {REMOVE_OVERRIDE}"
    contained = [patch.name for patch in verdicts if patch.action == "drop"]
    steps = [f"Drop {', '.join(contained)} when you move to this base."] if contained else []
    steps += review_step(verdicts)
    if len(contained) < len(verdicts):
        return " ".join(steps) or "Every patch is still needed, and applies."
    unjudged = dropping.unjudged_packages
    steps += [f"The override stays, as {', '.join(unjudged)} was not checked."] if unjudged else []
    return " ".join(steps) or "The series is empty."


def files_for(series: Series, copy: Installed) -> dict[str, File]:
    """The files that the series names, and for those that are gone, the files that they may have become."""
    from ..host.site import before_apply

    # On a host that we patched ourselves, every patch would look contained.
    originals = before_apply(copy)
    found = copy.read(series.paths)
    if gone := series.paths - found.keys():
        names = list(copy.names())
        found |= copy.read({other for path in gone for other in relocations(path, names)})
    return {path: file for path, file in (found | originals).items() if file}


def _judge_with_history(
    series: Series, copy: Installed, location: StrPath, notes: list[str]
) -> list[Judgement]:
    files = files_for(series, copy)
    if location:
        try:
            return judge_series(series, files, partial(_consult, history_of(copy, location), files))
        except PatchkitError as error:
            notes.append(
                f"history is unavailable, so {series.package.name} is judged from its files alone: {error}"
            )
    return judge_series(series, files)


def history_of(copy: Installed, location: StrPath) -> "History":
    from ..upstream.history import History, base_commit
    from ..upstream.repository import Repository

    repository = Repository(location)
    return History(repository, base_commit(repository, copy.distribution, copy.version, copy.commit))


def _consult(history: "History", installed: Files, commit: Commit, judgement: Judgement) -> Judgement:
    sighting = history.sighting(commit, search_diffs=judgement.verdict in UNSETTLED)
    return weigh_history(commit, judgement, sighting, installed, partial(history.base_files, commit))
