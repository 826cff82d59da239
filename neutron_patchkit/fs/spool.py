"""Contents set aside on disk for the rest of this run, so that they take no memory."""

import tempfile
import weakref
from collections.abc import Collection
from contextlib import suppress
from typing import IO

from .. import limits
from . import cache
from .streams import CHUNK

_MOST_BYTES = 256 * limits.MIB


class Spool:
    """It only saves time, so whatever does not fit, or cannot be written, is left out."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._places: dict[int, tuple[int, int]] = {}
        self._size, self._room = 0, _MOST_BYTES

    def has_room(self, size: int) -> bool:
        return size <= limits.MIB and self._size + size < self._room

    def add(self, key: int, data: bytes) -> None:
        try:
            if not self._file:
                self._file = tempfile.TemporaryFile(buffering=CHUNK, dir=cache.folder("scratch"))  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            self._file.write(data)
        except OSError:
            self._places, self._room = {}, 0
            return
        self._places[key] = (self._size, len(data))
        self._size += len(data)

    def read(self, keys: Collection[int]) -> dict[int, bytes]:
        """Return those of the contents that it holds. Nothing may be added afterwards."""
        found = {}
        with suppress(OSError):
            for key in sorted(self._places.keys() & keys):
                assert self._file
                start, size = self._places[key]
                self._file.seek(start)
                found[key] = self._file.read(size)
        return found


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()
