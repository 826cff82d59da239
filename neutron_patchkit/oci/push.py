"""Writing an image to a registry: blobs, then manifests, and tags only when all else is there."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import urlencode, urljoin

import requests

from ..errors import PatchkitError
from ..net import http
from ..net.retry import retrying
from ..runtime import progress
from ..runtime.threads import in_parallel
from .append import Assembled, Document
from .client import Client
from .manifest import Descriptor
from .reference import Reference
from .registry import Registry

Content = Callable[[], Iterator[bytes]]


class _Body:
    """Has a length, so that it is not sent chunked, and starts afresh whenever a request is repeated."""

    def __init__(self, descriptor: Descriptor, content: Content) -> None:
        self.descriptor, self.content = descriptor, content

    def __len__(self) -> int:
        return self.descriptor.size

    def __iter__(self) -> Iterator[bytes]:
        return progress.counted(self.content(), f"push {self.descriptor.digest[7:19]}", len(self))


class Uploader:
    def __init__(self, reference: Reference, built: Assembled, neighbour: Reference | None = None) -> None:
        """`neighbour` is a repository in the same registry that already has the base's layers."""
        source = built.source.reference if isinstance(built.source, Registry) else None
        donor = source if source and source.host == reference.host else neighbour
        self._donor = donor.path if donor and donor.path != reference.path else ""
        self._client = Client(reference, "pull,push", [self._donor] if self._donor else [])
        self._built, self.reference = built, reference

    def _send(
        self, method: str, path: str, accepted: tuple[int, ...], **options: object
    ) -> requests.Response:
        response = self._client.request(method, path, **options)
        if response.status_code not in accepted:
            raise self._client.failure(response)
        response.raw.drain_conn()
        return response

    def upload(self) -> None:
        built = self._built
        jobs = [
            partial(self._blob, blob, partial(built.source.blob, blob), self._donor)
            for blob in built.base_blobs
        ]
        jobs += [partial(self._blob, blob.descriptor, partial(iter, [blob.data]), "") for blob in built.blobs]
        in_parallel(retrying, jobs, threads=6)
        in_parallel(lambda manifest: self._put(manifest.descriptor.digest, manifest), built.manifests[:-1])
        self._put(built.root.descriptor.digest, built.root)

    def _blob(self, blob: Descriptor, content: Content, donor: str) -> None:
        # Artifactory answers 403 for what it lacks. If we really have no access, the upload says so.
        if self._send("HEAD", f"blobs/{blob.digest}", (200, 403, 404)).status_code == 200:
            return
        started = self._mount(blob, donor) if donor else None
        if started is None:
            started = self._send("POST", "blobs/uploads/", (202,))
        elif started.status_code == 201:
            return
        with http.transfer(started.url):
            location = urljoin(started.url, started.headers.get("Location", ""))
        location += ("&" if "?" in location else "?") + urlencode({"digest": blob.digest})
        headers = {"Content-Type": "application/octet-stream"}
        self._send("PUT", location, (201, 204), data=_Body(blob, content), headers=headers)

    def _mount(self, blob: Descriptor, donor: str) -> requests.Response | None:
        """Return 201 for a mounted blob, 202 for a started upload, or None. A mount only saves an upload."""
        query = urlencode({"mount": blob.digest, "from": donor})
        with suppress(PatchkitError):
            return retrying(partial(self._send, "POST", f"blobs/uploads/?{query}", (201, 202)))
        return None

    def _put(self, name: str, manifest: Document) -> None:
        headers = {"Content-Type": manifest.descriptor.media_type}
        send = partial(
            self._send, "PUT", f"manifests/{name}", (200, 201), data=manifest.data, headers=headers
        )
        stored = retrying(send).headers.get("Docker-Content-Digest", manifest.descriptor.digest)
        if stored != manifest.descriptor.digest:
            raise PatchkitError(
                f"the registry changed the manifest to {stored}", where=self.reference.repository
            )

    def tag(self, tag: str, undo: ExitStack) -> None:
        previous = retrying(partial(self._tagged, tag))
        source = self._built.source
        is_base = isinstance(source, Registry) and source.reference.repository == self.reference.repository
        if is_base and previous and previous.descriptor.digest == source.root().digest:
            raise PatchkitError(
                f"the tag {tag} holds the base", where=self.reference.repository, hint="choose another"
            )
        if previous != self._built.root:
            undo.callback(self._restore, tag, previous)
            self._put(tag, self._built.root)

    def _tagged(self, tag: str) -> Document | None:
        response = self._client.get(f"manifests/{tag}")
        if response.status_code in (403, 404):  # Artifactory answers 403 for a new tag
            response.raw.drain_conn()
            return None
        data = self._client.manifest_in(response)
        return Document(Descriptor.of(response.headers.get("Content-Type", ""), data), data)

    def _restore(self, tag: str, previous: Document | None) -> None:
        """Put the tags back as far as the registry allows: not all can delete one."""
        with suppress(PatchkitError):
            if previous:
                self._put(tag, previous)
            elif self._tagged(tag):  # a tag that we may not read could have been there before
                self._send("DELETE", f"manifests/{tag}", (202,))
