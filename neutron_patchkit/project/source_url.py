"""The web address of the repository that holds a project."""

import os
import re
from pathlib import Path

from ..errors import PatchkitError
from ..runtime import process

_LOGIN, _HOST, _PATH = r"(?:[^/]*@)?", r"(?P<host>[\w.-]+)", r"(?P<path>[\w.~/-]+?)(?:\.git)?/*"
_REMOTES = (
    rf"https?://{_LOGIN}{_HOST}(?P<port>:\d+)?/{_PATH}(?:[?#][^@]*)?",
    rf"(?:ssh|git)://{_LOGIN}{_HOST}(?::\d+)?/{_PATH}",
    rf"{_LOGIN}{_HOST}:(?!//)/?{_PATH}",
)


def source_url(folder: Path) -> str:
    """Return the address, with no login, or "" if none is known.

    The pipeline's variables come first, as a job may have no git. A clone of the same repository gives
    the same text by any protocol, so that it builds the same digest.
    """
    server, name = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    remote = f"{server}/{name}" if server and name else os.environ.get("CI_PROJECT_URL") or _origin(folder)
    for form in _REMOTES:
        if found := re.fullmatch(form, remote.strip(), re.A):
            return f"https://{found['host'].lower()}{found.groupdict().get('port') or ''}/{found['path']}"
    return ""


def _origin(folder: Path) -> str:
    try:
        return process.run(["git", "-C", str(folder), "config", "--local", "remote.origin.url"]).stdout
    except PatchkitError:  # no git, no clone or no origin
        return ""
