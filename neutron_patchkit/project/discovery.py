"""What a collection and its images say about a service: its base, keys, packages and upstream."""

import re
from collections import defaultdict
from difflib import get_close_matches
from email.parser import HeaderParser
from typing import NamedTuple

from ..deploy.collection import AtmosphereCollection
from ..errors import NoPackageError, PatchkitError
from ..oci.reference import Reference
from ..patch.model import Package, decode
from ..trees.base import Installed
from ..trees.image import ImageTree
from ..trees.metadata import normalized

_SOURCE_LABELS = ("source", "sourcecode", "repository", "code", "github", "git")
_NAME = r"(\w[\w.-]*?)(?:\.git)?"
_CLONE_URLS = {
    rf"(opendev\.org|github\.com|codeberg\.org)/(?!sponsors/)([\w.-]+)/{_NAME}(?:[/#].*)?": r"https://\1/\2/\3",
    rf"(?:docs|git)\.openstack\.org/(?:developer/|cgit/)?(?:openstack/)?{_NAME}(?:/.*)?": (
        r"https://opendev.org/openstack/\1"
    ),
}


class Deployment(NamedTuple):
    """An image of the collection."""

    name: str
    base: Reference
    keys: list[str]
    other_keys: list[str]
    """Those that name another image of the same name."""


class Contents(NamedTuple):
    packages: list[Package]
    version: str
    platforms: list[str]


def deployment_of(collection: AtmosphereCollection, name: str) -> Deployment:
    """Return the image of this name. Of several, it is the one that most keys name."""
    groups: dict[object, list[str]] = defaultdict(list)
    for key in collection.keys_of(name):
        image = collection.image(key)
        groups[image.digest or image].append(key)
    if not groups:
        words = {word for key in collection.keys for word in (key, key.partition("_")[0])}
        names = sorted(filter(collection.keys_of, words))
        similar = get_close_matches(name.lower().partition("_")[0], names) or names
        hint = f"give the last part of an image's name, such as {', '.join(similar[:8]) or 'neutron'}"
        raise PatchkitError(f"the collection has no image called {name}", hint=hint)
    keys, *others = sorted(groups.values(), key=len, reverse=True)
    base = collection.image(keys[0])
    if not base.digest:
        raise PatchkitError(
            f"this Atmosphere names only a tag, {base}, which may have moved since you deployed it",
            hint="write the settings by hand, with the digest that the cluster's pods run as `base`",
        )
    return Deployment(name, base, keys, [key for group in others for key in group])


def contents_of(tree: ImageTree, name: str) -> Contents:
    """Return the package that the image is named after, and the others that its distribution installed."""
    package = Package(normalized(name).replace("-", "_"))
    tree.expect(package, [f"{package.name}/__init__.py"])
    platforms = [image.platform for image in tree.images()]
    try:
        copy = tree.open_on(tree.images()[0], package)
    except NoPackageError as error:
        error.hint = (
            f"leave {name} out of --only; if it has another Python package, write its settings by hand"
        )
        raise
    upstream = clone_url(_metadata(copy))
    installed = (re.fullmatch(r"([A-Za-z]\w*)/__init__\.py", path, re.A) for path in copy.record)
    names = dict.fromkeys([package.name, *sorted(found[1] for found in installed if found)])
    packages = [
        Package(
            each, copy.distribution * (normalized(each) != normalized(copy.distribution)), upstream=upstream
        )
        for each in names
    ]
    return Contents(packages, copy.version, platforms)


def _metadata(copy: Installed) -> str:
    paths = [f"{folder}/{name}" for folder in copy.metadata_folders for name in ("METADATA", "PKG-INFO")]
    return next((decode(file.data) for file in copy.read(paths).values()), "")


def clone_url(metadata: str) -> str:
    """Return the git repository that a distribution's metadata points to. Empty if it names none."""
    headers = HeaderParser().parsestr(metadata.removeprefix("\ufeff"))
    links = [str(each).partition(",") for each in headers.get_all("Project-URL", [])]
    labelled = [(re.sub(r"\W|_", "", label).lower(), url.strip()) for label, _, url in links]
    sources = [url for label, url in labelled if label in _SOURCE_LABELS]
    pages = [url for label, url in labelled if label in ("homepage", "documentation")]
    for url in [*sources, str(headers.get("Home-page", "")).strip(), *pages]:
        for pattern, clone in _CLONE_URLS.items():
            if found := re.fullmatch(rf"https?://(?:www\.)?{pattern}", url, re.A):
                return found.expand(clone)
        if url in sources and (
            found := re.fullmatch(r"(https://[\w.:-]+(?:/\w[\w.-]*)+)(?:/-/.*|/)?", url, re.A)
        ):
            return found[1]
    return ""
