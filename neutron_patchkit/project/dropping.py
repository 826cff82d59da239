"""The one decision on which patches can be deleted, and whether the override can go."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..patch.listing import without_lines
from ..patch.model import Patch, Series
from ..runtime.lazy import lazy
from .settings import settings_of


def _identity(name: str, folder: Path) -> tuple[str, Path]:
    return name, folder.resolve()


def _listing(series: Series) -> Path:
    return (series.folder / "series").resolve()


class Dropping:
    """What follows if the patches that `is_spent` picks are no longer needed in their series."""

    def __init__(
        self, judged: list[Series], is_spent: Callable[[Series, Patch], bool] = lambda series, patch: False
    ) -> None:
        self._judged, self._is_spent = judged, is_spent

    @lazy
    def _unjudged(self) -> list[Series]:
        """The project's other series."""
        seen = {_identity(each.package.name, each.folder) for each in self._judged}
        settings = settings_of(self._judged[0])
        return [
            settings.series(name)[0]
            for name, folder in settings.folders.items()
            if _identity(name, folder) not in seen
        ]

    @property
    def unjudged_packages(self) -> list[str]:
        """The packages of the image whose patches were not looked at."""
        return [each.package.name for each in self._unjudged if each.patches and not each.package.hosts_only]

    @property
    def ends_override(self) -> bool:
        """Whether no patch of the image is needed any more."""
        is_all_spent = all(self._is_spent(each, patch) for each in self._judged for patch in each.patches)
        is_of_hosts = any(each.package.hosts_only for each in self._judged)
        return is_all_spent and not is_of_hosts and not self.unjudged_packages

    @lazy
    def _needed(self) -> dict[Path, list[Series]]:
        """The series that still need each patch and check, by the file's real path."""
        uses = [(each, patch) for each in self._judged for patch in each.patches]
        uses = [use for use in uses if not self._is_spent(*use)]
        uses += [(each, patch) for each in self._unjudged for patch in each.patches]
        needed: dict[Path, list[Series]] = {}
        for series, patch in uses:
            for path in (patch.path, patch.check_file):
                needed.setdefault(path.resolve(), []).append(series)
        return needed

    def holders(self, series: Series, patch: Patch) -> list[str]:
        """Who else needs this very line of the series file."""
        users = self._needed.get(patch.path.resolve(), [])
        return [
            each.package.name for each in users if each is not series and _listing(each) == _listing(series)
        ]

    def _removable(self, series: Series) -> Iterator[Patch]:
        return (p for p in series.patches if self._is_spent(series, p) and not self.holders(series, p))

    def edits(self) -> dict[Path, bytes | None]:
        """The series files first, so that no moment has one name a file that is gone."""
        listings: dict[Path, bytes | None] = {}
        deletions: dict[Path, bytes | None] = {}
        for series in {_listing(each): each for each in self._judged}.values():
            gone = list(self._removable(series))
            listings |= without_lines(series, [patch.name for patch in gone])
            paths = [path for patch in gone for path in (patch.path, patch.check_file)]
            deletions |= {
                path: None for path in paths if path.is_symlink() or path.resolve() not in self._needed
            }
        return listings | dict.fromkeys({p.parent.resolve() / p.name: p for p in deletions}.values())
