"""override."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from ..errors import PatchkitError
from .command import Command, Lines, Options, add_dry_run, add_inventory, add_only

if TYPE_CHECKING:
    from ..workflows.edited import Edited
    from ..workflows.override import Pinned


class _Options(Options):
    image: str | None
    tag: str | None
    remove: bool
    check: bool
    inventory: list[str]
    key: list[str]


def _override_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "image", nargs="?", metavar="IMAGE", help="host/name:tag@sha256:…, as `build` prints it"
    )
    parser.add_argument("--tag", help="pin each image to its repository:TAG, as `build --push` made it")
    parser.add_argument("--check", action="store_true", help="exit 1 unless the overrides are current")
    parser.add_argument("--remove", action="store_true", help="take the overrides out")
    add_inventory(parser, "each source of one Ansible inventory, in the order of -i")
    parser.add_argument(
        "--key", action="append", default=[], help="a key to set or remove, not the settings'; repeatable"
    )
    add_only(parser)
    add_dry_run(parser)


def _override(options: _Options) -> Edited | Pinned:
    sources, image = options.inventory, options.image
    follows_settings = options.tag is not None or options.check
    if image is None and not (follows_settings or options.remove):
        # In `--inventory DIR IMAGE`, the option takes both.
        image = next((name for name in sources[1:] if not os.path.exists(name)), None)
        sources = [name for name in sources if name != image]
    if [image is not None, options.remove, follows_settings].count(True) != 1:
        raise PatchkitError("give one of IMAGE, --remove, and --tag or --check")
    if options.key and (follows_settings or options.only):
        raise PatchkitError("--key goes with IMAGE or --remove, and not with --only")
    project = None if options.key else kit.load_settings()
    if project and options.only:
        project = project.select(options.only)
    if project and follows_settings:
        return kit.pin_overrides(project, sources, options.tag, check=options.check, dry_run=options.dry_run)
    return kit.set_override(sources, image, keys=options.key, project=project, dry_run=options.dry_run)


def _text(result: Edited | Pinned) -> Lines:
    yield from filter(None, (result.diff, *getattr(result, "problems", ()), result.next_step))


COMMANDS = (
    Command(
        "override",
        "pin, check or remove our images in an inventory or a values file",
        _Options,
        _override_options,
        _override,
        _text,
        is_intermixed=False,
    ),
)
