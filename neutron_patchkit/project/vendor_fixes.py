"""The patches that a host's package came with."""

from dataclasses import replace
from functools import partial

from ..checks.asking import ask
from ..checks.running import run_checks
from ..host.installation import Installation, before_apply
from ..host.transaction import is_meant_version
from ..patch.levels import refuse_wrong_levels
from ..patch.model import Series
from ..shipping.declared import entry_files
from .stack import Stack


def without_vendor_fixes(series: Series, site: Installation) -> tuple[Series, tuple[str, ...]]:
    """Return the series without the patches whose fix the package came with, and their names.

    The files are judged as they were before `apply`, and an edit by hand proves nothing.
    """
    refuse_wrong_levels(series, site.copy.read, site.copy.name)
    stack = Stack.alone(series, site.copy)
    series = stack.series
    originals = before_apply(site.copy)
    fixed = []
    for patch in filter(stack.has, series.patches):
        found = site.copy.read([*patch.paths, *entry_files([patch], site.copy)])
        paths = {*patch.paths, *found}
        if not any(site.is_altered(path, originals.get(path, found.get(path))) for path in paths):
            fixed.append(patch.name)
    rest = tuple(patch for patch in series.patches if patch.name not in fixed)
    if rest and not originals and _is_fixed_another_way(replace(series, patches=rest), site):
        return replace(series, patches=()), tuple(patch.name for patch in series.patches)
    return replace(series, patches=rest), tuple(fixed)


def _is_fixed_another_way(series: Series, site: Installation) -> bool:
    """Tell whether the series is for other versions, and each patch has checks that pass without it."""
    if is_meant_version(site) or not all(patch.check_file.exists() for patch in series.patches):
        return False
    checks = run_checks([series], partial(ask, [site.python]), expected={})[0]
    checked = {check.name.rpartition(": ")[0] for check in checks}
    is_covered = all(patch.check_file.name in checked for patch in series.patches)
    return is_covered and all(check.passed for check in checks)


def fixed_note(site: Installation, fixed: tuple[str, ...]) -> str:
    return f"{site.copy.package.name} as installed already has {', '.join(fixed)}"
