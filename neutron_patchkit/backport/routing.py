"""Which of a project's series a new patch is for."""

import os
from pathlib import Path

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.model import Package, Series
from ..patch.series import SeriesLine, parse_patch, readings
from ..project.dropping import Dropping
from ..project.targets import Target
from ..trees.folder import FolderTree
from ..upstream.repository import Repository
from ..urls import redact
from . import sources


def uses_of(source: str, targets: list[Target], upstream: StrPath | None) -> list[tuple[Series, Target]]:
    """Return the one series that `source` changes, once with the target of each image that it serves."""
    uses = [(series, target) for target in targets for series in target.series]
    packages = list(dict.fromkeys(series.package for series, _ in uses))
    fitting = packages if len(packages) == 1 else _fitting(source, packages, upstream)
    uses = [(series, target) for series, target in uses if series.package in fitting]
    choices = {(series.package.name, series.folder) for series, _ in uses}
    if len(choices) != 1:
        names = ", ".join(dict.fromkeys(package.name for package in fitting or packages))
        found = f"fits several series, of {names}" if choices else f"is for none of {names}"
        raise PatchkitError(f"{redact(source)} {found}", hint="choose one with --package or --only")
    first, target = uses[0]
    unchosen = Dropping(target.settings, [series for series, _ in uses]).other_users(first)
    unchosen = [other for other in unchosen if first.image and other.image not in {s.image for s, _ in uses}]
    return uses + [(other, target.with_series(other)) for other in unchosen]


def _fitting(source: str, packages: list[Package], upstream: StrPath | None) -> list[Package]:
    if os.path.isdir(source):
        return [package for package in packages if _holds(Path(source), package)]
    data = _commit(source, packages, upstream) if sources.is_in_upstream(source) else sources.read(source)
    line, path = SeriesLine(""), Path(redact(source))
    at_other_levels = (each for each in packages if any(readings(data, line, path, each)))
    try:
        return [each for each in packages if parse_patch(data, line, path, each).paths] or [*at_other_levels]
    except PatchkitError:
        if fitting := [*at_other_levels]:
            return fitting
        raise


def _holds(folder: Path, package: Package) -> bool:
    try:
        return folder.resolve().name == package.name or bool(FolderTree(folder).open(package))
    except PatchkitError:
        return False


def _commit(name: str, packages: list[Package], upstream: StrPath | None) -> bytes:
    """Return the commit as a patch, from the first upstream that has it. Clones at hand are asked first."""
    locations = (
        [upstream] if upstream else [*dict.fromkeys(each.upstream for each in packages if each.upstream)]
    )
    reasons = []
    for location in sorted(locations, key=lambda location: not Repository.is_at_hand(location)):
        try:
            repository = Repository(location)
            return repository.export(sources.look_up(repository, name)[0])
        except PatchkitError as error:
            reasons.append(f"\n  {error}")
    raise PatchkitError(
        f"no such file, and no upstream has {name}{''.join(reasons)}", hint="give --upstream REPO"
    )
