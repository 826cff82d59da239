"""The table of commands, and reading a command line."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

from . import cluster, host, init, judge, override, ship, upkeep
from .command import Command, O, R

_EXIT = "exit status: 0 done or nothing to do, 1 the answer is no, 2 no answer (bad input, usage or network)"

COMMANDS: dict[str, Command[Any, Any]] = {
    command.name: command
    for command in (
        *init.COMMANDS,
        *upkeep.COMMANDS,
        *ship.COMMANDS,
        *judge.COMMANDS,
        *override.COMMANDS,
        *cluster.COMMANDS,
        *host.COMMANDS,
    )
}


def parse(command: Command[O, R], argv: Sequence[str]) -> O:
    """Return the command's options. Exits on bad usage."""
    parser = ArgumentParser(
        f"patchkit {command.name}", description=command.summary, formatter_class=RawDescriptionHelpFormatter
    )
    command.add_options(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    read = parser.parse_intermixed_args if command.is_intermixed else parser.parse_args
    options = command.options(**vars(read(argv)))
    options.json |= options.format == "json"
    return options


def answer_without_command(argv: Sequence[str]) -> NoReturn:
    parser = ArgumentParser(
        "patchkit", description="Carry a few patches on software that someone else ships.", epilog=_EXIT
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS.values():
        commands.add_parser(command.name, help=command.summary)
    if parser.parse_args(argv).version:
        from importlib.metadata import version

        print(f"patchkit {version('neutron-patchkit')}")
        parser.exit()
    parser.exit(2, parser.format_help())
