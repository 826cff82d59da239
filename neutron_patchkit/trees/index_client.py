"""The package index: which releases there are, and their files."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

import pypi_simple
from packaging.version import InvalidVersion, Version

from .. import limits
from ..documents import parse_json
from ..errors import PatchkitError
from ..net import http
from ..net.retry import retrying
from ..runtime import progress
from ..urls import redact
from .archive import SUFFIXES
from .metadata import normalized


class Distribution(NamedTuple):
    project: str
    version: Version
    filename: str
    url: str
    digest: str
    """Empty if the index gives no SHA-256."""
    is_yanked: bool

    @property
    def preference(self) -> tuple[bool, bool, bool, bool, str]:
        """Lowest first: the pure wheel is what gets installed, and can be read in parts."""
        name = self.filename
        return (
            self.is_yanked,
            not name.endswith("-none-any.whl"),
            not name.endswith(".whl"),
            "linux" not in name,
            name,
        )


class Index:
    def __init__(self) -> None:
        address = os.environ.get("PIP_INDEX_URL", "").strip() or pypi_simple.PYPI_SIMPLE_ENDPOINT
        self.session, self.url = http.session_for(address, os.environ.get("PIP_CERT"))

    def releases(self, project: str) -> dict[Version, Distribution]:
        """The file to read for each release, the oldest first."""
        usable = []
        for file in retrying(lambda: self._page(project)).packages:
            try:
                version = Version(file.version or "")
            except InvalidVersion:
                continue
            sha256 = file.digests.get("sha256", "").lower()
            if sha256 and not re.fullmatch("[0-9a-f]{64}", sha256):
                raise PatchkitError("the index gives a malformed digest", where=file.filename)
            if file.filename.endswith(SUFFIXES):
                digest = sha256 and f"sha256:{sha256}"
                usable.append(Distribution(project, version, file.filename, file.url, digest, file.is_yanked))
        best = {file.version: file for file in sorted(usable, key=lambda file: file.preference, reverse=True)}
        return dict(sorted(best.items()))

    def _page(self, project: str) -> pypi_simple.ProjectPage:
        url = f"{self.url.rstrip('/')}/{quote(normalized(project), safe='')}/"
        response = self.session.get(url, headers={"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}, stream=True)
        if response.status_code == 404:
            raise http.failure(response, hint=f"the index has no project {project}")
        body = b"".join(http.chunks(response, limits.INDEX_PAGE_BYTES))
        try:
            if "json" in response.headers.get("Content-Type", ""):
                return pypi_simple.ProjectPage.from_json_data(
                    parse_json(body, redact(url), dict), response.url
                )
            return pypi_simple.ProjectPage.from_html(project, body, response.url)
        except (ValueError, pypi_simple.UnsupportedRepoVersionError):
            raise PatchkitError("not a project page of a package index", where=redact(url)) from None

    def download(self, file: Distribution) -> Iterator[bytes]:
        response = self.session.get(file.url, headers={"Accept-Encoding": "identity"}, stream=True)
        size = response.headers.get("Content-Length", "")
        total = int(size) if size.isdecimal() else None
        limits.check_size(total or 0, limits.DOWNLOAD_BYTES, file.filename)
        return progress.counted(http.chunks(response, limits.DOWNLOAD_BYTES), file.filename, total)
