"""Carrying every series of some images onto their trees."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import Refusal
from ..fs.files import StrPath
from ..patch.apply import Split, apply_patch
from ..patch.changeset import changes_between
from ..patch.model import Patch, Series
from ..patch.scoping import scoped
from ..patch.series import with_contents
from ..project.assessment import Assessment
from ..project.judging import files_for, verdicts_on
from ..project.old_base import bases_of
from ..project.targets import Target
from ..shipping.bringers import naming_bringers
from ..shipping.plan import refuse_broken
from ..trees import Tree
from .ancestors import Ancestors
from .carry import carry
from .conflicts import Conflict, Proposal


@dataclass
class Rebased:
    contents: dict[Path, bytes] = field(default_factory=dict)
    """The rewritten patch files."""
    emptied: list[str] = field(default_factory=list)
    """The patches of which a merge leaves nothing."""
    stuck: dict[tuple[str, Path], str] = field(default_factory=dict)
    """Why a patch was not merged, by its image and its file."""
    folders: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fitting: set[tuple[str, Path]] = field(default_factory=set)
    """The patches that apply once those before them are merged, each by its image and its file."""


class Rebase:
    def __init__(
        self,
        assessment: Assessment,
        old_bases: Mapping[str, Callable[[], Tree]],
        upstream: StrPath | None,
        *,
        dry_run: bool,
        accept: bool = False,
        is_unattended: bool = False,
    ) -> None:
        """Prepare to merge the assessed series.

        Unattended, it takes only clean merges and goes on past the rest. Otherwise they raise Refusal.
        """
        self._assessment, self._old_bases, self._upstream = assessment, old_bases, upstream
        self._dry_run, self._accept, self._is_unattended = dry_run, accept, is_unattended
        self._trees = {target.image.name: target.tree for target in assessment.targets}

    def run(self) -> Rebased:
        total = Rebased()
        for target in self._assessment.targets:
            for series in (each for each in target.series if each.patches):
                refused: dict[str, str] = {}
                own = self._carry(series, target, total.contents, refused)
                while unfit := self._unfit_for_others(
                    series, target, total.contents | own.contents, own.contents
                ):
                    refused |= unfit
                    own = self._carry(series, target, total.contents, refused)
                total = Rebased(
                    total.contents | own.contents,
                    total.emptied + own.emptied,
                    total.stuck | own.stuck,
                    total.folders + own.folders,
                    total.notes + own.notes,
                    total.fitting | own.fitting,
                )
        return total

    def _carry(
        self, series: Series, target: Target, earlier: Mapping[Path, bytes], refused: Mapping[str, str]
    ) -> Rebased:
        """Merge one series. `earlier` has the patches that were already rewritten for another image."""
        copy, result = target.tree.open(series.package)[0], Rebased()
        installed = scoped(series, copy)
        base, beside = files_for(installed, copy), target.beside(series)
        state, unsettled = dict(base), dict[str, str]()
        upstream = self._upstream or series.package.upstream
        ancestors = Ancestors(installed, self._old_bases.get(series.image), upstream, result.notes)
        verdicts = {row.patch.name: row.verdict for row in self._assessment.rows if row.series is series}
        split: Split = {}
        rewritten = scoped(with_contents(series, earlier), copy)
        for original, latest in zip(installed.patches, rewritten.patches, strict=True):
            patch = latest if original.path in earlier else original
            trial, verdict = dict(state), verdicts[patch.name].verdict
            if verdict == "contained":
                continue
            if not apply_patch(patch, trial, split):
                state = trial
                result.fitting.add((series.image, patch.path))
                continue
            try:
                self._refuse_to_merge(patch, verdict, unsettled, refused)
                trial = dict(state)
                dry_run = self._dry_run or self._is_unattended
                carried = carry(
                    patch, trial, ancestors.of, copy, dry_run=dry_run, accept=self._accept, beside=beside
                )
                if self._is_unattended:
                    with naming_bringers(series, copy, upstream):
                        refuse_broken(state, changes_between(state, trial), copy, beside)
            except Refusal as refusal:
                if not self._is_unattended:
                    raise
                result.stuck[series.image, patch.path] = _in_short(refusal)
                unsettled |= dict.fromkeys(patch.paths, patch.name)
                continue
            state = trial
            result.folders += carried.folders
            result.notes += carried.notes
            if carried.data:
                result.contents[patch.path] = carried.data
            else:
                result.emptied.append(patch.name)
                result.stuck[series.image, patch.path] = "a merge leaves nothing of it"
        if not self._is_unattended:
            with naming_bringers(series, copy, upstream):
                result.notes += refuse_broken(base, changes_between(base, state), copy, beside)
        return result

    def _refuse_to_merge(
        self, patch: Patch, verdict: str, unsettled: Mapping[str, str], refused: Mapping[str, str]
    ) -> None:
        if patch.name in refused:
            hint = "give each image a series of its own for this package"
            raise Refusal(refused[patch.name], where=patch.path, hint=hint)
        if self._is_unattended and verdict in ("likely-contained", "ambiguous"):
            raise Refusal("the base may have it in another form")
        if waits_for := next(filter(None, map(unsettled.get, sorted(patch.paths))), ""):
            raise Refusal(f"it waits for {waits_for}")

    def _unfit_for_others(
        self, series: Series, target: Target, contents: Mapping[Path, bytes], rewritten: Collection[Path]
    ) -> dict[str, str]:
        """Return the rewritten patches that another image could no longer take, each with the reason."""
        unfit = {}
        for other in self._assessment.dropping.other_users(series) if rewritten else []:
            new = with_contents(other, contents)
            copies = target.with_series(new, self._trees.get(other.image)).tree.open(new.package)
            verdicts = verdicts_on(
                new, copies, self._upstream or new.package.upstream, [], bases_of(target.settings, new)
            )
            for patch, verdict in zip(new.patches, verdicts, strict=True):
                if patch.path in rewritten and verdict.action == "review":
                    unfit[patch.name] = f"{series.image} and {other.image} need it in different forms"
        return unfit


def _in_short(refusal: Refusal) -> str:
    if isinstance(refusal, Proposal):
        return "it conflicts, and `patchkit refresh` proposes a merge"
    return "it conflicts" if isinstance(refusal, Conflict) else " ".join(refusal.message.split())
