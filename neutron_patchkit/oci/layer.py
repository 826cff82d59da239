"""One layer's table of contents. It is made in a single verified pass, and cached by digest."""

import marshal
import posixpath
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from threading import Lock
from typing import NamedTuple

from .. import limits
from ..errors import DamagedError, PatchkitError
from ..fs import cache
from ..fs.spool import Spool
from ..fs.streams import bounded, drain
from ..net.retry import retrying
from ..runtime.lazy import lazy
from ..runtime.threads import ahead
from .tar import Entry, Walk, inflate

_INDEX_BYTES = 64 * limits.MIB
_WITHOUT_REFERENCES = 2  # this marshal version keeps no table of the objects that it has written
_KEPT_BYTES = 32 * limits.MIB


def follow(path: str, link_at: Callable[[str], str]) -> str:
    """Return `path` with every symlink in it followed, inside the root."""
    done, ahead_of_us, hops = "", path.split("/")[::-1], 0
    while ahead_of_us:
        part = ahead_of_us.pop()
        if part == "..":
            done = posixpath.dirname(done)
        elif part not in ("", "."):
            target = link_at(posixpath.join(done, part))
            if not target:
                done = posixpath.join(done, part)
                continue
            hops += 1
            limits.check_count(hops, limits.LINK_HOPS, "symlinks in a row", f"/{path}")
            done = "" if target.startswith("/") else done
            ahead_of_us += target.split("/")[::-1]
    return done


class _Index:
    """Each folder's entries, packed: as objects they would take far more memory."""

    def __init__(self, where: object) -> None:
        self.folders = {"": bytearray()}
        self._links: dict[str, str] = {}
        self._size = self._count = 0
        self._where = where

    def add(self, path: str, entry: Entry) -> None:
        folder, _, name = path.rpartition("/")
        if folder not in self.folders or (self._links and folder in self._links):
            folder = self._make(follow(folder, lambda above: self._links.get(above, "")))
            path = posixpath.join(folder, name)
        if entry.link and entry.kind == "symlink":
            self._links[path] = entry.link
        elif path in self._links:
            del self._links[path]
        self._append(folder, name, entry)

    def _append(self, folder: str, name: str, entry: Entry) -> None:
        record = marshal.dumps((name, *entry), _WITHOUT_REFERENCES)
        self.folders[folder] += record
        self._size += len(record)
        self._count += 1
        if self._size > _INDEX_BYTES or self._count > limits.ARCHIVE_ENTRIES:
            limits.check_count(self._count, limits.ARCHIVE_ENTRIES, "entries", self._where)
            limits.check_size(self._size, _INDEX_BYTES, f"the headers of {self._where}")

    def _make(self, folder: str) -> str:
        missing = []
        above = folder
        while above not in self.folders:
            missing.append(above)
            above = posixpath.dirname(above)
        for path in reversed(missing):
            self.folders[path] = bytearray()
            self._size += len(path)
            self._append(*posixpath.split(path), Entry(b""))
        return folder


class Wants(NamedTuple):
    """Which paths to take along on a pass over a layer, to save another pass."""

    surely: Callable[[str], bool]
    """Kept in memory and in the cache."""
    perhaps: Callable[[str], bool]
    """Set aside on disk for this run."""


class Layer:
    def __init__(
        self, digest: str, where: object, chunks: Callable[[], Iterator[bytes]], wants: Wants
    ) -> None:
        """`chunks` must verify the digest."""
        self.digest, self._where, self._chunks, self._wants = digest, where, chunks, wants
        self._contents: dict[int, bytes] = {}
        # The files that the scan did not keep have their own note, as it is large and seldom needed.
        self._later: dict[int, bytes] = {}
        self._wanted_key, self._later_key = f"layer files 1 {digest}", f"layer later files 1 {digest}"
        self._spool = Spool()
        self._listings: dict[str, dict[str, Entry]] = {}
        self._one_pass_at_a_time = Lock()

    @lazy
    def folders(self) -> dict[str, bytearray]:
        with self._one_pass_at_a_time:
            return cache.memo(f"layer index 1 {self.digest}", lambda: retrying(self._scan))

    def listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            packed = self.folders.get(folder, b"")
            stream, entries = BytesIO(packed), dict[str, Entry]()
            while stream.tell() < len(packed):
                name, *header = marshal.load(stream)
                if header[0] or name not in entries or entries[name].kind != "folder":
                    entries[name] = Entry(*header)
            self._listings[folder] = entries
        return self._listings[folder]

    def read(self, entries: Collection[Entry]) -> list[bytes]:
        limits.check_size(sum(entry.size for entry in entries), limits.HELD_BYTES, self._where)
        positions = {entry.position for entry in entries}
        with self._one_pass_at_a_time:
            if positions - self._contents.keys():
                self._contents |= cache.recall(self._wanted_key) or {}
            if positions - self._contents.keys():
                self._later |= cache.recall(self._later_key) or {}
                self._contents |= self._later
            if missing := positions - self._contents.keys():
                found = self._spool.read(missing)
                if missing := missing - found.keys():
                    found |= retrying(lambda: self._extract(missing))
                self._later |= found
                self._contents |= found
                cache.remember(self._later_key, self._later)
        return [self._contents[entry.position] for entry in entries]

    def _scan(self) -> dict[str, bytearray]:
        index, kept, room, spool = _Index(self._where), {}, _KEPT_BYTES, Spool()
        with self._walking() as walk:
            for path, entry in walk:
                if path:
                    index.add(path, entry)
                if self._wants.surely(path) and entry.size <= room:
                    kept[entry.position] = walk.content(entry.size)
                    room -= entry.size
                elif self._wants.perhaps(path) and spool.has_room(entry.size):
                    spool.add(entry.position, walk.content(entry.size))
        self._spool = spool
        self._contents |= kept
        if kept:
            cache.remember(self._wanted_key, kept)
        return index.folders

    def _extract(self, positions: set[int]) -> dict[int, bytes]:
        found, spool = {}, Spool()
        with self._walking() as walk:
            for path, entry in walk:
                if entry.position in positions:
                    found[entry.position] = walk.content(entry.size)
                elif self._wants.perhaps(path) and spool.has_room(entry.size):
                    spool.add(entry.position, walk.content(entry.size))
        self._spool = spool
        return found

    @contextmanager
    def _walking(self) -> Iterator[Walk]:
        """Download and hash, inflate, and walk, each in a thread. The digest is checked last."""
        with ahead(self._chunks()) as packed:
            shared = _Shared(packed)
            try:
                with ahead(inflate(shared)) as plain:
                    yield Walk(plain, self._where)
                    drain(bounded(plain, limits.HELD_BYTES, f"the padding of {self._where}"))
            except DamagedError as error:
                drain(shared)  # bytes spoiled on the way fail the digest, and are then fetched again
                raise PatchkitError(error.message, where=self._where) from None
            drain(shared)


class _Shared(Iterator[bytes]):
    """An iterator that two threads may read, and whose failure both of them see."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._lock = chunks, Lock()
        self._error: Exception | None = None

    def __next__(self) -> bytes:
        with self._lock:
            if self._error:
                raise self._error
            try:
                return next(self._chunks)
            except Exception as error:
                self._error = error
                raise
