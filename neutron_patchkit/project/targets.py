"""What a command works on: for each image, its series and the tree that they meet."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.levels import refuse_wrong_levels
from ..patch.model import Series
from ..patch.scoping import possible_paths, scoped
from ..patch.series import load_series
from ..trees import Tree, TreeLike
from .ancestors import Ancestors, Opener
from .model import CLUSTER, COLLECTION, Image, Project, short_name
from .settings import settings_of
from .stack import Stack

if TYPE_CHECKING:
    from ..upstream.repository import Repository

SeriesLike = Series | Iterable[Series]
Subject = Project | SeriesLike
"""A whole project, or the series of one image."""


@dataclass(frozen=True)
class Target:
    image: Image
    series: list[Series]
    tree: Tree
    settings: Project
    """The whole project, whatever was selected from it."""
    is_base: bool = False
    """Whether the tree is the image's base."""

    def base_to_leave(self) -> str:
        """Return the image's base, if the tree is another one."""
        if self.is_base or not self.image.base or any(each.package.hosts_only for each in self.series):
            return ""
        folder = self.image.settings.parent if self.image.settings else Path()
        with suppress(PatchkitError):  # a tree that cannot be pinned is not the base
            if self.image.base in (self.tree.name, self.tree.pin(folder)):
                return ""
        return self.image.base

    def beside(self, series: Series) -> list[Series]:
        """Return the series that the project puts on the other packages of this one's image."""
        images = self.settings.images if series.settings_folder else ()
        carries = [each for image in images if image.name == series.image for each in image.carries]
        others = (
            each for each in carries if each.package.name != series.package.name and each.folder.is_dir()
        )
        return [load_series(each.folder, each.package) for each in others]

    def stacks(
        self,
        series: Series,
        upstream: "StrPath | Repository | None" = None,
        *,
        platform: str = "",
        notes: list[str] | None = None,
        earlier: Sequence[Opener] = (),
        others: Sequence[Opener] = (),
    ) -> list[Stack]:
        """Return the series on each platform of the tree.

        `earlier` stands in for the image's base as where the series was before, and `others` may fit it too.
        """
        copies = self.tree.open_for(series.package, platform)
        for copy in copies:
            refuse_wrong_levels(series, copy.read, copy.name)
        is_of_image = bool(series.settings_folder) and not series.package.hosts_only
        users = [
            image for image in self.settings.images if is_of_image and image.base and image.takes(series)
        ]
        own = next((image for image in users if image.name == series.image), None)
        if own and not earlier and not others and not self.is_base:
            earlier = [own.tree]
        others = [*others, *(image.tree for image in users if image is not own)]
        installed, upstream = scoped(series, *copies), upstream or series.package.upstream
        location = upstream if isinstance(upstream, str | os.PathLike) else ""
        open_base = (lambda name: replace(own, base=name).tree()) if own else None
        ancestors = Ancestors(installed, earlier, others, open_base, location, notes)
        return [Stack(installed, copy, ancestors, upstream, notes) for copy in copies]

    def with_series(self, series: Series, tree: Tree | None = None) -> "Target":
        """Return the target of this series: on `tree`, or else on the base of its own image."""
        image = self.image if series.image == self.image.name else self.settings.image(series.image)
        return _announced([Target(image, [series], tree or image.tree(), self.settings, tree is None)])[0]


def listed(series: SeriesLike) -> list[Series]:
    every = [series] if isinstance(series, Series) else list(series)
    if not every:
        raise PatchkitError("no series was given")
    return every


def only(series: SeriesLike) -> Series:
    first, *others = listed(series)
    if others:
        names = ", ".join(each.package.name for each in (first, *others))
        raise PatchkitError(f"say which package with --package: {names}")
    return first


def series_of(subject: Subject) -> list[Series]:
    """Read every series, once for each image that it serves."""
    if isinstance(subject, Project):
        return [each for image in subject.select().images for each in image.series()]
    return listed(subject)


def targets_of(subject: Subject, tree: TreeLike | None = None) -> list[Target]:
    """Pair each image with its base, or with `tree`. Trees learn what will be read, and share layers."""
    if isinstance(subject, Project):
        pairs = [(image, image.series()) for image in _meant(subject.select(), tree)]
    elif tree is None:
        raise PatchkitError("no tree was given")
    else:
        every = listed(subject)
        pairs = [(Image(every[0].image, carries=Project().with_series(every).image().carries), every)]
    settings = settings_of(next(each for _, every in pairs for each in every))
    return _announced(
        [Target(image, every, image.tree(tree), settings, tree is None) for image, every in pairs]
    )


def _announced(targets: list[Target]) -> list[Target]:
    for target in targets:
        target.tree.share_with(targets[0].tree)
        for each in target.series:
            target.tree.expect(each.package, possible_paths(each))
    return targets


def _meant(project: Project, tree: TreeLike | None) -> tuple[Image, ...]:
    """Return the images that a tree is for: all for a deployment, and otherwise those that its name fits."""
    name = tree.name if isinstance(tree, Tree) else str(tree)
    if tree is None or len(project.images) == 1 or name.startswith(COLLECTION) or name == CLUSTER:
        return project.images
    if service := short_name(name):
        found = [image for image in project.images if service in (image.name, short_name(image.base))]
        return (replace(project, images=(*found,) if len(found) == 1 else project.images).image(),)
    if name.startswith("pypi:"):
        from packaging.utils import canonicalize_name

        wanted = canonicalize_name(name.removeprefix("pypi:").partition("=")[0].strip())
        for each in project.carries:
            if canonicalize_name(each.package.project) == wanted:
                return project.select(package=each.package.name).images
    is_one_series = len({image.carries for image in project.images}) == 1
    return project.images if is_one_series else (project.image(),)
