"""Reading a rollout through kubectl. Nothing is changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from ..checks.asking import NoAnswer, ask
from ..checks.running import Check, run_checks
from ..deploy.cluster import Cluster, Container, Instance, Pod, Workload, names_image
from ..deploy.footprint import Footprint
from ..errors import PatchkitError, own_errors
from ..oci.reference import Reference, parse_reference
from ..oci.registry import Registry
from ..patch.model import Series
from ..project.dropping import Dropping
from ..project.footprints import footprint_of
from ..project.model import Image, Project, SeriesSetting
from ..project.needed import as_built
from ..project.settings import settings_of
from ..project.targets import Subject, listed
from ..runtime.threads import in_parallel


@dataclass(frozen=True)
class PodReport:
    pod: str
    node: str
    checks: tuple[Check, ...]
    ok: bool
    workload: str = ""


@dataclass(frozen=True)
class WorkloadReport:
    workload: str
    images: tuple[str, ...]
    """What its containers are expected to run."""


@dataclass(frozen=True)
class Rollout:
    daemonset: str
    """The first of `workloads`."""
    image: str
    """The first image of that workload."""
    pods: tuple[PodReport, ...]
    problems: tuple[str, ...]
    """With a workload or an image as a whole."""
    ok: bool
    notes: tuple[str, ...]
    workloads: tuple[WorkloadReport, ...] = ()


class _Build(NamedTuple):
    """One of the project's images, as it should be running."""

    name: str
    series: list[Series]
    footprint: Footprint
    pinned: Reference | None
    """What the caller says to expect."""


class _Use(NamedTuple):
    """A container that runs one of our images, or should."""

    build: _Build
    container: Container

    @property
    def expected(self) -> Reference:
        return self.build.pinned or self.container.image


@own_errors()
def verify_rollout(
    series: Subject,
    *,
    image: str = "",
    repository: str = "",
    node: str = "",
    daemonset: str = "",
    namespace: str = "",
    python: str = "python3",
) -> Rollout:
    """Check that each workload runs the image that it should, and that its pods pass the `verify_*` checks.

    `series` is a project, or the series of one image. `image` is the build to expect, by default the one
    that each workload names. `repository` is where the builds are, unless a project says so.
    """
    builds, cluster = _builds(series, image, repository), Cluster(daemonset, namespace)
    everything = cluster.workloads()
    used = [(each, uses) for each in everything if (uses := _uses(each, builds, cluster))]
    visits = [(each, uses, pod) for each, uses in used for pod in each.pods if not node or pod.node == node]
    reports = in_parallel(lambda visit: _examine(cluster, python, *visit), visits)
    faults = [(each, list(_faults(each, uses, node))) for each, uses in used]
    problems = [f"{each} {fault}" for each, found in faults for fault in found]
    notes = list(_left_on_the_base(everything, builds, used))
    if node or cluster.daemonset:
        problems += (
            [] if visits else [f"no pod runs on {node}" if node else f"{daemonset} has no pod of ours"]
        )
        notes += _applied_nowhere(reports)
    else:
        problems += _running_nowhere(builds, used, cluster)
        (notes if _is_partial(builds) else problems).extend(_applied_nowhere(reports))
    failing = {str(each) for each, found in faults if found} | {r.workload for r in reports if not r.ok}
    _explain_refusals(cluster, [each for each, _ in used], failing, problems, notes)
    workloads = [
        WorkloadReport(str(each), (*dict.fromkeys(str(use.expected) for use in uses),)) for each, uses in used
    ]
    first = workloads[0] if workloads else WorkloadReport("", ("",))
    ok = not problems and not failing
    return Rollout(first.workload, first.images[0], (*reports,), (*problems,), ok, (*notes,), (*workloads,))


def _builds(subject: Subject, image: str, repository: str) -> list[_Build]:
    pinned = parse_reference(image) if image else None
    if pinned and not pinned.digest:
        raise PatchkitError("the expected image needs a digest", where=pinned)
    if isinstance(subject, Project):
        project = subject.select()
        named = [each for each in project.images if pinned and each.repository == pinned.repository]
        images = (named or [project.image()]) if pinned or repository else project.images
        pairs = [(each, as_built(each)) for each in images]
    else:
        every = listed(subject)
        pairs = [
            (Image(carries=tuple(SeriesSetting(s.package.name, s.package, s.folder) for s in every)), every)
        ]
    builds = []
    for each, every in pairs:
        ours = repository or each.repository or (pinned.repository if pinned else "")
        footprint = footprint_of(replace(each, repository=ours), every)
        builds.append(_Build(each.name or every[0].package.name, every, footprint, pinned))
    return builds


def _uses(workload: Workload, builds: list[_Build], cluster: Cluster) -> list[_Use]:
    """Pair containers with images: by their key, or else by what they run."""
    uses = []
    for container in workload.containers:
        found = [build for build in builds if build.footprint.should_run_in(container)]
        found = found or [build for build in builds if build.footprint.is_ours(container.image)]
        uses += [_Use(build, container) for build in found[:1]]
    if cluster.daemonset and not uses:
        main = [container for container in workload.containers if container.is_main]
        is_only = len(builds) == 1
        uses = [_Use(b, c) for c in main for b in builds if is_only or b.footprint.is_base(c.image)][:1]
    return uses


def _faults(workload: Workload, uses: list[_Use], node: str) -> Iterator[str]:
    yield from dict.fromkeys(filter(None, map(_wrong_image, uses)))
    if not node and workload.covered < workload.desired:
        unit = "nodes have a pod" if workload.kind == "DaemonSet" else "pods exist"
        yield f"is incomplete: only {workload.covered} of {workload.desired} {unit}"


def _wrong_image(use: _Use) -> str:
    footprint, image = use.build.footprint, use.container.image
    if use.build.pinned:
        return "" if image.digest == use.build.pinned.digest else f"names {image}"
    if not footprint.is_patched:
        is_forgotten = footprint.is_ours(image)
        return f"still names our override, {image}, though it needs no patch" if is_forgotten else ""
    if not footprint.is_ours(image) and (footprint.repository or footprint.is_base(image)):
        return f"names {image}, so the override is not deployed; its key is {use.container.key}"
    return "" if image.digest else f"names {image}, which has no digest"


def _running_nowhere(
    builds: list[_Build], used: list[tuple[Workload, list[_Use]]], cluster: Cluster
) -> Iterator[str]:
    running = {use.build.name for workload, uses in used if workload.pods for use in uses}
    for build in builds:
        if build.footprint.is_patched and build.name not in running:
            yield f"no pod in the namespace {cluster.namespace} runs the image of {build.name}"


def _left_on_the_base(
    everything: list[Workload], builds: list[_Build], used: list[tuple[Workload, list[_Use]]]
) -> Iterator[str]:
    """Name the keys that rightly keep the base, so that a forgotten one can be seen."""
    taken = {(str(workload), use.container) for workload, uses in used for use in uses}
    rest = [c for each in everything if each.pods for c in each.containers if (str(each), c) not in taken]
    for build in builds:
        keys = {each.key for each in rest if not each.is_init and build.footprint.is_base(each.image)}
        if keys and build.footprint.base and build.footprint.is_patched:
            yield f"these keys are not those of {build.name}, and run its base: {', '.join(sorted(keys))}"


def _is_partial(builds: list[_Build]) -> bool:
    """Tell whether a series also serves an image that is not being verified."""
    every = [series for build in builds for series in build.series]
    dropping, names = Dropping(settings_of(every[0]), every), {series.image for series in every}
    others = (other for series in every if series.image for other in dropping.other_users(series))
    return any(other.image not in names for other in others)


def _applied_nowhere(reports: list[PodReport]) -> list[str]:
    checks = [check for report in reports for check in report.checks]
    skipped = {check.name for check in checks if check.skipped}
    ran = {check.name for check in checks if not check.skipped}
    return [f"{name} ran nowhere: no container has a name in its VERIFY_IN" for name in sorted(skipped - ran)]


def _explain_refusals(
    cluster: Cluster, workloads: list[Workload], failing: set[str], problems: list[str], notes: list[str]
) -> None:
    try:
        refusals = cluster.refusals()
    except PatchkitError as error:
        notes.append(f"the events are unread: {error}")
        return
    for workload in workloads:
        lines = [f"{workload} was refused a pod: {why}" for why in refusals[workload.kind, workload.name]]
        if str(workload) not in failing:
            notes += [f"earlier, {line}" for line in lines]
        elif lines:
            name = f"{workload.kind.lower()}/{workload.name}"
            retry = f"kubectl -n {workload.namespace} annotate --overwrite {name} retry=$(date +%s)"
            problems += [*lines, f"if Kyverno denied it, run `patchkit kyverno`, then retry at once: {retry}"]


def _examine(cluster: Cluster, python: str, workload: Workload, uses: list[_Use], pod: Pod) -> PodReport:
    checks: list[Check] = []
    for use in uses:
        container, instance = use.container, pod.instances.get(use.container.name, Instance())
        is_expected = _runs(instance, use.expected) and (container.is_init or instance.is_running)
        own = [Check("it runs the expected digest", is_expected, instance.digest or instance.image)]
        if not container.is_init:
            own.append(Check("it is ready", instance.is_ready))
        if not container.is_init and instance.is_running and use.build.footprint.is_patched:
            own += _ask(cluster, [*cluster.exec_prefix(pod, container), python], use)
        checks += [replace(check, container="" if container.is_main else container.name) for check in own]
    return PodReport(pod.name, pod.node, (*checks,), all(check.passed for check in checks), str(workload))


def _ask(cluster: Cluster, python: list[str], use: _Use) -> list[Check]:
    try:
        return run_checks(use.build.series, partial(ask, python), container=use.container.name)[0]
    except NoAnswer as error:
        if cluster.forbids_exec():
            raise
        return [Check("the checks run", False, error.message)]


def _runs(instance: Instance, expected: Reference) -> bool:
    if not expected.digest:
        return names_image(instance, expected)
    if instance.digest == expected.digest:
        return True
    is_named = instance.image.endswith(expected.digest)
    return is_named and (not instance.digest or instance.digest in _platform_digests(expected))


@cache
def _platform_digests(image: Reference) -> list[str]:
    """Return the digests of the image's platforms.

    CRI-O reports the platform's manifest where containerd reports the index.
    """
    try:
        return [each.descriptor.digest for each in Registry(image).images()]
    except PatchkitError:
        return []
