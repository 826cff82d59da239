"""Fitting one patch onto a series, in memory."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal
from ..patch.apply import apply_patch, apply_series, is_idle, nothing_to_apply, unshippable
from ..patch.levels import at_its_level, refuse_wrong_levels
from ..patch.model import File, Files, Patch, Series
from ..patch.problems import ApplyError
from ..patch.scope import is_excluded
from ..patch.scoping import scoped
from ..patch.series import SeriesLine, line_of, parse_patch
from ..project.dropping import Dropping
from ..project.entry_verdicts import with_entry_points
from ..project.judging import files_for, verdicts_on
from ..project.needed import still_needed
from ..project.old_base import bases_of
from ..project.targets import Target
from ..trees.base import Installed
from ..verdict.series import judge_series
from .carry import Carried, carry
from .duplicates import carried_as
from .merging import lacks_imports
from .naming import file_name, refuse_if_taken
from .options import AddOptions
from .sources import Origin, Source


class AlreadyInBase(Refusal):
    """The base has the change."""


class AlreadyInSeries(Refusal):
    """A patch of the series makes the change."""


class Fitted(NamedTuple):
    series: Series
    """The series with the patch in it."""
    patch: Patch
    data: bytes
    notes: tuple[str, ...]
    is_adapted: bool = False
    folders: tuple[Path, ...] = ()
    """With the user's settled conflicts, to be removed once the patch is saved."""
    is_replacement: bool = False

    def onto(self, series: Series) -> Series:
        """Return another reading of the same folder, with the patch in it."""
        return _with_patch(series, _read_again(self.patch, self.data, series))


def fit(
    source: Source, series: Series, target: Target, options: AddOptions, in_place_of: Patch | None = None
) -> Fitted:
    """Return the source as the series' last patch, merged if it does not apply. The series is not saved."""
    old = in_place_of
    copy = target.tree.open(series.package)[0]
    if old:
        patch = parse_patch(source.data, line_of(old)._replace(name=""), Path(source.where), series.package)
        refuse_wrong_levels(replace(series, patches=(patch,)), copy.read, target.tree.name)
    else:
        patch = _read_new(source, series, copy, options)
    name = old.name if old else file_name(options.name, source.filename, patch, series)
    patch = patch._replace(name=name, path=series.folder / name)
    whole = scoped(replace(series, patches=(*series.patches, patch)), copy)
    patch, files = whole.patches[-1], files_for(whole, copy)
    state, problems = apply_series(scoped(still_needed(series, target)[0], copy), files)
    if problems:  # a patch that this run added for another image is not yet known to be shared
        state, problems = apply_series(scoped(without_spent(series, target), copy), files)
    alone = replace(series, patches=(patch,))
    verdict = with_entry_points(
        alone, copy, judge_series(alone, state, ancestor_of=lambda commit: source.ancestor(commit, ()))
    )[0].verdict

    if twin := carried_as(patch, series, is_missing=verdict == "needed"):
        raise AlreadyInSeries(f"The series already has this change, as {twin.name}.")
    if not old:
        refuse_if_taken(patch, source.data, series)
    if outside := list(unshippable(patch, series.package)):
        raise ApplyError(outside, target.tree.name)
    if is_idle(patch):
        raise ApplyError([nothing_to_apply(patch, series.package)], target.tree.name)
    if problems:
        raise ApplyError(problems, f"{target.tree.name}, before {name} is added")
    if verdict not in ("needed", "contained") and source.origin and _is_in_history(patch, source.origin):
        verdict = next(verdicts_on(alone, [copy], source.origin.repository, [])).verdict
    if verdict == "contained":
        raise AlreadyInBase(
            f"the base already has {name}", where=target.tree.name, hint="there is nothing to carry"
        )

    notes = (*source.notes, *patch.notes)
    failing = apply_patch(patch, dict(state))
    if not failing and not any(
        lacks_imports(each, source.ancestor(each, ()), state) for each in patch.commits[:1]
    ):
        return Fitted(_with_patch(series, patch), patch, source.data, notes)
    merged = _merge(patch, state, copy, source, options, target.beside(series))
    if not merged.data:
        raise Refusal(f"merging {name} changes nothing, so the base seems to have it", where=target.tree.name)
    patch = _read_again(patch, merged.data, series)
    notes += ("the patch did not apply as it was, so it was adapted by a three-way merge", *merged.notes)
    return Fitted(_with_patch(series, patch), patch, merged.data, notes, True, (*merged.folders,))


def _is_in_history(patch: Patch, origin: Origin) -> bool:
    from ..upstream.history import History

    history = History(origin.repository, origin.base) if origin.base else None
    return bool(history and history.sighting(patch.commits[0], search_diffs=False))


def _read_new(source: Source, series: Series, copy: Installed, options: AddOptions) -> Patch:
    """Return the source at its strip level, with those of the globs to exclude that concern it."""

    def read(paths: Collection[str]) -> Files:
        return apply_series(series, copy.read({*paths, *series.paths}))[0]

    line = SeriesLine("", exclude=options.exclude)
    patch = at_its_level(source.data, line, Path(source.where), series.package, read)
    outside = [path for commit in patch.commits for diff in commit.outside for path in diff.paths]
    used = [
        glob
        for glob in options.exclude
        if any(is_excluded(path, replace(series.package, exclude=(glob,))) for path in outside)
    ]
    return patch._replace(exclude=(*used,))


def _merge(
    patch: Patch,
    state: dict[str, File],
    copy: Installed,
    source: Source,
    options: AddOptions,
    beside: list[Series],
) -> Carried:
    return carry(
        patch, state, source.ancestor, copy, dry_run=options.dry_run, accept=options.accept, beside=beside
    )


def _read_again(patch: Patch, data: bytes, series: Series) -> Patch:
    return parse_patch(data, line_of(patch), patch.path, series.package)


def _with_patch(series: Series, patch: Patch) -> Series:
    """Return the series with the patch in the place of its namesake, or else at the end."""
    by_name = {each.name: each for each in series.patches} | {patch.name: patch}
    return replace(series, patches=(*by_name.values(),))


def without_spent(series: Series, target: Target) -> Series:
    """Return the series without the patches that this base has, if other images use the series too."""
    is_shared = bool(Dropping(target.settings, [series]).other_users(series))
    verdicts = (
        verdicts_on(
            series,
            target.tree.open(series.package),
            series.package.upstream,
            [],
            bases_of(target.settings, series),
        )
        if is_shared
        else ()
    )
    spent = [patch.name for patch in verdicts if patch.verdict == "contained"]
    return replace(series, patches=tuple(patch for patch in series.patches if patch.name not in spent))
