"""Pulling from a registry."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from .. import limits
from ..errors import TransientError
from ..fs import cache, streams
from ..net.retry import retrying
from ..runtime import progress
from .manifest import Descriptor, Store
from .reference import Reference

if TYPE_CHECKING:
    from .client import Client


class Registry(Store):
    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.name = str(reference)
        self.base_name = str(reference._replace(digest=""))

    @cached_property
    def _client(self) -> "Client":
        from .client import Client  # a warm cache needs no HTTP

        return Client(self.reference)

    @cached_property
    def _root(self) -> Descriptor:
        if digest := self.reference.digest:
            return Descriptor("", digest, 0)
        data = retrying(self._fetch_tag)
        descriptor = Descriptor.of("", data)
        cache.remember(f"document {descriptor.digest}", data)
        return descriptor

    def root(self) -> Descriptor:
        return self._root

    def is_missing(self) -> bool:
        """Tell whether the registry says that it has no such image."""
        with self._client.get(f"manifests/{self.reference.digest or self.reference.tag}") as response:
            return response.status_code == 404

    def _fetch_tag(self) -> bytes:
        return self._client.manifest_in(self._client.get(f"manifests/{self.reference.tag or 'latest'}"))

    def _get(self, path: str, limit: int) -> Iterator[bytes]:
        return self._client.body(self._client.get(path), limit)

    def document(self, descriptor: Descriptor, *, is_manifest: bool) -> bytes:
        def fetch() -> bytes:
            chunks = self._get(
                f"{'manifests' if is_manifest else 'blobs'}/{descriptor.digest}", limits.DOCUMENT_BYTES
            )
            return b"".join(streams.verified(chunks, descriptor.digest, self.name, TransientError))

        return cache.memo(f"document {descriptor.digest}", lambda: retrying(fetch))

    def content(self, descriptor: Descriptor) -> Iterator[bytes]:
        def download() -> Iterator[bytes]:
            limits.check_size(descriptor.size, limits.EXPANDED_BYTES, self.name)
            chunks = self._get(f"blobs/{descriptor.digest}", descriptor.size + limits.MIB)
            return progress.counted(chunks, f"pull {descriptor.digest[7:19]}", descriptor.size)

        return streams.cached(descriptor.digest, download, self.name)
