"""The files that a series' commits were made from, for a three-way merge."""

from collections.abc import Callable, Collection
from contextlib import suppress

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.model import Commit, Files, Series
from ..project.old_base import OldBase
from ..trees import Tree
from ..upstream.ancestor import IndexLines
from ..upstream.repository import Repository


class Ancestors:
    """Nothing is fetched unless a merge needs it."""

    def __init__(
        self, series: Series, old_base: Callable[[], Tree] | None, upstream: StrPath, notes: list[str]
    ) -> None:
        self._series, self._upstream = series, upstream
        self._old_base = OldBase.in_tree(series, old_base, notes)

    def of(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        return self._old_base.before(commit, others) or self._from_upstream(commit)

    def _from_upstream(self, commit: Commit) -> Files | None:
        """Return the old files that the commit's index lines name, if upstream has them all."""
        if self._upstream:
            with suppress(PatchkitError):
                repository = Repository(self._upstream)
                commits = [each for _, each in self._series.commits()]
                index = IndexLines(repository, [*commits, commit])
                blobs = index.old_blobs(commit)
                if repository.lacks(blob.name for blob in blobs.values()):
                    others = [blob.name for each in commits for blob in index.old_blobs(each).values()]
                    repository.fetch_blobs(others)
                if all(diff.old_path in blobs for diff in commit.diffs if diff.old_path and diff.old_blob):
                    return repository.read(blobs)
        return None
