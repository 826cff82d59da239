"""A URL's clone in the cache: commits and trees at once, and the files' contents when they are asked for."""

import re
from collections.abc import Collection
from pathlib import Path

from ..fs import cache, files
from .command import Git

_TRANSFER = ("http.lowSpeedLimit=1", "http.lowSpeedTime=120", "protocol.version=2", "fetch.unpackLimit=1")
_EVERY_BRANCH_AND_TAG = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_REMOTE = "patchkit-upstream"
_NAMES_PER_COMMAND = 10_000


class Clone:
    """The remote is named only on a fetch's command line, as its URL may hold a login.

    So no other git command can fetch a blob by itself, which it would do one at a time.
    """

    def __init__(self, url: str, folder: Path, git: Git) -> None:
        self._url, self._folder, self._git = url, folder, git

    @property
    def is_complete(self) -> bool:
        """Whether a first fetch has run to its end."""
        return (self._folder / "patchkit-complete").exists()

    @property
    def is_partial(self) -> bool:
        return any(self._folder.glob("objects/pack/*.promisor"))

    def update(self) -> None:
        """Fetch every branch and tag."""
        self._folder.mkdir(exist_ok=True)
        with files.locked(self._folder):
            for left_by_a_kill in self._folder.rglob("*.lock"):
                left_by_a_kill.unlink()
            if self._git.attempt("rev-parse", "--git-dir")[0]:
                (self._folder / "HEAD").unlink(missing_ok=True)
                self._git("init", "--quiet", "--bare")
            self._fetch_refs(*_EVERY_BRANCH_AND_TAG)
            (self._folder / "patchkit-complete").touch()
        cache.trim(self._folder.parent.parent)

    def update_refs(self, glob: str) -> None:
        with files.locked(self._folder):
            self._fetch_refs(f"+{glob}:{glob}")

    def fetch_blobs(self, names: Collection[str]) -> None:
        """Fetch those that are missing, in one request."""
        with files.locked(self._folder):
            missing = sorted(name for name in set(names) if not self._git.full_name(name))
            for start in range(0, len(missing), _NAMES_PER_COMMAND):
                self._fetch_objects(*missing[start : start + _NAMES_PER_COMMAND])

    def _offers_filter(self) -> bool:
        """Tell whether the server offers filters in protocol 2, which also lets us ask for single blobs.

        Git must not be left to find out: over dumb HTTP a filtered fetch starts itself again without end.
        """
        arguments = (*self._configured(), "ls-remote", "--heads", _REMOTE, "HEAD")
        _, _, packets = self._git.attempt(*arguments, as_user=True, env={"GIT_TRACE_PACKET": "2"})
        return bool(re.search(r"< fetch=.*\bfilter\b", packets))

    def _fetch_refs(self, *refspecs: str) -> None:
        """Fetch these refs.

        A server without filters sends everything. A clone that was made whole stays whole.
        """
        is_filtered = (self.is_partial or not self.is_complete) and self._offers_filter()
        try:
            self._fetch(self._git, refspecs, is_filtered=is_filtered)
        finally:
            (self._folder / "FETCH_HEAD").unlink(missing_ok=True)  # it names the URL

    def _fetch_objects(self, *wanted: str) -> None:
        """Fetch through an empty repository: told of our commits, a server takes us to have their blobs."""
        with cache.scratch_folder() as folder:
            git = Git(folder)
            git("init", "--quiet", "--bare", "--template=")
            self._fetch(git, wanted, is_filtered=False)
            for pack in folder.glob("objects/pack/*.pack"):
                target = self._folder / "objects/pack" / pack.name
                target.with_suffix(".promisor").touch()
                for suffix in (".pack", ".idx"):  # git sees a pack once its index is there
                    pack.with_suffix(suffix).replace(target.with_suffix(suffix))

    def _fetch(self, git: Git, refspecs: tuple[str, ...], *, is_filtered: bool) -> None:
        partial = (f"remote.{_REMOTE}.promisor=true", f"remote.{_REMOTE}.partialCloneFilter=blob:none")
        configured = self._configured(*(partial if is_filtered else ()))
        git(*configured, "fetch", "--quiet", "--prune", "--no-tags", "--", _REMOTE, *refspecs, as_user=True)

    def _configured(self, *more: str) -> list[str]:
        settings = (*_TRANSFER, f"remote.{_REMOTE}.url={self._url}", *more)
        return [word for setting in settings for word in ("-c", setting)]
