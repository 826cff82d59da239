"""The verdicts on every series of some images, and what they let the project drop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..fs.files import StrPath
from ..patch.model import Patch, Series
from ..runtime.threads import in_parallel
from ..shipping.bringers import bringers
from ..trees import TreeLike
from ..trees.base import Installed
from .ancestors import Opener
from .breakage import with_faults
from .dropping import Dropping
from .judging import PatchVerdict, verdicts_of
from .own_work import is_overlay
from .stack import Stack
from .targets import Target

if TYPE_CHECKING:
    from ..upstream.repository import Repository


class Judged(NamedTuple):
    series: Series
    patch: Patch
    verdict: PatchVerdict


class Assessment:
    def __init__(
        self,
        targets: list[Target],
        upstream: StrPath | None,
        *,
        resolves: bool = True,
        opened: "Repository | None" = None,
        old_base: TreeLike | None = None,
        others: Sequence[Opener] = (),
    ) -> None:
        """Judge every series of the targets.

        `resolves` checks that the needed patches can run, which reads more than their own files.

        `opened` is the upstream of every target, for assessments that share it.

        `old_base` is where the series was before, in place of the settings' base. `others` may fit it too.
        """
        self._resolves, self._opened = resolves, opened
        self._old_base, self._others = old_base, others
        self.stacks: dict[int, list[Stack]] = {}
        """By the `id` of each series that has patches."""
        self.targets, self._upstream = targets, upstream
        parts = in_parallel(self._judge, targets)
        self.copies = [copies for copies, _, _ in parts]
        """For each target, the copies of its patched packages."""
        self.notes = [note for _, _, notes in parts for note in notes]
        rows = [row for _, rows, _ in parts for row in rows]
        self._spent = {id(patch) for _, patch, verdict in rows if verdict.action == "drop"}
        self.dropping = Dropping(
            targets[0].settings, [each for target in targets for each in target.series], self.is_spent
        )
        self.rows = list(map(self._held_if_shared, rows))

    def is_spent(self, series: Series, patch: Patch) -> bool:
        """Tell whether the patch is proved to be in this series' tree."""
        return id(patch) in self._spent

    def review_news(self) -> list[str]:
        """Return what upstream's reviews say of the patches that stay."""
        staying = {
            (row.series.package, row.patch.path): row.patch
            for row in self.rows
            if row.verdict.action != "drop"
        }
        packages = {package for package, _ in staying if self._upstream or package.upstream}
        if not packages:
            return []
        from .reviews import Reviews

        reviews = {package: Reviews(package, self._upstream or package.upstream) for package in packages}
        return [
            note
            for (package, _), patch in staying.items()
            if package in reviews
            for note in reviews[package].news(patch)
        ]

    def _judge(self, target: Target) -> tuple[list[Installed], list[Judged], list[str]]:
        opened, rows = [], []
        notes = [note for each in target.series for note in each.notes]
        for each in (each for each in target.series if each.patches):
            upstream = self._opened or self._upstream or each.package.upstream
            earlier = [partial(target.image.tree, self._old_base)] if self._old_base is not None else []
            stacks = target.stacks(each, upstream, notes=notes, earlier=earlier, others=self._others)
            self.stacks[id(each)], copies = stacks, [stack.copy for stack in stacks]
            verdicts = verdicts_of(stacks, has_upstream=bool(upstream))
            if self._resolves:
                checked = with_faults(stacks, [*verdicts], target.beside(each))
                faults = [fault for verdict in checked for fault in verdict.faults]
                notes += bringers(faults, each, copies[0], self._upstream or each.package.upstream)
                verdicts = iter(checked)
            rows += [Judged(each, *pair) for pair in zip(each.patches, verdicts, strict=True)]
            opened += copies
        if any(row.verdict.action == "drop" for row in rows) and is_overlay(target.series, target.tree):
            doubt = "review: this tree is an overlay, not a base"
            rows = [row._replace(verdict=replace(row.verdict, action="review", advice=doubt)) for row in rows]
        return opened, rows, [*target.tree.notes, *notes]

    def _held_if_shared(self, row: Judged) -> Judged:
        series, patch, verdict = row
        if self.is_spent(series, patch) and (holders := self.dropping.holders(series, patch)):
            advice = f"keep: {', '.join(holders)} needs it"
            return row._replace(verdict=replace(verdict, action="keep", advice=advice))
        return row
