"""Image names, spelled as skopeo does."""

import re
from pathlib import Path
from typing import NamedTuple

from ..errors import PatchkitError
from ..fs.streams import DIGEST
from ..urls import without_login

LOCAL_TRANSPORTS = ("oci", "oci-archive", "docker-archive")
_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9-]*(?:\.[A-Za-z0-9-]+)*|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?"
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_NAME = re.compile(
    rf"({_COMPONENT}(?:/{_COMPONENT})*)(?::(\w[\w.-]{{0,127}}))?(?:@({DIGEST.pattern}))?", re.A
)
_LONGEST = 1024
_LONGEST_PATH = 240


class Reference(NamedTuple):
    """An image in a registry."""

    host: str
    path: str
    tag: str = ""
    digest: str = ""

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    def __str__(self) -> str:
        return self.repository + _suffix(self.tag, self.digest)


class LocalReference(NamedTuple):
    """An image in a layout or an archive."""

    transport: str
    path: Path
    tag: str = ""
    digest: str = ""

    def __str__(self) -> str:
        return f"{self.transport}:{self.path}{_suffix(self.tag, self.digest)}"

    def selects(self, stored_name: str) -> bool:
        """Tell whether this reference picks the named image.

        The tag `1` also picks `localhost/x:1`, and no tag picks every image.
        """
        return not self.tag or f"/{stored_name}".endswith((f"/{self.tag}", f":{self.tag}"))


def _suffix(tag: str, digest: str) -> str:
    return (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")


def _names_host(text: str) -> bool:
    host, slash, _ = text.partition("/")
    is_dotted = host == "localhost" or "." in host or ":" in host
    return bool(slash and is_dotted and len(text) < _LONGEST and re.fullmatch(_HOST, host))


def is_repository_path(text: str) -> bool:
    """Tell whether `text` could follow a registry's host in an image's name."""
    return len(text) < _LONGEST_PATH and bool(re.fullmatch(rf"{_COMPONENT}(?:/{_COMPONENT})*", text))


def is_image(text: str) -> bool:
    """Tell whether the text names an image.

    A bare name needs a host and a tag or digest, so that a mistyped folder never reaches the network.
    """
    if text.startswith(("docker://", *(f"{transport}:" for transport in LOCAL_TRANSPORTS))):
        return True
    return _names_host(text) and ":" in text.partition("/")[2]


def parse_image(text: str, folder: Path = Path()) -> Reference | LocalReference:
    transport, _, rest = text.partition(":")
    if transport not in LOCAL_TRANSPORTS:
        return parse_reference(text)
    digest = re.search(rf"@({DIGEST.pattern})$", rest)
    path, _, tag = rest[: digest.start() if digest else None].partition(":")
    if not path or "\0" in path:
        raise PatchkitError(f"expected a path after {transport}:")
    return LocalReference(transport, folder / path, tag, digest[1] if digest else "")


def parse_reference(text: str) -> Reference:
    name = text.removeprefix("docker://")
    if not _names_host(name) and name != text:
        name = f"docker.io/{name}"
    host, _, rest = name.partition("/")
    found = _NAME.fullmatch(rest) if _names_host(name) else None
    if not found:
        hint = "expected host/name:tag@sha256:… in lower case, oci:DIR:TAG or oci-archive:FILE"
        raise PatchkitError(f"{without_login(text)!r} is not an image reference", hint=hint)
    path, tag, digest = found.groups("")
    if host in ("docker.io", "index.docker.io"):
        host, path = "docker.io", path if "/" in path else f"library/{path}"
    return Reference(host, path, tag, digest)
