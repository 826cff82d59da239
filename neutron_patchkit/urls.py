"""Addresses, without the cost of importing an HTTP client."""

import re


def redact(text: str) -> str:
    """Return `text` without the user, password or query of any URL in it."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", re.sub(r"://[^\s]*@(?=[^\s@/]*(?:/|\s|$))", _no_user, text))


def _no_user(match: re.Match[str]) -> str:
    # In `https://host/repo@ref` the @ belongs to the path.
    authority, slash, path = match[0][3:].partition("/")
    if "@" not in authority and not re.search(r":(?!\d+$)", authority.rpartition("]")[2]):
        return match[0]
    return "://" + (authority.rpartition("@")[2] + slash + path if "@" in authority else "")


def is_loopback(host: str) -> bool:
    return bool(re.fullmatch(r"(localhost|127(\.\d{1,3}){3}|\[?::1\]?)(:\d+)?", host))


def without_login(name: str) -> str:
    """Return a mistyped image name or URL, fit to show. Any @ but a digest's may end a password."""
    return redact(re.sub(r"^(\w+://)?.*:.*@(?!sha\d+:)", r"\1", name, flags=re.S))[:200]
