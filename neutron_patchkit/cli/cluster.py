"""kyverno and verify."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import neutron_patchkit as kit

from .command import (
    Command,
    Lines,
    Options,
    add_dry_run,
    add_exclude,
    add_only,
    add_python,
    add_selection,
    noting_unlisted,
    project,
)
from .text import check_lines, count

if TYPE_CHECKING:
    from ..workflows.kyverno import Admission
    from ..workflows.verify import Rollout


class _Options(Options):
    paths: list[str]
    repository: str | None
    check: bool
    remove: bool
    image: str
    node: str
    daemonset: str
    namespace: str
    python: str


def _kyverno_options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="YAML with PolicyExceptions, or its folder")
    add_only(parser)
    parser.add_argument(
        "--repository", "--image", metavar="HOST/NAME", help="ours (default: the settings' repository)"
    )
    parser.add_argument("--base", dest="tree", metavar="IMAGE", help="default: the settings' base")
    parser.add_argument("--remove", action="store_true", help="take our repositories out again")
    parser.add_argument("--check", action="store_true", help="only report, and exit 1 if an edit is due")
    add_dry_run(parser)


def _verify_options(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_exclude(parser)
    parser.add_argument("--image", default="", help="the build to expect (default: each workload's own)")
    parser.add_argument("--node", default="", metavar="NAME", help="only the pods on this node")
    parser.add_argument("--daemonset", default="", metavar="[NS/]NAME", help="only this DaemonSet")
    parser.add_argument("--namespace", default="", metavar="NS", help="default: openstack")
    add_python(parser)


def _kyverno(options: _Options) -> Admission:
    settings = kit.load_settings()
    settings = replace(
        settings, images=(*map(settings.image, dict.fromkeys(options.only)),) or settings.images
    )
    allow = partial(
        kit.allow_in_kyverno,
        options.paths,
        remove=options.remove,
        check=options.check,
        dry_run=options.dry_run,
    )
    if not options.tree and not options.repository:
        return allow(settings)
    image = settings.image()
    return allow(image.tree(options.tree), options.repository or image.repository, keys=image.keys)


def _verify(options: _Options) -> Rollout:
    settings = project(options)
    noting_unlisted([*{each.folder: each for image in settings.images for each in image.series()}.values()])
    return kit.verify_rollout(
        settings,
        image=options.image,
        node=options.node,
        daemonset=options.daemonset,
        namespace=options.namespace,
        python=options.python,
    )


def _admission(result: Admission) -> Lines:
    yield from filter(None, (result.diff, *result.missing, *result.stale))
    if not result.ok:
        yield "Run it without --check to make these edits."
        return
    if result.missing:
        yield "Sync the additions to the cluster before you deploy."
    if result.stale:
        yield "Sync the removals once no workload names those images: a pod that does could not be replaced."
    if not result.missing and not result.stale:
        yield f"Nothing to change in {count(result.controls, 'control')}."


def _rollout(result: Rollout) -> Lines:
    pods = {name: list(group) for name, group in groupby(result.pods, lambda pod: pod.workload)}
    for each in result.workloads:
        if own := pods.get(each.workload):
            yield f"{each.workload}: expecting {' and '.join(each.images)}"
        for pod in own or ():
            yield f"{'ok  ' if pod.ok else 'FAIL'}  {pod.pod} on {pod.node}"
            shown = (c for c in pod.checks if not c.skipped and (len(result.pods) == 1 or not c.passed))
            yield from check_lines(shown, "      ")
    yield from (f"FAIL  {problem}" for problem in result.problems)
    yield f"{sum(pod.ok for pod in result.pods)} of {count(len(result.pods), 'pod')} passed."


COMMANDS = (
    Command(
        "kyverno",
        "allow our images wherever a PolicyException allows their bases",
        _Options,
        _kyverno_options,
        _kyverno,
        _admission,
    ),
    Command(
        "verify",
        "check that every pod that should run our images has the fixes",
        _Options,
        _verify_options,
        _verify,
        _rollout,
    ),
)
