"""bump-check and releases."""

from __future__ import annotations

from argparse import ArgumentParser
from itertools import groupby
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from ..project.targets import only
from . import markdown
from .command import (
    Command,
    Lines,
    Options,
    add_dry_run,
    add_selection,
    add_tree,
    add_upstream,
    noting_unlisted,
    project,
)
from .text import aligned, base_title, place_of, release_summary

if TYPE_CHECKING:
    from ..workflows.judge import BumpCheck
    from ..workflows.release_table import ReleaseTable

WIDEST_TABLE = 4
"""Past this many patches, the release table's columns are numbered."""


class _Options(Options):
    write: bool
    since: str


def _report(parser: ArgumentParser) -> None:
    add_upstream(parser)
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def _bump_check_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_tree(parser)
    _report(parser)
    parser.add_argument(
        "--write", action="store_true", help="make TREE the base, and drop the contained patches"
    )
    add_dry_run(parser)


def _releases_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--since", default="", metavar="VERSION", help="default: the start of the base's series"
    )
    _report(parser)


def _bump_check(options: _Options) -> BumpCheck:
    settings = project(options)
    series = noting_unlisted(settings.series())
    if options.write or options.dry_run:
        return kit.upgrade(
            settings, options.tree, series=series, upstream=options.upstream, dry_run=options.dry_run
        )
    return kit.bump_check(series, settings.tree(options.tree), upstream=options.upstream)


def _releases(options: _Options) -> ReleaseTable:
    settings = project(options)
    series = only(noting_unlisted(settings.series()))
    base = settings.tree() if settings.base and not options.since and not series.package.hosts_only else None
    return kit.releases(series, since=options.since, base=base, upstream=options.upstream)


def _bump_check_text(report: BumpCheck) -> Lines:
    yield from filter(None, [report.diff])
    yield f"{report.base}: {base_title(report)}".removesuffix(": ")
    if report.patches:
        header, *rows = aligned(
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


def _releases_text(table: ReleaseTable) -> Lines:
    names = [patch.name for patch in table.patches]
    is_numbered = len(names) > WIDEST_TABLE
    rows = [["SERIES", "RELEASE", *(map(str, range(1, len(names) + 1)) if is_numbered else names)]]
    for series, group in groupby(table.releases, key=lambda row: row.series):
        rows += [
            ["" if i else series, row.version, *(p.verdict for p in row.patches)]
            for i, row in enumerate(group)
        ]
    yield from (f"{number}: {name}" for number, name in enumerate(names, 1) if is_numbered)
    yield from (*aligned(rows), "", *release_summary(table))


COMMANDS = (
    Command(
        "bump-check",
        "say which patches a base already has, and whether the override can go",
        _Options,
        _bump_check_options,
        _bump_check,
        _bump_check_text,
        markdown.bump_check,
    ),
    Command(
        "releases",
        "say the same for every upstream release",
        _Options,
        _releases_options,
        _releases,
        _releases_text,
        markdown.releases,
    ),
)
