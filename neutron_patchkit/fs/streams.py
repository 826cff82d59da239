"""Large data as iterators of chunks, so that memory does not grow with its size."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .. import limits
from ..errors import PatchkitError, TransientError
from . import cache

CHUNK = 1 << 19
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")


def digest_of(chunks: Iterable[bytes]) -> str:
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk)
    return f"sha256:{hasher.hexdigest()}"


def read_chunks(path: Path, start: int = 0, size: int = 1 << 62) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as stream:
        stream.seek(start)
        while chunk := stream.read(min(CHUNK, size)):
            size -= len(chunk)
            yield chunk


def verified(
    chunks: Iterable[bytes], digest: str, where: object, error: type[PatchkitError] = PatchkitError
) -> Iterator[bytes]:
    """Pass the chunks on. The last is held back until they are known to have this digest."""
    algorithm, _, expected = digest.partition(":")
    hasher, held = hashlib.new(algorithm), b""
    for chunk in chunks:
        hasher.update(chunk)
        if held:
            yield held
        held = chunk
    if hasher.hexdigest() != expected:
        raise error(f"the content does not match its digest {digest}", where=where)
    yield held


def cached(digest: str, download: Callable[[], Iterable[bytes]], where: object) -> Iterator[bytes]:
    """Yield verified content, downloaded once. A damaged copy is evicted, so that a retry mends it."""
    path = cache.entry("blobs", digest)
    if path.exists():
        try:
            yield from verified(read_chunks(path), digest, path, TransientError)
        except TransientError:
            path.unlink(missing_ok=True)
            raise
        return
    with cache.storing(path) as stream:
        for chunk in verified(download(), digest, where, TransientError):
            stream.write(chunk)
            yield chunk


def keep(chunks: Iterable[bytes]) -> str:
    """Cache content whose digest nobody has stated, and return that digest."""
    scratch = cache.entry("blobs", os.urandom(16).hex())
    with cache.storing(scratch) as stream:
        stream.writelines(chunks)
    digest = digest_of(read_chunks(scratch))
    scratch.replace(cache.entry("blobs", digest))
    return digest


def bounded(chunks: Iterable[bytes], limit: int, where: object) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        limits.check_size(size, limit, where)
        yield chunk


def drain(chunks: Iterable[bytes]) -> None:
    for _ in chunks:
        pass
