"""An image's layers seen as one file system, as overlayfs shows them. A layer is read only when needed."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from .. import limits
from ..errors import PatchkitError
from .layer import Layer, follow
from .tar import Entry, clean

WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"


class Located(NamedTuple):
    depth: int
    """0 for the top layer."""
    entry: Entry


class RootFs:
    """Paths have no leading slash. Only `resolve` and `read` follow symlinks."""

    def __init__(self, layers: list[Layer]) -> None:
        self.layers = layers[::-1]

    def _stack(self, path: str, start: int = 0) -> Iterator[tuple[int, Layer]]:
        """Yield the layers that can have a say about `path`, from the top."""
        parts = path.split("/")
        for depth, layer in list(enumerate(self.layers))[start:]:
            yield depth, layer
            for count, name in enumerate(parts):
                listing = layer.listing("/".join(parts[:count]))
                if WHITEOUT + name in listing or _OPAQUE in listing:
                    return
                if name not in listing:
                    break
                if listing[name].kind != "folder":
                    return

    def _versions(self, path: str, start: int = 0) -> Iterator[Located]:
        folder, name = posixpath.split(path)
        for depth, layer in self._stack(path, start):
            if entry := layer.listing(folder).get(name):
                yield Located(depth, entry)

    def find(self, path: str) -> Located | None:
        return next(self._versions(path), None)

    def header(self, folder: str) -> Entry | None:
        """Return the entry that gives a folder its owner and mode. None if every layer only implies it."""
        found = next((found for found in self._versions(folder) if found.entry.fields), None)
        return found.entry if found and found.entry.kind == "folder" else None

    def resolve(self, path: str) -> str:
        def link_at(step: str) -> str:
            found = self.find(step)
            return found.entry.link if found and found.entry.kind == "symlink" else ""

        return follow(path, link_at)

    def down_to(self, paths: Iterable[str]) -> "RootFs":
        """Return the layers from the top to the lowest that provides one of `paths`, or else all."""
        depths = [found.depth for path in paths if (found := self.find(path))]
        return RootFs(self.layers[: max(depths, default=len(self.layers)) + 1][::-1])

    def listing(self, folder: str) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        hidden: set[str] = set()
        for _, layer in self._stack(posixpath.join(folder, "")):
            for name, entry in layer.listing(folder).items():
                if name not in hidden and not name.startswith(WHITEOUT):
                    entries.setdefault(name, entry)
            hidden |= {name[len(WHITEOUT) :] for name in layer.listing(folder) if name.startswith(WHITEOUT)}
        return entries

    def read(self, paths: Collection[str]) -> dict[str, tuple[Entry, bytes]]:
        """Return the regular files among `paths`."""
        files = {path: found for path in paths if (found := self._file(path))}
        contents: dict[str, bytes] = {}
        for depth in {found.depth for found in files.values()}:
            here = {path: found.entry for path, found in files.items() if found.depth == depth}
            contents |= dict(zip(here, self.layers[depth].read(here.values()), strict=True))
        return {path: (found.entry, contents[path]) for path, found in files.items()}

    def _file(self, path: str) -> Located | None:
        found = self.find(self.resolve(path))
        while found and found.entry.kind == "hardlink":
            target = next(self._versions(clean(found.entry.link), found.depth), None)
            if not target or (target.depth == found.depth and target.entry.position >= found.entry.position):
                raise PatchkitError("a hard link whose target is missing or was replaced", where=f"/{path}")
            found = target
        if not found or found.entry.kind == "folder":
            return None
        if found.entry.kind != "file":
            raise PatchkitError(f"a {found.entry.kind}, not a regular file", where=f"/{path}")
        limits.check_size(found.entry.size, limits.FILE_BYTES, f"/{path}")
        return found
