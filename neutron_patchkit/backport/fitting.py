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
from ..patch.straying import strays
from ..project.dropping import Dropping
from ..project.entry_verdicts import with_entry_points
from ..project.judging import files_for
from ..project.stack import Stack, have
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
    successor: str = ""
    """The unsettled patch that it goes before. Empty if it goes last."""

    def onto(self, series: Series) -> Series:
        """Return another reading of the same folder, with the patch in it."""
        return _with_patch(series, _read_again(self.patch, self.data, series), self.successor)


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
    stack = target.stacks(series)[0]
    whole = scoped(replace(series, patches=(*series.patches, patch)), copy)
    patch, base = whole.patches[-1], files_for(whole, copy)
    stack.files = dict(base)
    pushed = {each.name: stack.push(each) for each in stack.series.patches}
    state, alone = stack.files, replace(series, patches=(patch,))

    def judged(files: Files) -> str:
        judgements = judge_series(alone, files, ancestor_of=lambda commit: source.ancestor(commit, ()))
        return with_entry_points(alone, copy, judgements)[0].verdict

    verdict = judged(state)
    if twin := carried_as(patch, series, is_missing=verdict == "needed"):
        raise AlreadyInSeries(f"The series already has this change, as {twin.name}.")
    if verdict == "contained" and judged(base) != "contained":
        makers = [each.name for each in stack.series.patches if each.paths & patch.paths]
        raise AlreadyInSeries(f"The series already makes this change, in {' or '.join(makers)}.")
    if not old:
        refuse_if_taken(patch, source.data, series)
    if outside := list(unshippable(patch, series.package)):
        raise ApplyError(outside, target.tree.name)
    if is_idle(patch):
        raise ApplyError([nothing_to_apply(patch, series.package)], target.tree.name)
    if problems := [problem for each in pushed.values() for problem in each.problems]:
        raise ApplyError(problems, f"{target.tree.name}, before {name} is added")
    if verdict not in ("needed", "contained") and source.origin and _is_in_history(patch, source.origin):
        verdict = Stack.alone(alone, copy, source.origin.repository).judgements[name].verdict
    if verdict == "contained":
        raise AlreadyInBase(
            f"the base already has {name}", where=target.tree.name, hint="there is nothing to carry"
        )

    notes = (*source.notes, *patch.notes)
    failing = apply_patch(patch, dict(state)) or any(
        any(strays(each, state, lambda commit: source.ancestor(commit, ()))) for each in patch.commits[:1]
    )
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
    return patch._replace(exclude=(*used,), despite_revert=options.despite_revert)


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


def _with_patch(series: Series, patch: Patch, successor: str = "") -> Series:
    """Return the series with the patch in the place of its namesake, or before `successor`, or at the end."""
    if successor:
        at = [*series.digests].index(successor)
        return replace(series, patches=(*series.patches[:at], patch, *series.patches[at:]))
    by_name = {each.name: each for each in series.patches} | {patch.name: patch}
    return replace(series, patches=(*by_name.values(),))


def unsettled_in(series: Series, target: Target, settled: Collection[str] = ()) -> list[Patch]:
    """Return the patches that an upgrade left for review and that do not apply, except `settled`."""
    marked = {patch.name: patch for patch in series.patches if patch.fitted and patch.name not in settled}
    if not marked:
        return []
    stack = target.stacks(series)[0]
    conflicts = [patch.name for patch in stack.series.patches if stack.push(patch).outcome == "conflict"]
    return [marked[name] for name in conflicts if name in marked]


def refuse_if_carried(fitted: Fitted, series: Series) -> None:
    """Raise if a patch that fits the head of the series has a namesake or revision further down."""
    if twin := carried_as(fitted.patch, series, is_missing=False):
        raise AlreadyInSeries(f"The series already has this change, as {twin.name}.")
    refuse_if_taken(fitted.patch, fitted.data, series)


def without_spent(series: Series, target: Target) -> Series:
    """Return the series without the patches that this base has, if other images use the series too."""
    if not series.patches or not Dropping(target.settings, [series]).other_users(series):
        return series
    stacks = target.stacks(series)
    spent = [patch.name for patch in stacks[0].series.patches if have(stacks, patch)]
    return replace(series, patches=tuple(patch for patch in series.patches if patch.name not in spent))
