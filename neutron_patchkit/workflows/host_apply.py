"""Patching a live host."""

from dataclasses import replace

from ..checks.running import Check
from ..errors import PatchkitError, own_errors
from ..host.installation import Installation
from ..host.restarts import Restarts
from ..host.transaction import (
    check_version,
    hold_package,
    keeping_mode,
    plan_on_host,
    run_host_checks,
    starting_point,
    transact,
)
from ..project.targets import SeriesLike, only
from ..project.vendor_fixes import fixed_note, without_vendor_fixes
from ..shipping.declared import entry_files
from ..trees import TreeLike
from .host_state import (
    SETTLE_SECONDS,
    HostChange,
    diff_of,
    require_units,
    rollback_host,
    with_restart,
)


@own_errors()
def apply_to_host(
    series: SeriesLike,
    tree: TreeLike,
    *,
    hold: bool = False,
    restart: bool = False,
    dry_run: bool = False,
    settle: float = SETTLE_SECONDS,
) -> HostChange:
    """Bring the installed package to this series. A failed check restores the files and raises Refusal."""
    series = only(series)
    package = series.package
    if not series.patches:
        return rollback_host(package, tree, restart=restart, dry_run=dry_run, settle=settle)
    site = Installation.open(package, tree)
    whole = series
    series, fixed = without_vendor_fixes(whole, site)
    if not series.patches:
        # A patch or hold of ours may be left from before the package had the fix.
        undone = rollback_host(package, tree, restart=restart, dry_run=dry_run, settle=settle)
        failure = f"{fixed_note(site, fixed)}, but a check failed"
        passed = [] if dry_run else run_host_checks(whole, site, {}, failure)
        return replace(undone, checks=(*passed,), already_fixed=fixed)
    check_version(site)
    if hold and not site.debian.name:
        raise PatchkitError(f"no Debian package owns {site.path / package.name}", hint="leave out --hold")
    require_units(package, restart)
    with site.locked():
        previous, restarts = site.load(), Restarts(site.state, package.restart)
        journal, originals = starting_point(site, previous)
        now = site.read({*series.paths, *entry_files(series.patches, site.copy), *originals})
        changes = plan_on_host(series, site, {**now, **originals})
        target = {
            path: keeping_mode(file, now[path]) for path, file in {**originals, **changes.files}.items()
        }
        changed = tuple(path for path in target if target[path] != now[path])
        checks: list[Check] = []
        is_changed = bool(changed) or journal.phase != "applied"
        if is_changed:
            journal.restarted = False
            if not dry_run:
                with restarts.changing_files():
                    checks = transact(
                        whole, site, journal, previous, [*changes.files], target, series.digests
                    )
        journal.patches = series.digests
        done, next_steps = hold_package(site, journal, wanted=hold, dry_run=dry_run)
        units = restarts.finish(
            journal, is_changed=is_changed, wanted=restart, dry_run=dry_run, settle=settle
        )
        journal.restarted |= restart and not units.failure
        if not dry_run:
            site.save(journal)
    change = HostChange(
        package.name,
        site.copy.site,
        changed=bool(changed or checks or done),
        files=changed,
        diff=diff_of(now, target),
        checks=(*checks,),
        done=(*done,),
        next_steps=(*next_steps,),
        notes=(
            *changes.notes,
            *(f"{path} is a database migration: run it first" for path in changes.migrations),
        ),
        already_fixed=fixed,
    )
    return with_restart(change, units)
