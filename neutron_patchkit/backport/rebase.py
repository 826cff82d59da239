"""Carrying every series of some images onto their trees."""

import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import PatchkitError, Refusal
from ..fs.files import StrPath
from ..patch.changeset import changes_between
from ..patch.model import File, Patch, Series
from ..patch.scoping import scoped
from ..patch.series import with_contents
from ..project.assessment import Assessment
from ..project.judging import PatchVerdict, verdicts_of
from ..project.targets import Target
from ..shipping.bringers import naming_bringers
from ..shipping.plan import refuse_broken
from ..trees.base import Installed
from ..upstream.history import base_commit
from ..upstream.lookup import nearer_backports
from ..upstream.repository import Repository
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
        upstream: StrPath | None,
        *,
        dry_run: bool,
        accept: bool = False,
        is_unattended: bool = False,
    ) -> None:
        """Prepare to merge the assessed series.

        Unattended, it takes only clean merges and goes on past the rest. Otherwise they raise Refusal.
        """
        self._assessment, self._upstream = assessment, upstream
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
        stack, result = self._assessment.stacks[id(series)][0].fork(), Rebased()
        copy, beside, unsettled = stack.copy, target.beside(series), dict[str, str]()
        upstream = self._upstream or series.package.upstream
        verdicts = {row.patch.name: row.verdict for row in self._assessment.rows if row.series is series}

        def merge(patch: Patch, files: dict[str, File]) -> None:
            self._refuse_to_merge(patch, verdicts[patch.name], unsettled, refused)
            dry_run = self._dry_run or self._is_unattended
            carried = carry(
                patch,
                files,
                stack.ancestors.to_merge,
                copy,
                dry_run=dry_run,
                accept=self._accept,
                beside=beside,
            )
            if self._is_unattended:
                with naming_bringers(series, copy, upstream):
                    refuse_broken(stack.files, changes_between(stack.files, files), copy, beside)
            result.folders += carried.folders
            result.notes += carried.notes
            if carried.data:
                result.contents[patch.path] = carried.data
            else:
                result.emptied.append(patch.name)
                result.stuck[series.image, patch.path] = "a merge leaves nothing of it"

        rewritten = scoped(with_contents(series, earlier), copy)
        for original, latest in zip(stack.series.patches, rewritten.patches, strict=True):
            patch = latest if original.path in earlier else original
            outcome, _, refusal = stack.push(patch, merge)
            if outcome == "applied":
                result.fitting.add((series.image, patch.path))
            if refusal:
                backport = _backport_advice(patch, copy, upstream) if isinstance(refusal, Conflict) else ""
                if not self._is_unattended:
                    refusal.hint += f"\nor {backport}" if backport else ""
                    raise refusal
                result.stuck[series.image, patch.path] = "; ".join(
                    filter(None, [_in_short(refusal), backport])
                )
                unsettled |= dict.fromkeys(patch.paths, patch.name)
        if not self._is_unattended:
            with naming_bringers(series, copy, upstream):
                result.notes += refuse_broken(stack.base, stack.changes(), copy, beside)
        return result

    def _refuse_to_merge(
        self, patch: Patch, verdict: PatchVerdict, unsettled: Mapping[str, str], refused: Mapping[str, str]
    ) -> None:
        if patch.name in refused:
            hint = "give each image a series of its own for this package"
            raise Refusal(refused[patch.name], where=patch.path, hint=hint)
        if verdict.revert:
            raise Refusal(verdict.advice.removeprefix("review: "), where=patch.path)
        if self._is_unattended and verdict.verdict in ("likely-contained", "ambiguous"):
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
            verdicts = verdicts_of(
                target.with_series(new, self._trees.get(other.image)).stacks(new, self._upstream)
            )
            for patch, verdict in zip(new.patches, verdicts, strict=True):
                if patch.path in rewritten and verdict.action == "review":
                    unfit[patch.name] = f"{series.image} and {other.image} need it in different forms"
        return unfit


def _backport_advice(patch: Patch, copy: Installed, upstream: StrPath) -> str:
    """Return the command that takes upstream's own backport of the patch for this base, if there is one."""
    names = [name for commit in patch.commits for name in commit.upstream_ids]
    if upstream and names and len(patch.commits) == 1:
        with suppress(PatchkitError):
            repository = Repository(upstream)
            base = base_commit(repository, copy.distribution, copy.version, copy.commit)
            known = next(filter(None, map(repository.resolve, names)), "")
            for backport in nearer_backports(repository, known, base) if known else ():
                command = ["patchkit", "add", backport[:10], "--replace", "--name", patch.name]
                return f"take upstream's backport with `{shlex.join(command)}`"
    return ""


def _in_short(refusal: Refusal) -> str:
    if isinstance(refusal, Proposal):
        return "it conflicts, and `patchkit refresh` proposes a merge"
    return "it conflicts" if isinstance(refusal, Conflict) else " ".join(refusal.message.split())
