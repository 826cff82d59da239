"""What a command works on: for each image, its series and the tree that they meet."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..errors import PatchkitError
from ..patch.model import Series
from ..patch.scoping import possible_paths
from ..trees import Tree, TreeLike
from .model import CLUSTER, COLLECTION, Image, Project, short_name

SeriesLike = Series | Iterable[Series]
Subject = Project | SeriesLike
"""A whole project, or the series of one image."""


class Target(NamedTuple):
    image: Image
    series: list[Series]
    tree: Tree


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
        targets = [
            Target(image, image.series(), image.tree(tree)) for image in _meant(subject.select(), tree)
        ]
    elif tree is None:
        raise PatchkitError("no tree was given")
    else:
        every = listed(subject)
        image = Image(every[0].image, carries=Project().with_series(every).image().carries)
        targets = [Target(image, every, image.tree(tree))]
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
