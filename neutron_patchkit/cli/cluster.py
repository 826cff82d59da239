"""kyverno and verify."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from .command import (
    Command,
    Lines,
    Options,
    add_dry_run,
    add_python,
    add_selection,
    noting_unlisted,
    project,
)
from .text import check_lines, count

if TYPE_CHECKING:
    from ..workflows.deploy import Admission
    from ..workflows.verify import Rollout


class _Options(Options):
    file: str
    repository: str | None
    check: bool
    image: str
    node: str
    daemonset: str
    python: str


def _kyverno_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML with the PolicyException")
    parser.add_argument(
        "--repository", "--image", metavar="HOST/NAME", help="ours (default: the settings' repository)"
    )
    parser.add_argument("--base", dest="tree", metavar="IMAGE", help="default: the settings' base")
    parser.add_argument("--check", action="store_true", help="only report, and exit 1 if anything is missing")
    add_dry_run(parser)


def _verify_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--image", default="", help="the image to expect (default: the DaemonSet's)")
    parser.add_argument("--node", default="", metavar="NAME", help="only the pod on this node")
    parser.add_argument(
        "--daemonset", default="", metavar="[NS/]NAME", help="default: Atmosphere's OVN metadata agent"
    )
    add_python(parser)


def _kyverno(options: _Options) -> Admission:
    settings = kit.load_settings()
    base, repository = settings.tree(options.tree), options.repository or settings.repository
    return kit.allow_in_kyverno(options.file, base, repository, check=options.check, dry_run=options.dry_run)


def _verify(options: _Options) -> Rollout:
    settings = project(options)
    return kit.verify_rollout(
        noting_unlisted(settings.series()),
        repository=settings.repository,
        image=options.image,
        node=options.node,
        daemonset=options.daemonset,
        python=options.python,
    )


def _admission(result: Admission) -> Lines:
    yield from filter(None, (result.diff, *result.missing))
    if not result.missing:
        yield f"Our repository and the base are allowed in {count(result.controls, 'control')}."
    else:
        yield (
            "Sync the exception to the cluster before you deploy."
            if result.ok
            else "Run it without --check to add them."
        )


def _rollout(result: Rollout) -> Lines:
    yield f"{result.daemonset}: expecting {result.image}"
    for pod in result.pods:
        yield f"{'ok  ' if pod.ok else 'FAIL'}  {pod.pod} on {pod.node}"
        yield from check_lines(
            (check for check in pod.checks if len(result.pods) == 1 or not check.passed), "      "
        )
    yield from (f"FAIL  {problem}" for problem in result.problems)
    yield f"{sum(pod.ok for pod in result.pods)} of {count(len(result.pods), 'pod')} passed."


COMMANDS = (
    Command(
        "kyverno",
        "allow our repository wherever a PolicyException allows the base's",
        _Options,
        _kyverno_options,
        _kyverno,
        _admission,
    ),
    Command(
        "verify",
        "check that every pod of the rollout runs the fix",
        _Options,
        _verify_options,
        _verify,
        _rollout,
    ),
)
