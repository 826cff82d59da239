"""Results as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .command import Lines

if TYPE_CHECKING:
    from ..checks.running import Check
    from ..project.judging import PatchVerdict
    from ..verdict.model import Evidence
    from ..workflows.edited import Edited
    from ..workflows.judge import ImageReport
    from ..workflows.release_table import ReleaseTable


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


COLUMNS = ("Image", "Package", "Patch", "Verdict", "Advice")
_MOST_DOUBTS = 4


def row_of(patch: PatchVerdict) -> tuple[str, ...]:
    return patch.image or "-", patch.package, patch.name, patch.verdict, patch.advice


def explained(patches: Iterable[PatchVerdict]) -> list[PatchVerdict]:
    """Return the patches to review, and those that only history proves."""
    return [
        patch for patch in patches if patch.action == "review" or (patch.action == "drop" and doubts(patch))
    ]


def doubts(patch: PatchVerdict) -> list[Evidence]:
    """Return the first few places that differ, then in one line those that are unpatched, then the rest."""
    unpatched = [item for item in patch.evidence if item.finding == "absent"]
    against = [item for item in patch.evidence if item.finding not in ("found", "absent", "history")]
    history = [item for item in patch.evidence if item.finding == "history"]
    if patch.action == "drop":
        return history if against or unpatched else []
    differing = [item for item in against if item.path]
    shown = differing[:_MOST_DOUBTS]
    if more := differing[_MOST_DOUBTS:]:
        shown.append(_in_one_line(more, "differs too"))
    if unpatched:
        shown.append(_in_one_line(unpatched, "the base lacks the change"))
    return shown + history + [item for item in against if not item.path]


def _in_one_line(evidence: list[Evidence], detail: str) -> Evidence:
    if len(evidence) == 1:
        return evidence[0]
    paths = dict.fromkeys(item.path for item in evidence)
    return replace(evidence[0], detail=detail, path=", ".join(paths), line=0, differences=())


def base_line(image: ImageReport) -> str:
    releases = (f"{each.package} {each.version} ({each.series})" for each in image.packages if each.version)
    where = f"would move from {image.moves_from} to" if image.moves_from else "is on"
    return ", ".join([f"{image.name} {where} {image.base}" if image.name else image.base, *releases])


def place_of(evidence: Evidence) -> str:
    """Return what stands before the evidence's detail."""
    if not evidence.path:
        return "history: " if evidence.finding == "history" else ""
    return f"{evidence.path}:{evidence.line}: " if evidence.line else f"{evidence.path}: "


def release_summary(table: ReleaseTable) -> Lines:
    for patch in table.patches:
        firsts = ", ".join(f"{version} ({series})" for series, version in patch.first_in.items())
        gaps = f"; not proved in {', '.join(patch.lacking_later)}" if patch.lacking_later else ""
        yield f"{patch.name}: " + (f"first in {firsts}{gaps}" if firsts else "in no release yet")
    if not table.all_contained_from:
        yield "No release has every patch yet, so the override stays."
        return
    first = next(row for row in table.releases if row.version == table.all_contained_from)
    claim = "The override can go from" if first.drop_override else "This package's patches can go from"
    yield f"{claim} {first.version} ({first.series})" + (
        f", but not on {', '.join(table.lacking_later)}." if table.lacking_later else "."
    )


def check_lines(checks: Iterable[Check], indent: str = "") -> Lines:
    for check in checks:
        place = f"in {check.container}, " if check.container else ""
        yield f"{indent}{'ok  ' if check.passed else 'FAIL'}  {place}{check.name}" + (
            f": {check.detail}" if check.detail else ""
        )


def edited(result: Edited) -> Lines:
    yield from filter(None, (result.diff, result.next_step))
