"""The images that an Atmosphere collection deploys."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from yaml import MappingNode

from ..errors import PatchkitError
from ..fs import files
from ..oci.reference import Reference, parse_reference
from .keys import default_keys
from .yamltext import YamlText, child, text_of

_VARS_FILE = "roles/defaults/vars/main.yml"
_ROOTS = ("", "vexxhost/atmosphere", "ansible_collections/vexxhost/atmosphere")
_PREFIX = "atmosphere_image_prefix"

_parsed = lru_cache(maxsize=1)(YamlText)  # every image of a project asks


class AtmosphereCollection:
    def __init__(self, path: Path, prefix: str = "") -> None:
        """Read the collection at `path`.

        `prefix` is the inventory's `atmosphere_image_prefix`, which names a mirror of the same digests.
        """
        path = path.expanduser()
        vars_file = next(filter(Path.is_file, [path, *(path / root / _VARS_FILE for root in _ROOTS)]), None)
        if not vars_file:
            hint = "give ansible_collections/vexxhost/atmosphere, a checkout, or the vars file"
            raise PatchkitError(f"found no {_VARS_FILE}", where=path, hint=hint)
        self._source, self._prefix = _parsed(vars_file, files.read_text(vars_file)), prefix
        self._variables = self._source.documents[0] if self._source.documents else None
        images = child(self._variables, "_atmosphere_images")
        pairs = images.value if isinstance(images, MappingNode) else []
        self._nodes = {text_of(key): value for key, value in pairs}

    @property
    def keys(self) -> list[str]:
        return list(self._nodes)

    def keys_of(self, service: str) -> list[str]:
        """Return the keys whose image's name ends in /`service`."""
        pattern = re.compile(rf"/{re.escape(service)}[:@]")
        return [key for key, node in self._nodes.items() if pattern.search(text_of(node))]

    def image(self, key: str) -> Reference:
        """Return the image that this key names. It has no digest in older collections."""
        node = self._nodes[key]

        def substitute(found: re.Match[str]) -> str:
            value = self._prefix if found[1] == _PREFIX else text_of(child(self._variables, found[1]))
            if "{{" in value or not (value or found[1] == _PREFIX):
                where = self._source.place(node)
                raise PatchkitError(f"cannot work out {found[0]}", where=where, hint="use daemonset: instead")
            return value

        return parse_reference(re.sub(r"\{\{\s*(.*?)\s*\}\}", substitute, text_of(node)))

    def pinned_image(self, keys: Sequence[str], names: Sequence[str] = ()) -> Reference:
        """Return the one image that these keys name. Without keys, the first of `names` to match tells."""
        keys = keys or default_keys(names) or next(filter(None, map(self.keys_of, names)), [])
        images = {self.image(key): key for key in keys if key in self._nodes}
        if not images:
            wanted = ", ".join(keys) or f"image called {' or '.join(names)}"
            raise PatchkitError(f"has no {wanted} under _atmosphere_images", where=self._source.path)
        if len({image.digest or image for image in images}) > 1:
            found = "; ".join(f"{key} is {image}" for image, key in images.items())
            hint = "give each of them an image of its own in the settings"
            raise PatchkitError(
                f"the keys name different images: {found}", where=self._source.path, hint=hint
            )
        image, key = next(iter(images.items()))
        if not image.digest:
            message = f"this Atmosphere names only a tag, {image}, which may have moved since you deployed it"
            hint = "the cluster's pods know the digest: use daemonset: as the tree"
            raise PatchkitError(message, where=self._source.place(self._nodes[key]), hint=hint)
        return image
