"""[tool.neutron-patchkit] in pyproject.toml."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import PatchkitError, own_errors
from ..fs import files
from ..patch.model import Package, Series
from .model import TABLE, Image, Project, SeriesSetting, short_name

_IMAGE_KEYS = {"base": str, "repository": str, "keys": list, "values": dict}
_TOP_KEYS = {**_IMAGE_KEYS, "packages": dict, "images": dict}
_PACKAGE_KEYS = {
    "patches": str,
    "package": str,
    "distribution": str,
    "exclude": list,
    "versions": str,
    "upstream": str,
    "restart": list,
    "hosts-only": bool,
    "waive-names": list,
}
_TYPE_NAMES = {str: "a string", dict: "a table", list: "a list of strings", bool: "true or false"}


@own_errors()
def load_settings(start: files.StrPath = ".") -> Project:
    """Return the settings in the nearest pyproject.toml that has any. They are empty if none has."""
    start = Path(start)
    for up, _ in enumerate([start, *start.resolve().parents]):
        path = start.joinpath(*[".."] * up, "pyproject.toml")
        # Another project's file is none of our business, even if it is broken.
        data = files.read_bytes(path, limits.DOCUMENT_BYTES) if path.is_file() else b""
        if re.search(rb"neutron[-_]patchkit", data.replace(b"\0", b"")):
            project = parse_settings(path, files.read_text(path))
            if project.path:
                return project
    return Project()


def parse_settings(path: Path, text: str) -> Project:
    """Return the settings in the text of this pyproject.toml. They are empty if it has none."""
    tools = _parse(text, path).get("tool")
    if isinstance(tools, dict) and "neutron_patchkit" in tools:
        raise PatchkitError(
            f"the table is spelled [tool.{TABLE}]", where=_place(path, text, "neutron_patchkit")
        )
    if isinstance(tools, dict) and TABLE in tools:
        return _Reader(path, text).project(tools[TABLE])
    return Project()


def settings_of(series: Series) -> Project:
    """Return the settings that a series was loaded through, or else those above its folder."""
    return load_settings(series.settings_folder or series.folder)


def _parse(text: str, path: Path) -> dict[str, Any]:
    import tomli

    try:
        return tomli.loads(text.removeprefix("\ufeff"))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise PatchkitError(f"not valid TOML: {error}", where=path) from None


def _place(path: Path, text: str, key: str, table: str = "") -> str:
    """Return the file and line of a key, looking from the named table on."""
    header = re.search(rf"^ *\[tool\.{TABLE}\.\w+\.[\"']?{re.escape(table)}\W", text, re.M) if table else None
    start = header.start() if header else max(text.find(f"tool.{TABLE}"), 0)
    found = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=\].]", re.M).search(
        text, text.rfind("\n", 0, start) + 1
    )
    return f"{path}:{len(text[: found.end()].splitlines())}" if found else str(path)


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text

    def _error(self, message: str, key: str, table: str = "", hint: str = "") -> PatchkitError:
        return PatchkitError(message, where=_place(self._path, self._text, key, table), hint=hint)

    def _checked(self, table: object, name: str, keys: Mapping[str, type]) -> dict[str, Any]:
        if not isinstance(table, dict):
            raise self._error(f"{name} must be a table", name)
        for key, value in table.items():
            if key not in keys:
                raise self._error(f"unknown key {key}", key, name, f"known here: {', '.join(keys)}")
            items = value if isinstance(value, list) else [value] if isinstance(value, str) else []
            if not isinstance(value, keys[key]) or not all(
                isinstance(i, str) and "\0" not in i for i in items
            ):
                raise self._error(f"{key} must be {_TYPE_NAMES[keys[key]]}", key, name)
        return {key: value.strip() if isinstance(value, str) else value for key, value in table.items()}

    def project(self, table: object) -> Project:
        top = self._checked(table, TABLE, _TOP_KEYS)
        tables = {
            name: self._checked(raw, name, {**_IMAGE_KEYS, "packages": list})
            for name, raw in top.get("images", {}).items()
        }
        listed: dict[str, object] = {
            name: {} for entry in tables.values() for name in entry.get("packages", ())
        }
        carries = {
            name: self._series(name, raw, has_default_folder=bool(tables))
            for name, raw in (listed | top.get("packages", {})).items()
        }
        in_images = [name for name, each in carries.items() if not each.package.hosts_only]
        if not tables:
            name = short_name(top.get("base", "")) or next(iter(in_images), "")
            return Project(
                self._path, (self._image(name, top, [carries[n] for n in in_images]),), (*carries.values(),)
            )
        for key in top.keys() & _IMAGE_KEYS.keys():
            raise self._error(f"`{key}` belongs in an image's table, as there are `images`", key)
        for name in set(in_images) ^ listed.keys():
            what = "is hosts-only, but an image lists it" if name in listed else "is in no image's `packages`"
            raise self._error(f"the package {name} {what}", name)
        images = []
        for name, entry in tables.items():
            if (
                not re.fullmatch(r"\w[\w.-]*", name, re.A)
                or not entry.get("base")
                or not entry.get("packages")
            ):
                raise self._error(f"the image {name!r} needs a plain name, `base` and `packages`", name)
            images.append(
                self._image(name, entry, [carries[each] for each in entry["packages"]], is_listed=True)
            )
        self._refuse_twice([key for image in images for key in image.keys], "the key", "keys")
        self._refuse_twice([i.repository for i in images if i.repository], "the repository", "repository")
        return Project(self._path, (*images,), (*carries.values(),))

    def _refuse_twice(self, names: list[str], what: str, key: str, table: str = "") -> None:
        for name in (name for name, count in Counter(names).items() if count > 1):
            raise self._error(f"{what} {name} is given twice", key, table)

    def _image(
        self, name: str, entry: dict[str, Any], carries: list[SeriesSetting], is_listed: bool = False
    ) -> Image:
        self._refuse_twice([each.package.name for each in carries], "a series for", "packages", name)
        files = entry.get("values", {})
        values = {
            self._path.parent / file: tuple(paths)
            for file, paths in self._checked(files, name, dict.fromkeys(files, list)).items()
        }
        keys = tuple(key.strip() for key in entry.get("keys", ()))
        base, repository = entry.get("base", ""), entry.get("repository", "")
        return Image(name, base, repository, (*carries,), keys, values, self._path, is_listed=is_listed)

    def _series(self, name: str, raw: object, *, has_default_folder: bool) -> SeriesSetting:
        entry = self._checked(raw, name, _PACKAGE_KEYS)
        folder = entry.pop("patches", "") or (f"patches/{name}" if has_default_folder else "")
        if not folder:
            raise self._error(f"the package {name} needs `patches`, its folder", name)
        if entry.get("upstream") and ":" not in entry["upstream"]:
            entry["upstream"] = str(self._path.parent / Path(entry["upstream"]).expanduser())
        package = entry.pop("package", name)
        options: dict[str, Any] = {
            key.replace("-", "_"): tuple(value) if isinstance(value, list) else value
            for key, value in entry.items()
        }
        return SeriesSetting(name, Package(package, **options), self._path.parent / folder)


def with_bases(path: Path, bases: Mapping[str, str]) -> bytes:
    """Return the settings file with another `base` for each named image, and every other byte as it is."""
    import tomlkit

    text = files.read_text(path)
    mark = "\ufeff" * text.startswith("\ufeff")
    document: Any = tomlkit.parse(text.removeprefix(mark))
    top = document["tool"][TABLE]
    for name, base in bases.items():
        table = top["images"][name] if top.get("images") else top
        if table["base"] != base:
            is_literal = table["base"].as_string().startswith("'") and "'" not in base
            table["base"] = tomlkit.string(base, literal=is_literal)
    return (mark + tomlkit.dumps(document)).encode()
