"""[tool.neutron-patchkit] in pyproject.toml."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import PatchkitError, own_errors
from ..fs import files
from ..fs.edits import splice
from ..patch.model import Package, Series
from ..patch.series import load_series
from ..trees import Tree, TreeLike, open_tree

TABLE = "neutron-patchkit"
_TOP_KEYS = {"base": str, "repository": str, "packages": dict}
_PACKAGE_KEYS = {
    "patches": str,
    "distribution": str,
    "exclude": list,
    "versions": str,
    "upstream": str,
    "restart": list,
    "hosts-only": bool,
}
_TYPE_NAMES = {str: "a string", dict: "a table", list: "a list of strings", bool: "true or false"}


@dataclass(frozen=True)
class Settings:
    path: Path | None = None
    base: str = ""
    repository: str = ""
    """Where our builds are published."""
    packages: Mapping[str, Package] = field(default_factory=dict)
    folders: Mapping[str, Path] = field(default_factory=dict)

    def package(self, name: str | None = None) -> Package:
        """The entry called `name`, or the only one. A name that has no entry gets the defaults."""
        if name:
            return self.packages.get(name) or Package(name)
        if len(self.packages) != 1:
            raise PatchkitError("say which package with --package", hint=self._choices())
        return next(iter(self.packages.values()))

    def series(self, package: str | None = None, patches: files.StrPath | None = None) -> list[Series]:
        """The series of one package, or of all that are patched in the image."""
        if patches is not None:
            in_image = self.in_image()
            return [
                self._load(patches, self.package(package or (in_image[0] if len(in_image) == 1 else None)))
            ]
        names = [package] if package else self.in_image()
        if not names or names[0] not in self.packages:
            what = f"no settings for the package {package}" if package else "no package to patch"
            raise PatchkitError(what, where=self.path or "", hint=self._choices())
        return [self._load(self.folders[name], self.packages[name]) for name in names]

    def _load(self, folder: files.StrPath, package: Package) -> Series:
        return replace(load_series(folder, package), settings_folder=self.path and self.path.parent)

    def tree(self, spec: TreeLike | None = None) -> Tree:
        """The tree that `spec` names, or the base. Our own override never passes for a base."""
        if spec is None and not self.base:
            raise PatchkitError("no tree was given, and the settings name no `base`", where=self.path or "")
        tree = (
            open_tree(self.base, self.path.parent if self.path else ".") if spec is None else open_tree(spec)
        )
        tree.refuse_override(self.repository, self.base)
        return tree

    def in_image(self) -> list[str]:
        """The packages that are patched in the image."""
        return [name for name, package in self.packages.items() if not package.hosts_only]

    def _choices(self) -> str:
        if self.packages:
            return f"the settings have: {', '.join(self.packages)}"
        return f'give --patches DIR --package NAME, or set patches = "DIR" in [tool.{TABLE}.packages.NAME]'


@own_errors()
def load_settings(start: files.StrPath = ".") -> Settings:
    """The settings in the nearest pyproject.toml that has any. They are empty if none has."""
    start = Path(start)
    for up, _ in enumerate([start, *start.resolve().parents]):
        path = start.joinpath(*[".."] * up, "pyproject.toml")
        # Another project's file is none of our business, even if it is broken.
        data = files.read_bytes(path, limits.DOCUMENT_BYTES) if path.is_file() else b""
        if re.search(rb"neutron[-_]patchkit", data.replace(b"\0", b"")):
            text = files.read_text(path)
            tools = _parse(text, path).get("tool")
            if isinstance(tools, dict) and "neutron_patchkit" in tools:
                raise PatchkitError(
                    f"the table is spelled [tool.{TABLE}]", where=_place(path, text, "neutron_patchkit")
                )
            if isinstance(tools, dict) and TABLE in tools:
                return _read(tools[TABLE], path, text)
    return Settings()


def settings_of(series: Series) -> Settings:
    """The settings that a series was loaded through, or else those above its folder."""
    return load_settings(series.settings_folder or series.folder)


def _parse(text: str, path: Path) -> dict[str, Any]:
    import tomli

    try:
        return tomli.loads(text.removeprefix("\ufeff"))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise PatchkitError(f"not valid TOML: {error}", where=path) from None


def _place(path: Path, text: str, key: str) -> str:
    start = max(text.find(f"tool.{TABLE}"), 0)
    found = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=\].]", re.M).search(
        text, text.rfind("\n", 0, start) + 1
    )
    return f"{path}:{len(text[: found.end()].splitlines())}" if found else str(path)


def _check(table: object, name: str, keys: Mapping[str, type], path: Path, text: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise PatchkitError(f"{name} must be a table", where=_place(path, text, name))
    for key, value in table.items():
        if key not in keys:
            raise PatchkitError(
                f"unknown key {key}", where=_place(path, text, key), hint=f"known here: {', '.join(keys)}"
            )
        items = value if isinstance(value, list) else [value] if isinstance(value, str) else []
        if not isinstance(value, keys[key]) or not all(
            isinstance(item, str) and "\0" not in item for item in items
        ):
            raise PatchkitError(f"{key} must be {_TYPE_NAMES[keys[key]]}", where=_place(path, text, key))
    return {key: value.strip() if isinstance(value, str) else value for key, value in table.items()}


def _read(table: object, path: Path, text: str) -> Settings:
    top = _check(table, TABLE, _TOP_KEYS, path, text)
    packages, folders = {}, {}
    for name, raw in top.get("packages", {}).items():
        entry = _check(raw, name, _PACKAGE_KEYS, path, text)
        if not entry.get("patches"):
            raise PatchkitError(
                f"the package {name} needs `patches`, its folder", where=_place(path, text, name)
            )
        folders[name] = path.parent / entry.pop("patches")
        if entry.get("upstream") and ":" not in entry["upstream"]:
            entry["upstream"] = str(path.parent / Path(entry["upstream"]).expanduser())
        options: dict[str, Any] = {
            k.replace("-", "_"): tuple(v) if isinstance(v, list) else v for k, v in entry.items()
        }
        packages[name] = Package(name, **options)
    return Settings(path, top.get("base", ""), top.get("repository", ""), packages, folders)


def with_base(path: Path, base: str) -> bytes:
    """The settings file with another `base`, and every other byte as it is."""
    import json

    text = files.read_text(path)
    wanted = _parse(text, path)
    if wanted["tool"][TABLE].get("base") == base:
        return text.encode()
    wanted["tool"][TABLE]["base"] = base
    for found in re.finditer(r"""\bbase["']?\s*=\s*("[^"\n]*"|'[^'\n]*')""", text):
        literal = (
            f"'{base}'" if found[1][0] == "'" and "'" not in base else json.dumps(base, ensure_ascii=False)
        )
        edited = splice(text, [(*found.span(1), literal)])
        with suppress(PatchkitError):
            if _parse(edited, path) == wanted:
                return edited.encode()
    raise PatchkitError(
        "found no `base` to move", where=path, hint=f'write base = "…" on one line under [tool.{TABLE}]'
    )
