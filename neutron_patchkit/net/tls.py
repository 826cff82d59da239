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
    context.load_default_certs()
    # SSL_CERT_FILE and SSL_CERT_DIR hide the system's store from the call above.
    system = ssl.get_default_verify_paths()
    for path in {system.openssl_cafile, system.openssl_capath, certifi.where()} - {system.cafile}:
        with suppress(OSError):
            _trust(context, path)
    for path, variable in extras:
        try:
            _trust(context, path)
        except OSError as error:
            problem = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            hint = f"{variable} names it" if variable else ""
            raise PatchkitError(f"cannot be used as a CA: {problem}", where=path, hint=hint) from None
    return context


def _trust(context: ssl.SSLContext, path: str) -> None:
    if os.path.isdir(path):
        context.load_verify_locations(capath=path)
    else:
        context.load_verify_locations(cafile=path)
