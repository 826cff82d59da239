"""Results as text for a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..workflows.planning import REMOVE_OVERRIDE

if TYPE_CHECKING:
    from ..checks.running import Check
    from ..verdict.model import Evidence
    from ..workflows.build import Build
    from ..workflows.deploy import Admission
    from ..workflows.edited import Edited
    from ..workflows.host_state import HostChange, HostStatus
    from ..workflows.judge import BumpCheck
    from ..workflows.overlay import Overlay
    from ..workflows.release_table import ReleaseTable
    from ..workflows.smoke_test import Smoke
    from ..workflows.verify import Rollout

Lines = Iterator[str]
WIDEST_TABLE = 4
"""Past this many patches, the release table's columns are numbered."""


def render(result: Any, *, dry_run: bool) -> Lines:
    if diff := getattr(result, "diff", ""):
        yield diff
    yield from _RENDERERS[type(result).__name__](result)
    if dry_run:
        yield "That is what would happen. This was a dry run, and nothing was changed."


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _nothing_built(drop_override: bool) -> str:
    return f"The series is empty, so nothing was built. {REMOVE_OVERRIDE if drop_override else ''}".rstrip()


def _called_out(result: Overlay | Build) -> Lines:
    yield from (f"  skipped  {path} (not installed, or excluded)" for path in result.skipped)
    yield from (f"{path} is a database migration: run it when you deploy." for path in result.migrations)


def _overlay(result: Overlay) -> Lines:
    if result.output is None:
        yield _nothing_built(result.drop_override)
        return
    yield f"Applied {count(len(result.patches), 'patch')} to {result.base}, and wrote {result.output}:"
    yield from (f"  patched  {path}" for path in result.files)
    yield from (f"  deleted  {path}" for path in result.deleted)
    yield from _called_out(result)


def _build(result: Build) -> Lines:
    """Only the references go to standard output, so that a script can capture them."""
    from . import terminal

    if result.image is None:
        terminal.complain(_nothing_built(result.drop_override))
    summary = (
        f"{each.platform}: {len(each.files)} patched, {len(each.deleted)} deleted"
        for each in result.platforms
    )
    terminal.complain(*summary, *_called_out(result))
    yield from result.images


def base_title(report: BumpCheck) -> str:
    releases = (f"{each.package} {each.version} ({each.series})" for each in report.packages if each.version)
    return ", ".join(releases)


def place_of(evidence: Evidence) -> str:
    return f"{evidence.path}:{evidence.line}" if evidence.line else evidence.path


def _bump_check(report: BumpCheck) -> Lines:
    yield f"{report.base}: {base_title(report)}".removesuffix(": ")
    if report.patches:
        header, *rows = _table(
            [("PATCH", "VERDICT", "ADVICE"), *((p.name, p.verdict, p.advice) for p in report.patches)]
        )
        yield from ("", header)
        for patch, row in zip(report.patches, rows, strict=True):
            yield row
            if len(set(patch.platforms.values())) > 1:
                yield "    " + ", ".join(
                    f"{platform}: {verdict}" for platform, verdict in patch.platforms.items()
                )
            for item in patch.evidence:
                yield f"    {place_of(item) or item.finding}: {item.detail}"
                yield from (
                    f"      {'patch' if line[0] == '-' else 'base '} | {line[1:]}"
                    for line in item.differences
                )
    yield from ("", report.next_step)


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


def _releases(table: ReleaseTable) -> Lines:
    names = [patch.name for patch in table.patches]
    is_numbered = len(names) > WIDEST_TABLE
    rows = [["SERIES", "RELEASE", *(map(str, range(1, len(names) + 1)) if is_numbered else names)]]
    for series, group in groupby(table.releases, key=lambda row: row.series):
        rows += [
            ["" if i else series, row.version, *(p.verdict for p in row.patches)]
            for i, row in enumerate(group)
        ]
    yield from (f"{number}: {name}" for number, name in enumerate(names, 1) if is_numbered)
    yield from (*_table(rows), "", *release_summary(table))


def _checks(checks: Iterable[Check], indent: str = "") -> Lines:
    for check in checks:
        yield f"{indent}{'ok  ' if check.passed else 'FAIL'}  {check.name}" + (
            f": {check.detail}" if check.detail else ""
        )


def _smoke(result: Smoke) -> Lines:
    yield from _checks(result.checks)
    yield f"{result.target} {'passed' if result.ok else 'FAILED'}."


def _edited(result: Edited) -> Lines:
    yield result.next_step


def _admission(result: Admission) -> Lines:
    yield from result.missing
    if not result.missing:
        yield f"Our repository and the base are allowed in {count(result.controls, 'control')}."
    else:
        yield (
            "Sync the exception to the cluster before you deploy."
            if result.ok
            else "Run it without --check to add them."
        )


def _rollout(result: Rollout) -> Lines:
    yield f"{result.daemonset}: expecting {result.image}"
    for pod in result.pods:
        yield f"{'ok  ' if pod.ok else 'FAIL'}  {pod.pod} on {pod.node}"
        yield from _checks(
            (check for check in pod.checks if len(result.pods) == 1 or not check.passed), "      "
        )
    yield from (f"FAIL  {problem}" for problem in result.problems)
    yield f"{sum(pod.ok for pod in result.pods)} of {count(len(result.pods), 'pod')} passed."


def _host_change(result: HostChange) -> Lines:
    yield from _checks(result.checks)
    summary = (
        [f"{count(len(result.files), 'file')} changed", *result.done]
        if result.changed
        else ["nothing to change"]
    )
    yield f"{result.package} in {result.site}: {'; '.join(summary)}."
    if result.failure:
        yield f"FAIL  {result.failure}"
    if result.next_steps:
        yield from ("Next, run:", *(f"  {command}" for command in result.next_steps))


def _host_status(result: HostStatus) -> Lines:
    subject = " ".join(filter(None, (result.package, result.version, "(held)" * result.held)))
    yield f"{result.state.replace('-', ' ')}: {subject} in {result.site}: {result.detail}"


_RENDERERS: dict[str, Callable[[Any], Lines]] = {
    "Admission": _admission,
    "Build": _build,
    "BumpCheck": _bump_check,
    "Edited": _edited,
    "HostChange": _host_change,
    "HostStatus": _host_status,
    "Overlay": _overlay,
    "ReleaseTable": _releases,
    "Rollout": _rollout,
    "Smoke": _smoke,
}
