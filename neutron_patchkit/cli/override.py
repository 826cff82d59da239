"""override."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from .command import (
    Command,
    Options,
    add_dry_run,
)
from .text import edited

if TYPE_CHECKING:
    from ..workflows.edited import Edited


class _Options(Options):
    image: str | None
    inventory: str


def _override_options(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument(
        "image", nargs="?", metavar="IMAGE", help="host/name:tag@sha256:…, as `build` prints it"
    )
    choice.add_argument("--remove", action="store_true", help="take the override out")
    parser.add_argument("--inventory", required=True, metavar="DIR", help="the Ansible inventory's folder")
    add_dry_run(parser)


def _override(options: _Options) -> Edited:
    return kit.set_override(options.inventory, options.image, dry_run=options.dry_run)


COMMANDS = (
    Command(
        "override",
        "set or remove the image override in an Atmosphere inventory",
        _Options,
        _override_options,
        _override,
        edited,
        is_intermixed=False,
    ),
)
