"""The image that Atmosphere deploys, by its collection or by the running cluster."""

from collections.abc import Sequence
from pathlib import Path

from ..deploy import charts
from ..deploy.cluster import Cluster, running_image
from ..deploy.keys import default_keys
from ..errors import PatchkitError
from ..oci.reference import Reference, is_image, parse_image
from .image import GIVE_THE_BASE, ImageTree


def in_collection(
    path: Path, keys: Sequence[str] = (), names: Sequence[str] = (), prefix: str = ""
) -> ImageTree:
    """Open the image that these keys name, or else that of the service with one of these names."""
    from ..deploy.collection import AtmosphereCollection

    collection = AtmosphereCollection(path, prefix)
    tree = ImageTree(collection.pinned_image(keys, names))
    tree.notes = tuple(
        f"{path} has no key {key}, so nothing reads it" for key in keys if key not in collection.keys
    )
    return tree


def in_cluster(daemonset: str, keys: Sequence[str] = (), names: Sequence[str] = ()) -> ImageTree:
    """Open the image that this DaemonSet runs, or else these keys, or else the service with such a name."""
    cluster = Cluster(daemonset)
    keys = keys or default_keys(names)
    uses = [(each, c) for each in cluster.workloads() for c in each.containers if not c.is_init]
    if cluster.daemonset:
        found = [(each, c) for each, c in uses if c.is_main]
    elif keys:
        found = [(each, c) for each, c in uses if c.key in keys]
    else:
        found = [(each, c) for each, c in uses if charts.service_of(c.image) in names]
    if not found:
        hint = "name one, as in daemonset:NAMESPACE/NAME, or give the image yourself"
        wanted = " or ".join(keys or names)
        raise PatchkitError(f"no workload in the namespace {cluster.namespace} is for {wanted}", hint=hint)
    return _Running(running_image(found))


class _Running(ImageTree):
    reference: Reference

    def refuse_override(self, repository: str = "", base: str = "") -> None:
        """Refuse an image of our own repository.

        An override that was built some other way has no label of ours, so its name must tell.
        """
        super().refuse_override(repository, base)
        pinned = parse_image(base) if is_image(base) else None
        if not isinstance(pinned, Reference) or charts.is_release_of(pinned, self.reference):
            return
        if charts.is_atmospheres(self.reference):
            message = f"this is another service than the base, {pinned.repository}"
            raise PatchkitError(message, where=self.name, hint="check the image's `keys`")
        message = "the cluster seems to run our override: this repository is not Atmosphere's"
        raise PatchkitError(message, where=self.name, hint=GIVE_THE_BASE)
