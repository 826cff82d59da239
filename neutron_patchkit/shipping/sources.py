"""A tree's modules, read on demand, with a record of what an answer depends on."""

import hashlib
import re
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping

from ..errors import DamagedError, PatchkitError, TransientError
from ..patch.model import File, decode
from ..patch.scope import top_of
from ..trees import metadata
from ..trees.base import Installed

Overlay = Mapping[str, File | None]
"""Files that stand in for a tree's own. None marks one that is not there."""

_IMPORTED = re.compile(rb"^(?:from|import) (\w+)", re.M)


def digest_of(parts: Iterable[bytes | None]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(b"-" if part is None else b"%d " % len(part))
        digest.update(part or b"")
    return digest.hexdigest()


class Reading:
    """The files and folders of a copy that were asked for so far."""

    def __init__(self, copy: Installed, touched: Overlay) -> None:
        self._copy, self._touched = copy, touched
        self.files: dict[str, bytes | None] = {}
        self.folders: dict[str, dict[str, bool]] = {}
        self._fetched: set[str] = set()

    def listing(self, folder: str) -> dict[str, bool]:
        if folder not in self.folders:
            try:
                listed = self._copy.listing(folder)
            except PermissionError:
                listed = {"__init__": False}  # there, but of unknown content
            self.folders[folder] = {name: listed[name] for name in sorted(listed) if name != "__pycache__"}
        return self.folders[folder]

    def module_paths(self, folder: str) -> Iterator[str]:
        for name, is_folder in self.listing(folder).items():
            if is_folder and name != "tests":
                yield from self.module_paths(f"{folder}/{name}")
            elif name.endswith(".py"):
                yield f"{folder}/{name}"

    def load(self, paths: Collection[str]) -> None:
        wanted = {path for path in paths if path not in self.files}
        if self._copy.is_streamed:
            self.files |= dict.fromkeys(wanted)
            for path, file in self._copy.read(wanted | self._read_ahead(wanted)).items() if wanted else ():
                self.files[path] = file.data
            return
        for path in wanted:
            try:
                found = self._copy.read([path])
                self.files[path] = found[path].data if found else None
            except (TransientError, DamagedError):
                raise
            except (PatchkitError, PermissionError):
                # A link out of the tree, say. An unclosed bracket makes it a module that may define anything.
                self.files[path] = b"( __path__"

    def _read_ahead(self, wanted: set[str]) -> set[str]:
        """Return the modules to take along on a pass: whole packages, with those that the patches import."""
        packages = {path.partition("/")[0] for path in wanted if self._is_listed(path)} - self._fetched
        if packages:
            sources = [file.data for path, file in self._touched.items() if file and "/tests/" not in path]
            packages |= {decode(name) for data in sources for name in _IMPORTED.findall(data)} - self._fetched
        self._fetched |= packages
        return {path for package in packages for path in self.module_paths(package)} - self.files.keys()

    def _is_listed(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self.listing(folder)

    def users(self) -> Iterator[str]:
        """Yield the package, and those of the distributions beside it that require it."""
        package = self._copy.package
        yield from dict.fromkeys(
            [package.name, *(top_of(path) for path in self._touched if path.endswith(".py"))]
        )
        folders = [name for name in self.listing("") if name.endswith(".dist-info")]
        if len(folders) < 2:
            return
        self.load([f"{folder}/{name}" for folder in folders for name in ("METADATA", metadata.TOP_LEVEL)
                   if name in self.listing(folder)])  # fmt: skip
        own = {metadata.normalized(name) for name in (package.project, package.name)}
        for folder in folders:
            required = re.findall(
                rb"\nRequires-Dist: *([\w.-]+)", self.files.get(f"{folder}/METADATA") or b""
            )
            if own & {metadata.normalized(decode(name)) for name in required}:
                tops = decode(self.files.get(f"{folder}/{metadata.TOP_LEVEL}") or b"").split()
                yield from filter(str.isidentifier, tops or [folder.partition("-")[0].lower()])

    def record(self) -> tuple[list[str], list[str], str]:
        """Return the files and folders that were read, and a digest of what they held."""
        paths, folders = sorted(self.files), sorted(self.folders)
        listed = ascii([self.folders[folder] for folder in folders]).encode()
        return paths, folders, digest_of([listed, *(self.files[path] for path in paths)])

    def repeats(self, paths: list[str], folders: list[str], digest: str) -> bool:
        """Tell whether this copy holds what an earlier `record` describes."""
        self.load(paths)
        for folder in folders:
            self.listing(folder)
        return self.record()[2] == digest


class Overlaid:
    """A copy as it is with some files replaced."""

    def __init__(self, reading: Reading, *overlays: Overlay) -> None:
        self._reading = reading
        self._overlay = {path: file and file.data for path, file in ChainMap(*map(dict, overlays)).items()}
        self._modules: dict[str, dict[str, bytes]] = {}
        self._listings: dict[str, dict[str, bool]] = {}

    def read(self, path: str) -> bytes | None:
        if path in self._overlay:
            return self._overlay[path]
        self._reading.load([path])
        return self._reading.files[path]

    def listing(self, folder: str) -> Mapping[str, bool]:
        if folder not in self._listings:
            names, prefix = dict(self._reading.listing(folder)), f"{folder}/".lstrip("/")
            for path, data in self._overlay.items():
                if path.startswith(prefix):
                    name, slash, _ = path[len(prefix) :].partition("/")
                    if data is not None:
                        names[name] = bool(slash)
                    elif not slash or not self.listing(prefix + name):
                        names.pop(name, None)
            self._listings[folder] = names
        return self._listings[folder]

    def modules(self, package: str) -> Mapping[str, bytes]:
        if package not in self._modules:
            paths = list(self._reading.module_paths(package))
            self._reading.load([path for path in paths if path not in self._overlay])
            paths += [p for p in self._overlay if re.fullmatch(rf"{package}(?!.*/tests/)/.*\.py", p)]
            self._modules[package] = {path: data for path in paths if (data := self.read(path))}
        return self._modules[package]
