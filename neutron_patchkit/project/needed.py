"""The patches that an image is built with, where it shares a series with other images."""

from dataclasses import replace

from ..patch.apply import apply_series
from ..patch.model import Series
from ..patch.scoping import scoped
from .dropping import Dropping
from .model import Image, Project
from .old_base import bases_of
from .settings import settings_of
from .targets import Target, targets_of


def still_needed(series: Series, target: Target, platform: str = "") -> tuple[Series, list[str]]:
    """Return the series without the shared patches that this tree is proved to have, and a note on each."""
    tree = target.tree
    copies = tree.open_for(series.package, platform) if series.patches else []
    dropping = Dropping(target.settings, [series])
    if not copies or not dropping.has_other_series():
        return series, []
    installed = scoped(series, *copies)
    if not any(apply_series(installed, copy.read(installed.paths))[1] for copy in copies):
        return series, []
    from .judging import verdicts_on  # slow to import, and few builds need it

    shared = [patch.name for patch in series.patches if dropping.holders(series, patch)]
    verdicts = (
        verdicts_on(series, copies, series.package.upstream, [], bases_of(target.settings, series))
        if shared
        else ()
    )
    spent = [patch.name for patch in verdicts if patch.action == "drop" and patch.name in shared]
    notes = [f"{name} is left out for {series.package.name}: {tree.name} already has it" for name in spent]
    return replace(series, patches=tuple(patch for patch in series.patches if patch.name not in spent)), notes


def as_built(image: Image) -> list[Series]:
    """Return the series as the image is built with them. Its base is read only if it shares a patch."""
    every = image.series()
    settings = settings_of(every[0]) if every else Project()
    shared = [
        each
        for each in every
        if any(Dropping(settings, [each]).holders(each, patch) for patch in each.patches[:1])
    ]
    target = targets_of(shared, image.tree())[0] if shared and image.base else None
    return [still_needed(each, target)[0] if target and each in shared else each for each in every]
