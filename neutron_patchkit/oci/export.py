"""Writing an image to an OCI layout or to an archive that podman and docker load."""

import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import BinaryIO

from .. import limits
from ..documents import Json, canonical, dig, parse_json
from ..errors import PatchkitError
from ..fs import files, streams
from ..net.retry import retrying
from .append import Assembled
from .local import CONTAINERD_NAME, REF_NAME, blob_path
from .manifest import OCI
from .reference import LocalReference, parse_reference

_LAYOUT_FILE = b'{"imageLayoutVersion":"1.0.0"}'
Member = tuple[str, int, Callable[[], Iterator[bytes]]]


def _small(name: str, data: bytes) -> Member:
    return name, len(data), partial(iter, [data])


def _blobs(built: Assembled) -> Iterator[Member]:
    for blob in built.base_blobs:
        yield blob_path(blob.digest), blob.size, partial(built.source.blob, blob)
    for document in dict.fromkeys(built.blobs + built.manifests):
        yield _small(blob_path(document.descriptor.digest), document.data)


def _copy(content: Callable[[], Iterator[bytes]], stream: BinaryIO) -> None:
    start = stream.tell()

    def attempt() -> None:
        stream.truncate(stream.seek(start))
        stream.writelines(content())

    retrying(attempt)


def _index(built: Assembled, names: list[dict[str, str]], others: Json) -> bytes:
    taken = [name.get(REF_NAME) for name in names]
    entries = dig(others, "manifests", list, "index.json")
    kept = [
        entry for entry in entries if dig(entry, "annotations", dict, "index.json").get(REF_NAME) not in taken
    ]
    ours = [{**built.root.descriptor.as_json(), **({"annotations": name} if name else {})} for name in names]
    return canonical({**others, "schemaVersion": 2, "mediaType": OCI.index_type, "manifests": kept + ours})


@contextmanager
def writing(built: Assembled, names: list[LocalReference]) -> Iterator[None]:
    """Write to the one place that all `names` are in. It takes effect when the block ends without error."""
    path, tags = names[0].path, [name.tag for name in names if name.tag]
    path.parent.mkdir(parents=True, exist_ok=True)
    for folder in (path.parent, path, path / "blobs/sha256"):
        files.remove_scratch(folder)
    if names[0].transport == "oci":
        with _layout(built, path, tags):
            yield
        return
    if path.is_dir():
        raise PatchkitError("is a folder", where=path, hint="write to a layout with oci:DIR:TAG")
    if path.exists() and not _is_image_archive(path):
        raise PatchkitError("exists, and is not an image archive", where=path)
    with files.replacing(path) as stream:
        for name, size, content in _archive_members(built, names[0], tags):
            header = tarfile.TarInfo(name)
            header.size = size
            stream.write(header.tobuf())
            _copy(content, stream)
            stream.write(bytes(-size % tarfile.BLOCKSIZE))
        stream.write(bytes(2 * tarfile.BLOCKSIZE))
        stream.flush()
        yield


def _is_image_archive(path: Path) -> bool:
    try:
        with tarfile.open(path, "r:") as archive:
            return any(
                member.name.removeprefix("./") in ("oci-layout", "manifest.json") for member in archive
            )
    except tarfile.TarError:
        return not path.stat().st_size


@contextmanager
def _layout(built: Assembled, folder: Path, tags: list[str]) -> Iterator[None]:
    if folder.exists() and not (folder / "oci-layout").exists() and any(folder.iterdir()):
        raise PatchkitError("is neither empty nor an OCI layout", where=folder)
    index = folder / "index.json"

    def index_with_ours() -> bytes:
        data = files.read_bytes(index, limits.DOCUMENT_BYTES) if index.exists() else "{}"
        return _index(built, [{REF_NAME: tag} for tag in tags] or [{}], parse_json(data, index, dict))

    with ExitStack() as undo:
        if not folder.exists():
            folder.mkdir()
            undo.callback(rmtree, folder, ignore_errors=True)
        files.write_bytes(folder / "oci-layout", _LAYOUT_FILE)
        for name, _, content in _blobs(built):
            path = folder / name
            if not path.exists() or blob_path(streams.digest_of(streams.read_chunks(path))) != name:
                path.parent.mkdir(parents=True, exist_ok=True)
                with files.replacing(path) as stream:
                    _copy(content, stream)
        index_with_ours()  # a damaged index must fail now, before any destination's tag moves
        yield
        with files.locked(folder):
            files.write_bytes(index, index_with_ours())
        undo.pop_all()


def _archive_members(built: Assembled, name: LocalReference, tags: list[str]) -> Iterator[Member]:
    """Yield an archive's files in both formats at once, as `docker save` writes them."""
    images = [
        json for document in built.manifests if "layers" in (json := parse_json(document.data, name, dict))
    ]
    if name.transport == "docker-archive" and len(images) > 1:
        raise PatchkitError(
            "a docker archive holds one platform", where=name, hint="add --platform, or use oci-archive:"
        )
    full_names = {
        tag: _full_name(tag) for tag in tags if name.transport == "docker-archive" or {*":/"} & {*tag}
    }
    notes = [
        {REF_NAME: tag, **({CONTAINERD_NAME: full_names[tag]} if tag in full_names else {})} for tag in tags
    ]
    yield _small("oci-layout", _LAYOUT_FILE)
    yield _small("index.json", _index(built, notes or [{}], {}))
    if len(images) == 1:
        layers = [blob_path(layer["digest"]) for layer in images[0]["layers"]]
        config = blob_path(images[0]["config"]["digest"])
        yield _small(
            "manifest.json",
            canonical([{"Config": config, "RepoTags": [*full_names.values()], "Layers": layers}]),
        )
    yield from _blobs(built)


def _full_name(tag: str) -> str:
    reference = parse_reference(f"docker://{tag}")
    return str(reference._replace(tag=reference.tag or "latest"))
