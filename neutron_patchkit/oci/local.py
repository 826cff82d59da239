"""Reading an OCI layout, an OCI archive or a docker archive."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from .. import limits
from ..documents import Json, canonical, dig, parse_json
from ..errors import PatchkitError
from ..fs import streams
from .layer import follow
from .manifest import OCI, Descriptor, Store
from .reference import LocalReference
from .tar import clean

REF_NAME = "org.opencontainers.image.ref.name"
CONTAINERD_NAME = "io.containerd.image.name"
_PLAIN_LAYER = OCI.layer_type.removesuffix("+gzip")


def blob_path(digest: str) -> str:
    return "blobs/" + digest.replace(":", "/")


class Local(Store):
    def __init__(self, reference: LocalReference) -> None:
        self.reference = reference
        self.name = str(reference)
        self.base_name = reference.tag
        self._made: dict[str, bytes] = {}
        self._paths: dict[str, str] = {}

    @cached_property
    def _members(self) -> dict[str, tuple[int, int]]:
        """Where each file of the archive starts, and its size."""
        import tarfile

        members, links = {}, {}
        try:
            with tarfile.open(self.reference.path, "r:") as archive:
                for count, member in enumerate(archive):
                    limits.check_count(count, 100 * limits.MANIFESTS, "entries", self.name)
                    members[clean(member.name)] = (member.offset_data, member.size)
                    links[clean(member.name)] = ("/" if member.islnk() else "") + member.linkname
        except (tarfile.TarError, ValueError, RecursionError):
            hint = "if it is compressed, decompress it first"
            raise PatchkitError("not a tar archive, or a damaged one", where=self.name, hint=hint) from None
        # docker save links a layer that two images share.
        targets = {name: follow(name, lambda step: links.get(step, "")) for name in members}
        return {name: members[target] for name, target in targets.items() if target in members}

    def _has(self, name: str) -> bool:
        is_layout = self.reference.transport == "oci"
        return (self.reference.path / name).is_file() if is_layout else name in self._members

    def _chunks(self, name: str) -> Iterator[bytes]:
        if not self._has(name):
            raise PatchkitError(f"{name} is missing", where=self.name)
        if self.reference.transport == "oci":
            return streams.read_chunks(self.reference.path / name)
        return streams.read_chunks(self.reference.path, *self._members[name])

    def held(self, entries: list[Json]) -> list[Json]:
        """Return the entries whose blobs are here. `docker save` may list every platform, and hold one."""
        return [entry for entry in entries if self._is_whole(Descriptor.parse(entry, self.name))]

    def _is_whole(self, descriptor: Descriptor) -> bool:
        if not self._has(blob_path(descriptor.digest)):
            return False
        manifest = self.json(descriptor, is_manifest=True)
        parts = (
            [manifest["config"], *dig(manifest, "layers", list, self.name)] if "config" in manifest else []
        )
        return all(self._has(blob_path(Descriptor.parse(part, self.name).digest)) for part in parts)

    def _small(self, chunks: Iterator[bytes]) -> bytes:
        return b"".join(streams.bounded(chunks, limits.DOCUMENT_BYTES, self.name))

    def content(self, descriptor: Descriptor) -> Iterator[bytes]:
        chunks = self._chunks(self._paths.get(descriptor.digest) or blob_path(descriptor.digest))
        return streams.verified(chunks, descriptor.digest, self.name)

    def document(self, descriptor: Descriptor, *, is_manifest: bool) -> bytes:
        return self._made.get(descriptor.digest) or self._small(self.content(descriptor))

    def root(self) -> Descriptor:
        return self._root

    @cached_property
    def _root(self) -> Descriptor:
        is_archive = self.reference.transport != "oci"
        if is_archive and "index.json" not in self._members:
            return self._from_docker_manifest()
        if self.reference.digest:
            return Descriptor("", self.reference.digest, 0)
        data = self._small(self._chunks("index.json"))
        entries = dig(parse_json(data, self.name, dict), "manifests", list, self.name)
        notes = [dig(entry, "annotations", dict, self.name) for entry in entries]
        names = [[str(note[key]) for key in (REF_NAME, CONTAINERD_NAME) if key in note] for note in notes]
        is_platform_list = len(entries) > 1 and all(
            dig(entry, "platform", dict, self.name) for entry in entries
        )
        if is_platform_list and not any(names) and not self.reference.tag:
            return self._make(OCI.index_type, data)
        chosen = {Descriptor.parse(entries[index], self.name) for index in self._named(names)}
        if len(chosen) == 1:
            return chosen.pop()
        if is_platform_list and self.reference.tag:
            return self._make(
                OCI.index_type, canonical({"manifests": [entries[i] for i in self._named(names)]})
            )
        raise self._which(names)

    def _named(self, names: list[list[str]]) -> list[int]:
        tag = self.reference.tag
        matches = [
            index for index, own in enumerate(names) if not tag or any(map(self.reference.selects, own))
        ]
        matches = [index for index in matches if tag in names[index]] or matches
        if not matches:
            raise self._which(names)
        return matches

    def _which(self, names: list[list[str]]) -> PatchkitError:
        known = ", ".join(dict.fromkeys(own[0] for own in names if own)) or "none"
        return PatchkitError(
            "the name does not single out one image", where=self.name, hint=f"names in it: {known}"
        )

    def _make(self, media_type: str, data: bytes) -> Descriptor:
        descriptor = Descriptor.of(media_type, data)
        self._made[descriptor.digest] = data
        return descriptor

    def _from_docker_manifest(self) -> Descriptor:
        """Make an image manifest for an archive of the older format, which has none."""
        entries = parse_json(self._small(self._chunks("manifest.json")), self.name, list)
        names = [list(map(str, dig(entry, "RepoTags", list, self.name))) for entry in entries]
        chosen = self._named(names)
        if len(chosen) > 1:
            raise self._which(names)
        entry = entries[chosen[0]]
        config_name = clean(dig(entry, "Config", str, self.name))
        chunks, named_digest = (
            self._chunks(config_name),
            posixpath.basename(config_name).removesuffix(".json"),
        )
        if streams.DIGEST.fullmatch(digest := "sha256:" + named_digest.removeprefix("sha256:")):
            chunks = streams.verified(chunks, digest, self.name)
        config = self._small(chunks)
        diff_ids = dig(parse_json(config, self.name, dict), "rootfs.diff_ids", list, self.name)
        paths = [clean(str(path)) for path in dig(entry, "Layers", list, self.name)]
        layers = [
            self._layer(path, str(diff_id)).as_json() for path, diff_id in zip(paths, diff_ids, strict=False)
        ]
        manifest = {
            "schemaVersion": 2,
            "config": self._make(OCI.config_type, config).as_json(),
            "layers": layers,
        }
        return self._make(OCI.manifest_type, canonical(manifest))

    def _layer(self, path: str, diff_id: str) -> Descriptor:
        magic = next(self._chunks(path), b"")[:2]
        compression = {b"\x1f\x8b": "+gzip", b"\x28\xb5": "+zstd"}.get(magic, "")
        digest = streams.digest_of(self._chunks(path)) if compression else diff_id
        self._paths[digest] = path
        return Descriptor(_PLAIN_LAYER + compression, digest, self._members[path][1])
