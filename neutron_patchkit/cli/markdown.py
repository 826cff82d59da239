"""Reports as Markdown, for a job summary or a merge request. Text from patches stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from .command import Lines
from .text import base_title, place_of, release_summary

if TYPE_CHECKING:
    from ..workflows.judge import BumpCheck
    from ..workflows.release_table import ReleaseTable


def _notes(notes: Iterable[str]) -> Lines:
    for note in notes:
        yield from ("", f"> {_escaped(note)}")


def _escaped(text: str) -> str:
    """Also keeps a name from mentioning a user, or linking to an issue."""
    return re.sub(
        r"[\\`*_\[\]<>|&~$!#@]",
        lambda found: f"&#{ord(found[0])};" if found[0] in "<>&@" else f"\\{found[0]}",
        " ".join(text.split()),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Lines:
    for row in (header, None, *rows):
        yield "| " + " | ".join(["---"] * len(header) if row is None else map(_escaped, row)) + " |"


def _fenced(text: str) -> Lines:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    yield from ("", f"{fence}diff", text.rstrip("\n"), fence)


def bump_check(report: BumpCheck) -> Lines:
    yield f"### Patches on {_escaped(base_title(report) or report.base)}"
    yield from ("", f"Base: {_escaped(report.base)}", "")
    if report.patches:
        yield from _table(
            ("Patch", "Verdict", "Advice"), ((p.name, p.verdict, p.advice) for p in report.patches)
        )
    yield from ("", re.sub(r"\\`(patchkit[a-z -]*)\\`", r"`\1`", _escaped(report.next_step)))
    for patch in report.patches:
        yield from ("", f"#### {_escaped(patch.name)}")
        for item in patch.evidence:
            yield from ("", f"- {_escaped(place_of(item) or item.finding)}: {_escaped(item.detail)}")
            if item.differences:
                yield from _fenced("\n".join(item.differences))
    if report.diff:
        yield from ("", "#### Changes", *_fenced(report.diff))
    yield from _notes(report.notes)


def releases(table: ReleaseTable) -> Lines:
    yield from (f"### Patches in the releases of {_escaped(table.project)}", "")
    rows = ((row.series, row.version, *(patch.verdict for patch in row.patches)) for row in table.releases)
    yield from _table(("Series", "Release", *(patch.name for patch in table.patches)), rows)
    yield from ("", *(f"- {_escaped(line)}" for line in release_summary(table)))
    yield from _notes(table.notes)
