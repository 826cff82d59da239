"""Which copy of a package an image's own Python imports, worked out without running it."""

import posixpath
import re
from collections.abc import Iterator

from ..oci.manifest import Image
from ..oci.rootfs import RootFs
from ..patch.model import Package, decode
from .base import SITE_FOLDERS, only_copy

_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SYSTEM_SITES = (
    "local/lib/python{}/dist-packages",
    "lib/python3/dist-packages",
    "local/lib64/python{}/site-packages",
    "local/lib/python{}/site-packages",
    "lib64/python{}/site-packages",
    "lib/python{}/site-packages",
)


class ImagePython:
    def __init__(self, image: Image, root: RootFs) -> None:
        self._image, self._root = image, root
        folders = image.environment.get("PATH", _DEFAULT_PATH).split(":")
        programs = (
            f"{root.resolve(folder)}/{name}" for folder in folders if folder for name in ("python3", "python")
        )
        self._program = next(filter(root.find, programs), "")
        self._prefix = posixpath.dirname(posixpath.dirname(self._program))
        self._venv = self._text(f"{self._prefix}/pyvenv.cfg") if self._program else ""
        stated = re.search(r"^version(?:_info)? *= *(\d+\.\d+)", self._venv, re.M)
        named = stated or re.search(r"python(\d\.\d+)$", root.resolve(self._program))
        self.version = named[1] if named else ""

    def _text(self, path: str) -> str:
        return "".join(decode(data) for _, data in self._root.read([path]).values())

    def _has(self, site: str, package: Package) -> bool:
        return bool(self._root.find(self._root.resolve(f"{site}/{package.name}/__init__.py")))

    def site_of(self, package: Package, where: str) -> str:
        """The folder from which the package is imported."""
        working = self._image.config.get("config", {}).get("WorkingDir") or "/"
        explicit = [
            posixpath.join(str(working), p)
            for p in self._image.environment.get("PYTHONPATH", "").split(":")
            if p
        ]
        own = [
            f"{self._prefix}/{lib}/python{self.version}/site-packages"
            for lib in ("lib", "lib64")
            if self._venv
        ]
        for site in map(self._root.resolve, explicit + own):
            if self._has(site, package):
                if not self._reorders_path(site, package):
                    return site
                return only_copy(package, where, self._copies(package) | {site: ["__init__.py"]})
        copies = self._copies(package)
        regular = [site for site in copies if self._has(site, package)]
        # A user's own folder, or a .pth file, could come before all of these.
        if len(regular) > 1 and not any(
            "/.local/" in site or self._reorders_path(site, package) for site in regular
        ):
            for site in self._system_sites():
                if site in regular:
                    return site
        return only_copy(package, where, copies)

    def anchors(self, site: str, package: Package) -> list[str]:
        """Files of the layers that installed the package. Those below predate it, and are not listed."""
        own = [f"{self._prefix}/pyvenv.cfg"] if self._venv else []
        # Without the version, no name can be guessed for bytecode that is out of sight.
        return [self._root.resolve(f"{site}/{package.name}/__init__.py"), *own] if self.version else []

    def _reorders_path(self, site: str, package: Package) -> bool:
        listing = self._root.down_to(self.anchors(site, package)).listing(site)
        names = [f"{site}/{name}" for name in listing if name.endswith(".pth")]
        return any(b"sys.path" in data for _, data in self._root.read(names).values())

    def _system_sites(self) -> Iterator[str]:
        if not self._program or (
            self._venv and not re.search(r"^include-system-site-packages *= *true", self._venv, re.M | re.I)
        ):
            return
        prefix = posixpath.dirname(posixpath.dirname(self._root.resolve(self._program)))
        sites = [self._root.resolve(f"{prefix}/{site.format(self.version)}") for site in _SYSTEM_SITES]
        # Debian's Python, known by its dist-packages, ignores site-packages.
        yield from sites[:2] if any(map(self._root.find, sites[:2])) else sites[2:]

    def _copies(self, package: Package) -> dict[str, list[str]]:
        root = self._root
        sites = {folder for layer in root.layers for folder in layer.folders if folder.endswith(SITE_FOLDERS)}
        by_target = {root.resolve(f"{site}/{package.name}"): root.resolve(site) for site in sorted(sites)}
        return {site: list(root.listing(target)) for target, site in by_target.items()}
