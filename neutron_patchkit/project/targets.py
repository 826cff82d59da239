"""What a command works on: for each image, its series and the tree that they meet."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..errors import PatchkitError
from ..patch.model import Series
from ..patch.scoping import possible_paths
from ..patch.series import load_series
from ..trees import Tree, TreeLike
from .model import CLUSTER, COLLECTION, Image, Project, short_name
from .settings import settings_of

SeriesLike = Series | Iterable[Series]
Subject = Project | SeriesLike
"""A whole project, or the series of one image."""


class Target(NamedTuple):
    image: Image
    series: list[Series]
    tree: Tree
    settings: Project
    """The whole project, whatever was selected from it."""

    def beside(self, series: Series) -> list[Series]:
        """Return the series that the project puts on the other packages of this one's image."""
        images = self.settings.images if series.settings_folder else ()
        carries = [each for image in images if image.name == series.image for each in image.carries]
        others = (
            each for each in carries if each.package.name != series.package.name and each.folder.is_dir()
        )
        return [load_series(each.folder, each.package) for each in others]

    def with_series(self, series: Series, tree: Tree | None = None) -> "Target":
        """Return the target of this series: on `tree`, or else on the base of its own image."""
        image = self.image if series.image == self.image.name else self.settings.image(series.image)
        return _announced([Target(image, [series], tree or image.tree(), self.settings)])[0]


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
    return _announced([Target(image, every, image.tree(tree), settings) for image, every in pairs])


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
