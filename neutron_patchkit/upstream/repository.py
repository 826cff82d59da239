"""A repository on disk, or a URL that is cloned once into the cache."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import PatchkitError
from ..fs import cache, files
from ..patch.model import File, decode, encode
from ..urls import redact
from .command import Git

_STALL = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120")
_EVERY_BRANCH_AND_TAG = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


class Blob(NamedTuple):
    path: str
    mode: str
    name: str


def _url_and_folder(location: str) -> tuple[str, Path]:
    """Return the address to fetch from, empty for a repository on disk, and its git folder."""
    path = Path(location.removeprefix("file://")).expanduser()
    if not os.path.exists(path) and re.match(r"(?!file:)\w[^/]*:", location):
        return location, cache.entry("git", redact(location))
    return "", path / ".git" if os.path.exists(path / ".git") else path


class Repository:
    @staticmethod
    def is_at_hand(location: files.StrPath) -> bool:
        """Tell whether it can be opened without a first clone."""
        return _url_and_folder(os.fspath(location).removeprefix("git+"))[1].exists()

    def __init__(self, location: files.StrPath) -> None:
        location = os.fspath(location).removeprefix("git+")
        self.name = redact(location)
        self._url, self._folder = _url_and_folder(location)
        self.git = Git(self._folder)
        self._is_fresh = not self._url
        if self._url and not (self._folder / "patchkit-complete").exists():
            self.update()
        if self.git.attempt("rev-parse", "--git-dir")[0]:
            if not self._url:
                raise PatchkitError("not a git repository", where=self.name)
            self.update()

    def update(self) -> None:
        """Fetch what is new, once. The URL is never stored, as it may hold a login."""
        if self._is_fresh:
            return
        self._folder.mkdir(exist_ok=True)
        with files.locked(self._folder):
            for left_by_a_kill in self._folder.rglob("*.lock"):
                left_by_a_kill.unlink()
            if self.git.attempt("rev-parse", "--git-dir")[0]:
                (self._folder / "HEAD").unlink(missing_ok=True)
                self.git("init", "--quiet", "--bare")
            self._fetch(*_EVERY_BRANCH_AND_TAG)
            (self._folder / "patchkit-complete").touch()
        cache.trim(self._folder.parent.parent)
        self._is_fresh = True

    def update_refs(self, glob: str) -> None:
        """Fetch matching refs besides the branches and tags. A repository on disk is left alone."""
        if self._url:
            with files.locked(self._folder):
                self._fetch(f"+{glob}:{glob}")

    def _fetch(self, *refspecs: str) -> None:
        fetch = ("fetch", "--quiet", "--prune", "--no-write-fetch-head")
        self.git(*_STALL, *fetch, "--", self._url, *refspecs, as_user=True)

    def resolve(self, name: str) -> str:
        """The commit that a name or abbreviation stands for. Empty if there is none."""
        status, output, _ = self.git.attempt(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        )
        return "" if status else decode(output).strip()

    def find(self, *names: str) -> str:
        """The first of `names` that exists, fetching only if none does. For names that never move."""
        found = next(filter(None, map(self.resolve, names)), "")
        if not found and not self._is_fresh:
            self.update()
            return self.find(*names)
        return found

    def latest(self, ref: str) -> str:
        if not re.fullmatch("[0-9a-f]{40}", ref) and not self.resolve(f"refs/tags/{ref}"):
            self.update()
        if found := self.find(ref, f"origin/{ref}"):
            return found
        raise PatchkitError(f"has no branch, tag or commit {ref}", where=self.name)

    def blobs(self, commit: str, paths: Sequence[str]) -> dict[str, Blob]:
        """The files at or under `paths`."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths) if paths else ""
        rows = re.findall(r"(\d+) \w+ (\w+)\t([^\0]*)\0", listing)
        return {path: Blob(path, mode, name) for mode, name, path in rows}

    def file(self, blob: Blob) -> File:
        where = f"{blob.path} in {self.name}"
        if not blob.mode.startswith("100"):
            raise PatchkitError("a symlink or submodule, not a regular file", where=where)
        return File(self.git.blob(blob.name, where), int(blob.mode[3:], 8))

    def files(self, commit: str, root: str, paths: Sequence[str]) -> dict[str, File]:
        """By path under `root`, the folder that holds the package."""
        blobs = self.blobs(commit, [root + path for path in paths])
        return {path: self.file(blobs[root + path]) for path in paths if root + path in blobs}

    def export(self, commit: str) -> bytes:
        if len(self.git("rev-list", "--parents", "-1", commit).split()) > 2:
            raise PatchkitError(f"{commit[:10]} is a merge", hint="give the commit that it merges")
        text = self.git("format-patch", "-1", "--stdout", "--src-prefix=a/", "--dst-prefix=b/", commit)
        limits.check_size(len(text), limits.PATCH_BYTES, commit)
        return encode(text)
