"""Moving to new bases: the pins move, what they have is dropped, and what merges cleanly is merged."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from ..backport.rebase import Rebase, Rebased
from ..backport.unsettled import unsettled_marks
from ..errors import own_errors
from ..fs.files import StrPath
from ..project.assessment import Assessment, Judged
from ..project.editing import editing
from ..project.model import Project
from ..project.moving import moved_pins, refuse_downgrade, refuse_partial_view
from ..project.targets import SeriesLike, listed
from ..trees import TreeLike
from .judge import BumpCheck, named, report_on
from .planning import free_images, remove_override


@own_errors()
def upgrade(
    project: Project,
    tree: TreeLike | None = None,
    *,
    series: SeriesLike | None = None,
    upstream: StrPath | None = None,
    allow_downgrade: bool = False,
    dry_run: bool = False,
) -> BumpCheck:
    """Judge as `bump_check` does, then make `tree` each image's base, and drop and merge what can be."""
    project = project if series is None else project.with_series(listed(series))
    with editing(project) as editor:
        targets = editor.targets(tree)
        refuse_partial_view(targets)
        pins = {} if tree is None else moved_pins(project, targets)
        assessment = Assessment(targets, upstream)
        notes = [] if tree is None or allow_downgrade else refuse_downgrade(targets)
        rebased = Rebase(assessment, upstream, dry_run=dry_run, is_unattended=True).run()
        drops = assessment.dropping.edits()
        left_behind = {target.image.name: base for target in targets if (base := target.base_to_leave())}
        marks = unsettled_marks(assessment, rebased, left_behind, drops)
        diff = editor.save({**pins, **rebased.contents, **drops, **marks}, dry_run=dry_run)
    assessment.rows = [_after_merging(row, rebased) for row in assessment.rows]
    report = report_on(assessment, has_moved=not dry_run)
    todo = (*_todo(assessment, rebased),)
    notes = [*dict.fromkeys([*report.notes, *notes, *rebased.notes, *editor.notes])]
    selector = assessment.dropping.selector(targets[0].series[0])
    next_step = _next_step(report, project, selector, has_changed=bool(diff))
    return replace(report, ok=not todo, next_step=next_step, notes=(*notes,), diff=diff, todo=todo)


def _after_merging(row: Judged, rebased: Rebased) -> Judged:
    is_merged = row.patch.path in rebased.contents and (row.series.image, row.patch.path) not in rebased.stuck
    if is_merged and row.verdict.action == "review" and not row.verdict.revert:
        return row._replace(verdict=replace(row.verdict, action="keep", advice="keep: merged cleanly"))
    if (
        row.verdict.verdict == "conflict"
        and not row.verdict.revert
        and (row.series.image, row.patch.path) in rebased.fitting
    ):
        return row._replace(verdict=replace(row.verdict, action="keep", advice="keep: fits after the merge"))
    return row


def _todo(assessment: Assessment, rebased: Rebased) -> Iterator[str]:
    for image in (target.image for target in assessment.targets):
        rows = [
            row
            for row in assessment.rows
            if row.series.image == image.name and row.verdict.action == "review"
        ]
        for _, patch, verdict in rows:
            yield f"{image.name}: {patch.name}: {rebased.stuck.get((image.name, patch.path), verdict.advice)}"
        if any(row.verdict.verdict in ("likely-contained", "ambiguous") for row in rows):
            yield f"{image.name}: where the base has the whole fix, `patchkit drop` the patch"
        if any(row.verdict.verdict != "contained" and not row.verdict.revert for row in rows):
            options = ["--only", image.name] * image.is_listed
            yield f"{image.name}: settle with `{shlex.join(['patchkit', 'refresh', *options])}`"


def _next_step(report: BumpCheck, project: Project, selector: str, *, has_changed: bool) -> str:
    if report.drop_override and len(report.images) == 1:
        return f"{'No patch is needed' if selector else 'No patch is left'}. {remove_override(selector)}"
    freed = [image.name for image in report.images if image.drop_override]
    steps = [free_images(freed)] if freed else []
    ship = " with `patchkit build --push TAG`, then run `patchkit override --tag TAG --inventory DIR`"
    ship *= all(image.repository for image in project.images)
    if names := named(report.patches, "review"):
        steps.append(f"Review {names}. Then rebuild{ship}.")
    elif has_changed and not report.drop_override:
        steps.append(f"Rebuild{ship}.")
    return " ".join(steps) or "The bases and the series are up to date."
