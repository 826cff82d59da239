"""A release on the package index."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import remotezip
from packaging.version import InvalidVersion, Version

from ..errors import DamagedError, PatchkitError, TransientError
from ..fs import cache, streams
from ..net import http
from ..net.retry import retrying
from ..oci.layer import Layer, Wants
from ..patch.model import File, Package
from ..runtime.lazy import lazy
from .archive import ZIP_SUFFIXES, Packed, open_tar, open_zip, zip_errors, zip_members, zip_names
from .base import Installed, Tree, may_be_imported
from .index_client import Distribution, Index, download
from .index_ranges import open_by_ranges

_MOST_RANGES = 24
_RANGES_FAILED = "range requests to the index failed"


class IndexTree(Tree):
    why_whole = ""
    """What the index lacked, if a wheel that was to be read in parts had to be downloaded."""

    def __init__(self, file: Distribution, *, in_parts: bool = False) -> None:
        """`in_parts` reads single members of a wheel, which only their CRC can vouch for."""
        super().__init__(f"pypi:{file.project}=={file.version}")
        self.file, self._in_parts = file, in_parts

    @classmethod
    def named(cls, requirement: str) -> "IndexTree":
        found = re.fullmatch(r"\s*([A-Za-z0-9][\w.-]*)\s*==\s*(\S+)\s*", requirement, re.A)
        try:
            version = Version(found[2] if found else "")
        except InvalidVersion:
            found = None
        if not found:
            raise PatchkitError(
                "expected one exact release, such as pypi:neutron==25.2.1", where=f"pypi:{requirement}"
            )
        releases = Index().releases(found[1])
        if version not in releases:
            nearby = [other for other in releases if other.major == version.major] or list(releases)
            hint = f"it has {', '.join(map(str, nearby[-12:])) or 'no wheel or sdist of this project'}"
            raise PatchkitError("the index has no such release", where=f"pypi:{requirement}", hint=hint)
        return cls(releases[version])

    def open(self, package: Package) -> list[Installed]:
        file = self.file
        if not file.filename.endswith(ZIP_SUFFIXES):
            return [
                open_tar(
                    package,
                    self.name,
                    Layer(
                        self._digest, file.filename, self._chunks, Wants(self.is_expected, may_be_imported)
                    ),
                )
            ]
        if self._in_parts and not file.digest:
            self.why_whole = "the index gives no SHA-256 digests"
        elif self._in_parts and not cache.entry("blobs", file.digest).exists():
            names = cache.memo(f"zip names {file.digest}", lambda: zip_names(self._archive, self.name))
            return [Packed(package, self.name, file.filename, names, self._members)]
        return [open_zip(package, self.name, file.filename, self._download())]

    @lazy
    def _digest(self) -> str:
        return self.file.digest or retrying(lambda: streams.keep(download(self.file)))

    def _chunks(self) -> Iterator[bytes]:
        return streams.cached(self._digest, partial(download, self.file), self.file.filename)

    def _download(self) -> Path:
        retrying(lambda: streams.drain(self._chunks()))
        return cache.entry("blobs", self._digest)

    @lazy
    def _archive(self) -> zipfile.ZipFile:
        if remote := open_by_ranges(self.file, self.name):
            return remote
        self.why_whole = _RANGES_FAILED
        return self._whole

    @lazy
    def _whole(self) -> zipfile.ZipFile:
        with zip_errors(self.name):
            return zipfile.ZipFile(self._download())

    def _members(self, names: Collection[str]) -> dict[str, File]:
        keys = {name: f"zip member {self.file.digest} {name}" for name in names}
        found = {name: File(*known) for name, key in keys.items() if (known := cache.recall(key))}
        missing = keys.keys() - found.keys()
        for name, file in self._fetch(missing).items() if missing else ():
            cache.remember(keys[name], tuple(file))
            found[name] = file
        return found

    def _fetch(self, names: Collection[str]) -> dict[str, File]:
        """Fetch these files by ranges, or from the whole file where ranges fail."""
        if len(names) <= _MOST_RANGES:
            with (
                suppress(remotezip.RemoteZipError, DamagedError, TransientError),
                http.transfer(self.file.url),
            ):
                return zip_members(self._archive, names, self.name)
            self.why_whole = _RANGES_FAILED
        return zip_members(self._whole, names, self.name)
