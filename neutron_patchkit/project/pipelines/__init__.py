"""The pipeline that builds, tests and publishes a project's images, for GitLab or GitHub."""

import json
import os
import re
from collections.abc import Collection
from importlib import resources
from pathlib import Path

from ... import limits
from ...errors import PatchkitError
from ...fs import files

GITLAB = ".gitlab-ci.yml"
GITLAB_INCLUDE = ".gitlab/patchkit.yml"
"""Where the jobs go if the repository has a pipeline of its own."""
_GITHUB = ".github/workflows/patchkit.yml"
_TEMPLATES = {
    "gitlab": {GITLAB: "gitlab.yml"},
    "github": {_GITHUB: "github.yml", ".github/patchkit/action.yml": "github-action.yml"},
}
_RUNNABLE = ("linux/amd64", "linux/arm64")


def pipeline_files(
    folder: Path, ci: str | None, registry: str, base_tag: str, platforms: Collection[str]
) -> dict[Path, bytes]:
    """Return the pipeline's files that `folder` lacks. `registry` is the host to log in to."""
    ci = ci or _likely_service(folder, registry)
    if ci not in _TEMPLATES:
        raise PatchkitError(f"there is no pipeline for {ci}", hint=f"give {' or '.join(_TEMPLATES)}")
    templates = _TEMPLATES[ci]
    if (
        ci == "gitlab"
        and os.path.lexists(folder / GITLAB)
        and not _mentions(folder / GITLAB, b"patchkit build")
    ):
        templates = {GITLAB_INCLUDE: templates[GITLAB]}
    is_series = re.fullmatch(r"\d{4}\.\d|zed", base_tag)
    runnable = [each for each in _RUNNABLE if any(name.startswith(each) for name in platforms)]
    values = {
        "REGISTRY": registry,
        "BRANCH": f"stable/{base_tag}" if is_series else "main",
        "PLATFORMS": json.dumps(runnable or _RUNNABLE[:1]),
    }

    def filled(template: str) -> bytes:
        text = resources.files(__name__).joinpath(template).read_text("utf-8")
        return re.sub(r"@([A-Z]+)@", lambda found: values[found[1]], text).encode()

    return {
        folder / name: filled(each) for name, each in templates.items() if not os.path.lexists(folder / name)
    }


def _likely_service(folder: Path, registry: str) -> str:
    """Guess the CI service from a pipeline that is there, then the git remote, then the registry."""
    if (folder / _GITHUB).exists():
        return "github"
    if (folder / GITLAB).exists() or _mentions(folder / ".git/config", b"gitlab"):
        return "gitlab"
    is_on_github = (folder / ".github").is_dir() or _mentions(folder / ".git/config", b"github")
    return "github" if is_on_github or registry == "ghcr.io" else "gitlab"


def _mentions(path: Path, word: bytes) -> bool:
    return path.is_file() and word in files.read_bytes(path, limits.DOCUMENT_BYTES)
