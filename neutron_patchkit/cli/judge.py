"""bump-check and releases."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from ..workflows.each import Each, gathered
from . import markdown
from .command import (
    Command,
    Lines,
    Options,
    add_dry_run,
    add_exclude,
    add_selection,
    add_tree,
    add_upstream,
    for_each,
    project,
)
from .text import COLUMNS, aligned, base_line, doubts, explained, place_of, release_summary, row_of

if TYPE_CHECKING:
    from ..workflows.judge import BumpCheck
    from ..workflows.release_table import ReleaseTable

WIDEST_TABLE = 4
"""Past this many patches, the release table's columns are numbered."""


class _Options(Options):
    write: bool
    inventory: list[str]
    allow_downgrade: bool
    since: str


def _report(parser: ArgumentParser) -> None:
    add_upstream(parser)
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def _bump_check_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    add_tree(parser)
    _report(parser)
    parser.add_argument(
        "--write",
        action="store_true",
        help="make TREE the base, drop what it has, and merge what merges cleanly",
    )
    prefix = "take atmosphere_image_prefix from this inventory (default: as the base has it)"
    parser.add_argument("--inventory", action="append", default=[], metavar="DIR", help=prefix)
    parser.add_argument("--allow-downgrade", action="store_true", help="let --write move to an older release")
    add_dry_run(parser)


def _releases_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    parser.add_argument(
        "--since", default="", metavar="VERSION", help="default: the start of the base's series"
    )
    _report(parser)


def _bump_check(options: _Options) -> BumpCheck:
    chosen, tree, upstream = project(options), options.tree, options.upstream
    if options.inventory:
        from ..deploy.inventory import image_prefix

        chosen = chosen.with_prefix(image_prefix(options.inventory))
    if not options.write and not options.dry_run:
        return kit.bump_check(chosen, tree, upstream=upstream)
    if options.exclude:
        hint = "put the globs in the settings, or on the patch's line in the series"
        raise kit.PatchkitError("--write deletes patches for good, so it takes no --exclude", hint=hint)
    report = kit.upgrade(
        chosen, tree, upstream=upstream, allow_downgrade=options.allow_downgrade, dry_run=options.dry_run
    )
    # Once it is written, version control shows the diff better.
    return report if options.dry_run or options.json else replace(report, diff="")


def _releases(options: _Options) -> ReleaseTable | Each[ReleaseTable]:
    tables = {}
    for image in project(options).images:
        for setting, series in zip(image.carries, image.series(), strict=True):
            has_base = image.base and not options.since and not series.package.hosts_only
            if setting.name not in tables:
                base = image.tree() if has_base else None
                tables[setting.name] = partial(kit.releases, series, since=options.since, base=base)
    results = {name: table(upstream=options.upstream) for name, table in tables.items()}
    return gathered(results) if len(results) > 1 else next(iter(results.values()))


def _bump_check_text(report: BumpCheck) -> Lines:
    if report.patches:
        yield from (*aligned([[title.upper() for title in COLUMNS], *map(row_of, report.patches)]), "")
    for patch in explained(report.patches):
        yield f"{patch.image}: {patch.name}".removeprefix(": ")
        if len(set(patch.platforms.values())) > 1:
            yield "    " + ", ".join(
                f"{platform}: {verdict}" for platform, verdict in patch.platforms.items()
            )
        for item in doubts(patch):
            yield f"    {place_of(item)}{item.detail}"
            yield from (
                f"      {'patch' if line[0] == '-' else 'base '} | {line[1:]}" for line in item.differences
            )
        yield ""
    yield from filter(None, [report.diff])
    yield from (*map(base_line, report.images), "", report.next_step)
    if report.todo:
        yield from ("", "Needs a person:", *(f"  {line}" for line in report.todo))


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
        for_each(_releases_text, titled=True),
        for_each(markdown.releases),
    ),
)
