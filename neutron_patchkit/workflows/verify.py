"""Reading a rollout through kubectl. Nothing is changed."""

from dataclasses import dataclass
from functools import cache, partial

from ..checks.asking import NoAnswer, ask
from ..checks.running import Check, run_checks
from ..deploy import REPOSITORIES
from ..deploy.cluster import DaemonSet, Pod
from ..errors import PatchkitError, own_errors
from ..oci.reference import Reference, parse_reference
from ..oci.registry import Registry
from ..patch.model import Series
from ..project.targets import SeriesLike, listed
from ..runtime.threads import in_parallel


@dataclass(frozen=True)
class PodReport:
    pod: str
    node: str
    checks: tuple[Check, ...]
    ok: bool


@dataclass(frozen=True)
class Rollout:
    daemonset: str
    image: str
    pods: tuple[PodReport, ...]
    problems: tuple[str, ...]
    """With the DaemonSet as a whole."""
    ok: bool
    notes: tuple[str, ...]


@own_errors()
def verify_rollout(
    series: SeriesLike,
    *,
    image: str = "",
    repository: str = "",
    node: str = "",
    daemonset: str = "",
    python: str = "python3",
) -> Rollout:
    """Check that each pod runs `image`, by default the DaemonSet's, and passes the `verify_*` checks.

    `repository` is where our builds are, which tells a missing override and a forgotten one.
    """
    every, target = listed(series), DaemonSet(daemonset)
    expected = parse_reference(image) if image else target.image
    if image and not expected.digest:
        raise PatchkitError("the expected image needs a digest", where=expected)
    problems = [f"the DaemonSet names {target.image}"] if expected.digest != target.image.digest else []
    if not image:
        problems += _wrong_image(expected, repository, is_patched=any(each.patches for each in every))
    pods = [pod for pod in target.pods() if not node or pod.node == node]
    covered = len({pod.node for pod in pods})
    if covered < (1 if node else max(target.desired, 1)):
        problems.append(
            f"no pod runs on {node}" if node else f"only {covered} of {target.desired} nodes have a pod"
        )
    reports = in_parallel(partial(_examine, every, target, expected, python), pods)
    ok = not problems and all(report.ok for report in reports)
    notes = [
        f"{name} runs the same agent, and is not checked: give --daemonset {name}"
        for name in target.siblings()
    ]
    try:
        denials = [f"admission was denied: {message}" for message in target.denials()]
    except PatchkitError as error:
        denials, notes = [], [*notes, f"the events are unread: {error}"]
    if denials and not ok:
        retry = f"kubectl -n {target.namespace} annotate --overwrite ds/{target.name} retry=$(date +%s)"
        problems += [*denials, f"mend the exception with `patchkit kyverno`, then retry at once: {retry}"]
    notes += [f"earlier, {denial}" for denial in denials if ok]
    return Rollout(str(target), str(expected), (*reports,), (*problems,), ok, (*notes,))


def _wrong_image(image: Reference, repository: str, *, is_patched: bool) -> list[str]:
    is_ours = image.repository == parse_reference(repository).repository if repository else None
    if not is_patched:
        return (
            [f"the series is empty, but the DaemonSet still names our override, {image}"] if is_ours else []
        )
    if is_ours is False or (not is_ours and image.repository.endswith(REPOSITORIES)):
        return [f"the DaemonSet names {image}, so the override is not deployed; its key is neutron_metadata"]
    return [] if image.digest else [f"the DaemonSet names {image}, which has no digest"]


def _examine(every: list[Series], target: DaemonSet, expected: Reference, python: str, pod: Pod) -> PodReport:
    is_expected = pod.digest == expected.digest if expected.digest else pod.image == str(expected)
    if not is_expected and expected.digest and pod.image.endswith(expected.digest):
        is_expected = not pod.digest or pod.digest in _platform_digests(expected)
    checks = [
        Check("it runs the expected digest", is_expected and pod.is_running, pod.digest or pod.image),
        Check("it is ready", pod.is_ready),
    ]
    if pod.is_running:
        try:
            checks += run_checks(every, partial(ask, [*target.exec_prefix(pod), python]), prefix="verify_")[0]
        except NoAnswer as error:
            if "forbidden" in error.message.lower():
                raise
            checks.append(Check("the checks run", False, error.message))
    return PodReport(pod.name, pod.node, (*checks,), all(check.passed for check in checks))


@cache
def _platform_digests(image: Reference) -> list[str]:
    """CRI-O reports the platform's manifest where containerd reports the index."""
    try:
        return [each.descriptor.digest for each in Registry(image).images()]
    except PatchkitError:
        return []
