"""The earlier commits that a fix needs, and what the user should know of them."""

from typing import NamedTuple

from ..patch.apply import unshippable
from ..patch.model import Package, Patch, Series
from ..patch.scope import is_migration
from ..project.targets import Target
from . import search
from .fitting import without_spent
from .options import AddOptions
from .rehearsal import Outcome, Rehearsal
from .sources import Origin

_COST_OF_UNSHIPPABLE = 100


class Prerequisite(NamedTuple):
    commit: str
    subject: str
    cautions: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.commit[:10]} {self.subject}" + "".join(f"\n    {each}" for each in self.cautions)


class Needs(NamedTuple):
    prerequisites: list[Prerequisite]
    """In the order in which they apply. Empty if the fix needs none, or if none help."""
    remarks: list[str]
    """Why none help, or why fewer might do."""

    def report(self) -> list[str]:
        """Return the whole set with its size, and then the remarks."""
        count = len(self.prerequisites)
        listed = "".join(f"\n  {each}" for each in self.prerequisites)
        heading = f"it depends on {count} earlier commit{'s' * (count != 1)} that the base lacks:"
        return [heading + listed, *self.remarks] if count else self.remarks


def needs_of(origin: Origin, series: Series, target: Target, options: AddOptions) -> Needs:
    """Return the fewest earlier commits found with which the fix merges after the series, and can run."""
    if not origin.base:
        return Needs([], ["no prerequisites were sought, as the base's commit is unknown"])
    package = series.package
    rehearsal = Rehearsal(
        origin, without_spent(series, target), target.tree.open(package)[0], target.beside(series), options
    )

    def cost(chosen: search.Chosen) -> int:
        return sum(_COST_OF_UNSHIPPABLE if _outside(rehearsal.patch(each), package) else 1 for each in chosen)

    found = search.smallest(rehearsal.trial, cost)
    outcome = rehearsal.outcome(found.chosen)
    stopped = f"the search for prerequisites stopped after {search.SECONDS:g} seconds"
    if not found.suffices:
        summary = (
            f"{stopped}, with no set that will do"
            if found.is_cut_short
            else "found no earlier commits that help"
        )
        return Needs([], [summary, *_hindrances(outcome, rehearsal, package)])
    rows = sorted((rehearsal.earlier.rows[commit] for commit in found.chosen), reverse=True)
    prerequisites = [
        Prerequisite(taken, row.subject, _cautions(row.commit, taken, rehearsal.patch(taken), package))
        for row, taken in zip(rows, outcome.taken, strict=True)
    ]
    return Needs(prerequisites, [f"{stopped}, so fewer may do"] if found.is_cut_short else [])


def _outside(patch: Patch, package: Package) -> list[str]:
    return [problem.path for problem in unshippable(patch, package) if problem.path]


def _cautions(original: str, taken: str, patch: Patch, package: Package) -> tuple[str, ...]:
    cautions = [f"is the backport of {original[:10]}"] if taken != original else []
    if migrations := sorted(filter(is_migration, patch.paths)):
        cautions.append(f"is a database migration: {', '.join(migrations)}")
    if outside := _outside(patch, package):
        cautions.append(f"changes files that cannot ship: {', '.join(outside)}")
    return (*cautions,)


def _hindrances(nearest: Outcome, rehearsal: Rehearsal, package: Package) -> list[str]:
    """Return what no commit of this repository can mend."""
    foreign = [
        f"{fault.name} is missing from {other}, another package: upgrade or patch that one first"
        for fault in nearest.faults
        if (other := fault.module.partition(".")[0]) not in ("", package.name)
    ]
    unreadable = [f"{commit[:10]} cannot be a patch: {why}" for commit, why in rehearsal.unreadable.items()]
    return [*dict.fromkeys(foreign), *unreadable]
