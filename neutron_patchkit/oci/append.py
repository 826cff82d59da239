"""A base image plus one layer, held in memory until it is written somewhere."""

import posixpath
import tarfile
import time
import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..documents import Json, canonical, dig
from ..fs.streams import digest_of
from ..fs.tars import Members
from .manifest import DOCKER, OCI, Descriptor, Family, PlatformImage, Store
from .rootfs import WHITEOUT, RootFs

BASE_NAME = "org.opencontainers.image.base.name"
BASE_DIGEST = "org.opencontainers.image.base.digest"
SOURCE = "org.opencontainers.image.source"
"""ghcr.io links a package to the repository that this names."""
_VENDORS_SOURCE = (SOURCE, "org.opencontainers.image.revision")
_LAYER_AS_OCI = {DOCKER.layer_type: OCI.layer_type, DOCKER.layer_type[:-5]: OCI.layer_type[:-5]}
_LAYER_AS_OCI[DOCKER.layer_type.replace(".gzip", ".zstd")] = OCI.layer_type.replace("+gzip", "+zstd")


class Addition(NamedTuple):
    """What to put on top of one platform's image."""

    image: PlatformImage
    layer: bytes
    """An uncompressed tar."""
    labels: Mapping[str, str]
    comment: str


class Document(NamedTuple):
    descriptor: Descriptor
    data: bytes


class Assembled(NamedTuple):
    source: Store
    base_blobs: list[Descriptor]
    blobs: list[Document]
    manifests: list[Document]
    """Each after those that it refers to, so the last is the root."""

    @property
    def root(self) -> Document:
        return self.manifests[-1]


def inherit_access(members: Members, view: Callable[[str], RootFs], mtime: int) -> Members:
    """Give the members their owners, and return their parent folders as the base has them.

    Under overlayfs a parent that is left out, or written as root, resets the base's owner and mode.
    """
    folders: dict[str, tarfile.TarInfo] = {"": tarfile.TarInfo()}
    for path, (member, _) in members.items():
        parent = ""
        for part in path.split("/")[:-1]:
            above, parent = parent, posixpath.join(parent, part)
            if parent not in folders:
                folder = folders[parent] = tarfile.TarInfo(parent)
                folder.type, folder.mode, folder.mtime = tarfile.DIRTYPE, 0o755, mtime
                if header := view(parent).header(parent):
                    folder.mode, folder.mtime = header.number("mode") & 0o7777, header.number("mtime")
                    folder.uid, folder.gid = header.number("uid"), header.number("gid")
                    folder.pax_headers = header.attributes
                elif not view(parent).find(parent):
                    folder.uid, folder.gid = folders[above].uid, folders[above].gid
        if f"/{WHITEOUT}" not in path and (old := view(path).find(view(path).resolve(path))):
            member.uid, member.gid = old.entry.number("uid"), old.entry.number("gid")
            member.pax_headers = old.entry.attributes
        else:
            member.uid, member.gid = folders[parent].uid, folders[parent].gid
    return {path: (folder, b"") for path, folder in folders.items() if path}


def _document(media_type: str, data: bytes) -> Document:
    return Document(Descriptor.of(media_type, data), data)


def assemble(additions: list[Addition], epoch: int | None, *, as_oci: bool) -> Assembled:
    """Return the new image's manifests and blobs.

    Layouts and archives need `as_oci`. A registry gets each image in its base's family.
    """
    source = additions[0].image.store
    built = Assembled(source, [], [], [])
    entries = []
    for addition in additions:
        manifest = _extend(addition, OCI if as_oci else addition.image.family, epoch, built)
        entries.append({**manifest.descriptor.as_json(), "platform": addition.image.platform_json})
        built.manifests.append(manifest)
    if source.has_index:
        family = DOCKER if all(entry["mediaType"] == DOCKER.manifest_type for entry in entries) else OCI
        index: Json = {"schemaVersion": 2, "mediaType": family.index_type, "manifests": entries}
        if family is OCI:
            notes = dig(source.json(source.root(), is_manifest=True), "annotations", dict, source.name)
            ours = {key: value for key, value in additions[0].labels.items() if key == SOURCE}
            index["annotations"] = {**_inherited(notes), **_provenance(source), **ours}
        built.manifests.append(_document(family.index_type, canonical(index)))
    base_blobs = {blob.digest: blob for blob in built.base_blobs}
    return built._replace(base_blobs=list(base_blobs.values()), blobs=list(dict.fromkeys(built.blobs)))


def _provenance(source: Store) -> dict[str, str]:
    return {BASE_NAME: source.base_name, BASE_DIGEST: source.root().digest}


def _inherited(notes: Json) -> Json:
    """Return the base's labels or annotations, without those that say where its source is."""
    return {key: value for key, value in notes.items() if key not in _VENDORS_SOURCE}


def _extend(addition: Addition, family: Family, epoch: int | None, built: Assembled) -> Document:
    image, where = addition.image, addition.image.store.name
    # One fixed compressor: isal's output differs between processors.
    compressor = zlib.compressobj(6, zlib.DEFLATED, 31)
    layer = _document(family.layer_type, compressor.compress(addition.layer) + compressor.flush())
    config = dict(image.config)
    if epoch is not None:
        config["created"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))
    labels = {**_provenance(image.store), **addition.labels}
    config["config"] = {
        **dig(config, "config", dict, where),
        "Labels": {**_inherited(image.labels), **labels},
    }
    config["rootfs"] = {
        "type": "layers",
        "diff_ids": [*config["rootfs"]["diff_ids"], digest_of([addition.layer])],
    }
    if history := dig(config, "history", list, where):
        step = {"created": config.get("created"), "created_by": "patchkit build", "comment": addition.comment}
        config["history"] = [*history, {key: value for key, value in step.items() if value}]
    config_blob = _document(family.config_type, canonical(config))
    layers = image.manifest["layers"]
    if family is not image.family:
        kinds = [_LAYER_AS_OCI.get(base.media_type, base.media_type) for base in image.layers]
        layers = [{**base, "mediaType": kind} for base, kind in zip(layers, kinds, strict=True)]
    manifest: Json = {
        "schemaVersion": 2,
        "mediaType": family.manifest_type,
        "config": config_blob.descriptor.as_json(),
        "layers": [*layers, layer.descriptor.as_json()],
    }
    if family is OCI:
        manifest["annotations"] = {**_inherited(dig(image.manifest, "annotations", dict, where)), **labels}
    built.base_blobs.extend(image.layers)
    built.blobs.extend((layer, config_blob))
    return _document(family.manifest_type, canonical(manifest))
