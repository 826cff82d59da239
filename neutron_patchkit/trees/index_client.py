"""The package index: which releases there are, and their files."""

import re
from collections.abc import Iterator
from functools import partial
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
from .pip_settings import read_pip_settings


class Distribution(NamedTuple):
    project: str
    version: Version
    filename: str
    url: str
    digest: str
    """Empty if the index gives no SHA-256."""
    is_yanked: bool
    session: http.Session
    """That of the index which lists the file. It holds that index's login, and no other."""

    @property
    def preference(self) -> tuple[bool, bool, bool, str]:
        """Lowest first: the pure wheel is what gets installed, and can be read in parts."""
        name = self.filename
        return (
            not name.endswith("-none-any.whl"),
            not name.endswith(".whl"),
            "linux" not in name,
            name,
        )


class Index:
    """The indexes that pip is set to use, as one."""

    def __init__(self) -> None:
        settings = read_pip_settings(pypi_simple.PYPI_SIMPLE_ENDPOINT)
        self._sessions = [http.session_for(index.value, settings.cert)[0] for index in settings.indexes]
        for session in self._sessions if settings.proxy else ():
            session.proxies = {"http": settings.proxy, "https": settings.proxy}
            session.trust_env = False  # or the environment's proxy would win

    def releases(self, project: str) -> dict[Version, Distribution]:
        """Return the file to read for each release, the oldest first.

        A release that several indexes have is taken from the first of them, unless it is yanked there.
        """
        pages = [(session, retrying(partial(_page, session, project))) for session in self._sessions]
        if not any(page for _, page in pages):
            asked = ", ".join(redact(session.home) for session in self._sessions)
            raise PatchkitError("404 Not Found", where=asked, hint=f"the index has no project {project}")
        usable = [file for session, page in pages if page for file in _usable(project, page, session)]
        usable.sort(key=lambda file: (file.is_yanked, self._sessions.index(file.session), file.preference))
        best = {file.version: file for file in reversed(usable)}
        return dict(sorted(best.items()))


def _usable(project: str, page: pypi_simple.ProjectPage, session: http.Session) -> Iterator[Distribution]:
    """Yield the page's wheels and sdists that have a valid version."""
    for file in page.packages:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue
        sha256 = file.digests.get("sha256", "").lower()
        if sha256 and not re.fullmatch("[0-9a-f]{64}", sha256):
            raise PatchkitError("the index gives a malformed digest", where=file.filename)
        if file.filename.endswith(SUFFIXES):
            digest = sha256 and f"sha256:{sha256}"
            yield Distribution(project, version, file.filename, file.url, digest, file.is_yanked, session)


def _page(session: http.Session, project: str) -> pypi_simple.ProjectPage | None:
    """Return one index's list of a project's files, or None if it has no such project."""
    url = f"{session.home.rstrip('/')}/{quote(normalized(project), safe='')}/"
    response = session.get(url, headers={"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}, stream=True)
    if response.status_code == 404:
        response.close()
        return None
    body = b"".join(http.chunks(response, limits.INDEX_PAGE_BYTES))
    try:
        if "json" in response.headers.get("Content-Type", ""):
            return pypi_simple.ProjectPage.from_json_data(parse_json(body, redact(url), dict), response.url)
        return pypi_simple.ProjectPage.from_html(project, body, response.url)
    except (ValueError, pypi_simple.UnsupportedRepoVersionError):
        raise PatchkitError("not a project page of a package index", where=redact(url)) from None


def download(file: Distribution) -> Iterator[bytes]:
    """Return the file's bytes, which are not yet checked against its digest."""
    response = file.session.get(file.url, headers={"Accept-Encoding": "identity"}, stream=True)
    size = response.headers.get("Content-Length", "")
    total = int(size) if size.isdecimal() else None
    limits.check_size(total or 0, limits.DOWNLOAD_BYTES, file.filename)
    return progress.counted(http.chunks(response, limits.DOWNLOAD_BYTES), file.filename, total)
