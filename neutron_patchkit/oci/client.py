"""Authenticated requests to one repository of a registry."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from .. import limits
from ..documents import dig, parse_json
from ..errors import PatchkitError, TransientError
from ..fs import streams
from ..net import http
from ..urls import is_loopback, redact
from .credentials import IDENTITY_TOKEN, Login, find_cas, find_login
from .manifest import DOCKER, OCI
from .reference import Reference
from .scopes import Scopes

_ACCEPTED = ", ".join(kind for family in (OCI, DOCKER) for kind in family[:2])


class Client:
    def __init__(self, reference: Reference, actions: str = "pull", also_pull: Sequence[str] = ()) -> None:
        self.reference = reference
        self._scopes = Scopes(reference.path, actions, also_pull)
        self._lock = Lock()

    @cached_property
    def _session(self) -> http.Session:
        host = self.reference.host
        address = "registry-1.docker.io" if host == "docker.io" else host
        ca_files = find_cas(host)
        secure = http.Session(f"https://{address}/v2/", ca_files=ca_files)
        if host in os.environ.get("PATCHKIT_PLAIN_HTTP", "").replace(",", " ").split():
            return http.Session(f"http://{address}/v2/", ca_files=ca_files)
        if is_loopback(host):
            plain = http.Session(f"http://{address}/v2/", ca_files=ca_files)
            return secure if plain.is_answered_in_tls() else plain
        return secure

    @cached_property
    def _login(self) -> Login | None:
        return find_login(self.reference)

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        """Send a request to the registry.

        `path` is relative to the repository, or a full URL. A 401 is answered anew, as tokens expire.
        """
        with self._lock:
            session = self._session
        url = urljoin(f"{session.home}{self.reference.path}/", path)
        for attempts_left in (2, 1, 0):
            used = session.authorization
            response = session.request(method, url, stream=True, **options)
            # A challenge from wherever we were redirected to is not the registry's.
            is_challenge = response.status_code == 401 and http.origin(response.url) == http.origin(
                session.home
            )
            if not is_challenge or not attempts_left:
                break
            with self._lock:
                if session.authorization == used:
                    session.authorization = self._answer(response)
            if session.authorization == used:
                break
            response.close()
        return response

    def get(self, path: str) -> requests.Response:
        return self.request("GET", path, headers={"Accept": _ACCEPTED, "Accept-Encoding": "identity"})

    def body(self, response: requests.Response, limit: int) -> Iterator[bytes]:
        if response.status_code != 200:
            raise self.failure(response)
        return http.chunks(response, limit)

    def manifest_in(self, response: requests.Response) -> bytes:
        """Return a tag's manifest, for which only the digest sent with it can vouch."""
        data = b"".join(self.body(response, limits.DOCUMENT_BYTES))
        if announced := response.headers.get("Docker-Content-Digest"):
            if not streams.DIGEST.fullmatch(announced):
                raise TransientError("the digest sent with the manifest is malformed", where=self.reference)
            streams.drain(streams.verified([data], announced, self.reference, TransientError))
        return data

    def failure(self, response: requests.Response) -> PatchkitError:
        hint = ""
        if response.status_code in (401, 403):
            advice = "the stored login was refused, or lacks access" if self._login else "no login was found"
            hint = (
                f"{advice}: run `podman login {self.reference.host}` or `docker login {self.reference.host}`"
            )
        body = b""
        with suppress(PatchkitError), http.transfer(response.url):
            body = next(response.iter_content(4096), b"")
        error = http.failure(response, hint=hint)
        # Only the code: a server's free text may echo a header.
        if code := re.search(rb'"code": ?"([A-Z_]{1,40})"', body):
            error.message += f" ({code[1].decode().lower().replace('_', ' ')})"
        return error

    def _answer(self, challenged: requests.Response) -> str:
        challenge, login = challenged.headers.get("WWW-Authenticate", ""), self._login
        if not challenge.lower().startswith("bearer"):
            return http.basic(*login) if login else ""
        fields = {
            key.lower(): quoted or bare
            for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]*))', challenge)
        }
        realm, home = fields.get("realm", ""), self._session.home
        with http.transfer(realm):
            stays_local = home.startswith("http:") and urlsplit(realm).hostname == urlsplit(home).hostname
            both_loopback = is_loopback(self.reference.host) and is_loopback(urlsplit(realm).hostname or "")
        if not (realm.startswith("https://") or stays_local or both_loopback):
            raise PatchkitError(
                f"the token service {redact(realm)!r} does not use HTTPS", where=self.reference.host
            )
        self._scopes.add(fields.get("scope", ""))
        *wider, narrowest = self._scopes.choices()
        for scopes in wider:
            try:
                return self._bearer(realm, fields.get("service"), scopes)
            except TransientError:
                raise
            except PatchkitError:
                continue  # some services refuse the whole request over one scope
        return self._bearer(realm, fields.get("service"), narrowest)

    def _bearer(self, realm: str, audience: str | None, scopes: list[str]) -> str:
        """Return an Authorization header with a new token for `scopes`."""
        login, query = self._login, {"service": audience, "scope": scopes}
        with http.Session(realm, ca_files=self._session.ca_files) as service:
            if login and login.user == IDENTITY_TOKEN:
                grant = {
                    "grant_type": "refresh_token",
                    "refresh_token": login.secret,
                    "client_id": "patchkit",
                }
                form = {**query, **grant, "scope": " ".join(scopes)}
                response = service.post(realm, data=form, stream=True, allow_redirects=False)
            else:
                service.authorization = http.basic(*login) if login else ""
                response = service.get(realm, params=query, stream=True)
            if response.status_code != 200:
                raise self.failure(response)
            where = redact(realm)
            answer = parse_json(b"".join(http.chunks(response, limits.DOCUMENT_BYTES)), where, dict)
        token = dig(answer, "token", str, where) or dig(answer, "access_token", str, where)
        if not re.fullmatch(r"[!-~]+", token):
            raise PatchkitError("the token service gave no usable token", where=where)
        self._scopes.granted(scopes)
        return f"Bearer {token}"
