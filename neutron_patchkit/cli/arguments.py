"""The commands and their options."""

from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from typing import NoReturn

_TREES = """a TREE is one of these; left out, it is the settings' base:
  a folder                site-packages, a venv, a root file system or a checkout
  x.whl, x.tar.gz         a wheel or an sdist
  pypi:neutron==27.0.0    a release on the package index
  git+URL@REF             a git revision
  host/name:tag@sha256:…  an image; also oci:DIR:TAG, oci-archive:FILE, docker-archive:FILE
  atmosphere:PATH         the image that an Atmosphere collection deploys
  daemonset:[NS/NAME]     the image that the cluster runs
  python:/usr/bin/python3 what that interpreter imports"""
_EXIT = "exit status: 0 done or nothing to do, 1 the answer is no, 2 no answer (bad input, usage or network)"


def _tree(parser: ArgumentParser) -> None:
    parser.add_argument("tree", nargs="?", metavar="TREE", help="the base (default: the settings' base)")
    parser.epilog = _TREES


def _upstream(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--upstream", metavar="REPO", help="upstream's git repository: a path, or a URL to clone once"
    )


def _report(parser: ArgumentParser) -> None:
    _upstream(parser)
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def _dry_run(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the diff, and change nothing")


def _python(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python", default="python3", help="the interpreter in the container (default: python3)"
    )


def _overlay(parser: ArgumentParser) -> None:
    _tree(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR|FILE.tar", help="replaces only an earlier overlay"
    )
    parser.add_argument("--platform", default="", help="needed only if an image's platforms differ")
    parser.add_argument(
        "--from-root", action="store_true", help="start paths at TREE, an unpacked root, for `COPY out /`"
    )


def _bump_check(parser: ArgumentParser) -> None:
    _tree(parser)
    _report(parser)
    parser.add_argument(
        "--write", action="store_true", help="make TREE the base, and drop the contained patches"
    )
    _dry_run(parser)


def _releases(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--since", default="", metavar="VERSION", help="default: the start of the base's series"
    )
    _report(parser)


def _build(parser: ArgumentParser) -> None:
    parser.add_argument(
        "tree", nargs="?", metavar="IMAGE", help="the base, pinned by digest (default: the settings')"
    )
    destinations = (
        "host/name:tag, oci:DIR:TAG, oci-archive:FILE[:NAME] or docker-archive:FILE[:NAME]; repeatable"
    )
    parser.add_argument("-t", "--tag", action="append", required=True, metavar="DEST", help=destinations)
    parser.add_argument(
        "--platform", action="append", default=[], help="only these, such as linux/amd64 (default: all)"
    )
    parser.add_argument(
        "--no-tag", action="store_true", help="push by digest only, to test before any tag moves"
    )
    parser.add_argument("--expect", metavar="DIGEST", help="write nothing unless the build has this digest")


def _smoke(parser: ArgumentParser) -> None:
    parser.add_argument(
        "image", nargs="?", default="", metavar="IMAGE", help="an image, or python:/path on this host"
    )
    parser.add_argument("--platform", default="", help="such as linux/amd64")
    parser.add_argument(
        "--run", default="", metavar="PREFIX", help="put before python3, such as 'kubectl exec -i POD --'"
    )
    _python(parser)


def _add(parser: ArgumentParser) -> None:
    sources = (
        "an upstream commit or Change-Id, a patch file, a URL, or a folder with an edited copy of the package"
    )
    parser.add_argument("source", metavar="SOURCE", help=sources)
    _tree(parser)
    _upstream(parser)
    parser.add_argument("--name", default="", help="the patch's file name (default: from its subject)")
    parser.add_argument("-m", "--message", default="", help="the message of a patch made from an edited copy")
    parser.add_argument(
        "--exact", action="store_true", help="take this very commit, not its backport nearest the base"
    )
    _dry_run(parser)


def _refresh(parser: ArgumentParser) -> None:
    _tree(parser)
    old_base = "the base that the patches apply to (default: the settings' base, if TREE is given)"
    parser.add_argument("--from", dest="old_base", metavar="TREE", help=old_base)
    _upstream(parser)
    _dry_run(parser)


def _drop(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="PATCH")
    _dry_run(parser)


def _override(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument(
        "image", nargs="?", metavar="IMAGE", help="host/name:tag@sha256:…, as `build` prints it"
    )
    choice.add_argument("--remove", action="store_true", help="take the override out")
    parser.add_argument("--inventory", required=True, metavar="DIR", help="the Ansible inventory's folder")
    _dry_run(parser)


def _kyverno(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML with the PolicyException")
    parser.add_argument(
        "--repository", "--image", metavar="HOST/NAME", help="ours (default: the settings' repository)"
    )
    parser.add_argument("--base", dest="tree", metavar="IMAGE", help="default: the settings' base")
    parser.add_argument("--check", action="store_true", help="only report, and exit 1 if anything is missing")
    _dry_run(parser)


def _verify(parser: ArgumentParser) -> None:
    parser.add_argument("--image", default="", help="the image to expect (default: the DaemonSet's)")
    parser.add_argument("--node", default="", metavar="NAME", help="only the pod on this node")
    parser.add_argument(
        "--daemonset", default="", metavar="[NS/]NAME", help="default: Atmosphere's OVN metadata agent"
    )
    _python(parser)


def _status(parser: ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", help="python:/usr/bin/python3, or a venv's folder")


def _rollback(parser: ArgumentParser) -> None:
    _status(parser)
    parser.add_argument(
        "--restart", action="store_true", help="restart the settings' units, and see that they stay up"
    )
    parser.add_argument(
        "--settle", type=float, default=10, metavar="SECONDS", help="how long they must (default: 10)"
    )
    _dry_run(parser)


def _apply(parser: ArgumentParser) -> None:
    _rollback(parser)
    parser.add_argument("--hold", action="store_true", help="hold the Debian package that owns the files")


COMMANDS: dict[str, tuple[Callable[[ArgumentParser], None], str]] = {
    "overlay": (_overlay, "write only the files that the series touches, as a folder or a layer"),
    "bump-check": (_bump_check, "say which patches a base already has, and whether the override can go"),
    "releases": (_releases, "say the same for every upstream release"),
    "build": (_build, "add one layer to the base image, for every platform"),
    "smoke": (_smoke, "run the series' checks inside an image"),
    "add": (_add, "add a patch to the series"),
    "refresh": (_refresh, "carry the series onto a new base, by three-way merge"),
    "drop": (_drop, "remove patches and their checks from the series"),
    "override": (_override, "set or remove the image override in an Atmosphere inventory"),
    "kyverno": (_kyverno, "allow our repository wherever a PolicyException allows the base's"),
    "verify": (_verify, "check that every pod of the rollout runs the fix"),
    "apply": (_apply, "patch a package on this host, with backups"),
    "status": (_status, "say whether this host is patched; exit 0 only if it is"),
    "rollback": (_rollback, "put this host's original files back"),
}


def parse(argv: Sequence[str]) -> Namespace:
    if not argv or argv[0] not in COMMANDS:
        _answer_without_command(argv)
    return _parse_command(argv[0], argv[1:])


def _answer_without_command(argv: Sequence[str]) -> NoReturn:
    parser = ArgumentParser(
        "patchkit", description="Carry a few patches on software that someone else ships.", epilog=_EXIT
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if parser.parse_args(argv).version:
        from importlib.metadata import version

        print(f"patchkit {version('neutron-patchkit')}")
        parser.exit()
    parser.exit(2, parser.format_help())


def _parse_command(name: str, argv: Sequence[str]) -> Namespace:
    add_options, summary = COMMANDS[name]
    parser = ArgumentParser(
        f"patchkit {name}", description=summary, formatter_class=RawDescriptionHelpFormatter
    )
    add_options(parser)
    if name not in ("override", "kyverno"):
        parser.add_argument("--package", metavar="NAME", help="the package to patch, by its import name")
        patches = SUPPRESS if name == "rollback" else "the series' folder, in place of the settings'"
        parser.add_argument("--patches", metavar="DIR", help=patches)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    # Intermixed, so that an optional TREE may follow an option.
    options = parser.parse_args(argv) if name == "override" else parser.parse_intermixed_args(argv)
    options.command = name
    options.json |= getattr(options, "format", "") == "json"
    return options
