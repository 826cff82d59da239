"""Where pip would look for releases, going by its config files and environment variables."""

import configparser
import os
import sys
from typing import NamedTuple

from ..errors import PatchkitError

_SECTIONS = ("global", "install", "download")
"""The weakest first. A mirror that is set for either command counts."""
_ALIASES = {"pypi-url": "index-url"}
_YES, _NO = ("y", "yes", "t", "true", "on", "1"), ("n", "no", "f", "false", "off", "0")


class Setting(NamedTuple):
    value: str
    where: str
    """The variable, or the option and its file. Unlike the value, it never holds a password."""


class PipSettings(NamedTuple):
    indexes: list[Setting]
    """The main index, then the extra ones."""
    cert: str
    proxy: str


def read_pip_settings(default_index: str) -> PipSettings:
    """Return the settings in force. Fails if they forbid using an index."""
    options = _options()
    if no_index := options.get("no-index"):
        if no_index.value.lower() not in (*_YES, *_NO):
            raise PatchkitError("must be true or false", where=no_index.where)
        if no_index.value.lower() in _YES:
            hint = "give the path of a wheel or sdist as the tree, or set PIP_NO_INDEX=false"
            raise PatchkitError("pip is set to use no package index", where=no_index.where, hint=hint)
    unset = Setting("", "")
    extra = options.get("extra-index-url", unset)
    indexes = [options.get("index-url", Setting(default_index, "the default index"))]
    # A folder of extra wheels replaces no index, so passing over it sends no request elsewhere.
    served = [address for address in extra.value.split() if not address.lower().startswith(("file:", "/"))]
    indexes += [Setting(address, extra.where) for address in served]
    for index in indexes:
        if not index.value.lower().startswith(("http://", "https://")) or len(index.value.split()) > 1:
            raise PatchkitError("an index must be one http:// or https:// address", where=index.where)
    cert = os.path.expanduser(options.get("cert", unset).value)
    return PipSettings(indexes, cert, options.get("proxy", unset).value)


def _options() -> dict[str, Setting]:
    """Return the setting that wins for each option. As in pip, a section outranks the order of the files."""
    sections: dict[str, dict[str, Setting]] = {name: {} for name in _SECTIONS}
    for path in filter(os.path.exists, _config_files()):
        parser = _parse(path)
        for section in filter(parser.has_section, _SECTIONS):
            for name, value in parser.items(section):
                sections[section][_option_name(name)] = Setting(value, f"{name} in {path}")
    environment = {
        _option_name(name.removeprefix("PIP_")): Setting(value.strip(), name)
        for name, value in os.environ.items()
        if name.startswith("PIP_")
    }
    ranked = (*sections.values(), environment)
    return {name: setting for options in ranked for name, setting in options.items() if setting.value}


def _option_name(written: str) -> str:
    name = written.lower().replace("_", "-").removeprefix("--")
    return _ALIASES.get(name, name)


def _config_files() -> list[str]:
    """Return pip's global, user, site and PIP_CONFIG_FILE files, the weakest first."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    if sys.platform == "darwin":
        shared = ["/Library/Application Support"]
        own = "~/Library/Application Support"
        own = own if os.path.isdir(os.path.expanduser(f"{own}/pip")) else "~/.config"
    else:
        shared = (os.environ.get("XDG_CONFIG_DIRS", "").strip() or "/etc/xdg").split(os.pathsep)
        own = os.environ.get("XDG_CONFIG_HOME", "").strip() or "~/.config"
    users = [] if os.path.exists(named) else ["~/.pip", f"{own}/pip"]
    folders = [*(f"{folder}/pip" for folder in shared), "/etc", *users, sys.prefix]
    return [*(os.path.expanduser(f"{folder}/pip.conf") for folder in folders), named]


def _parse(path: str) -> configparser.RawConfigParser:
    """Return a config file's content. The parser's own errors quote lines, which may hold a password."""
    parser = configparser.RawConfigParser()
    try:
        with open(path, encoding="utf-8-sig") as stream:
            parser.read_file(stream)
    except OSError as error:
        raise PatchkitError(f"cannot read pip's settings: {error.strerror}", where=path) from None
    except (configparser.Error, UnicodeDecodeError) as error:
        message = f"not a valid pip config file ({type(error).__name__})"
        raise PatchkitError(message, where=path, hint="`pip config list` shows the fault") from None
    return parser
