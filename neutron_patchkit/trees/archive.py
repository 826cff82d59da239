"""Wheels and sdists."""

import stat
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .. import limits
from ..errors import DamagedError, PatchkitError
from ..fs import streams
from ..fs.files import seen_from
from ..oci.layer import Layer, Wants
from ..oci.rootfs import RootFs
from ..patch.model import File, Package
from .base import Installed, Listed, MemberReader, Tree, may_be_imported

ZIP_SUFFIXES = (".whl", ".zip")
SUFFIXES = (*ZIP_SUFFIXES, ".tar.gz", ".tgz")


@contextmanager
def zip_errors(where: object) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DamagedError(f"not a zip archive, or a damaged one: {error}", where=where) from None


def zip_names(archive: zipfile.ZipFile, where: object) -> list[str]:
    limits.check_count(len(archive.filelist), limits.ARCHIVE_ENTRIES, "entries", where)
    return [name for name in archive.namelist() if not name.endswith("/")]


def zip_members(archive: zipfile.ZipFile, names: Collection[str], where: object) -> dict[str, File]:
    members = sorted(map(archive.getinfo, names), key=lambda member: member.header_offset)
    limits.check_size(sum(member.file_size for member in members), limits.HELD_BYTES, where)
    found = {}
    for member in members:
        mode, place = member.external_attr >> 16, f"{member.filename} in {where}"
        limits.check_size(member.file_size, limits.FILE_BYTES, place)
        if stat.S_ISLNK(mode):
            raise PatchkitError("a symlink, not a regular file", where=place)
        with zip_errors(where), archive.open(member) as stream:
            found[member.filename] = File(stream.read(member.file_size + 1), installed_mode(mode))
    return found


def installed_mode(mode: int) -> int:
    """Return a file's mode once installed. Installers keep only whether a file is executable."""
    return 0o755 if mode & 0o100 else 0o644


class Packed(Listed):
    def __init__(
        self, package: Package, name: str, filename: str, paths: list[str], members: MemberReader
    ) -> None:
        tops = {path.partition("/")[0] for path in paths}
        is_wrapped = len(tops) == 1 and not filename.endswith(".whl") and package.name not in tops
        top = f"{tops.pop()}/" if is_wrapped else ""
        super().__init__(package, name, paths, members, top)
        from_folder = top.rstrip("/").rpartition("-")[2]
        if from_folder[:1].isdigit():
            self.version = from_folder


def open_zip(package: Package, name: str, filename: str, path: Path) -> Installed:
    with zip_errors(name):
        archive = zipfile.ZipFile(path)
    return Packed(
        package, name, filename, zip_names(archive, name), partial(zip_members, archive, where=name)
    )


def open_tar(package: Package, name: str, layer: Layer) -> Installed:
    """Open an sdist as a layer is opened: once, with its table of contents cached."""
    root = RootFs([layer])
    entries = {
        f"{folder}/{last}".lstrip("/"): e
        for folder in layer.folders
        for last, e in layer.listing(folder).items()
    }

    def members(paths: Collection[str]) -> dict[str, File]:
        for path in paths:
            if entries[path].kind == "symlink":
                raise PatchkitError("a symlink, not a regular file", where=f"{path} in {name}")
        return {
            path: File(data, installed_mode(e.number("mode"))) for path, (e, data) in root.read(paths).items()
        }

    paths = [path for path, entry in entries.items() if entry.kind != "folder"]
    copy = Packed(package, name, "", paths, members)
    copy.is_streamed, copy.identity = True, layer.digest
    return copy


class ArchiveTree(Tree):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path

    def pin(self, folder: Path) -> str:
        return seen_from(folder, self.path)

    def open(self, package: Package) -> list[Installed]:
        limits.check_size(self.path.stat().st_size, limits.DOWNLOAD_BYTES, self.name)
        if self.name.endswith(ZIP_SUFFIXES):
            return [open_zip(package, self.name, self.name, self.path)]
        digest = streams.digest_of(streams.read_chunks(self.path))

        def chunks() -> Iterator[bytes]:
            return streams.verified(streams.read_chunks(self.path), digest, self.name)

        return [
            open_tar(
                package, self.name, Layer(digest, self.name, chunks, Wants(self.is_expected, may_be_imported))
            )
        ]
