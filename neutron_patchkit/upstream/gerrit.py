"""Changes under review in Gerrit: their names, their patchsets, and their record in a patch."""

import re
from typing import TYPE_CHECKING, NamedTuple

from .. import limits
from ..documents import dig, parse_json
from ..errors import PatchkitError, TransientError
from ..net.retry import retrying
from ..patch.model import Commit
from ..urls import redact

if TYPE_CHECKING:
    from .repository import Repository

_NUMBER = "(?P<number>[1-9][0-9]{0,8})"
_PATCHSET = "(?P<patchset>[1-9][0-9]{0,4})"
_HOST = r"https?://[^/\s?#]+"
_SERVER = rf"(?P<server>{_HOST}(?:/[^/\s?#]+)*?)"
_DOWNLOAD = rf"{_SERVER}/changes/(?:[^/\s]+~)?{_NUMBER}/revisions/"
_WHOLE_PATCH = r"/patch(?:\?(?:zip|download|raw))?"
_NAMES = (rf"{_NUMBER}(?:[/,]{_PATCHSET})?", rf"refs/changes/[0-9]{{2}}/{_NUMBER}(?:/{_PATCHSET})?")
_PAGES = (
    # A page that compares two patchsets is about the later one.
    rf"{_SERVER}/(?:#/)?c/(?:[^\s?#]+?/\+/)?{_NUMBER}(?:/(?:-?[0-9]+\.\.)?{_PATCHSET})?(?:[/?#]\S*)?",
    rf"(?P<server>{_HOST}(?:/r|/gerrit)?)/{_NUMBER}(?:/{_PATCHSET})?/?",
    rf"{_DOWNLOAD}current{_WHOLE_PATCH}",
)
_RECORD = "Gerrit-Change: "
_JSON_GUARD = b")]}'"


class Change(NamedTuple):
    number: int
    patchset: int = 0
    """0 for the newest."""
    server: str = ""
    """Gerrit's address. Empty for a change that is read from the refs of a repository."""

    def __str__(self) -> str:
        """Return a name that `add` takes, without any login."""
        server = f"{redact(self.server)}/c/" if self.server else ""
        return f"{server}{self.number}" + (f"/{self.patchset}" if self.patchset else "")

    def among(self, patchsets: dict[int, str], where: str) -> "Change":
        """Return the change at the patchset that it names, or else the newest."""
        if not patchsets:
            hint = "give the review's URL, or an upstream that serves refs/changes, which a plain clone lacks"
            raise PatchkitError(f"has no change {self.number}", where=where, hint=hint)
        if self.patchset and self.patchset not in patchsets:
            message = f"change {self.number} has no patchset {self.patchset}: its newest is {max(patchsets)}"
            raise PatchkitError(message, where=where)
        return self._replace(patchset=self.patchset or max(patchsets))


def _first_match(text: str, *patterns: str) -> Change | None:
    for pattern in patterns:
        if found := re.fullmatch(pattern, text.strip()):
            parts = found.groupdict()
            return Change(int(parts["number"]), int(parts.get("patchset") or 0), parts.get("server", ""))
    return None


def change_named(text: str) -> Change | None:
    """Return the change that a number, NUMBER/PATCHSET or a ref stands for."""
    return _first_match(text, *_NAMES)


def change_at(url: str) -> Change | None:
    """Return the change that a URL shows, if it is Gerrit's. Only the server can tell that it is."""
    return _first_match(url, *_PAGES)


def change_downloaded_from(url: str) -> Change | None:
    """Return the patchset that a download link holds."""
    return _first_match(url, f"{_DOWNLOAD}{_PATCHSET}{_WHOLE_PATCH}")


def patchsets_in(repository: "Repository", number: int) -> dict[int, str]:
    """Return the commit of each patchset that the repository serves."""
    folder = f"refs/changes/{number % 100:02}/{number}/"
    repository.update_refs(f"{folder}*")
    listing = repository.git("for-each-ref", "--format=%(refname) %(objectname)", folder)
    return {int(patchset): commit for patchset, commit in re.findall(r"/([0-9]+) (\w+)$", listing, re.M)}


def patchsets_on_server(change: Change) -> dict[int, str]:
    """Return the commit of each patchset, from Gerrit's REST API."""
    where = redact(change.server)
    answer = _get(change, "?o=ALL_REVISIONS", limits.DOCUMENT_BYTES)
    if not answer.startswith(_JSON_GUARD):
        raise PatchkitError("did not answer as Gerrit does", where=where)
    revisions = dig(parse_json(answer.removeprefix(_JSON_GUARD), where, dict), "revisions", dict, where)
    return {dig(revision, "_number", int, where): commit for commit, revision in revisions.items()}


def download(change: Change) -> bytes:
    """Return the patchset as Gerrit sends it, in base64."""
    return _get(change, f"/revisions/{change.patchset}/patch", limits.PATCH_BYTES)


def _get(change: Change, rest: str, limit: int) -> bytes:
    from ..net import http

    session, server = http.session_for(change.server)

    def get(root: str) -> bytes:
        url = f"{root}/changes/{change.number}{rest}"
        return retrying(lambda: b"".join(http.chunks(session.get(url, stream=True), limit)))

    try:
        return get(server)
    except PatchkitError as error:
        if isinstance(error, TransientError) or not session.authorization or server.endswith("/a"):
            raise
        return get(f"{server}/a")  # Gerrit reads a login only under /a/


def with_change_recorded(data: bytes, change: Change) -> bytes:
    """Return the patch with the change and its patchset as the last line of its message."""
    first_diff = re.search(rb"^diff --git ", data, re.M)
    end = first_diff.start() if first_diff else 0
    cut = max((found.start() for found in re.finditer(rb"^---\n", data[:end], re.M)), default=end)
    return data[:cut] + f"{_RECORD}{change}\n".encode() + data[cut:]


def recorded_change(commit: Commit) -> Change | None:
    """Return the patchset that the commit's message says it is."""
    records = re.findall(rf"^{_RECORD}(.*)", commit.message, re.M)
    change = _first_match(records[-1], *_NAMES, *_PAGES) if records else None
    return change if change and change.patchset else None
