"""The Debian package that owns the files."""

import hashlib
import re
import shutil
from typing import NamedTuple

from ..runtime import process


class Debian(NamedTuple):
    name: str = ""
    version: str = ""
    is_held: bool = False


def is_available() -> bool:
    return bool(shutil.which("dpkg-query"))


def owner_of(path: str) -> Debian:
    """Return the package that owns the path. Empty if none does, or the host has no dpkg."""
    if not is_available():
        return Debian()
    search = process.run(["dpkg-query", "--search", "--", re.sub(r"[*?[\\]", r"\\\g<0>", path)], check=False)
    owner = re.search(r"^([a-z0-9][a-z0-9+.:-]*): /", search.stdout, re.M)
    if not owner:
        return Debian()
    shown = process.run(["dpkg-query", "--show", "--showformat=${Version} ${Status}", "--", owner[1]])
    version, selection, *_ = shown.stdout.split()
    return Debian(owner[1], version, selection == "hold")


def set_hold(name: str, held: bool) -> None:
    """Hold or release the package, as `apt-mark` does."""
    process.run(["dpkg", "--set-selections"], stdin=f"{name} {'hold' if held else 'install'}\n")


def shipped_md5(name: str, path: str) -> str:
    """Return the package's checksum of the file at `path`, or nothing if it has none."""
    sums = process.run(["dpkg-query", "--control-show", name, "md5sums"], check=False).stdout
    rows = (line.partition("  ") for line in sums.splitlines())
    return next((digest for digest, _, listed in rows if listed == path.lstrip("/")), "")


def has_shipped(name: str, path: str, data: bytes) -> bool:
    """Whether the package installed these very bytes at `path`."""
    return hashlib.md5(data, usedforsecurity=False).hexdigest() == shipped_md5(name, path)
