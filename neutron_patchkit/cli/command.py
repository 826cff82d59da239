"""What a command is, and the options that several have."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import neutron_patchkit as kit

from ..workflows.each import Each, Result
from . import terminal

Lines = Iterator[str]


class Options(Namespace):
    """The options that every command can ask for. Each command's module adds its own in a subclass."""

    json: bool = False
    format: str = "text"
    dry_run: bool = False
    only: tuple[str, ...] | list[str] = ()
    exclude: tuple[str, ...] | list[str] = ()
    package: str | None = None
    patches: str | None = None
    tree: str | None = None
    upstream: str | None = None


R = TypeVar("R", bound=Result)
O = TypeVar("O", bound=Options)  # noqa: E741


@dataclass(frozen=True)
class Command(Generic[O, R]):
    name: str
    summary: str
    options: type[O]
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[O], R]
    text: Callable[[R], Lines]
    markdown: Callable[[R], Lines] | None = None
    is_intermixed: bool = True
    """Whether a positional may follow an option. argparse forbids that beside an exclusive group."""


_TREES = """a TREE is one of these; left out, it is the settings' base:
  a folder                site-packages, a venv, a root file system or a checkout
  x.whl, x.tar.gz         a wheel or an sdist
  pypi:neutron==27.0.0    a release on the package index
  git+URL@REF             a git revision
  host/name:tag@sha256:…  an image; also oci:DIR:TAG, oci-archive:FILE, docker-archive:FILE
  atmosphere:PATH         the image that an Atmosphere collection deploys
  daemonset:[NS/NAME]     the image that the cluster runs, by its keys or in that DaemonSet
  python:/usr/bin/python3 what that interpreter imports"""


def for_each(text: Callable[[R], Lines], *, titled: bool = False) -> Callable[[R | Each[R]], Lines]:
    """Extend the text of one result to a whole project's."""

    def lines(result: R | Each[R]) -> Lines:
        if not isinstance(result, Each):
            yield from text(result)
            return
        for number, (name, own) in enumerate(result.results.items()):
            yield from ([""] * bool(number) + [f"{name}:"]) * titled
            yield from text(own)

    return lines


def selected(options: Options) -> "kit.Project":
    """Load the settings, narrowed to the images and the series that the options name."""
    return kit.load_settings().select(options.only, options.package, options.patches)


def project(options: Options) -> "kit.Project":
    """Return the selected project, without the files that --exclude names."""
    return selected(options).excluding(options.exclude)


def noting_unlisted(every: "list[kit.Series]") -> "list[kit.Series]":
    for series in every:
        terminal.complain(*(f"note: {note}" for note in series.notes))
    return every


def add_only(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--only", action="append", default=[], metavar="NAME", help="one image; repeatable (default: all)"
    )


def add_package(parser: ArgumentParser) -> None:
    parser.add_argument("--package", metavar="NAME", help="the package to patch, by its import name")


def add_series(parser: ArgumentParser) -> None:
    add_package(parser)
    parser.add_argument("--patches", metavar="DIR", help="the series' folder, in place of the settings'")


def add_exclude(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="GLOB", help="files to leave out; repeatable"
    )


def add_selection(parser: ArgumentParser) -> None:
    add_only(parser)
    add_series(parser)


def add_tree(parser: ArgumentParser, flag: str = "") -> None:
    purpose = "the base (default: the settings' base)"
    if flag:
        parser.add_argument(flag, dest="tree", metavar="TREE", help=purpose)
    else:
        parser.add_argument("tree", nargs="?", metavar="TREE", help=purpose)
    parser.epilog = _TREES


def add_upstream(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--upstream", metavar="REPO", help="upstream's git repository: a path, or a URL to clone once"
    )


def add_inventory(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--inventory", action="extend", nargs="+", default=[], metavar="DIR", help=purpose)


def add_dry_run(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the diff, and change nothing")


def add_python(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python", default="python3", help="the interpreter in the container (default: python3)"
    )
