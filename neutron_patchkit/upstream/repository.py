"""A repository on disk, or a URL that is cloned once into the cache."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import PatchkitError
from ..fs import cache, files
from ..patch.model import File, decode, encode
from ..urls import redact
from .clone import Clone
from .command import Git

_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]*)\0(.{20})", re.S)
_RAW_ROW = re.compile(r":(\d+) (\d+) (\w{40}) (\w{40}) \w+\0([^\0]*)\0")
_RAW = ("log", "--raw", "-z", "--root", "--no-abbrev", "--no-renames", "--no-show-signature")


class Blob(NamedTuple):
    path: str
    mode: str
    name: str


class Changed(NamedTuple):
    """A commit, and the regular files that it changed, by path."""

    commit: str
    subject: str
    before: dict[str, Blob]
    after: dict[str, Blob]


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
        url, folder = _url_and_folder(location)
        self.git = Git(folder)
        self._clone = Clone(url, folder, self.git) if url else None
        self._is_fresh = not url
        self._trees: dict[str, dict[bytes, tuple[bytes, bytes]]] = {}
        if self._clone and not self._clone.is_complete:
            self.update()
        if self.git.attempt("rev-parse", "--git-dir")[0]:
            if not url:
                raise PatchkitError("not a git repository", where=self.name)
            self.update()
        self.is_partial = bool(self._clone and self._clone.is_partial)
        """Whether blobs must be fetched before git can read them."""

    def update(self) -> None:
        """Fetch what is new, once."""
        if self._clone and not self._is_fresh:
            self._clone.update()
            self._is_fresh = True

    def update_refs(self, glob: str) -> None:
        """Fetch matching refs besides the branches and tags. A repository on disk is left alone."""
        if self._clone:
            self._clone.update_refs(glob)

    def lacks(self, names: Iterable[str]) -> bool:
        """Tell whether any of these blobs has yet to be fetched."""
        return self.is_partial and not all(map(self.git.full_name, names))

    def fetch_blobs(self, names: Sequence[str]) -> None:
        """Have these blobs at hand. Ask for all at once, as each call may cost a round trip."""
        if self._clone and self.lacks(names):
            self._clone.fetch_blobs(names)

    def fetch_changes(self, *selection: str) -> None:
        """Have at hand what git needs to show the diffs of the commits that `git log` selects."""
        if self.is_partial:
            self.fetch_blobs(self.versions(*selection))

    def versions(self, *selection: str) -> list[str]:
        """Return the blobs on both sides of the changes that `git log` selects."""
        rows = _RAW_ROW.findall(self.git(*_RAW, "--format=", *selection))
        sides = {side for row in rows for side in ((row[0], row[2]), (row[1], row[3]))}
        return [name for mode, name in sides if mode.startswith(("100", "120"))]

    def changes(self, *selection: str) -> list[Changed]:
        """Return the commits that `git log` selects. No blob is read."""
        text = self.git(*_RAW, "--format=%x00%x00%H %s", *selection)
        parts = re.split(r"\0\0(\w{40}) ([^\0]*)(?=\0)", text)
        found = []
        for commit, subject, raw in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            rows = _RAW_ROW.findall(raw)
            before = {path: Blob(path, mode, name) for mode, _, name, _, path in rows if mode[:3] == "100"}
            after = {path: Blob(path, mode, name) for _, mode, _, name, path in rows if mode[:3] == "100"}
            found.append(Changed(commit, subject, before, after))
        return found

    def resolve(self, name: str) -> str:
        """Return the commit that a name or abbreviation stands for. Empty if there is none."""
        if re.fullmatch(r"[0-9a-f]{40}\^?", name):
            return self.git.full_name(f"{name}^{{commit}}")
        if name.startswith("-"):
            return ""
        status, output, _ = self.git.attempt("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        return "" if status else decode(output).strip()

    def find(self, *names: str) -> str:
        """Return the first of `names` that exists, fetching only if none does. For names that never move."""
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
        """Return the files at or under `paths`."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths) if paths else ""
        rows = re.findall(r"(\d+) \w+ (\w+)\t([^\0]*)\0", listing)
        return {path: Blob(path, mode, name) for mode, name, path in rows}

    def file(self, blob: Blob) -> File:
        where = f"{blob.path} in {self.name}"
        if not blob.mode.startswith("100"):
            raise PatchkitError("a symlink or submodule, not a regular file", where=where)
        self.fetch_blobs([blob.name])
        return File(self.git.content(blob.name, where), int(blob.mode[3:], 8))

    def read(self, blobs: Mapping[str, Blob]) -> dict[str, File]:
        """Return the files under the same keys, fetched together."""
        self.fetch_blobs([blob.name for blob in blobs.values() if blob.mode.startswith("100")])
        return {path: self.file(blob) for path, blob in blobs.items()}

    def blobs_at(self, commit: str, root: str, paths: Iterable[str]) -> dict[str, Blob]:
        """Return those of `paths` that are no folders, by path under `root`. It starts no process."""
        top = self.git.full_name(f"{commit}^{{tree}}")
        if not top:
            raise PatchkitError(f"has no commit {commit}", where=self.name)
        found = {}
        for path in paths:
            mode, name = b"40000", top
            for part in encode(root + path).split(b"/"):
                mode, digest = (self._tree(name) if int(mode) == 40000 else {}).get(part, (b"0", b""))
                name = digest.hex()
            if name and int(mode) != 40000:
                found[path] = Blob(root + path, mode.decode(), name)
        return found

    def _tree(self, name: str) -> dict[bytes, tuple[bytes, bytes]]:
        if name not in self._trees:
            entries = _TREE_ENTRY.findall(self.git.content(name, self.name))
            self._trees[name] = {entry: (mode, digest) for mode, entry, digest in entries}
        return self._trees[name]

    def files(self, commit: str, root: str, paths: Sequence[str]) -> dict[str, File]:
        """Return a commit's files by their path under `root`, the folder that holds the package."""
        return self.read(self.blobs_at(commit, root, paths))

    def export(self, commit: str) -> bytes:
        if len(self.git("rev-list", "--parents", "-1", commit).split()) > 2:
            raise PatchkitError(f"{commit[:10]} is a merge", hint="give the commit that it merges")
        self.fetch_changes("-1", commit, "--")
        text = self.git("format-patch", "-1", "--stdout", "--src-prefix=a/", "--dst-prefix=b/", commit)
        limits.check_size(len(text), limits.PATCH_BYTES, commit)
        return encode(text)
