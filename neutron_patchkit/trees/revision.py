"""A revision in a git repository."""

import re
from collections.abc import Collection

from ..errors import PatchkitError
from ..patch.model import File, Package
from ..system.urls import redact
from ..upstream.repository import Repository
from .base import SOURCE_ROOTS, Installed, Listed, Tree


class Revision(Listed):
    def __init__(
        self, package: Package, name: str, repository: Repository, commit: str, version: str = ""
    ) -> None:
        self._blobs = repository.blobs(commit, [root + package.name for root in SOURCE_ROOTS])
        super().__init__(package, name, self._blobs, self._files)
        self.repository, self.version, self.commit = repository, version, commit

    def _files(self, members: Collection[str]) -> dict[str, File]:
        return {member: self.repository.file(self._blobs[member]) for member in members}


class RevisionTree(Tree):
    def __init__(self, spec: str) -> None:
        super().__init__(redact(spec))
        # The @ of a login comes before the path; the @ of the revision, which may hold slashes, after it.
        found = re.fullmatch(r"git\+((?:[\w+]+://[^/]*|[^/@]+@[^/:]+:)?[^@]*)@([^@]+)", spec)
        if not found:
            raise PatchkitError("expected git+URL@REF, with a branch, tag or commit", where=self.name)
        self._location, self._ref = found.groups()

    def open(self, package: Package) -> list[Installed]:
        repository = Repository(self._location)
        version = re.fullmatch(r"v?(\d+(?:\.\w+)+)", self._ref)
        return [
            Revision(
                package, self.name, repository, repository.latest(self._ref), version[1] if version else ""
            )
        ]
