"""What tells the containers and the policy exceptions of one image from those of the others."""

from typing import NamedTuple

from ..oci.reference import Reference
from . import charts
from .cluster import Container


class Footprint(NamedTuple):
    base: Reference | None
    repository: str
    """Where our builds are, if that is known."""
    keys: tuple[str, ...]
    """Without keys, the image replaces its base everywhere."""
    is_patched: bool = True

    def is_ours(self, image: Reference) -> bool:
        """Tell whether the image is one of our builds.

        A base can be kept in the same repository as our builds.
        """
        is_base = self.base and (image.digest == self.base.digest if image.digest else image == self.base)
        return image.repository == self.repository and not is_base

    def is_base(self, image: Reference) -> bool:
        """Tell whether this is the base, in any version and from any registry."""
        if self.is_ours(image):
            return False
        return charts.is_release_of(self.base, image) if self.base else charts.is_atmospheres(image)

    def should_run_in(self, container: Container) -> bool:
        if not self.keys:
            return self.base is not None and self.is_base(container.image)
        # An init container's key is a guess, and many of them run some helper's image.
        is_sure = not container.is_init or (self.base is not None and self.is_base(container.image))
        return container.key in self.keys and is_sure

    @property
    def workloads(self) -> set[str]:
        """How the names of its workloads begin."""
        if not self.keys and self.base:
            return {charts.service_of(self.base)}
        return {name for key in self.keys for name in charts.workloads_of(key)}
