"""Which copy of a package an image's own Python imports, worked out without running it."""

import posixpath
import re

from ..documents import dig
from ..oci.manifest import PlatformImage
from ..oci.rootfs import RootFs
from ..patch.model import Package, decode
from .base import SITE_FOLDERS, held_at, only_copy
from .metadata import is_named_after

_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_DEBIAN_SITES = ("local/lib/python{}/dist-packages", "lib/python3/dist-packages")
_OTHER_SITES = [f"{lib}/python{{}}/site-packages" for lib in ("local/lib64", "local/lib", "lib64", "lib")]


class ImagePython:
    def __init__(self, image: PlatformImage, root: RootFs) -> None:
        self._environment, self._root, where = image.environment, root, image.store.name
        self._working = dig(image.config, "config.WorkingDir", str, where) or "/"
        command = dig(image.config, "config.Entrypoint", list, where) or dig(
            image.config, "config.Cmd", list, where
        )
        self._program = self._interpreter(posixpath.dirname(str(command[0])) if command else "")
        self._prefix = posixpath.dirname(posixpath.dirname(self._program))
        self._venv = self._text([f"{self._prefix}/pyvenv.cfg"]) if self._program else ""
        stated = re.search(r"^version(?:_info)? *= *(\d+\.\d+)", self._venv, re.M)
        named = stated or re.search(r"python(\d\.\d+)$", root.resolve(self._program))
        self.version = named[1] if named else ""

    def _interpreter(self, beside_command: str) -> str:
        """Return the first Python on PATH, unless the image's command is in a virtual environment."""
        root, folders = self._root, self._environment.get("PATH", _DEFAULT_PATH).split(":")
        is_system = beside_command in ("", *_DEFAULT_PATH.split(":"))
        if not is_system and root.find(root.resolve(f"{beside_command}/../pyvenv.cfg")):
            folders.insert(0, beside_command)
        names = (
            f"{root.resolve(folder)}/{name}" for folder in folders if folder for name in ("python3", "python")
        )
        return next(filter(root.find, names), "")

    def _text(self, paths: list[str]) -> str:
        return "\n".join(decode(data) for _, data in self._root.read(paths).values())

    def _has(self, site: str, package: Package) -> bool:
        return bool(self._root.find(self._main_file(site, package)))

    def _main_file(self, site: str, package: Package) -> str:
        """Return the package's `__init__.py`, or without one, where it would be as a single file."""
        marker = self._root.resolve(f"{site}/{package.name}/__init__.py")
        return marker if self._root.find(marker) else self._root.resolve(f"{site}/{package.name}.py")

    def site_of(self, package: Package, where: str) -> str:
        """Return the folder from which the package is imported.

        Where that is in doubt, there must be only one.
        """
        root, search = self._root, self._environment.get("PYTHONPATH", "")
        first = [posixpath.join(self._working, entry) for entry in search.split(":") if search]
        first += [
            f"{self._prefix}/{lib}/python{self.version}/site-packages"
            for lib in ("lib", "lib64")
            if self._venv
        ]
        # `python -m` imports from the working folder, and a script does not.
        working = (
            [root.resolve(self._working)]
            if self._working != "/" and self._has(self._working, package)
            else []
        )
        for site in map(root.resolve, first):
            if self._has(site, package):
                is_reordered = "sys.path" in self._path_files(root.down_to(self.anchors(site, package)), site)
                doubts = self._copies(package) if is_reordered else working
                return only_copy(package, where, dict.fromkeys([site, *doubts], ("__init__.py",)))
        copies = self._copies(package)
        preferred = [site for site in self._system_sites() if site in copies]
        if preferred and not working and not self._could_come_first(set(copies) - set(preferred)):
            return preferred[0]
        folders = copies or self._sites()  # a namespace package has no __init__.py
        return only_copy(
            package,
            where,
            {site: held_at(package, site, lambda name: root.listing(root.resolve(name))) for site in folders},
        )

    def anchors(self, site: str, package: Package) -> list[str]:
        """Return files of the layers that installed the package. Layers below those need no listing."""
        marker = self._main_file(site, package)
        beside = self._root.down_to([marker]).listing(site)
        is_installed_there = any(is_named_after(package, name) for name in beside)
        # Without the version, no name can be guessed for bytecode that is out of sight.
        if not self.version or not (self._venv or is_installed_there):
            return []
        return [marker, f"{self._prefix}/pyvenv.cfg"] if self._venv else [marker]

    def _path_files(self, view: RootFs, site: str) -> str:
        return self._text([f"{site}/{name}" for name in view.listing(site) if name.endswith(".pth")])

    def _could_come_first(self, others: set[str]) -> bool:
        """Tell whether the folder could come before the system's, as a user's or a .pth file's can."""
        if not others:
            return False
        text = "\n".join(self._path_files(self._root, site) for site in self._sites())
        users = ("/.local/", self._environment.get("PYTHONUSERBASE") or "/.local/")
        is_named = any(site in text or any(folder in f"/{site}/" for folder in users) for site in others)
        return is_named or bool(re.search(r"sys\.path|__editable__|^\.", text, re.M))

    def _system_sites(self) -> list[str]:
        sees_system = re.search(r"^include-system-site-packages *= *true", self._venv, re.M | re.I)
        if not self._program or (self._venv and not sees_system):
            return []
        prefix = posixpath.dirname(posixpath.dirname(self._root.resolve(self._program)))
        debian, others = (
            [self._root.resolve(f"{prefix}/{site.format(self.version)}") for site in sites]
            for sites in (_DEBIAN_SITES, _OTHER_SITES)
        )
        # Debian's Python, known by its dist-packages, ignores site-packages.
        return debian if any(map(self._root.find, debian)) and prefix == "usr" else others

    def _sites(self) -> list[str]:
        named = {
            folder for layer in self._root.layers for folder in layer.folders if folder.endswith(SITE_FOLDERS)
        }
        return sorted(set(map(self._root.resolve, named)))

    def _copies(self, package: Package) -> list[str]:
        """Return every folder in the image that holds the package, but not as a part of another package."""
        root, ending = self._root, f"/{package.name}"
        above = {
            folder[: -len(ending)]
            for layer in root.layers
            for folder in layer.folders
            if f"/{folder}".endswith(ending)
        }
        sites = [
            site for site in [*sorted(map(root.resolve, above)), *self._sites()] if self._has(site, package)
        ]
        tops = [
            site
            for site in sites
            if site.endswith(SITE_FOLDERS) or not (root.find(f"{site}/__init__.py") or "-packages/" in site)
        ]
        return list({root.resolve(site + ending): site for site in tops}.values())
