"""Logins as docker and podman store them."""

import base64
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..documents import Json, dig, parse_json
from ..errors import PatchkitError
from ..fs import files
from ..runtime import process
from .reference import Reference

IDENTITY_TOKEN = "<token>"
"""The user name with which helpers mark a secret as an OAuth refresh token."""
_DOCKER_HUB = "https://index.docker.io/v1/"


class Login(NamedTuple):
    user: str
    secret: str

    def __repr__(self) -> str:
        return "Login(…)"


def _auth_files() -> Iterator[Path]:
    home, environment = os.path.expanduser("~"), os.environ
    if explicit := environment.get("REGISTRY_AUTH_FILE"):
        yield Path(explicit)
    if runtime := environment.get("XDG_RUNTIME_DIR"):
        yield Path(runtime, "containers/auth.json")
    else:
        yield Path(f"/run/containers/{os.getuid()}/auth.json")
    yield Path(environment.get("XDG_CONFIG_HOME") or f"{home}/.config", "containers/auth.json")
    yield Path(environment.get("DOCKER_CONFIG") or f"{home}/.docker", "config.json")


def find_login(reference: Reference) -> Login | None:
    for path in _auth_files():
        if os.access(path, os.R_OK):
            config = parse_json(files.read_text(path).encode().strip() or "{}", path, dict)
            if login := _login_in(config, reference, path):
                return login
    return None


def _login_in(config: Json, reference: Reference, where: Path) -> Login | None:
    server = _DOCKER_HUB if reference.host == "docker.io" else reference.host
    if helper := dig(config, "credHelpers", dict, where).get(server):
        return _ask_helper(str(helper), server)
    entries = {_plain_key(key): entry for key, entry in dig(config, "auths", dict, where).items()}
    scope = reference.repository
    while scope:
        if login := _stored_login(entries.get(scope), where):
            return login
        scope = scope.rpartition("/")[0]
    helper = dig(config, "credsStore", str, where)
    return _ask_helper(helper, server) if helper else None


def _plain_key(key: str) -> str:
    if "://" in key:
        key = key.partition("://")[2].partition("/")[0]
    return re.sub(r"^(?:index|registry-1)\.(?=docker\.io)", "", key.rstrip("/"))


def _stored_login(entry: object, where: Path) -> Login | None:
    if token := dig(entry, "identitytoken", str, where):
        return Login(IDENTITY_TOKEN, token)
    try:
        user, _, secret = base64.b64decode(dig(entry, "auth", str, where)).decode().partition(":")
    except ValueError:
        raise PatchkitError("an auth entry is not valid base64", where=where, hint="log in again") from None
    user, secret = user or dig(entry, "username", str, where), secret or dig(entry, "password", str, where)
    return Login(user, secret) if secret else None


def _ask_helper(helper: str, server: str) -> Login | None:
    program = f"docker-credential-{helper}"
    if not re.fullmatch(r"[\w.-]+", helper, re.A):
        raise PatchkitError(f"{helper!r} is not the name of a credential helper")
    done = process.run([program, "get"], stdin=server, check=False)
    if done.returncode:
        if "not found" in (done.stdout + done.stderr).lower():
            return None
        raise PatchkitError(f"{program} failed", hint=f"run `echo {server} | {program} get` to see why")
    answer = parse_json(done.stdout, program, dict)
    secret = dig(answer, "Secret", str, program)
    return Login(dig(answer, "Username", str, program), secret) if secret else None


def find_cas(host: str) -> list[str]:
    """Return the certificates of every private CA that podman or docker has for this host."""
    roots = (os.path.expanduser("~/.config/containers"), "/etc/containers", "/etc/docker")
    folders = [Path(root, "certs.d", host) for root in roots if os.access(f"{root}/certs.d/{host}", os.R_OK)]
    return [str(path) for folder in folders for path in sorted(folder.glob("*.crt"))]
