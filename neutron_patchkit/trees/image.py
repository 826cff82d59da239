"""A container image, in a registry, a layout or an archive."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import PatchkitError, Refusal
from ..fs.files import seen_from
from ..oci.layer import Layer, Wants
from ..oci.local import Local
from ..oci.manifest import PlatformImage, Store
from ..oci.reference import LocalReference, Reference, parse_reference
from ..oci.registry import Registry
from ..oci.rootfs import RootFs
from ..patch.model import File, Package
from ..runtime.threads import in_parallel
from .base import Installed, Tree, may_be_imported
from .image_python import ImagePython

PATCHES_LABEL = "neutron-patchkit.patches"
GIVE_THE_BASE = "give the image that the vendor ships, for example as atmosphere:PATH"


class InImage(Installed):
    is_streamed = True

    def __init__(self, package: Package, image: PlatformImage, root: RootFs) -> None:
        super().__init__(package, f"{image.store.name} ({image.platform})")
        self.image, self.root, self.platform = image, root, image.platform
        self.python = ImagePython(image, root)
        self.site = self.python.site_of(package, self.name)
        self.identity = " ".join([self.site, *(layer.digest for layer in root.layers)])
        self._anchors = self.python.anchors(self.site, package)
        self._installed = root.down_to(self._anchors)

    def view(self, path: str) -> RootFs:
        """Return where to look for `path`. Bytecode that is not there must not cost a pull of every layer."""
        return self._installed if "/__pycache__" in f"/{path}" else self.root

    def locate(self, path: str) -> str:
        """Return where a file belongs in a layer.

        Through a symlink such as lib64, it would have no effect.
        """
        folder, name = posixpath.split(path)
        return posixpath.join(self.view(path).resolve(f"{self.site}/{folder}"), name)

    def read(self, paths: Collection[str]) -> dict[str, File]:
        places = {path: self.locate(path) for path in paths}
        found = self.root.read(places.values())
        if self._anchors:
            self._anchors += found
            self._installed = self.root.down_to(self._anchors)
        return {
            path: File(found[place][1], found[place][0].number("mode") & 0o7777)
            for path, place in places.items()
            if place in found
        }

    def listing(self, folder: str) -> Mapping[str, bool]:
        entries = self._installed.listing(self._installed.resolve(f"{self.site}/{folder}"))
        return {name: entry.kind == "folder" for name, entry in entries.items()}

    def bytecode(self, paths: Iterable[str]) -> list[str]:
        paths = list(paths)
        if prefix := self.image.environment.get("PYTHONPYCACHEPREFIX"):
            for folder, name in map(posixpath.split, paths):
                mirror = self.root.resolve(f"{prefix}/{self.site}/{folder}")
                if any(each.startswith(name.removesuffix("py")) for each in self.root.listing(mirror)):
                    hint = "build the base without PYTHONPYCACHEPREFIX, or without that bytecode"
                    raise Refusal(
                        f"Python could go on running the bytecode in /{mirror}", where=self.name, hint=hint
                    )
        return super().bytecode(paths)

    def unseen_bytecode(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield what must be hidden so that no unread layer supplies bytecode for these sources.

        overlayfs lists a whiteout as a broken entry if no lower layer has its folder. So a `__pycache__`
        that is not known to exist is hidden whole, from the folder above it.
        """
        if len(self._installed.layers) == len(self.root.layers):
            return
        level = self.image.environment.get("PYTHONOPTIMIZE", "0") or "0"
        tag = f"cpython-{self.python.version.replace('.', '')}" + (
            f".opt-{level}" if level in ("1", "2") else ""
        )
        for folder, name in (posixpath.split(path) for path in paths if path.endswith(".py")):
            pycache, beside = posixpath.join(folder, "__pycache__"), self.listing(folder)
            if beside.get("__pycache__"):
                yield f"{pycache}/{name[:-3]}.{tag}.pyc"
            elif beside or self.root.find(self.locate(pycache)):
                yield pycache


class ImageTree(Tree):
    def __init__(self, reference: Reference | LocalReference) -> None:
        super().__init__(str(reference))
        self.reference = reference
        self.store: Store = Registry(reference) if isinstance(reference, Reference) else Local(reference)
        self._chosen: dict[tuple[str, ...], list[PlatformImage]] = {}
        self._roots: dict[PlatformImage, RootFs] = {}
        self._layers: dict[str, Layer] = {}

    def share_with(self, other: Tree) -> None:
        if isinstance(other, ImageTree) and not self._roots:
            self._layers, self._expected = other._layers, other._expected
            self._expected_projects = other._expected_projects

    def images(self, platforms: Collection[str] = ()) -> list[PlatformImage]:
        key = tuple(platforms)
        if key not in self._chosen:
            self._chosen[key] = self.store.images(key)
            self._roots |= {
                image: image.rootfs(Wants(self.is_expected, may_be_imported), self._layers)
                for image in self._chosen[key]
            }
            if not key and self.store.absent_platforms:
                self.notes = (*self.notes, f"{self.name} {self._absence()}, so nothing was judged there")
        return self._chosen[key]

    def _absence(self) -> str:
        return f"lists {', '.join(self.store.absent_platforms)}, whose files are missing"

    def refuse_absent_platforms(self, hint: str = "choose with --platform") -> None:
        if isinstance(self.store, Local):
            held = ", ".join(image.platform for image in self.images())
            if self.store.absent_platforms:
                raise PatchkitError(f"{self._absence()}, and holds only {held}", where=self.name, hint=hint)

    def open_on(self, image: PlatformImage, package: Package) -> InImage:
        refuse_own_build(image)
        if package.hosts_only:
            raise PatchkitError(
                f"{package.name} is patched only on hosts", where=self.name, hint="give another tree"
            )
        return InImage(package, image, self._roots[image])

    def open(self, package: Package) -> list[Installed]:
        return self.open_for(package, "")

    def open_for(self, package: Package, platform: str) -> list[Installed]:
        images = self.images([platform] if platform else [])
        return in_parallel(lambda image: self.open_on(image, package), images, threads=2)

    def pinned(self) -> str:
        """Return the name to keep in the settings. A registry's tag alone will not do."""
        if isinstance(self.reference, Reference) and not self.reference.digest:
            pin = self.reference._replace(digest=self.store.root().digest)
            message = "the tag may move, and put this image on another release than the rest of the cloud"
            raise PatchkitError(f"{message}; pin it as {pin}", where=self.name)
        return self.name

    def pin(self, folder: Path) -> str:
        if isinstance(self.reference, LocalReference):
            name = str(self.reference._replace(path=Path(seen_from(folder, self.reference.path))))
        else:
            name = self.pinned()
        for image in self.images():
            refuse_own_build(image)
        return name

    def refuse_override(self, repository: str = "", base: str = "") -> None:
        if repository and isinstance(self.reference, Reference):
            ours = parse_reference(repository).repository
            if self.reference.repository == ours and not base.startswith((f"{ours}:", f"{ours}@")):
                raise PatchkitError(
                    "this is our own override, not a base", where=self.name, hint=GIVE_THE_BASE
                )


def refuse_own_build(image: PlatformImage) -> None:
    if PATCHES_LABEL in image.labels:
        message = "this is one of our own builds, our override and not a base"
        raise PatchkitError(message, where=image.store.name, hint=GIVE_THE_BASE)
