"""The marks with which unsettled patches remember the base that they last fitted.

Without one, the next run would judge the patch from its hunks alone, and might do what this run refused.
"""

from collections.abc import Mapping
from pathlib import Path

from ..fs.edits import Edits
from ..patch.apply import fits
from ..patch.listing import with_marks
from ..patch.model import Files, Patch, Series
from ..patch.scope import runtime_diffs
from ..project.assessment import Assessment, Judged
from .rebase import Rebased


def unsettled_marks(
    assessment: Assessment, rebased: Rebased, left_behind: Mapping[str, str], edits: Edits
) -> dict[Path, bytes | None]:
    """Return the series files with marks set and cleared. `left_behind` has each moving image's base."""
    uses: dict[tuple[Path, str], list[Judged]] = {}
    for row in assessment.rows:
        uses.setdefault((row.series.folder, row.patch.name), []).append(row)
    marks: dict[Path, dict[str, list[str]]] = {}
    for (folder, name), rows in uses.items():
        series, patch, _ = rows[0]
        waiting = [row.series.image for row in rows if not _is_settled(row, assessment, rebased)]
        judged = {row.series.image for row in rows}
        is_wholly_judged = all(other.image in judged for other in assessment.dropping.other_users(series))
        bases = [*patch.fitted] or [left_behind[image] for image in waiting if image in left_behind]
        marks.setdefault(folder, {})[name] = (
            [*dict.fromkeys(bases)] if waiting or not is_wholly_judged else []
        )
    by_folder: dict[Path, Series] = {row.series.folder: row.series for row in assessment.rows}
    return {
        path: data
        for folder, series in by_folder.items()
        for path, data in with_marks(series, marks[folder], edits).items()
    }


def _is_settled(row: Judged, assessment: Assessment, rebased: Rebased) -> bool:
    """Tell whether the patch needs no old base to be judged the same way again."""
    series, patch, verdict = row
    if verdict.verdict == "contained":
        stacks = assessment.stacks[id(series)]
        return not stacks[0].ancestors.has_lost(patch) and all(
            _reverses(patch, stack.base) for stack in stacks
        )
    place = series.image, patch.path
    return place not in rebased.stuck and (place in rebased.fitting or patch.path in rebased.contents)


def _reverses(patch: Patch, files: Files) -> bool:
    return all(fits(diff.reversed(), files) for commit in patch.commits for diff in runtime_diffs(commit))
