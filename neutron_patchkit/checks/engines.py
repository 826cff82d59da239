"""Starting an image's Python under podman, docker or buildah."""

import shutil
from collections.abc import Callable

from ..documents import Json
from ..errors import PatchkitError
from ..oci.reference import LOCAL_TRANSPORTS
from ..runtime import process
from ..urls import is_loopback
from .asking import NoAnswer, ask

_DESCRIPTORS = ("--ulimit", "nofile=4096:4096")  # haproxy needs 2,076
_PULL_SECONDS = 1800


def ask_image(image: str, platform: str, python: str, request: Json) -> Json:
    """Use the first engine that can start the image: an installed podman may lack working cgroups."""
    if image.startswith("-"):
        raise PatchkitError(f"{image} is not an image")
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
    failures = []
    for name in filter(shutil.which, engines):
        try:
            return engines[name]()
        except NoAnswer as error:
            failures.append(error.message)
    message = "\n".join(failures) or "found none of podman, docker and buildah"
    raise PatchkitError(message, where=image, hint="--run 'PREFIX' runs the checks behind any other command")
