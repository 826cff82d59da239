"""Moving to new bases: the pins move, what they have is dropped, and what merges cleanly is merged."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from ..backport.rebase import Rebase, Rebased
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
    settings: Project,
    tree: TreeLike | None = None,
    *,
    series: SeriesLike | None = None,
    upstream: StrPath | None = None,
    allow_downgrade: bool = False,
    dry_run: bool = False,
) -> BumpCheck:
    """Judge as `bump_check` does, then make `tree` each image's base, and drop and merge what can be."""
    project = settings if series is None else settings.with_series(listed(series))
    with editing(project) as editor:
        targets = editor.targets(tree)
        refuse_partial_view(targets)
        pins = {} if tree is None else moved_pins(project, targets)
        assessment = Assessment(targets, upstream)
        notes = [] if tree is None or allow_downgrade else refuse_downgrade(targets)
        old_bases = {image.name: image.tree for image, *_ in targets if tree is not None and image.base}
        rebased = Rebase(assessment, old_bases, upstream, dry_run=dry_run, is_unattended=True).run()
        diff = editor.save({**pins, **rebased.contents, **assessment.dropping.edits()}, dry_run=dry_run)
    assessment.rows = [_after_merging(row, rebased) for row in assessment.rows]
    report = report_on(assessment)
    todo = (*_todo(assessment, rebased, has_moved=tree is not None),)
    notes = [*dict.fromkeys([*report.notes, *notes, *rebased.notes, *editor.notes])]
    selector = assessment.dropping.selector(targets[0].series[0])
    next_step = _next_step(report, project, selector, has_changed=bool(diff))
    return replace(report, ok=not todo, next_step=next_step, notes=(*notes,), diff=diff, todo=todo)


def _after_merging(row: Judged, rebased: Rebased) -> Judged:
    is_merged = row.patch.path in rebased.contents and (row.series.image, row.patch.path) not in rebased.stuck
    if is_merged and row.verdict.action == "review":
        return row._replace(verdict=replace(row.verdict, action="keep", advice="keep: merged cleanly"))
    if row.verdict.verdict == "conflict" and (row.series.image, row.patch.path) in rebased.fitting:
        return row._replace(verdict=replace(row.verdict, action="keep", advice="keep: fits after the merge"))
    return row


def _todo(assessment: Assessment, rebased: Rebased, *, has_moved: bool) -> Iterator[str]:
    for image, *_ in assessment.targets:
        rows = [
            row
            for row in assessment.rows
            if row.series.image == image.name and row.verdict.action == "review"
        ]
        for _, patch, verdict in rows:
            yield f"{image.name}: {patch.name}: {rebased.stuck.get((image.name, patch.path), verdict.advice)}"
        if any(row.verdict.verdict in ("likely-contained", "ambiguous") for row in rows):
            yield f"{image.name}: where the base has the whole fix, `patchkit drop` the patch"
        if any(row.verdict.verdict != "contained" for row in rows):
            options = ["--only", image.name] * image.is_listed
            options += ["--from", image.base] * bool(has_moved and image.base)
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
