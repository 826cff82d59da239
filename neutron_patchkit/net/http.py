"""HTTP with timeouts, bounded retries, and credentials that stay with their host."""

import os
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import BadStatusLine
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from ..errors import PatchkitError, TransientError
from ..fs.streams import CHUNK, bounded
from ..urls import is_loopback, redact
from . import tls

_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)
"""OpenSSL's codes for a certificate that leads to no trusted CA."""


def origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


class _Adapter(requests.adapters.HTTPAdapter):
    """Verifies every host against all of our CAs, where requests would take one bundle."""

    def __init__(self, ca_files: Sequence[str]) -> None:
        super().__init__(pool_maxsize=32)
        self._ca_files = ca_files

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, True, cert)
        if host["scheme"] == "https":
            pool["ssl_context"] = tls.context_with(self._ca_files)
        return host, pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Leave verifying to the pool's context. requests would load a bundle anew for each connection."""

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.lower().startswith("https:"):
            options["proxy_ssl_context"] = tls.context_with(self._ca_files)
        return super().proxy_manager_for(proxy, **options)


class Session(requests.Session):
    """Sends `authorization` to the origin of `home` and nowhere else. Also trusts `ca_files`."""

    def __init__(self, home: str, *, authorization: str = "", ca_files: Sequence[str] = ()) -> None:
        super().__init__()
        self.home = home
        self.authorization = authorization
        self.ca_files = ca_files
        self.trust_env = not is_loopback(urlsplit(home).hostname or "")  # a proxy cannot reach our loopback
        self.auth = self._authorize  # setting it also keeps requests from using ~/.netrc
        self.headers["User-Agent"] = "neutron-patchkit"
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(ca_files))

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.pop("Authorization", None)
        if self.authorization and origin(str(request.url)) == origin(self.home):
            request.headers["Authorization"] = self.authorization
        return request

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        self._authorize(prepared_request)

    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        options.setdefault("timeout", _timeout())
        with transfer(f"{method} {url}"):
            response = super().request(method, url, *args, **options)
        if response.status_code in (408, 429, 500, 502, 503, 504):
            raise failure(response, TransientError)
        return response

    def is_answered_in_tls(self) -> bool:
        """Tell whether the server speaks TLS.

        A TLS server answers plain HTTP with a 400, or by hanging up.
        """
        try:
            with super().request(
                "GET", self.home, timeout=_timeout(), allow_redirects=False, stream=True
            ) as response:
                response.raw.drain_conn()
                return response.status_code == 400
        except requests.RequestException as error:
            return isinstance(_root_cause(error), ConnectionResetError | BadStatusLine)


def _timeout() -> float:
    text = os.environ.get("PATCHKIT_TIMEOUT", "30")
    if not re.fullmatch(r"\d+(\.\d+)?", text) or not float(text):
        raise PatchkitError("must be a number of seconds above 0", where="PATCHKIT_TIMEOUT")
    return float(text)


@contextmanager
def transfer(what: str) -> Iterator[None]:
    """Turn the HTTP libraries' errors into ours. Their text can quote a signed URL, so it is left out."""
    try:
        yield
    except requests.exceptions.SSLError as error:
        cause = _root_cause(error)
        is_unknown = isinstance(cause, ssl.SSLCertVerificationError) and cause.verify_code in _UNKNOWN_ISSUER
        hint = "to trust a private CA beside the public ones, set REQUESTS_CA_BUNDLE to its certificate"
        raise PatchkitError(
            f"TLS failed: {_reason(error)}", where=redact(what), hint=hint if is_unknown else ""
        ) from None
    except (ValueError, requests.TooManyRedirects) as error:
        raise PatchkitError(f"unusable address ({type(error).__name__})", where=redact(what)) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise TransientError(f"transfer failed: {_reason(error)}", where=redact(what)) from None


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _reason(error: BaseException) -> str:
    cause = _root_cause(error)
    return getattr(cause, "strerror", None) or type(cause).__name__


def failure(
    response: requests.Response, kind: type[PatchkitError] = PatchkitError, hint: str = ""
) -> PatchkitError:
    where = f"{response.request.method} {redact(response.url)}"
    error = kind(f"{response.status_code} {response.reason}", where=where, hint=hint)
    wait = response.headers.get("Retry-After", "")
    if isinstance(error, TransientError) and wait.isdecimal():
        error.retry_after = float(wait)
    response.close()
    return error


def chunks(response: requests.Response, limit: int) -> Iterator[bytes]:
    """Yield the body of a streamed response, which must be a success and at most `limit` bytes."""
    if not response.ok:
        raise failure(response)
    with response, transfer(f"GET {response.url}"):
        yield from bounded(response.iter_content(CHUNK), limit, redact(response.url))


def basic(user: str, password: str) -> str:
    import base64

    return "Basic " + base64.b64encode(f"{user}:{password}".encode(errors="replace")).decode()


def session_for(url: str, ca_file: str | None = None) -> tuple[Session, str]:
    """Return a session that holds the credentials of `url` or ~/.netrc, and the URL without them."""
    with transfer(url):
        user, password = requests.utils.get_auth_from_url(url)
        login = (user, password) if user else requests.utils.get_netrc_auth(url)
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        origin(bare)
    ca_files = [ca_file] if ca_file else []
    return Session(bare, authorization=basic(*login) if login else "", ca_files=ca_files), bare
