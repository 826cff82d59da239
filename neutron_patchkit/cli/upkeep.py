"""add, refresh and drop."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from .command import (
    Command,
    Options,
    add_dry_run,
    add_exclude,
    add_selection,
    add_tree,
    add_upstream,
    project,
    selected,
)
from .text import edited

if TYPE_CHECKING:
    from ..workflows.edited import Edited


class _Options(Options):
    sources: list[str]
    replace: bool
    name: str
    message: str
    exact: bool
    accept: bool
    despite_revert: bool
    with_prerequisites: bool
    old_base: str | None
    names: list[str]


def _add_accept(parser: ArgumentParser) -> None:
    parser.add_argument("--accept", action="store_true", help="take a proposed merge")


def _add_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    sources = (
        "an upstream commit or Change-Id, a Gerrit change (NUMBER[/PATCHSET] or ref), a patch file, a URL, "
        "or a folder with an edited copy of the package. A TREE may follow the last."
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=sources)
    add_tree(parser, "--base")
    add_upstream(parser)
    parser.add_argument("--name", default="", help="the patch's file name (default: from its subject)")
    parser.add_argument(
        "--replace", action="store_true", help="take the place of an earlier revision, or of the patch --name"
    )
    parser.add_argument("-m", "--message", default="", help="the message of a patch made from an edited copy")
    parser.add_argument(
        "--exact", action="store_true", help="take this very commit, not its backport nearest the base"
    )
    _add_accept(parser)
    parser.add_argument(
        "--despite-revert", action="store_true", help="take a commit that upstream has reverted"
    )
    parser.add_argument(
        "--with-prerequisites", action="store_true", help="also add the earlier commits that the fix needs"
    )
    add_dry_run(parser)


def _refresh_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_tree(parser)
    old_base = "the base that the patches apply to (default: the settings' base, if TREE is given)"
    parser.add_argument("--from", dest="old_base", metavar="TREE", help=old_base)
    _add_accept(parser)
    add_upstream(parser)
    add_dry_run(parser)


def _drop_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("names", nargs="+", metavar="PATCH")
    add_dry_run(parser)


def _add(options: _Options) -> Edited:
    from ..backport.arguments import is_tree

    sources, tree = options.sources, options.tree
    if tree is None and len(sources) > 1 and is_tree(sources[-1]):
        *sources, tree = sources
    return kit.add_patch(
        selected(options),
        sources,
        tree,
        replace=options.replace,
        exclude=options.exclude,
        upstream=options.upstream,
        name=options.name,
        message=options.message,
        exact=options.exact,
        accept=options.accept,
        despite_revert=options.despite_revert,
        with_prerequisites=options.with_prerequisites,
        dry_run=options.dry_run,
    )


def _refresh(options: _Options) -> Edited:
    return kit.refresh_series(
        project(options),
        options.tree,
        old_base=options.old_base,
        accept=options.accept,
        upstream=options.upstream,
        dry_run=options.dry_run,
    )


def _drop(options: _Options) -> Edited:
    return kit.drop_patch(project(options), options.names, dry_run=options.dry_run)


COMMANDS = (
    Command("add", "add patches to the series, or replace them", _Options, _add_options, _add, edited),
    Command(
        "refresh",
        "carry the series onto a new base, by three-way merge",
        _Options,
        _refresh_options,
        _refresh,
        edited,
    ),
    Command(
        "drop", "remove patches and their checks from the series", _Options, _drop_options, _drop, edited
    ),
)
