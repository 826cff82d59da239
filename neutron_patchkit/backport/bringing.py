"""Fitting a patch together with its prerequisites, or naming them when it is refused."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import Refusal
from ..patch.model import Series
from ..project.breakage import series_beside
from ..shipping.plan import plan_copy
from ..syntax.faults import BrokenCode
from ..trees import Tree
from .conflicts import Conflict
from .fitting import Fitted, fit, without_spent
from .naming import NameTaken
from .options import AddOptions
from .sources import Origin, Source, from_commit

if TYPE_CHECKING:
    from .prerequisites import Needs


def fit_with_prerequisites(source: Source, series: Series, tree: Tree, options: AddOptions) -> list[Fitted]:
    """Return the patches that the source takes, in the order in which they apply."""
    if options.with_prerequisites and source.origin and not _lands_alone(source, series, tree, options):
        return _fit_after_search(source, source.origin, series, tree, options)
    try:
        return [fit(source, series, tree, options)]
    except Conflict as conflict:
        name_prerequisites(conflict, source, series, tree, options)
        raise


def name_prerequisites(
    refusal: Refusal, source: Source, series: Series, tree: Tree, options: AddOptions
) -> None:
    """Add to the refusal the earlier commits with which the source would be taken."""
    if not source.origin:
        refusal.hint += (
            "\nprerequisites are sought only for a commit or Change-Id" * options.with_prerequisites
        )
    elif not options.with_prerequisites:
        needs = _needs(source.origin, series, tree, options)
        refusal.message = "\n".join([refusal.message, *needs.report()])
        refusal.hint += (
            "\nor give --with-prerequisites to add those commits too" if needs.prerequisites else ""
        )


def _lands_alone(source: Source, series: Series, tree: Tree, options: AddOptions) -> bool:
    try:
        _refuse_if_broken(fit(source, series, tree, replace(options, dry_run=True)), tree)
    except (Conflict, BrokenCode):
        return False
    return True


def _refuse_if_broken(fitted: Fitted, tree: Tree) -> None:
    plan_copy(
        without_spent(fitted.series, tree),
        tree.open(fitted.series.package)[0],
        beside=series_beside(fitted.series),
    )


def _fit_after_search(
    source: Source, origin: Origin, series: Series, tree: Tree, options: AddOptions
) -> list[Fitted]:
    needs, fitted = _needs(origin, series, tree, options), []
    try:
        for earlier in needs.prerequisites:
            fitted.append(_fit_prerequisite(origin._replace(commit=earlier.commit), series, tree, options))
            series = fitted[-1].series
        last = fit(source, series, tree, options)
        _refuse_if_broken(last, tree)
    except Refusal as refusal:
        refusal.message = "\n".join([refusal.message, *needs.report()])
        raise
    return [*fitted, last._replace(notes=(*last.notes, *needs.report()))]


def _needs(origin: Origin, series: Series, tree: Tree, options: AddOptions) -> "Needs":
    from .prerequisites import needs_of

    return needs_of(origin, series, tree, options)


def _fit_prerequisite(origin: Origin, series: Series, tree: Tree, options: AddOptions) -> Fitted:
    source = from_commit(origin)
    options = AddOptions(accept=options.accept, dry_run=options.dry_run)
    try:
        return fit(source, series, tree, options)
    except NameTaken:
        return fit(source, series, tree, replace(options, name=origin.commit[:10]))
