"""The metadata agent's DaemonSet, read through kubectl."""

import re
from functools import cached_property
from typing import NamedTuple

from ..documents import Json, dig, parse_json
from ..errors import PatchkitError
from ..fs.streams import DIGEST
from ..oci.reference import Reference, parse_reference
from ..runtime import process

_NAMESPACE, _NAME = "openstack", "neutron-ovn-metadata-agent-default"
_KUBECTL = "kubectl"


class Pod(NamedTuple):
    name: str
    node: str
    image: str
    digest: str
    """Of what the container runs. Empty until it has started."""
    is_running: bool
    is_ready: bool


class DaemonSet:
    def __init__(self, spec: str = "") -> None:
        """`spec` is NAME, NAMESPACE/NAME, or empty for Atmosphere's metadata agent."""
        found = re.fullmatch(
            r"(?:([a-z0-9][a-z0-9-]*)/)?([a-z0-9][a-z0-9.-]*)?", spec.removeprefix("daemonset:")
        )
        if not found:
            raise PatchkitError(f"{spec!r} is not a DaemonSet's [NAMESPACE/]NAME")
        self.namespace, self.name = found[1] or _NAMESPACE, found[2] or _NAME

    def __str__(self) -> str:
        return f"daemonset:{self.namespace}/{self.name}"

    def _get(self, *what: str) -> Json:
        done = process.run([_KUBECTL, "get", *what, "-n", self.namespace, "-o", "json"])
        return parse_json(done.stdout, _KUBECTL, dict)

    @cached_property
    def _document(self) -> Json:
        return self._get("daemonset", self.name)

    @cached_property
    def _container(self) -> Json:
        containers: list[Json] = dig(self._document, "spec.template.spec.containers", list, self)
        agents = [
            each for each in containers if "metadata-agent" in dig(each, "name", str, self)
        ] or containers
        if len(agents) != 1:
            raise PatchkitError("cannot tell which of its containers is the agent", where=self)
        return agents[0]

    @property
    def image(self) -> Reference:
        return parse_reference("docker://" + dig(self._container, "image", str, self))

    @property
    def desired(self) -> int:
        return dig(self._document, "status.desiredNumberScheduled", int, self)

    @cached_property
    def _labelled_pods(self) -> list[Json]:
        labels = dig(self._document, "spec.selector.matchLabels", dict, self)
        listed = self._get("pods", "-l", ",".join(f"{key}={value}" for key, value in labels.items()))
        return [
            pod
            for pod in dig(listed, "items", list, self)
            if not dig(pod, "metadata.deletionTimestamp", str, self)
        ]

    def _owner(self, pod: Json) -> str:
        owners = dig(pod, "metadata.ownerReferences", list, self)
        return dig(owners[0], "name", str, self) if owners else self.name

    def pods(self) -> list[Pod]:
        return [self._pod(pod) for pod in self._labelled_pods if self._owner(pod) == self.name]

    def siblings(self) -> list[str]:
        """Atmosphere's per-host DaemonSets, which share this one's labels."""
        return sorted(set(map(self._owner, self._labelled_pods)) - {self.name})

    def _pod(self, pod: Json) -> Pod:
        def agent(path: str) -> Json:
            rows = dig(pod, path, list, self)
            return next(
                (row for row in rows if dig(row, "name", str, self) == self._container.get("name")), {}
            )

        status = agent("status.containerStatuses")
        image_id = dig(status, "imageID", str, self)
        # Without a repository before it, the ID names the config and not a manifest.
        digest = DIGEST.fullmatch(image_id.partition("@")[2])
        return Pod(
            dig(pod, "metadata.name", str, self),
            dig(pod, "spec.nodeName", str, self),
            dig(agent("spec.containers"), "image", str, self),
            digest[0] if digest else "",
            bool(image_id) and not {"waiting", "terminated"} & dig(status, "state", dict, self).keys(),
            dig(status, "ready", bool, self),
        )

    def denials(self) -> list[str]:
        selector = f"involvedObject.kind=DaemonSet,involvedObject.name={self.name}"
        events = dig(self._get("events", "--field-selector", selector), "items", list, self)
        messages = (" ".join(dig(event, "message", str, self).split()) for event in events)
        return list(
            dict.fromkeys(text for text in messages if re.search("denied|forbidden|blocked", text, re.I))
        )

    def exec_prefix(self, pod: Pod) -> list[str]:
        return [_KUBECTL, "exec", "-i", "-n", self.namespace, pod.name, "-c", self._container["name"], "--"]


def running_image(daemonset: DaemonSet) -> Reference:
    image = daemonset.image
    if image.digest:
        return image
    pods = [pod for pod in daemonset.pods() if pod.digest]
    digests = {pod.digest for pod in pods}
    if len(digests) != 1 or any(parse_reference(f"docker://{pod.image}") != image for pod in pods):
        running = ", ".join(sorted({f"{pod.image}@{pod.digest}" for pod in pods})) or "nothing yet"
        hint = "let the rollout finish, or give the image yourself"
        raise PatchkitError(
            f"its pods do not agree on a digest for {image}: they run {running}", where=daemonset, hint=hint
        )
    return image._replace(digest=digests.pop())
