"""The settings, series folders and .gitignore of a new project, added to whatever is there."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import tomlkit

from ..errors import PatchkitError
from ..fs import edits, files
from ..patch.model import Package
from ..patch.series import load_series
from .model import TABLE, Image, Project
from .settings import parse_settings

_IGNORED = ("/images.txt", "/report.md", "/.atmosphere/", ".pc/", "*.orig", "*.rej", "__pycache__/")
_SHARED_LIBRARY = f"""
# To patch a library too, add its import name to `packages` of each image that needs the fix, create
# patches/oslo_messaging/series as an empty file, and say where its commits come from:
#   [tool.{TABLE}.packages.oslo_messaging]
#   upstream = "https://opendev.org/openstack/oslo.messaging"
"""


def own_settings(path: Path) -> Project:
    """Return the settings in this very file, to which images can be added."""
    project = parse_settings(path, _text(path))
    if not any(image.is_listed for image in project.images) and any(
        image.base or image.repository or image.keys or image.values or image.carries
        for image in project.images
    ):
        hint = (
            f"move `base` and `repository` to [tool.{TABLE}.images.NAME], and give it `packages` and `keys`"
        )
        raise PatchkitError("these settings are in the short form, for one image", where=path, hint=hint)
    return project


def settings_with(path: Path, images: Iterable[Image]) -> bytes:
    """Return the settings file with tables for these images after its last byte."""
    old = own_settings(path)
    tables, known = [], set(old.packages)
    for image in images:
        names = [each.name for each in image.carries]
        keys = tomlkit.item(list(image.keys)).multiline(True)
        entry = {"base": image.base, "repository": image.repository, "packages": names, "keys": keys}
        tables.append(_table("images", image.name, entry))
        tables += [_package_table(each.package) for each in image.carries if each.name not in known]
        known.update(names)
    is_first = not any(image.is_listed for image in old.images)
    text = _appended(_text(path), "\n".join(tables) + _SHARED_LIBRARY * is_first, gap=True)
    try:
        parse_settings(path, text)
    except PatchkitError as error:
        raise PatchkitError(f"cannot take the new tables: {error.message}", where=path) from None
    return text.encode()


def _package_table(package: Package) -> str:
    entry = {"distribution": package.distribution, "upstream": package.upstream}
    return _table("packages", package.name, {"patches": f"patches/{package.name}", **entry})


def _table(kind: str, name: str, entry: Mapping[str, object]) -> str:
    body = tomlkit.dumps({key: value for key, value in entry.items() if value})
    return f"[tool.{TABLE}.{kind}.{tomlkit.key(name).as_string()}]\n{body}"


def empty_series(images: Iterable[Image]) -> dict[Path, bytes]:
    """Return a series file for each folder that holds nothing. In any other it would switch patches off."""
    listings = {}
    for each in (each for image in images for each in image.carries):
        if each.folder.exists() and any(not path.name.startswith(".") for path in each.folder.iterdir()):
            load_series(each.folder, each.package)
        else:
            listings[each.folder / "series"] = b""
    return listings


def gitignore(path: Path) -> bytes:
    """Return the file with the lines that it lacks for the pipeline's and quilt's leftovers."""
    text = _text(path)
    present = text.removeprefix("\ufeff").split()
    return _appended(text, "".join(f"{line}\n" for line in _IGNORED if line not in present)).encode()


def _text(path: Path) -> str:
    return files.read_text(path) if path.exists() else ""


def _appended(text: str, lines: str, *, gap: bool = False) -> str:
    if text and lines:
        lines = "\n" * (gap + (not text.endswith("\n"))) + lines
    return text + lines.replace("\n", edits.newline_of(text))
