"""JSON that came from somewhere else, whose shape is checked as it is read."""

import json
from typing import Any, TypeVar

from .errors import PatchkitError

T = TypeVar("T")
Json = dict[str, Any]


def parse_json(data: bytes | str, where: object, kind: type[T]) -> T:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise PatchkitError("not valid JSON", where=where) from None
    if not isinstance(document, kind):
        raise PatchkitError(f"expected a JSON {kind.__name__}", where=where)
    return document


def dig(document: object, path: str, kind: type[T], where: object) -> T:
    """Return the value at a dotted path. One that is missing or null reads as empty."""
    for key in path.split("."):
        if document is not None and not isinstance(document, dict):
            raise PatchkitError(f"{path} is not inside an object", where=where)
        document = document.get(key) if document else None
    if document is None:
        return kind()
    if not isinstance(document, kind):
        raise PatchkitError(f"{path} is not a {kind.__name__}", where=where)
    return document


def canonical(document: object) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()
