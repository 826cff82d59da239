"""Reports as Markdown, for a job summary or a merge request. Text from patches stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from .command import Lines
from .text import COLUMNS, base_line, doubts, explained, place_of, release_summary, row_of

if TYPE_CHECKING:
    from ..workflows.judge import BumpCheck
    from ..workflows.release_table import ReleaseTable


def _notes(notes: Iterable[str]) -> Lines:
    for note in notes:
        yield from ("", f"> {_escaped(note)}")


def _escaped(text: str) -> str:
    """Return the text as Markdown that shows it literally, mentions no user and links to no issue."""
    return re.sub(
        r"[\\`*_\[\]<>|&~$!#@]",
        lambda found: f"&#{ord(found[0])};" if found[0] in "<>&@" else f"\\{found[0]}",
        re.sub(r"\s+", " ", text),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Lines:
    for row in (header, None, *rows):
        yield "| " + " | ".join(["---"] * len(header) if row is None else map(_escaped, row)) + " |"


def _fenced(text: str) -> Lines:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    yield from ("", f"{fence}diff", text.rstrip("\n"), fence)


def _with_commands(text: str) -> str:
    """Return escaped text in which our own commands are still code."""
    parts = re.split(r"(`patchkit [\w ./:@=+-]*`)", text)
    return "".join(part if index % 2 else _escaped(part) for index, part in enumerate(parts))


def bump_check(report: BumpCheck) -> Lines:
    if report.patches:
        yield from (*_table(COLUMNS, map(row_of, report.patches)), "")
    yield from ("### Bases", "", *(f"- {_escaped(base_line(image))}" for image in report.images))
    for patch in explained(report.patches):
        yield from ("", f"### {_escaped(f'{patch.image}: {patch.name}'.removeprefix(': '))}")
        for item in doubts(patch):
            yield from ("", f"- {_escaped(place_of(item) + item.detail)}")
            if item.differences:
                yield from _fenced("\n".join(item.differences))
    if report.diff:
        yield from ("", "### Changes", *_fenced(report.diff))
    yield from _notes(report.notes)
    yield from ("", "### Next", "", _with_commands(report.next_step))
    if report.todo:
        yield from ("", *(f"- [ ] {_with_commands(line)}" for line in report.todo))


def releases(table: ReleaseTable) -> Lines:
    yield from (f"### Patches in the releases of {_escaped(table.project)}", "")
    rows = ((row.series, row.version, *(patch.verdict for patch in row.patches)) for row in table.releases)
    yield from _table(("Series", "Release", *(patch.name for patch in table.patches)), rows)
    yield from ("", *(f"- {_escaped(line)}" for line in release_summary(table)))
    yield from _notes(table.notes)
