"""Opening a wheel on the index by range requests, without downloading it."""

import zipfile

import remotezip

from ..errors import PatchkitError
from ..net import http
from .archive import zip_errors
from .index_client import Distribution

_UNCOMPRESSED = {"Accept-Encoding": "identity"}


class _SizeByRange(remotezip.RemoteFetcher):  # type: ignore[misc]
    def get_file_size(self) -> int:
        """Return the size stated with the first byte. remotezip's HEAD would not follow a redirect."""
        with self._session.get(self._url, stream=True, **self.prepare_request((0, 0))) as response:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
            if response.status_code != 206 or not size.isdecimal():
                raise remotezip.RangeNotSupported
        return int(size)


def open_by_ranges(file: Distribution, where: str) -> zipfile.ZipFile | None:
    """Return the wheel, or None if no range request works.

    A suffix range ("the last N bytes") saves a round trip, but some hosts take only ranges with both ends.
    """
    for by_suffix in (True, False):
        try:
            with http.transfer(file.url), zip_errors(where):
                remote: zipfile.ZipFile = remotezip.RemoteZip(
                    file.url,
                    session=file.session,
                    fetcher=_SizeByRange,
                    support_suffix_range=by_suffix,
                    headers=_UNCOMPRESSED,
                )
                return remote
        except (remotezip.RemoteZipError, PatchkitError):
            continue
    return None
