"""Which distribution installed a package, and what it recorded of its files."""

import base64
import csv
import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ..errors import PatchkitError
from ..patch.model import File, Package, decode

Reader = Callable[[Collection[str]], dict[str, File]]
TOP_LEVEL = "top_level.txt"
SHIPPED_RECORD = "RECORD.before-patchkit"
FILE_LISTS = ("RECORD", "installed-files.txt")
_FOLDER = re.compile(r"(?P<project>.+?)(?:-(?P<version>\d[^-]*)(?:-.*)?)?\.(?:dist|egg)-info")


class Recorded(NamedTuple):
    """A file's hash in RECORD. Both parts are empty if it gives none that can be checked."""

    algorithm: str = ""
    digest: str = ""

    def matches(self, data: bytes) -> bool:
        if not self.algorithm:
            return False
        # The standard asks for base64, but some build tools write hex.
        actual = record_digest(self.algorithm, data)
        return self.digest in (actual, base64.urlsafe_b64decode(f"{actual}==").hex())


def record_digest(algorithm: str, data: bytes) -> str:
    digest = hashlib.new(algorithm, data, usedforsecurity=False).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def parse_record(data: bytes, where: str) -> dict[str, Recorded]:
    """Return each path that a RECORD lists, with its hash."""
    record = {}
    try:
        for path, *rest in filter(None, csv.reader(decode(data).splitlines())):
            algorithm, _, digest = "".join(rest[:1]).strip().partition("=")
            is_usable = digest and algorithm in hashlib.algorithms_guaranteed and "shake" not in algorithm
            record[posixpath.normpath(path)] = (
                Recorded(algorithm, digest.rstrip("=")) if is_usable else Recorded()
            )
    except csv.Error as error:
        raise PatchkitError(f"not a list of files: {error}", where=where, hint="reinstall it") from None
    return record


def normalized(project: str) -> str:
    from packaging.utils import canonicalize_name  # slow to import

    return canonicalize_name(project)


def project_of(folder: str) -> str:
    """Return the distribution that a metadata folder is named after. Empty for any other name."""
    found = _FOLDER.fullmatch(folder)
    return normalized(found["project"]) if found else ""


def version_of(folder: str) -> str:
    """Return the version in a metadata folder's name, which Debian often leaves out."""
    found = _FOLDER.fullmatch(folder)
    return (found and found["version"]) or ""


def resembles(folder: str, names: Iterable[str]) -> bool:
    """Tell whether a metadata folder has one of these names in its own, as PyYAML has yaml."""
    project = project_of(folder)
    return any(normalized(name) in project for name in names)


def is_named_after(package: Package, folder: str) -> bool:
    """Tell whether a metadata folder has the package's name, give or take a "python" or "py"."""
    project = project_of(folder)
    customary = rf"(python3?-?|py-?)?{re.escape(normalized(package.name))}(-?python|-?py)?"
    return project == normalized(package.project) or bool(re.fullmatch(customary, project))


def find_owner(package: Package, folders: Collection[str], read: Reader) -> list[str]:
    """Return those of the metadata folders whose distribution installed the package.

    The likeliest are asked first, because each read may cost a pass over a layer.
    """
    claims: dict[str, _Claim] = {}

    def owners_among(candidates: Iterable[str]) -> list[str]:
        claims.update(_claims(package, [folder for folder in candidates if folder not in claims], read))
        return [folder for folder, claim in claims.items() if claim.is_owner]

    def by_top_level() -> list[str]:
        found = read([f"{folder}/{TOP_LEVEL}" for folder in folders])
        return [posixpath.dirname(path) for path, file in found.items() if package.name in _words(file)]

    def undisputed(candidates: Iterable[str]) -> list[str]:
        return [folder for folder in candidates if claims[folder].is_possible]

    exact = [folder for folder in folders if project_of(folder) == normalized(package.project)]
    owners = (
        owners_among(exact)
        or owners_among(folder for folder in folders if resembles(folder, [package.name]))
        or owners_among(by_top_level())
        or undisputed(exact)
        or undisputed(folder for folder in claims if is_named_after(package, folder))
        or owners_among(folders)
        or [folder for folder, claim in claims.items() if claim.has_part]
        or undisputed(folders if len(folders) == 1 else ())
    )
    projects = set(map(project_of, owners))
    return [folder for folder in folders if project_of(folder) in projects]


class _Claim(NamedTuple):
    """What one metadata folder says about a package."""

    is_owner: bool
    has_part: bool
    """It installed files in the package's folder, as a plugin or a part of a namespace does."""
    is_possible: bool
    """It has a part, or does not say what it installed."""


def _claims(package: Package, folders: list[str], read: Reader) -> dict[str, _Claim]:
    found = read([f"{folder}/{name}" for folder in folders for name in (*FILE_LISTS, TOP_LEVEL)])
    claims = {}
    for folder in folders:
        lists = [found[path] for name in FILE_LISTS if (path := f"{folder}/{name}") in found]
        # installed-files.txt gives its paths from the metadata folder.
        paths = {row.partition(",")[0].lstrip('"./') for file in lists for row in _words(file)}
        if paths:
            has_part = any(path.startswith(f"{package.name}/") for path in paths)
            is_owner = not paths.isdisjoint([f"{package.name}/__init__.py", f"{package.name}.py"])
            claims[folder] = _Claim(is_owner, has_part, has_part or is_owner)
        elif top_level := found.get(f"{folder}/{TOP_LEVEL}"):
            is_listed = package.name in _words(top_level)
            claims[folder] = _Claim(is_listed, is_listed, is_listed)
        else:
            claims[folder] = _Claim(is_owner=False, has_part=False, is_possible=True)
    return claims


def _words(file: File) -> list[str]:
    return decode(file.data).removeprefix("\ufeff").split()
