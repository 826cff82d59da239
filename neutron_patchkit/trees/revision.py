"""A revision in a git repository."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ..errors import PatchkitError
from ..fs.files import seen_from
from ..patch.model import File, Package
from ..patch.scope import is_test
from ..upstream.repository import Repository
from ..urls import redact
from .base import Installed, Listed, Tree


class Revision(Listed):
    def __init__(
        self, package: Package, name: str, repository: Repository, commit: str, version: str = ""
    ) -> None:
        self._blobs = repository.blobs(commit, ["."])
        self._has_fetched = False
        super().__init__(package, name, self._blobs, self._files)
        self.repository, self.version, self.commit = repository, version, commit

    def _files(self, members: Collection[str]) -> dict[str, File]:
        wanted = {member: self._blobs[member] for member in members}
        names = [blob.name for blob in wanted.values() if blob.mode.startswith("100")]
        if self.repository.lacks(names):
            if self._has_fetched:  # a reader that follows imports would come back for each module
                own = self.root + self.package.name
                code = (b for path, b in self._blobs.items() if path.startswith(own) and path.endswith(".py"))
                names += [blob.name for blob in code if not is_test(blob.path.removeprefix(self.root))]
            self.repository.fetch_blobs(names)
            self._has_fetched = True
        return self.repository.read(wanted)


class RevisionTree(Tree):
    def __init__(self, spec: str, relative_to: Path = Path()) -> None:
        super().__init__(redact(spec))
        # The @ of a login comes before the path; the @ of the revision, which may hold slashes, after it.
        found = re.fullmatch(r"git\+((?:[\w+]+://[^/]*|[^/@]+@[^/:]+:)?[^@]*)@([^@]+)", spec)
        if not found:
            raise PatchkitError("expected git+URL@REF, with a branch, tag or commit", where=self.name)
        self._location, self._ref = found.groups()
        self._is_path = not re.match(r"[^/]*:", self._location)
        if self._is_path:
            self._location = str(relative_to / os.path.expanduser(self._location))

    def pin(self, folder: Path) -> str:
        """Return the tree's name without a password or token. SSH's user stays, as a part of the address."""
        if self._is_path:
            return f"git+{seen_from(folder, self._location)}@{self._ref}"
        is_ssh = re.match(r"ssh://[^/:@]+@", self._location)
        return f"git+{self._location if is_ssh else redact(self._location)}@{self._ref}"

    def open(self, package: Package) -> list[Installed]:
        repository = Repository(self._location)
        version = re.fullmatch(r"v?(\d+(?:\.\w+)+)", self._ref)
        return [
            Revision(
                package, self.name, repository, repository.latest(self._ref), version[1] if version else ""
            )
        ]
