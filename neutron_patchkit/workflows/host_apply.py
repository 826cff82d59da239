"""Patching a live host."""

from ..checks.running import Check
from ..errors import PatchkitError, own_errors
from ..host import systemd
from ..host.installation import Installation
from ..host.transaction import (
    check_version,
    hold_package,
    keeping_mode,
    plan_on_host,
    starting_point,
    transact,
)
from ..patch.scoping import scoped
from ..project.targets import SeriesLike, only
from ..shipping.declared import entry_files
from ..trees import TreeLike
from .host_state import (
    SETTLE_SECONDS,
    HostChange,
    diff_of,
    require_units,
    restart_command,
    restarted,
    rollback_host,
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
    check_version(site)
    series = scoped(series, site.copy)
    if hold and not site.debian.name:
        raise PatchkitError(f"no Debian package owns {site.path / package.name}", hint="leave out --hold")
    require_units(package, restart)
    with site.locked():
        previous = site.load()
        journal, originals = starting_point(site, previous)
        now = site.read({*series.paths, *entry_files(series.patches, site.copy), *originals})
        changes = plan_on_host(series, site, {**now, **originals})
        target = {
            path: keeping_mode(file, now[path]) for path, file in {**originals, **changes.files}.items()
        }
        changed = tuple(path for path in target if target[path] != now[path])
        checks: list[Check] = []
        if changed or journal.phase != "applied":
            journal.restarted = False
            if not dry_run:
                checks = transact(series, site, journal, previous, list(changes.files), target)
        journal.patches = series.digests
        done, next_steps = hold_package(site, journal, wanted=hold, dry_run=dry_run)
        restarts = restart and not journal.restarted
        failure = systemd.restart(package.restart, settle) if restarts and not dry_run else ""
        journal.restarted |= restarts and not failure
        if not dry_run:
            site.save(journal)
    return HostChange(
        package.name,
        site.copy.site,
        changed=bool(changed or checks or done or restarts),
        files=changed,
        diff=diff_of(now, target),
        checks=(*checks,),
        done=(*done, *restarted(package, restarts and not failure)),
        next_steps=(*next_steps, *([] if journal.restarted else restart_command(package))),
        notes=(
            *changes.notes,
            *(f"{path} is a database migration: run it first" for path in changes.migrations),
        ),
        failure=failure,
        ok=not failure,
    )
