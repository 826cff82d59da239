"""Fitting a patch together with its prerequisites, or naming them when it is refused."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import Refusal
from ..patch.model import Series
from ..project.targets import Target
from ..shipping.plan import plan_copy
from ..syntax.faults import BrokenCode
from .conflicts import Conflict
from .fitting import Fitted, fit, without_spent
from .naming import NameTaken
from .options import AddOptions
from .sources import Origin, Source, from_commit

if TYPE_CHECKING:
    from .prerequisites import Needs


def fit_with_prerequisites(
    source: Source, series: Series, target: Target, options: AddOptions
) -> list[Fitted]:
    """Return the patches that the source takes, in the order in which they apply."""
    if options.with_prerequisites and source.origin and not _lands_alone(source, series, target, options):
        return _fit_after_search(source, source.origin, series, target, options)
    try:
        return [fit(source, series, target, options)]
    except Conflict as conflict:
        name_prerequisites(conflict, source, series, target, options)
        raise


def name_prerequisites(
    refusal: Refusal, source: Source, series: Series, target: Target, options: AddOptions
) -> None:
    """Add to the refusal the earlier commits with which the source would be taken."""
    if not source.origin:
        refusal.hint += (
            "\nprerequisites are sought only for a commit or Change-Id" * options.with_prerequisites
        )
    elif not options.with_prerequisites:
        needs = _needs(source.origin, series, target, options)
        refusal.message = "\n".join([refusal.message, *needs.report()])
        refusal.hint += (
            "\nor give --with-prerequisites to add those commits too" if needs.prerequisites else ""
        )


def _lands_alone(source: Source, series: Series, target: Target, options: AddOptions) -> bool:
    try:
        _refuse_if_broken(fit(source, series, target, replace(options, dry_run=True)), target)
    except (Conflict, BrokenCode):
        return False
    return True


def _refuse_if_broken(fitted: Fitted, target: Target) -> None:
    plan_copy(
        without_spent(fitted.series, target),
        target.tree.open(fitted.series.package)[0],
        beside=target.beside(fitted.series),
    )


def _fit_after_search(
    source: Source, origin: Origin, series: Series, target: Target, options: AddOptions
) -> list[Fitted]:
    needs, fitted = _needs(origin, series, target, options), []
    try:
        for earlier in needs.prerequisites:
            fitted.append(_fit_prerequisite(origin._replace(commit=earlier.commit), series, target, options))
            series = fitted[-1].series
        last = fit(source, series, target, options)
        _refuse_if_broken(last, target)
    except Refusal as refusal:
        refusal.message = "\n".join([refusal.message, *needs.report()])
        raise
    return [*fitted, last._replace(notes=(*last.notes, *needs.report()))]


def _needs(origin: Origin, series: Series, target: Target, options: AddOptions) -> "Needs":
    from .prerequisites import needs_of

    return needs_of(origin, series, target, options)


def _fit_prerequisite(origin: Origin, series: Series, target: Target, options: AddOptions) -> Fitted:
    source = from_commit(origin)
    options = AddOptions(accept=options.accept, dry_run=options.dry_run)
    try:
        return fit(source, series, target, options)
    except NameTaken:
        return fit(source, series, target, replace(options, name=origin.commit[:10]))
