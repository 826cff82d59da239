"""The image that Atmosphere deploys, by its collection or by the running cluster."""

from collections.abc import Sequence
from pathlib import Path

from ..deploy import REPOSITORIES, cluster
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


def in_cluster(name: str) -> ImageTree:
    return _Running(cluster.running_image(cluster.DaemonSet(name)))


class _Running(ImageTree):
    reference: Reference

    def refuse_override(self, repository: str = "", base: str = "") -> None:
        """An override that was built some other way has no label of ours, so its name must tell."""
        super().refuse_override(repository, base)
        pinned = parse_image(base) if is_image(base) else None
        if isinstance(pinned, Reference):
            vendors = tuple(f"/{name.partition('/')[2]}" for name in (*REPOSITORIES, pinned.repository))
            if not self.reference.repository.endswith(vendors):
                message = "the cluster seems to run our override: this repository is not Atmosphere's"
                raise PatchkitError(message, where=self.name, hint=GIVE_THE_BASE)
