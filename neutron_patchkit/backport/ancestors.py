"""The files that a series' commits were made from, for a three-way merge."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.apply import apply_commit
from ..patch.model import Commit, File, Files, Series
from ..trees import Tree
from ..upstream.ancestor import IndexLines
from ..upstream.repository import Repository


class Ancestors:
    """Nothing is fetched unless a merge needs it."""

    def __init__(
        self, series: Series, old_base: Callable[[], Tree] | None, upstream: StrPath, notes: list[str]
    ) -> None:
        self._series, self._old_base, self._upstream, self._notes = series, old_base, upstream, notes
        self._on_old_base = cache(self._read_old_base)
        self._commits = [commit for _, commit in series.commits()]
        self._numbers = {id(commit): number for number, commit in enumerate(self._commits)}
        self._reached: dict[frozenset[str], tuple[int, dict[str, File]]] = {}

    def of(self, commit: Commit, others: Collection[str] = ()) -> Files | None:
        key, number = frozenset(others), self._numbers.get(id(commit), len(self._commits))
        # Commits are asked for in their order, so each answer goes on from the one before.
        done, files = self._reached.get(key, (number + 1, {}))
        done, state = (done, dict(files)) if done <= number else (0, dict(self._on_old_base(key)))
        for earlier in self._commits[done:number]:
            apply_commit(earlier, state)
        self._reached[key] = number, dict(state)
        return state if state and not apply_commit(commit, dict(state)) else self._from_upstream(commit)

    def _read_old_base(self, others: frozenset[str]) -> Files:
        try:
            if self._old_base is not None:
                tree = self._old_base()
                tree.expect(self._series.package, self._series.paths)
                return tree.open(self._series.package)[0].read(self._series.paths | others)
        except PatchkitError as error:
            self._notes.append(
                f"the old base is unavailable, so the merge goes by the patches' own context: {error}"
            )
        return {}

    def _from_upstream(self, commit: Commit) -> Files | None:
        """The index lines name the very blobs that the patch was made from."""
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
