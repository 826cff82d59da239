"""The certificate authorities that we trust."""

import os
import ssl
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from threading import Lock

import certifi
from urllib3.util import create_urllib3_context

from ..errors import PatchkitError

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_loading = Lock()


def context_with(ca_files: Sequence[str]) -> ssl.SSLContext:
    """Return a context that trusts the system's CAs, certifi's, the environment's and `ca_files` together."""
    extras = [(os.environ.get(name, ""), name) for name in _CA_VARIABLES]
    extras += [(path, "") for path in ca_files]
    with _loading:
        return _context(tuple((os.path.abspath(path), variable) for path, variable in extras if path))


@cache
def _context(extras: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    context = create_urllib3_context()
    # Python 3.13's strict flag rejects a CA with no key usage, which is how Harbor's manual makes one.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    loaded: set[str] = set()

    def trust(path: str) -> None:
        real = os.path.realpath(path)
        if real not in loaded:  # several names often lead to the one large bundle
            context.load_verify_locations(**{"capath" if os.path.isdir(real) else "cafile": real})
            loaded.add(real)

    # OpenSSL's own defaults will not do: there, SSL_CERT_FILE and SSL_CERT_DIR hide the system's store.
    system = ssl.get_default_verify_paths()
    folders = os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)
    for path in filter(None, (system.openssl_cafile, system.openssl_capath, certifi.where(), *folders)):
        with suppress(OSError):
            trust(path)
    for path, variable in extras:
        try:
            trust(path)
        except OSError as error:
            problem = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            hint = f"{variable} names it" if variable else ""
            raise PatchkitError(f"cannot be used as a CA: {problem}", where=path, hint=hint) from None
    return context
