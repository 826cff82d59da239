"""The patches that an image is built with."""

from dataclasses import replace

from ..patch.model import Series
from .dropping import Dropping
from .model import Image, Project
from .settings import settings_of
from .stack import have, refuse_objections
from .targets import Target, targets_of


def still_needed(series: Series, target: Target, platform: str = "") -> tuple[Series, list[str]]:
    """Return the series without the patches that only other images need, and a note on each."""
    stacks = target.stacks(series, platform=platform) if series.patches else []
    spent = [patch for patch in stacks[0].series.patches if have(stacks, patch)] if stacks else []
    dropping = Dropping(target.settings, [series])
    left_out = [patch.name for patch in spent if dropping.holders(series, patch)]
    patches = tuple(patch for patch in series.patches if patch.name not in left_out)
    refuse_objections(stacks, [patch.name for patch in patches])
    notes = [
        f"{name} is left out for {series.package.name}: {target.tree.name} already has it"
        for name in left_out
    ]
    return replace(series, patches=patches), notes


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
