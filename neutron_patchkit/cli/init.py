"""init."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from .command import Command, Lines, Options, add_dry_run, add_inventory
from .text import aligned

if TYPE_CHECKING:
    from ..workflows.init import Initialized


class _Options(Options):
    collection: str
    registry: str
    ci: str | None
    inventory: list[str]


def _init_options(parser: ArgumentParser) -> None:
    parser.add_argument("collection", metavar="atmosphere:PATH", help="the collection that you deploy with")
    parser.add_argument(
        "--only",
        action="extend",
        nargs="+",
        required=True,
        metavar="NAME",
        help="the images, such as neutron cinder",
    )
    parser.add_argument(
        "--registry", required=True, metavar="PREFIX", help="builds are published as PREFIX/NAME"
    )
    parser.add_argument(
        "--ci",
        choices=("gitlab", "github"),
        help="the pipeline (default: as the repository suggests, else gitlab)",
    )
    add_inventory(parser, "where atmosphere_image_prefix is set")
    add_dry_run(parser)
    parser.usage = "%(prog)s atmosphere:PATH --only NAME... --registry PREFIX [options]"


def _init(options: _Options) -> Initialized:
    return kit.init_project(
        options.collection,
        options.only,
        options.registry,
        ci=options.ci,
        inventory=options.inventory,
        dry_run=options.dry_run,
    )


def _text(result: Initialized) -> Lines:
    if not result.images:
        yield "There is nothing to add."
        return
    if result.is_dry_run:
        yield result.diff
    rows = [
        (
            each.name,
            f"{each.version} ({each.series})" if each.version else "",
            str(len(each.keys)),
            each.repository,
        )
        for each in result.images
    ]
    yield from aligned([("IMAGE", "VERSION", "KEYS", "PUBLISHED AS"), *rows])
    yield ""
    yield f"Files: {', '.join(result.files)}"
    yield f"Add a fix with `patchkit add COMMIT --package {result.images[0].packages[0]}`."
    yield "For a library that images share, list it in their `packages`: pyproject.toml shows how."
    if result.has_new_pipeline:
        yield "The pipeline needs PATCHKIT_SOURCE, the URL to install patchkit from: see its first lines."


COMMANDS = (
    Command("init", "start a project from an Atmosphere collection", _Options, _init_options, _init, _text),
)
