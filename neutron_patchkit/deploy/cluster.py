"""The workloads of one namespace and their pods, read through kubectl."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..documents import Json, dig, parse_json
from ..errors import PatchkitError
from ..fs.streams import DIGEST
from ..oci.reference import Reference, parse_reference
from ..runtime import process
from .charts import NAMESPACE, key_of_container, key_of_init_container

_KUBECTL = "kubectl"
_KINDS = ("daemonsets", "deployments", "statefulsets")
_NAMESPACE = "[a-z0-9][a-z0-9-]*"


class Container(NamedTuple):
    """A container in a workload's template."""

    name: str
    image: Reference
    key: str
    """The key that gives it its image, going by its name."""
    is_init: bool
    """Whether it ends before the others start."""
    is_main: bool


class Instance(NamedTuple):
    """A container in one pod."""

    image: str = ""
    digest: str = ""
    """Of what it runs. Empty until it has started."""
    is_running: bool = False
    is_ready: bool = False


class Pod(NamedTuple):
    name: str
    node: str
    instances: dict[str, Instance]


class Workload(NamedTuple):
    kind: str
    namespace: str
    name: str
    containers: tuple[Container, ...]
    desired: int
    pods: tuple[Pod, ...]

    def __str__(self) -> str:
        return f"{self.kind.lower()}:{self.namespace}/{self.name}"

    @property
    def covered(self) -> int:
        """How many of the desired pods there are. A node can have two during a rollout."""
        return len({pod.node for pod in self.pods}) if self.kind == "DaemonSet" else len(self.pods)


class Cluster:
    def __init__(self, daemonset: str = "", namespace: str = "") -> None:
        """Open a view of the cluster.

        `daemonset` is NAME or NAMESPACE/NAME, and narrows the view to that one workload.
        """
        found = re.fullmatch(
            rf"(?:({_NAMESPACE})/)?([a-z0-9][a-z0-9.-]*)?", daemonset.removeprefix("daemonset:")
        )
        if not found:
            raise PatchkitError(f"{daemonset!r} is not a DaemonSet's [NAMESPACE/]NAME")
        self.namespace, self.daemonset = found[1] or namespace or NAMESPACE, found[2] or ""
        if not re.fullmatch(_NAMESPACE, self.namespace):
            raise PatchkitError(f"{namespace!r} is not the name of a namespace")

    def _get(self, *what: str) -> list[Json]:
        done = process.run([_KUBECTL, "get", *what, "-n", self.namespace, "-o", "json"])
        answer = parse_json(done.stdout, _KUBECTL, dict)
        return _rows(answer, "items") if "items" in answer else [answer]

    def workloads(self) -> list[Workload]:
        if self.daemonset:
            found = self._get("daemonset", self.daemonset) + self._get("pods")
        else:
            found = self._get(",".join((*_KINDS, "pods")))
        pods: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        for each in found:
            if _text(each, "kind") == "Pod" and _is_current(each):
                owner = next(iter(_rows(each, "metadata.ownerReferences")), {})
                pods[_workload_named(owner)].append(_pod(each))
        return [self._workload(each, pods) for each in found if _text(each, "kind") != "Pod"]

    def _workload(self, document: Json, pods: dict[tuple[str, str], list[Pod]]) -> Workload:
        kind, name = _text(document, "kind"), _text(document, "metadata.name")
        count = "status.desiredNumberScheduled" if kind == "DaemonSet" else "spec.replicas"
        containers = _containers(name, dig(document, "spec.template", dict, _KUBECTL))
        desired = dig(document, count, int, _KUBECTL)
        return Workload(kind, self.namespace, name, (*containers,), desired, (*pods[kind, name],))

    def refusals(self) -> dict[tuple[str, str], list[str]]:
        """Return why pods could not be created, by their workload's kind and name."""
        found: dict[tuple[str, str], list[str]] = defaultdict(list)
        for event in self._get("events", "--field-selector", "reason=FailedCreate"):
            messages = found[_workload_named(dig(event, "involvedObject", dict, _KUBECTL))]
            if (message := " ".join(_text(event, "message").split())) not in messages:
                messages.append(message)
        return found

    def exec_prefix(self, pod: Pod, container: Container) -> list[str]:
        return [_KUBECTL, "exec", "-i", "-n", self.namespace, pod.name, "-c", container.name, "--"]

    def forbids_exec(self) -> bool:
        question = [_KUBECTL, "auth", "can-i", "create", "pods", "--subresource=exec", "-n", self.namespace]
        return process.run(question, check=False).stdout.split()[:1] == ["no"]


def _text(document: Json, path: str) -> str:
    return dig(document, path, str, _KUBECTL)


def _rows(document: Json, path: str) -> list[Json]:
    return dig(document, path, list, _KUBECTL)


def _is_current(pod: Json) -> bool:
    """Tell whether the pod still counts. An evicted pod stays listed long after it was replaced."""
    has_ended = _text(pod, "status.phase") in ("Failed", "Succeeded")
    return not has_ended and not _text(pod, "metadata.deletionTimestamp")


def _workload_named(reference: Json) -> tuple[str, str]:
    """Return the kind and name of a workload. A ReplicaSet has its Deployment's name and a hash."""
    kind, name = _text(reference, "kind"), _text(reference, "name")
    return ("Deployment", name.rpartition("-")[0]) if kind == "ReplicaSet" else (kind, name)


def _containers(workload: str, template: Json) -> Iterator[Container]:
    regular, early = _rows(template, "spec.containers"), _rows(template, "spec.initContainers")
    names = [_text(row, "name") for row in regular]
    service = _text(template, "metadata.labels.application") or workload.partition("-")[0]
    main = min(names, key=lambda name: (not workload.startswith(name), not name.startswith(service)))
    for row in regular + early:
        name = _text(row, "name")
        is_init = name not in names and _text(row, "restartPolicy") != "Always"
        key = key_of_init_container(name, main) if is_init else key_of_container(name)
        if image := _reference(_text(row, "image")):
            yield Container(name, image, key, is_init, name == main)


def _reference(text: str) -> Reference | None:
    """Parse an image name, or return None if no node could pull it. The API server takes any text."""
    try:
        return parse_reference(f"docker://{text}")
    except PatchkitError:
        return None


def _pod(pod: Json) -> Pod:
    rows = _rows(pod, "status.containerStatuses") + _rows(pod, "status.initContainerStatuses")
    statuses = {_text(row, "name"): row for row in rows}
    instances = {}
    for row in _rows(pod, "spec.containers") + _rows(pod, "spec.initContainers"):
        status = statuses.get(_text(row, "name"), {})
        image_id = _text(status, "imageID")
        # Without a repository before it, the ID names the config and not a manifest.
        digest = DIGEST.fullmatch(image_id.partition("@")[2])
        is_stopped = {"waiting", "terminated"} & dig(status, "state", dict, _KUBECTL).keys()
        instances[_text(row, "name")] = Instance(
            _text(row, "image"),
            digest[0] if digest else "",
            bool(image_id) and not is_stopped,
            dig(status, "ready", bool, _KUBECTL),
        )
    return Pod(_text(pod, "metadata.name"), _text(pod, "spec.nodeName"), instances)


def names_image(instance: Instance, image: Reference) -> bool:
    return _reference(instance.image) == image


def running_image(uses: Sequence[tuple[Workload, Container]]) -> Reference:
    """Return the one image that these containers run, with its digest."""
    workload, image = uses[0][0], uses[0][1].image
    hint = "let the rollout finish, or give the image yourself"
    named = {container.image for _, container in uses}
    if len(named) > 1:
        listed = ", ".join(sorted(map(str, named)))
        raise PatchkitError(f"the workloads do not agree on an image: they name {listed}", hint=hint)
    if image.digest:
        return image
    instances = [pod.instances.get(container.name) for each, container in uses for pod in each.pods]
    started = [each for each in instances if each and each.digest]
    digests = {each.digest for each in started}
    if len(digests) != 1 or not all(names_image(each, image) for each in started):
        running = ", ".join(sorted({f"{each.image}@{each.digest}" for each in started})) or "nothing yet"
        raise PatchkitError(
            f"its pods do not agree on a digest for {image}: they run {running}", where=workload, hint=hint
        )
    return image._replace(digest=digests.pop())
