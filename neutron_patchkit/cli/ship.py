"""overlay, build and smoke."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from ..workflows.planning import remove_override
from . import terminal
from .command import (
    Command,
    Lines,
    Options,
    add_exclude,
    add_python,
    add_selection,
    add_tree,
    for_each,
    noting_unlisted,
    project,
)
from .text import check_lines, count

if TYPE_CHECKING:
    from ..workflows.build import Build
    from ..workflows.each import Each
    from ..workflows.overlay import Overlay
    from ..workflows.smoke_test import Smoke


class _Options(Options):
    output: str
    platform: str
    platforms: list[str]
    from_root: bool
    tag: list[str]
    no_tag: bool
    expect: list[str]
    push: list[str]
    built: str
    image: str
    run: str
    python: str


def _overlay_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    add_tree(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR|FILE.tar", help="replaces only an earlier overlay"
    )
    parser.add_argument("--platform", default="", help="needed only if an image's platforms differ")
    parser.add_argument(
        "--from-root", action="store_true", help="start paths at TREE, an unpacked root, for `COPY out /`"
    )


def _build_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    parser.add_argument(
        "tree", nargs="?", metavar="IMAGE", help="the base, pinned by digest (default: the settings')"
    )
    destinations = (
        "host/name:tag, oci:DIR:TAG, oci-archive:FILE[:NAME] or docker-archive:FILE[:NAME]; repeatable"
    )
    parser.add_argument("-t", "--tag", action="append", default=[], metavar="DEST", help=destinations)
    push = "each image to its repository:TAG; repeatable"
    parser.add_argument("--push", action="append", default=[], metavar="TAG", help=push)
    parser.add_argument(
        "--platform",
        dest="platforms",
        action="append",
        default=[],
        help="only these, such as linux/amd64 (default: all)",
    )
    parser.add_argument(
        "--no-tag", action="store_true", help="push by digest only, to test before any tag moves"
    )
    expect = "write no build that lacks this digest; repeatable with --push"
    parser.add_argument("--expect", action="append", default=[], metavar="DIGEST", help=expect)


def _smoke_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    parser.add_argument(
        "image", nargs="?", default="", metavar="IMAGE", help="an image, or python:/path on this host"
    )
    parser.add_argument("--tag", dest="built", default="", metavar="TAG", help="each image's repository:TAG")
    parser.add_argument("--platform", default="", help="such as linux/amd64")
    parser.add_argument(
        "--run", default="", metavar="PREFIX", help="put before python3, such as 'kubectl exec -i POD --'"
    )
    add_python(parser)


def _overlay(options: _Options) -> Overlay | Each[Overlay]:
    chosen = project(options)
    if len(chosen.images) > 1 and not options.from_root:
        return kit.write_overlays(chosen, options.output, options.tree, platform=options.platform)
    changes = kit.plan(chosen.series(), chosen.tree(options.tree), platform=options.platform)
    root = (options.tree or chosen.base) if options.from_root else None
    return kit.write_overlay(changes, options.output, root=root)


def _build(options: _Options) -> Build | Each[Build]:
    chosen, tag = project(options), not options.no_tag
    platforms = [platform for listed in options.platforms for platform in listed.split(",")]
    if bool(options.push) == bool(options.tag):
        raise kit.PatchkitError("give either --push TAG or -t DEST")
    if options.push:
        if options.tree:
            raise kit.PatchkitError("--push builds on the settings' bases", hint="for another, use -t DEST")
        return kit.build_project(chosen, options.push, platforms=platforms, tag=tag, expect=options.expect)
    image, expect = chosen.image(), options.expect[-1] if options.expect else None
    base = image.tree(options.tree)
    return kit.build_image(image.series(), base, options.tag, platforms=platforms, tag=tag, expect=expect)


def _smoke(options: _Options) -> Smoke | Each[Smoke]:
    from ..project.needed import as_built

    chosen, platform, python = project(options), options.platform, options.python
    if options.built:
        if options.image or options.run:
            raise kit.PatchkitError("--tag takes the place of an image and of --run")
        return kit.smoke_project(chosen, options.built, platform=platform, python=python)
    series = noting_unlisted(as_built(chosen.publisher_of(options.image)))
    return kit.smoke(series, options.image, run=options.run, platform=platform, python=python)


def _nothing_built(result: Overlay | Build) -> str:
    advice = remove_override(result.selector) if result.drop_override else ""
    return f"No patch is needed, so nothing was built. {advice}".rstrip()


def _some(paths: tuple[str, ...]) -> str:
    return ", ".join(paths[:2]) + (", and the others that --json lists" if paths[2:] else "")


def _migrations(result: Overlay | Build) -> Lines:
    yield from (f"{path} is a database migration: run it when you deploy." for path in result.migrations)


def _overlay_text(result: Overlay) -> Lines:
    if result.output is None:
        yield _nothing_built(result)
        return
    yield f"Applied {count(len(result.patches), 'patch')} to {result.base}, and wrote {result.output}:"
    yield from (f"  patched  {path}" for path in result.files)
    yield from (f"  deleted  {path}" for path in result.deleted)
    yield from (f"  skipped  {path} (not installed, or excluded)" for path in result.skipped)
    yield from _migrations(result)


def _build_text(result: Build) -> Lines:
    """Render a build. Only the references go to standard output, so that a script can capture them."""
    if result.image is None:
        terminal.complain(f"{result.name}: {_nothing_built(result)}".removeprefix(": "))
    summary = (
        f"{result.name} {each.platform}: {len(each.files)} patched, {len(each.deleted)} deleted".lstrip()
        for each in result.platforms
    )
    some = f"{count(len(result.skipped), 'file')} (not installed, or excluded): {_some(result.skipped)}"
    skipped = [f"  skipped  {some}"]
    terminal.complain(*summary, *skipped * bool(result.skipped), *_migrations(result))
    yield from result.images


def _smoke_text(result: Smoke) -> Lines:
    yield from check_lines(result.checks)
    yield f"{result.target} {'passed' if result.ok else 'FAILED'}."


COMMANDS = (
    Command(
        "overlay",
        "write only the files that the series touches, as a folder or a layer",
        _Options,
        _overlay_options,
        _overlay,
        for_each(_overlay_text, titled=True),
    ),
    Command(
        "build",
        "add one layer to the base image, for every platform",
        _Options,
        _build_options,
        _build,
        for_each(_build_text),
    ),
    Command(
        "smoke",
        "run the series' checks inside an image",
        _Options,
        _smoke_options,
        _smoke,
        for_each(_smoke_text, titled=True),
    ),
)
