"""The one decision on which patches can be deleted, and whether the override can go."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ..patch.listing import without_lines
from ..patch.model import Patch, Series
from ..runtime.lazy import lazy
from .model import Image, Project


def _listing(series: Series) -> Path:
    return (series.folder / "series").resolve()


class Dropping:
    """What follows if the patches that `is_spent` picks are no longer needed in their series."""

    def __init__(
        self,
        project: Project,
        judged: list[Series],
        is_spent: Callable[[Series, Patch], bool] = lambda series, patch: False,
    ) -> None:
        self._project, self._judged, self._is_spent = project, judged, is_spent

    def _image_of(self, series: Series) -> str:
        """Return the name of the series' image.

        A series that was loaded by itself can only be of a project's one image.
        """
        images = self._project.images
        return "" if series.package.hosts_only else images[0].name if len(images) == 1 else series.image

    @lazy
    def _unjudged(self) -> list[Series]:
        """The project's other series, once for each image that they serve."""
        seen = {(self._image_of(each), each.package.name, each.folder.resolve()) for each in self._judged}
        for_hosts = tuple(each for each in self._project.carries if each.package.hosts_only)
        found = []
        for image in (*self._project.images, Image(carries=for_hosts, settings=self._project.path)):
            rest = [e for e in image.carries if (image.name, e.package.name, e.folder.resolve()) not in seen]
            found += replace(image, carries=(*rest,)).series()
        return found

    def has_other_series(self) -> bool:
        """Tell whether the project has a series besides these."""
        return bool(self._unjudged)

    def unjudged_packages(self, series: Series) -> list[str]:
        """Return the packages of this series' image whose patches were not looked at."""
        image = self._image_of(series)
        others = [each for each in self._unjudged if each.patches and not each.package.hosts_only]
        return [each.package.name for each in others if image in ("", self._image_of(each))]

    def ends_override(self, series: Series) -> bool:
        """Tell whether the image of this series needs no patch any more."""
        own = [each for each in self._judged if each.image == series.image]
        is_all_spent = all(self._is_spent(each, patch) for each in own for patch in each.patches)
        is_of_hosts = any(each.package.hosts_only for each in own)
        return is_all_spent and not is_of_hosts and not self.unjudged_packages(series)

    def selector(self, series: Series) -> str:
        """Return the `--only` value for this series' image. Empty if the project has no other image."""
        return series.image if len(self._project.images) > 1 else ""

    def other_users(self, series: Series) -> list[Series]:
        """Return this series as the project's other images have it."""
        same = (each for each in self._judged + self._unjudged if _listing(each) == _listing(series))
        return [
            each for each in same if each.package.name == series.package.name and each.image != series.image
        ]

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
        """Return who else needs this very line of the series file."""
        users = self._needed.get(patch.path.resolve(), [])
        others = [each for each in users if each is not series and _listing(each) == _listing(series)]
        is_own_image = {self._image_of(series), ""}
        return [
            *dict.fromkeys(e.package.name if self._image_of(e) in is_own_image else e.image for e in others)
        ]

    def _removable(self, series: Series) -> Iterator[Patch]:
        return (p for p in series.patches if self._is_spent(series, p) and not self.holders(series, p))

    def edits(self) -> dict[Path, bytes | None]:
        """Return the edits that drop the spent patches.

        Series files come first, so none ever names a lost file.
        """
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
