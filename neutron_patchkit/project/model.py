"""A Project has Images. An Image is a base, its series, where it is published and what deploys it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.model import Package, Series
from ..patch.series import load_series
from ..trees import Tree, TreeLike, open_tree

TABLE = "neutron-patchkit"
COLLECTION = "atmosphere:"
CLUSTER = "daemonset:"


@dataclass(frozen=True)
class SeriesSetting:
    """One table under `packages`. Its name is the package's, unless that package has several series."""

    name: str
    package: Package
    folder: Path


@dataclass(frozen=True)
class Image:
    name: str = ""
    base: str = ""
    repository: str = ""
    """Where our builds are published."""
    carries: tuple[SeriesSetting, ...] = ()
    keys: tuple[str, ...] = ()
    """Its names in Atmosphere's image overrides, as the settings give them."""
    values: Mapping[Path, tuple[str, ...]] = field(default_factory=dict)
    """For other deployers: the dotted paths to set, in each YAML file."""
    settings: Path | None = None
    prefix: str | None = None
    """The inventory's `atmosphere_image_prefix`. None means the one that the base has."""
    is_listed: bool = False
    """Whether it has a table under `images`."""

    def series(self) -> list[Series]:
        """Read the series that go on this image."""
        folder = self.settings and self.settings.parent
        return [
            replace(load_series(each.folder, each.package), settings_folder=folder, image=self.name)
            for each in self.carries
        ]

    def takes(self, series: Series) -> bool:
        """Tell whether the series was loaded for this image, or is in a folder of this image's."""
        return self.name == series.image or any(
            e.folder.resolve() == series.folder.resolve() for e in self.carries
        )

    def tree(self, spec: TreeLike | None = None) -> Tree:
        """Open the tree that `spec` names for this image, or its base. Our own override is refused."""
        if spec is None and not self.base:
            raise PatchkitError(
                "no tree was given, and the settings name no `base`", where=self.settings or ""
            )
        folder = self.settings.parent if spec is None and self.settings else Path()
        spec = self.base if spec is None else spec
        if isinstance(spec, str) and spec.startswith(COLLECTION):
            from ..trees.deployed import in_collection

            path = folder / spec.removeprefix(COLLECTION)
            tree: Tree = in_collection(path, self.keys, self.names, self._mirror())
        elif isinstance(spec, str) and spec.startswith(CLUSTER):
            from ..trees.deployed import in_cluster

            tree = in_cluster(spec, self.keys, self.names)
        else:
            tree = open_tree(spec, folder)
        tree.refuse_override(self.repository, self.base)
        return tree

    @property
    def deploy_keys(self) -> tuple[str, ...]:
        """Its keys, or the default for an image whose settings say nothing of how it is deployed."""
        from ..deploy.keys import default_keys

        is_only_image = not self.is_listed and not self.values
        return self.keys or (default_keys(self.names) if is_only_image else ())

    @property
    def names(self) -> tuple[str, ...]:
        """What tells which service this is: the last part of its base's name, then its packages."""
        packages = (each.package.name for each in self.carries)
        return tuple(filter(None, (short_name(self.base), *packages)))

    def _mirror(self) -> str:
        if self.prefix is not None:
            return self.prefix
        found = re.match(r"[^/]+/(?:[^/.]+/)*(?=[\w-]+\.[\w.-]+/)", self.base)
        return found[0] if found and short_name(self.base) else ""


def short_name(spec: str) -> str:
    """Return `neutron` for host/path/neutron:tag@digest. Empty for a tree that is in no registry."""
    if "/" not in spec:
        return ""
    from ..oci.reference import Reference, is_image, parse_image

    name = parse_image(spec) if is_image(spec) else None
    return name.path.rpartition("/")[2] if isinstance(name, Reference) else ""


@dataclass(frozen=True)
class Project:
    path: Path | None = None
    """The settings file."""
    images: tuple[Image, ...] = (Image(),)
    carries: tuple[SeriesSetting, ...] = ()
    """Every series, also those that are only for hosts."""

    @property
    def base(self) -> str:
        return self.image().base

    @property
    def repository(self) -> str:
        return self.image().repository

    @property
    def packages(self) -> dict[str, Package]:
        return {each.name: each.package for each in self.carries}

    def image(self, name: str | None = None) -> Image:
        """Return the image of this name, or the only one."""
        found = [image for image in self.images if name in (None, image.name)]
        if len(found) != 1:
            what = "say which image with --only" if found else f"the settings have no image {name}"
            raise PatchkitError(what, hint=f"they have: {', '.join(image.name for image in self.images)}")
        return found[0]

    def publisher_of(self, name: str) -> Image:
        """Return the image that `name` is a build of, going by its repository, or the only image."""
        found = [
            i
            for i in self.images
            if i.repository and re.match(rf"(docker://)?{re.escape(i.repository)}[:@]", name)
        ]
        return found[0] if found else self.image()

    def package(self, name: str | None = None) -> Package:
        """Return the entry called `name`, or the only one. A name that has no entry gets the defaults."""
        if name:
            return self.packages.get(name) or Package(name)
        if len(self.carries) != 1:
            raise PatchkitError("say which package with --package", hint=self._choices())
        return self.carries[0].package

    def series(self, package: str | None = None, patches: StrPath | None = None) -> list[Series]:
        """Read the series of one package, or all those of the only image."""
        images = self.select(package=package, patches=patches).images
        if len({image.carries for image in images}) > 1:
            raise PatchkitError("the images have different series", hint="choose one with --only")
        return images[0].series()

    def tree(self, spec: TreeLike | None = None) -> Tree:
        """Open the tree that `spec` names, or the only image's base."""
        return self.image().tree(spec)

    def select(
        self, only: Collection[str] = (), package: str | None = None, patches: StrPath | None = None
    ) -> "Project":
        """Return the project with only these images, or this package, or with `patches` as its series."""
        images = [self.image(name) for name in dict.fromkeys(only)] or list(self.images)
        if package:
            narrowed = [replace(image, carries=_named(package, image.carries)) for image in images]
            images = [image for image in narrowed if image.carries] or [self._outside(package, images)]
        if patches is not None:
            chosen = {each.package for image in images for each in image.carries}
            own = chosen.pop() if len(chosen) == 1 else self.package(package)
            images = [replace(i, carries=(SeriesSetting(own.name, own, Path(patches)),)) for i in images]
        if not any(image.carries for image in images):
            what = f"no settings for the package {package}" if package else "no package to patch"
            raise PatchkitError(what, where=self.path or "", hint=self._choices())
        return replace(self, images=(*images,))

    def excluding(self, globs: Collection[str]) -> "Project":
        """Return the project with these globs added to each series' `exclude`."""

        def widened(carries: tuple[SeriesSetting, ...]) -> tuple[SeriesSetting, ...]:
            return tuple(replace(each, package=each.package.excluding(globs)) for each in carries)

        images = tuple(replace(image, carries=widened(image.carries)) for image in self.images)
        return replace(self, images=images, carries=widened(self.carries))

    def _outside(self, package: str, images: list[Image]) -> Image:
        """Return a stand-in image for a package that none of these carries, such as one for hosts."""
        image = images[0] if len(images) == 1 else Image(settings=self.path)
        return replace(image, carries=tuple(e for e in _named(package, self.carries) if e.package.hosts_only))

    def with_series(self, every: list[Series]) -> "Project":
        """Return the project with these series on its only image."""
        carries = tuple(SeriesSetting(each.package.name, each.package, each.folder) for each in every)
        return replace(self, images=(replace(self.image(), carries=carries),))

    def with_prefix(self, prefix: str) -> "Project":
        """Return the project with this `atmosphere_image_prefix` before the collection's images."""
        return replace(self, images=tuple(replace(image, prefix=prefix) for image in self.images))

    def _choices(self) -> str:
        if self.carries:
            return f"the settings have: {', '.join(self.packages)}"
        return (
            "run `patchkit init`, give --patches DIR --package NAME, "
            f'or set patches = "DIR" in [tool.{TABLE}.packages.NAME]'
        )


Settings = Project
"""What `load_settings` returns."""


def _named(name: str, carries: tuple[SeriesSetting, ...]) -> tuple[SeriesSetting, ...]:
    return tuple(each for each in carries if name in (each.name, each.package.name))
