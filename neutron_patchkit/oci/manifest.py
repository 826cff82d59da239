"""Manifests, indexes and configs, and the stores that hold them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from .. import limits
from ..documents import Json, dig, parse_json
from ..errors import PatchkitError
from ..fs.streams import DIGEST, digest_of
from .layer import Layer, Wants
from .rootfs import RootFs

_PLATFORM_KEYS = ("os", "architecture", "variant")


class Family(NamedTuple):
    """Media types that belong together. podman and CRI-O reject a mix."""

    index_type: str
    manifest_type: str
    config_type: str
    layer_type: str


OCI = Family(
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.oci.image.layer.v1.tar+gzip",
)
DOCKER = Family(
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.container.image.v1+json",
    "application/vnd.docker.image.rootfs.diff.tar.gzip",
)


class Descriptor(NamedTuple):
    media_type: str
    digest: str
    size: int

    @classmethod
    def parse(cls, document: object, where: object) -> "Descriptor":
        digest, size = dig(document, "digest", str, where), dig(document, "size", int, where)
        if not DIGEST.fullmatch(digest) or size < 0:
            raise PatchkitError("a descriptor has no valid digest and size", where=where)
        return cls(dig(document, "mediaType", str, where), digest, size)

    @classmethod
    def of(cls, media_type: str, data: bytes) -> "Descriptor":
        return cls(media_type, digest_of([data]), len(data))

    def as_json(self) -> Json:
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size}


class Store(ABC):
    """Where an image is read from. Whatever it returns has been checked against its digest."""

    name: str
    """For messages."""
    base_name: str
    """For the record in an image built on it, so without any local path."""
    absent_platforms: tuple[str, ...] = ()
    """Those that `images` left out, as an index lists them but their blobs are not here."""

    @abstractmethod
    def root(self) -> Descriptor: ...

    @abstractmethod
    def content(self, descriptor: Descriptor) -> Iterator[bytes]: ...

    def blob(self, descriptor: Descriptor) -> Iterator[bytes]:
        size = 0
        for chunk in self.content(descriptor):
            size += len(chunk)
            if size > descriptor.size:
                break
            yield chunk
        if size != descriptor.size:
            raise PatchkitError(
                f"{descriptor.digest} does not have the size that the manifest gives", where=self.name
            )

    @abstractmethod
    def document(self, descriptor: Descriptor, *, is_manifest: bool) -> bytes: ...

    def json(self, descriptor: Descriptor, *, is_manifest: bool) -> Json:
        limits.check_size(descriptor.size, limits.DOCUMENT_BYTES, f"{descriptor.digest} of {self.name}")
        return parse_json(self.document(descriptor, is_manifest=is_manifest), self.name, dict)

    def held(self, entries: list[Json]) -> list[Json]:
        """Return those of an index's entries whose blobs are here. A registry has them all."""
        return entries

    @cached_property
    def has_index(self) -> bool:
        return "manifests" in self.json(self.root(), is_manifest=True)

    def images(self, platforms: Collection[str] = ()) -> list["PlatformImage"]:
        """Return one image per platform. Attestations are left out: they describe the old digests."""
        images, pending, seen, others = [], [(self.root(), Json(), 0)], 0, list[str]()

        def is_wanted(platform: str) -> bool:
            others.append(platform)
            return not platforms or not platform or any(_names(wanted, platform) for wanted in platforms)

        while pending:
            descriptor, entry, nesting = pending.pop(0)
            limits.check_count(nesting, limits.INDEX_NESTING, "nested indexes", self.name)
            document = self.json(descriptor, is_manifest=True)
            if "manifests" in document:
                children = dig(document, "manifests", list, self.name)
                seen += len(children)
                limits.check_count(seen, limits.MANIFESTS, "manifests", self.name)
                runnable = [c for c in children if dig(c, "platform.os", str, self.name) != "unknown"]
                wanted = [c for c in runnable if is_wanted(_platform(dig(c, "platform", dict, self.name)))]
                if not platforms:
                    wanted = self._without_absent(wanted)
                pending += [(Descriptor.parse(child, self.name), child, nesting + 1) for child in wanted]
            elif dig(document, "config.mediaType", str, self.name) in (OCI.config_type, DOCKER.config_type):
                images.append(
                    PlatformImage(self, descriptor, document, dig(entry, "platform", dict, self.name))
                )
        images = [image for image in images if is_wanted(image.platform)]
        for platform in platforms:
            if not any(_names(platform, image.platform) for image in images):
                hint = f"it has {', '.join(filter(None, dict.fromkeys(others)))}"
                raise PatchkitError(f"has no image for {platform}", where=self.name, hint=hint)
        if not images:
            raise PatchkitError("holds no container image in the OCI or Docker v2 format", where=self.name)
        return images

    def _without_absent(self, entries: list[Json]) -> list[Json]:
        """Return the entries that are held, and note the others. If none is, reading one names the damage."""
        held = self.held(entries) or entries
        absent = [entry for entry in entries if entry not in held]
        names = [
            _platform(dig(entry, "platform", dict, self.name)) or "an unnamed platform" for entry in absent
        ]
        self.absent_platforms = (*dict.fromkeys([*self.absent_platforms, *names]),)
        return held


def _platform(fields: Json) -> str:
    return "/".join(str(fields[key]) for key in _PLATFORM_KEYS if fields.get(key))


def _names(wanted: str, platform: str) -> bool:
    """Tell whether the name means this platform.

    `linux/arm64` also names `linux/arm64/v8`, and the reverse.
    """
    return f"{platform}/".startswith(f"{wanted}/") or wanted == f"{platform}/v8"


class PlatformImage:
    """One platform's image."""

    def __init__(self, store: Store, descriptor: Descriptor, manifest: Json, platform: Json) -> None:
        where = store.name
        self.store, self.descriptor, self.manifest = store, descriptor, manifest
        config = Descriptor.parse(manifest["config"], where)
        self.family = DOCKER if config.media_type == DOCKER.config_type else OCI
        self.config = store.json(config, is_manifest=False)
        self.layers = [Descriptor.parse(layer, where) for layer in dig(manifest, "layers", list, where)]
        self.labels = dig(self.config, "config.Labels", dict, where)
        variables = map(str, dig(self.config, "config.Env", list, where))
        self.environment = dict(variable.partition("=")[::2] for variable in variables)
        self.platform_json = platform or {
            key: self.config[key] for key in _PLATFORM_KEYS if self.config.get(key)
        }
        self.platform = _platform(self.platform_json)
        if len(dig(self.config, "rootfs.diff_ids", list, where)) != len(self.layers):
            raise PatchkitError("the config and the manifest disagree on the number of layers", where=where)

    def rootfs(self, wants: Wants, known: dict[str, Layer]) -> RootFs:
        """Return its file system. A layer in `known` is used again, and any other is added there."""

        def layer(descriptor: Descriptor) -> Layer:
            where = f"layer {descriptor.digest[:19]} of {self.store.name}"
            fresh = Layer(descriptor.digest, where, partial(self.store.blob, descriptor), wants)
            return known.setdefault(descriptor.digest, fresh)

        return RootFs([layer(descriptor) for descriptor in self.layers])
