"""What became of the reviews that carried patches came from. It is news only, and decides nothing."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.model import Commit, Package, Patch
from ..patch.packed import unpacked
from ..patch.series import SeriesLine, parse_patch
from ..upstream import gerrit
from ..upstream.log import Log, branches_and_tags
from ..upstream.repository import Repository


class Reviews:
    """The reviews of one package."""

    def __init__(self, package: Package, location: StrPath) -> None:
        self._package, self._location = package, location
        self._repository: Repository | None = None
        self._log: Log | None = None

    def news(self, patch: Patch) -> list[str]:
        """Return notes on a newer patchset, another form that merged, or a failure to find out."""
        notes: list[str] = []
        for commit in () if patch.is_reversed else patch.commits:
            change = gerrit.recorded_change(commit)
            for ask in (self._newer_patchset, self._other_merged_form):
                try:
                    notes += ask(commit, change)
                except PatchkitError as error:
                    notes += [f"could not follow change {change}: {error}"] if change else []
        return [f"{patch.name}: {note}" for note in dict.fromkeys(notes)]

    def _open(self) -> Repository:
        self._repository = self._repository or Repository(self._location)
        return self._repository

    def _newer_patchset(self, commit: Commit, change: gerrit.Change | None) -> Iterator[str]:
        if not change:
            return
        if change.server:
            patchsets, where = gerrit.patchsets_on_server(change), str(change)
        else:
            patchsets, where = gerrit.patchsets_in(self._open(), change.number), self._open().name
        newest = change._replace(patchset=0).among(patchsets, where)
        if newest.patchset <= change.patchset:
            return
        if change.server:
            data = unpacked(gerrit.download(newest), where)
        else:
            data = self._open().export(patchsets[newest.patchset])
        carried = f"patchset {change.patchset} of change {change.number}"
        news = f"it is {carried}, which now has patchset {newest.patchset}"
        if self._changes_same_lines(commit, data):
            yield f"{news}, with the same changes to {self._package.name}"
        else:
            yield f"{news}. To take that, run `patchkit add --replace {newest}`"

    def _other_merged_form(self, commit: Commit, change: gerrit.Change | None) -> Iterator[str]:
        # A first clone that failed is not tried again for a patch that names no review.
        if not commit.change_ids or not (change or Repository.is_at_hand(self._location)):
            return
        repository = self._open()
        if change:
            repository.update()
        if change or not self._log:
            self._log = Log(repository, *branches_and_tags(repository))
        if self._log.named(commit.upstream_ids):
            return
        merged = [row.commit for row in self._log.named(commit.change_ids) if not self._log.revert_of(row)]
        if merged and not any(self._changes_same_lines(commit, repository.export(each)) for each in merged):
            commits = ", ".join(each[:10] for each in merged)
            yield f"it has merged in another form, as {commits}. See `patchkit add --replace`"

    def _changes_same_lines(self, commit: Commit, data: bytes) -> bool:
        other = parse_patch(data, SeriesLine(""), Path("upstream's patch"), self._package)
        return commit.changed_lines == [lines for each in other.commits for lines in each.changed_lines]
