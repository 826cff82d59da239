"""The image that an Atmosphere collection deploys."""

import re
from pathlib import Path

from ..errors import PatchkitError
from ..oci.reference import Reference, parse_reference
from . import IMAGE_KEY
from .yamltext import YamlText, child, text_of

_VARS_FILE = "roles/defaults/vars/main.yml"
_ROOTS = ("", "vexxhost/atmosphere", "ansible_collections/vexxhost/atmosphere")


def deployed_image(path: Path) -> Reference:
    path = path.expanduser()
    candidates = [path, *(path / root / _VARS_FILE for root in _ROOTS)]
    vars_file = next(filter(Path.is_file, candidates), None)
    if not vars_file:
        hint = "give ansible_collections/vexxhost/atmosphere, a checkout, or the vars file"
        raise PatchkitError(f"found no {_VARS_FILE}", where=path, hint=hint)
    source = YamlText(vars_file)
    variables = source.documents[0] if source.documents else None
    node = child(variables, "_atmosphere_images", IMAGE_KEY)
    if node is None:
        raise PatchkitError(f"has no {IMAGE_KEY} under _atmosphere_images", where=vars_file)

    def substitute(found: re.Match[str]) -> str:
        value = text_of(child(variables, found[1]))
        # The prefix names a mirror of the same digests, and is empty unless an inventory sets it.
        if "{{" in value or not (value or found[1] == "atmosphere_image_prefix"):
            raise PatchkitError(
                f"cannot work out {found[0]}", where=source.place(node), hint="use daemonset: instead"
            )
        return value

    image = parse_reference(re.sub(r"\{\{\s*(.*?)\s*\}\}", substitute, text_of(node)))
    if not image.digest:
        message = f"this Atmosphere names only a tag, {image}, which may have moved since you deployed it"
        hint = "the cluster's pods know the digest: use daemonset: as the tree"
        raise PatchkitError(message, where=source.place(node), hint=hint)
    return image
