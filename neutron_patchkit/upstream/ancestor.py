"""The blobs that patches name on their index lines."""

import re
from collections.abc import Sequence
from functools import cached_property

from ..fs import cache
from ..fs.files import StrPath
from ..patch.model import Commit, Files
from .repository import Blob, Repository


class IndexLines:
    def __init__(self, repository: Repository, commits: Sequence[Commit]) -> None:
        self._repository = repository
        self._paths = sorted({commit.source_root + path for commit in commits for path in commit.paths})

    def old_blobs(self, commit: Commit) -> dict[str, Blob]:
        """Return those of the commit's old files that the repository knows, by path."""
        return {
            diff.old_path: Blob(diff.old_path, f"{diff.old_mode or 0o100644:o}", name)
            for diff in commit.diffs
            if diff.old_path and (name := self._full_name(diff.old_blob))
        }

    def _full_name(self, short: str) -> str:
        if not re.fullmatch("[0-9a-f]{4,40}", short):
            return ""
        return self._repository.git.full_name(f"{short}^{{blob}}") or next(
            (name for name in self._versions if name.startswith(short)), ""
        )

    @cached_property
    def _versions(self) -> list[str]:
        """Every version of the files. Git itself can expand only the hash of a blob that it has fetched."""
        repository = self._repository
        if not repository.is_partial:
            return []
        key = f"versions {repository.git('rev-parse', '--all')} {self._paths}"
        return cache.memo(key, lambda: repository.versions("--all", "--full-history", "--", *self._paths))


def indexed_files(location: StrPath, commit: Commit, series: Sequence[Commit]) -> Files | None:
    """Return the old files that the commit's index lines name, if upstream has them all."""
    repository = Repository(location)
    index = IndexLines(repository, [*series, commit])
    blobs = index.old_blobs(commit)
    if repository.lacks(blob.name for blob in blobs.values()):
        repository.fetch_blobs([blob.name for each in series for blob in index.old_blobs(each).values()])
    if all(diff.old_path in blobs for diff in commit.diffs if diff.old_path and diff.old_blob):
        return repository.read(blobs)
    return None
