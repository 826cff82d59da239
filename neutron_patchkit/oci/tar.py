"""Walking a compressed tar once.

tarfile spends longer on the headers than isal does on inflating, and hides a bad CRC.
"""

import io
import posixpath
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from .. import limits
from ..errors import DamagedError
from ..fs.streams import CHUNK

_BLOCK = 512
_END = bytes(_BLOCK)
_KINDS = {b"0": "file", b"\0": "file", b"7": "file", b"1": "hardlink", b"2": "symlink", b"5": "folder"}
_PAX_RECORD = re.compile(rb"(\d{1,9}) ([^=]+)=")


class Entry(NamedTuple):
    """A member's header. Numbers are parsed when asked for, as few members are ever looked at."""

    fields: bytes
    """The header from mode to type. Empty for a folder that the tar only implies."""
    link: str = ""
    position: int = 0
    size: int = 0
    pax: dict[str, str] | None = None

    @property
    def kind(self) -> str:
        return _KINDS.get(self.fields[56:], "special file") if self.fields else "folder"

    def number(self, name: str) -> int:
        start, end = {"mode": (0, 8), "uid": (8, 16), "gid": (16, 24), "mtime": (36, 48)}[name]
        exact = (self.pax or {}).get(name, "").partition(".")[0]
        return int(exact) if re.fullmatch("[0-9]{1,18}", exact) else _number(self.fields[start:end])

    @property
    def attributes(self) -> dict[str, str]:
        return {key: value for key, value in (self.pax or {}).items() if key.startswith("SCHILY.")}


def _number(field: bytes) -> int:
    try:
        return abs(int(field.partition(b"\0")[0], 8))
    except ValueError:
        if not field.partition(b"\0")[0].strip():
            return 0
        if field[0] == 0x80:
            return int.from_bytes(field[1:], "big")
        raise DamagedError("not a tar archive, or a damaged one") from None


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("utf-8", "surrogateescape")


def clean(name: str) -> str:
    name = name.removeprefix("./").strip("/")
    return posixpath.normpath("/" + name)[1:] if "/." in name or "//" in name or name[:1] == "." else name


class _ChunkFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.rest = chunks, memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(filter(None, self.chunks), b""))
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def inflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the tar in a gzip, zstd or plain stream, told apart by its first bytes."""
    head = b""
    while len(head) < 4 and (chunk := next(chunks, None)) is not None:
        head += chunk
    chunks = chain([head], chunks)
    reader: Any = _ChunkFile(chunks)
    errors: Any = ()
    if head.startswith(b"\x1f\x8b"):
        from isal import igzip, isal_zlib

        reader = igzip.IGzipFile(fileobj=reader)  # type: ignore[no-untyped-call]
        errors = (igzip.BadGzipFile, EOFError, isal_zlib.error)
    elif re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", head):
        import zstandard

        reader = zstandard.ZstdDecompressor().stream_reader(reader, read_across_frames=True)
        errors = (zstandard.ZstdError,)
    try:
        yield from iter(lambda: reader.read(2 * CHUNK), b"")
    except errors as error:
        raise DamagedError(f"the compressed data is damaged: {error}") from None


class Walk:
    """Iterate for each member's name and header. `content` reads the member just given."""

    def __init__(self, chunks: Iterator[bytes], where: object) -> None:
        self._chunks, self._where = chunks, where
        self._buffer, self._start, self._at = b"", 0, 0

    def _read(self, size: int) -> bytes:
        """Return the bytes at the current position, which stays where it is.

        Fewer at the end of the stream.
        """
        offset = self._at - self._start
        if offset + size <= len(self._buffer):
            return self._buffer[offset : offset + size]
        limits.check_size(self._at + size, limits.EXPANDED_BYTES, self._where)
        parts = [self._buffer[offset:]] if offset < len(self._buffer) else []
        end = self._start + len(self._buffer)
        while end < self._at + size and (chunk := next(self._chunks, None)) is not None:
            end += len(chunk)
            if end > self._at:
                parts.append(chunk)
        if end <= self._at - _BLOCK:
            raise DamagedError("the archive ends in the middle of a file")
        self._buffer = b"".join(parts)  # a lone part is not copied
        self._start = end - len(self._buffer)
        offset = self._at - self._start
        return self._buffer[offset : offset + size]

    def content(self, size: int) -> bytes:
        data = self._read(size)
        if len(data) < size:
            raise DamagedError("the archive ends in the middle of a file")
        return data

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        pax: dict[str, str] = {}
        for count in range(1, 3 * limits.ARCHIVE_ENTRIES):
            header = self._read(_BLOCK)
            if header == _END or not header:
                return
            magic, kind = header[257:263], header[156:157]
            if len(header) < _BLOCK or not (magic.startswith(b"ustar") or _has_checksum(header)):
                raise DamagedError("not a tar archive, or a damaged one")
            self._at += _BLOCK
            size = _number(header[124:136])
            if kind in b"xgLK":
                limits.check_size(size, limits.MIB, self._where)
                pax.update(_extension(kind, self.content(size)))
            else:
                name = _text(header[:100])
                if header[345] and magic == b"ustar\0":
                    name = f"{_text(header[345:500])}/{name}"
                link, fields = _text(header[157:257]) if header[157] else "", header[100:157]
                if pax:
                    name, link, size, fields = _extended(pax, name, link, size, fields)
                if kind in b"123456":
                    size = 0
                elif name.endswith("/"):
                    fields = fields[:-1] + b"5"
                elif kind == b"S":
                    self._skip_sparse_map(header[482])
                yield clean(name), Entry(fields, link, count, size, pax or None)
                pax = {}
            self._at += -(-size // _BLOCK) * _BLOCK
        limits.check_count(3 * limits.ARCHIVE_ENTRIES, limits.ARCHIVE_ENTRIES, "entries", self._where)

    def _skip_sparse_map(self, continues: int) -> None:
        while continues:
            continues = self.content(_BLOCK)[504]
            self._at += _BLOCK


def _has_checksum(header: bytes) -> bool:
    return _number(header[148:156]) == sum(header) - sum(header[148:156]) + 8 * ord(" ")


def _extension(kind: bytes, data: bytes) -> dict[str, str]:
    if kind != b"x":
        return {} if kind == b"g" else {"path" if kind == b"L" else "linkpath": _text(data)}
    records, at = {}, 0
    while at < len(data):
        record = _PAX_RECORD.match(data, at)
        if not record or at + int(record[1]) <= record.end():
            raise DamagedError("an extended tar header is damaged")
        at += int(record[1])
        records[_text(record[2])] = data[record.end() : at - 1].decode("utf-8", "surrogateescape")
    return records


def _extended(
    pax: dict[str, str], name: str, link: str, size: int, fields: bytes
) -> tuple[str, str, int, bytes]:
    if "size" in pax and not re.fullmatch("[0-9]{1,18}", pax["size"]):
        raise DamagedError("an extended tar header is damaged")
    if any(key.startswith("GNU.sparse.") for key in pax):
        fields = fields[:-1] + b"S"
    name = pax.get("GNU.sparse.name") or pax.pop("path", name)
    link = pax.pop("linkpath", link)
    limits.check_count(max(len(name), len(link)), limits.PATH_LENGTH, "characters in a path", name[:80])
    return name, link, int(pax.get("size", size)), fields
