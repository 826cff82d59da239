"""The patches that a host's package came with."""

from dataclasses import replace

from ..host.installation import Installation, before_apply
from ..patch.model import Series
from ..patch.scoping import scoped
from ..shipping.declared import entry_files
from .judging import verdicts_on


def without_vendor_fixes(series: Series, site: Installation) -> tuple[Series, tuple[str, ...]]:
    """Return the series without the patches that the package is proved to contain, and their names.

    The files are judged as they were before `apply`, and an edit by hand proves nothing.
    """
    series = scoped(series, site.copy)
    verdicts = list(verdicts_on(series, [site.copy], "", []))
    originals = before_apply(site.copy)
    fixed = []
    for patch, judged in zip(series.patches, verdicts, strict=True):
        if judged.verdict != "contained" or any(commit.misplaced for commit in patch.commits):
            continue
        found = site.copy.read([*patch.paths, *entry_files([patch], site.copy)])
        paths = {*patch.paths, *found}
        if not any(site.is_altered(path, originals.get(path, found.get(path))) for path in paths):
            fixed.append(patch.name)
    rest = tuple(patch for patch in series.patches if patch.name not in fixed)
    return replace(series, patches=rest), tuple(fixed)


def fixed_note(site: Installation, fixed: tuple[str, ...]) -> str:
    return f"{site.copy.package.name} as installed already has {', '.join(fixed)}"
