"""Starting an image's Python under podman, docker or buildah."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..documents import Json
from ..errors import PatchkitError
from ..oci.reference import LOCAL_TRANSPORTS, is_repository_path
from ..runtime import process
from ..urls import is_loopback
from .asking import NoAnswer, ask

_DESCRIPTORS = ("--ulimit", "nofile=4096:4096")  # haproxy needs 2,076
_PULL_SECONDS = 1800


def ask_image(image: str, platform: str, python: str, request: Json) -> Json:
    """Use the first engine that can start the image: an installed podman may lack working cgroups."""
    if image.startswith("-"):
        raise PatchkitError(f"{image} is not an image")
    failures = []
    with _nameable(image) as name:
        engines = _engines(name, platform, python, request)
        for engine in filter(shutil.which, engines):
            try:
                return engines[engine]()
            except NoAnswer as error:
                failures.append(error.message.replace(name, image))
    message = "\n".join(failures) or "found none of podman, docker and buildah"
    raise PatchkitError(message, where=image, hint="--run 'PREFIX' runs the checks behind any other command")


@contextmanager
def _nameable(image: str) -> Iterator[str]:
    """Yield the image, through a link if need be. Engines name it after its path, and refuse capitals."""
    transport, _, rest = image.partition(":")
    path, colon, tag = rest.partition(":")
    if transport not in LOCAL_TRANSPORTS or not os.path.exists(path) or is_repository_path(path.lstrip("/")):
        yield image
        return
    folder = tempfile.gettempdir()
    link = Path(folder if is_repository_path(folder[1:]) else "/tmp", f"patchkit-{os.urandom(8).hex()}")
    link.symlink_to(Path(path).absolute())
    try:
        yield f"{transport}:{link}{colon}{tag}"
    finally:
        link.unlink()


def _engines(image: str, platform: str, python: str, request: Json) -> dict[str, Callable[[], Json]]:
    """Return, for each engine that takes such an image, the function that asks through it."""
    chosen = [f"--platform={platform}"] if platform else []
    host = image.removeprefix("docker://").partition("/")[0]
    plain_http = ["--tls-verify=false"] if is_loopback(host) and host != "localhost" else []
    run = ["run", "--rm", "-i", "--network=none", *_DESCRIPTORS, *chosen, f"--entrypoint={python}"]

    def buildah() -> Json:
        start = ["buildah", "from", "--quiet", *_DESCRIPTORS, *chosen, *plain_http, image]
        created = process.run(start, timeout=_PULL_SECONDS, check=False)
        if created.returncode:
            raise NoAnswer(f"buildah could not get the image: {process.last_words(created)}")
        container = created.stdout.strip()
        try:
            return ask(["buildah", "run", "--isolation=chroot", container, "--", python], request)
        finally:
            process.run(["buildah", "rm", container], check=False)

    engines: dict[str, Callable[[], Json]] = {
        # A tag that podman pulled earlier may have moved since.
        "podman": lambda: ask(["podman", *run, *plain_http, "--pull=newer", image], request),
        "docker": lambda: ask(["docker", *run, image.removeprefix("docker://")], request),
        "buildah": buildah,
    }
    if image.partition(":")[0] in LOCAL_TRANSPORTS:
        del engines["docker"]  # it would look for that name on Docker Hub
    return engines
