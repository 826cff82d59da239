"""The patches that one run of `add` makes, held in memory until all of them fit."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import Refusal
from ..fs.edits import Edits
from ..patch.listing import with_marks, with_patches
from ..patch.model import Patch, Series
from ..project.targets import Target
from ..shipping.plan import plan_copy
from ..syntax.faults import BrokenCode
from . import sources
from .bringing import fit_with_prerequisites, name_prerequisites
from .duplicates import before
from .fitting import AlreadyInBase, AlreadyInSeries, Fitted, refuse_if_carried, unsettled_in, without_spent
from .options import AddOptions
from .replacing import fit_in_place
from .routing import uses_of


def _refuse_if_entangled(fitted: Fitted, later: Sequence[Patch], waiting: list[Patch]) -> None:
    """Refuse to put a patch before others of its files, unless it is unmerged and they are unsettled."""
    for other in later:
        if other.paths & fitted.patch.paths and (fitted.is_adapted or other not in waiting):
            message = f"{fitted.patch.name} may build on {other.name}, and cannot go after it yet"
            raise Refusal(message, hint=f"settle {waiting[0].name} first, or give --replace")


class Draft:
    def __init__(self, targets: list[Target], options: AddOptions) -> None:
        self._targets, self._options = targets, options
        self._uses: dict[tuple[str, str, Path], tuple[Series, Target]] = {}
        self._inputs: list[tuple[sources.Source, Series, Target]] = []
        self.fitted: list[Fitted] = []
        self.notes: list[str] = []
        self.unsettled: list[str] = []
        """The patches that an upgrade left for review, and that still do not apply."""
        self.skipped: list[str] = []
        """For each source that adds nothing, the reason."""

    def add(self, source: str) -> None:
        """Fit the source onto the series that it is for, after the patches that were added before it."""
        uses = uses_of(source, self._targets, self._options.upstream)
        refusals = []
        # An image whose base has the change is passed over, as long as another needs it.
        for series, target in uses:
            try:
                fitted = self._fit(source, self._as_drafted(series), target)
            except AlreadyInBase as refusal:
                refusals.append(refusal)
                continue
            if fitted:
                self.fitted += fitted
                self._uses |= {(use[0].image, use[0].package.name, use[0].folder): use for use in uses}
            return
        raise refusals[0]

    def _fit(self, source: str, series: Series, target: Target) -> list[Fitted]:
        found = sources.fetch(source, series, target.tree.open(series.package)[0], self._options)
        if found is None:
            self.skipped.append("The copy has no edits that the series lacks.")
            return []
        try:
            if self._options.replace:
                return [fit_in_place(found, series, target, self._options)]
            waiting = unsettled_in(series, target)
            head = before(waiting[0], series) if waiting else series
            fitted = fit_with_prerequisites(found, head, target, self._options)
            for each in fitted if waiting else ():
                refuse_if_carried(each, series)
                _refuse_if_entangled(each, series.patches[len(head.patches) :], waiting)
            fitted = [each._replace(successor=waiting[0].name) for each in fitted] if waiting else fitted
        except AlreadyInBase as refusal:
            if unsettled_in(series, target):
                refusal.hint = "if it builds on a later patch of the series, settle the series first"
            raise
        except AlreadyInSeries as duplicate:
            self.skipped.append(duplicate.message)
            return []
        self._inputs.append((found, series, target))
        return fitted

    def _as_drafted(self, series: Series) -> Series:
        for each in self.fitted:
            series = each.onto(series) if each.series.folder == series.folder else series
        return series

    def _settled_part(self, series: Series, target: Target) -> Series:
        """Return the series up to the first patch that is still unsettled."""
        waiting = unsettled_in(series, target, {each.patch.name for each in self.fitted})
        self.unsettled += [patch.name for patch in waiting]
        return before(waiting[0], series) if waiting else series

    def refuse_unless_it_builds(self) -> None:
        """Raise unless each changed series can be shipped on every base that it serves."""
        try:
            for series, target in self._uses.values():
                needed = without_spent(self._settled_part(self._as_drafted(series), target), target)
                for copy in target.tree.open(series.package):
                    self.notes += plan_copy(needed, copy, beside=target.beside(series)).notes
        except BrokenCode as broken:
            for source, series, target in self._inputs:
                name_prerequisites(broken, source, series, target, self._options)
            raise

    def edits(self) -> Edits:
        """Return the patch files to write, and then the series files."""
        edits: dict[Path, bytes | None] = {each.patch.path: each.data for each in self.fitted}
        for folder, series in {series.folder: series for series, _ in self._uses.values()}.items():
            new = [each for each in self.fitted if each.series.folder == folder and not each.is_replacement]
            successor = new[0].successor if new else ""
            edits |= with_patches(series, [each.patch for each in new], successor) if new else {}
            replaced = [each for each in self.fitted if each.series.folder == folder and each.is_replacement]
            edits |= with_marks(series, {each.patch.name: () for each in replaced}, edits)
        return edits
