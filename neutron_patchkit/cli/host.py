"""apply, status and rollback."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from ..project.targets import only
from .command import (
    Command,
    Lines,
    Options,
    add_dry_run,
    add_exclude,
    add_package,
    add_series,
    noting_unlisted,
)
from .text import check_lines, count

if TYPE_CHECKING:
    from ..workflows.host_state import HostChange, HostStatus


class _Options(Options):
    tree: str
    hold: bool
    restart: bool
    settle: float


def _add_installation(parser: ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", help="python:/usr/bin/python3, or a venv's folder")


def _status_options(parser: ArgumentParser) -> None:
    _add_installation(parser)
    add_series(parser)
    add_exclude(parser)


def _rollback_options(parser: ArgumentParser) -> None:
    _add_installation(parser)
    add_package(parser)
    _add_restart(parser)


def _add_restart(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--restart",
        action="store_true",
        help="restart those of the settings' units that run, and see that they stay up",
    )
    parser.add_argument(
        "--settle", type=float, default=10, metavar="SECONDS", help="how long they must (default: 10)"
    )
    add_dry_run(parser)


def _apply_options(parser: ArgumentParser) -> None:
    _status_options(parser)
    _add_restart(parser)
    parser.add_argument("--hold", action="store_true", help="hold the Debian package that owns the files")


def _host_series(settings: kit.Settings, options: _Options) -> kit.Series:
    options.package = settings.package(options.package).name
    chosen = settings.select(package=options.package, patches=options.patches)
    return only(noting_unlisted(chosen.excluding(options.exclude).series()))


def _apply(options: _Options) -> HostChange:
    return kit.apply_to_host(
        _host_series(kit.load_settings(), options),
        options.tree,
        hold=options.hold,
        restart=options.restart,
        dry_run=options.dry_run,
        settle=options.settle,
    )


def _status(options: _Options) -> HostStatus:
    settings = kit.load_settings()
    package = settings.package(options.package)
    has_series = options.patches or package.name in settings.packages
    return kit.host_status(_host_series(settings, options) if has_series else package, options.tree)


def _rollback(options: _Options) -> HostChange:
    package = kit.load_settings().package(options.package)
    return kit.rollback_host(
        package, options.tree, restart=options.restart, dry_run=options.dry_run, settle=options.settle
    )


def _host_change(result: HostChange) -> Lines:
    yield from filter(None, [result.diff])
    yield from check_lines(result.checks)
    summary = (
        [f"{count(len(result.files), 'file')} changed", *result.done]
        if result.changed
        else ["nothing to change"]
    )
    yield f"{result.package} in {result.site}: {'; '.join(summary)}."
    if result.already_fixed:
        yield f"Already fixed: {result.package} as installed has {', '.join(result.already_fixed)}."
    if result.failure:
        yield f"FAIL  {result.failure}"
    if result.next_steps:
        yield from ("Next, run:", *(f"  {command}" for command in result.next_steps))


def _host_status(result: HostStatus) -> Lines:
    subject = " ".join(filter(None, (result.package, result.version, "(held)" * result.held)))
    yield f"{result.state.replace('-', ' ')}: {subject} in {result.site}: {result.detail}"
    if result.restart_owed:
        yield f"A restart is still owed: {', '.join(result.restart_owed)} may run the earlier code."


COMMANDS = (
    Command(
        "apply", "patch a package on this host, with backups", _Options, _apply_options, _apply, _host_change
    ),
    Command(
        "status",
        "say whether this host has the fixes; exit 0 only if it does",
        _Options,
        _status_options,
        _status,
        _host_status,
    ),
    Command(
        "rollback",
        "put this host's original files back",
        _Options,
        _rollback_options,
        _rollback,
        _host_change,
    ),
)
