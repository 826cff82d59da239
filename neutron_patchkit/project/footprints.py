"""An Image as a cluster meets it."""

from ..deploy.footprint import Footprint
from ..oci.reference import Reference, parse_reference
from ..patch.model import Series
from ..trees import Tree
from ..trees.image import ImageTree
from .model import Image

_HELM_TAGS = "images.tags."


def reference_of(tree: Tree) -> Reference | None:
    return tree.reference if isinstance(tree, ImageTree) and isinstance(tree.reference, Reference) else None


def footprint_of(image: Image, every: list[Series]) -> Footprint:
    """Return what the image leaves in a deployment.

    `every` is the series as it is built. An image for which no series is known counts as patched.
    """
    paths = (path for paths in image.values.values() for path in paths)
    helm_keys = (path.rpartition(".")[2] for path in paths if _HELM_TAGS in path)
    return Footprint(
        reference_of(image.tree()) if image.base else None,
        parse_reference(image.repository).repository if image.repository else "",
        (*image.deploy_keys, *helm_keys),
        not every or any(each.patches for each in every),
    )
