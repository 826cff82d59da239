"""Whether a host is patched, and undoing it."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from ..checks.running import Check
from ..errors import PatchkitError, Refusal, own_errors
from ..fs.diffs import unified_diff
from ..host import dpkg
from ..host.installation import Installation, JournalLost
from ..host.journal import Journal
from ..host.restarts import Restart, Restarts
from ..host.status import HostState, has_our_changes, refuse_edited, state_of
from ..host.transaction import check_version
from ..patch.model import File, Package, Series
from ..project.vendor_fixes import fixed_note, without_vendor_fixes
from ..trees import TreeLike

SETTLE_SECONDS = 10.0


@dataclass(frozen=True)
class HostStatus:
    package: str
    site: str
    version: str
    state: HostState
    detail: str
    patches: tuple[str, ...]
    held: bool
    ok: bool
    notes: tuple[str, ...] = ()
    already_fixed: tuple[str, ...] = ()
    """The patches that the package is proved to have come with."""
    restart_owed: tuple[str, ...] = ()
    """The units that may still run the code from before the last apply or rollback."""


@dataclass(frozen=True)
class HostChange:
    package: str
    site: str
    changed: bool
    """Whether any file, hold or service was touched. After a dry run, whether any would be."""
    files: tuple[str, ...] = ()
    diff: str = ""
    checks: tuple[Check, ...] = ()
    done: tuple[str, ...] = ()
    next_steps: tuple[str, ...] = ()
    """Commands that are left to the operator."""
    notes: tuple[str, ...] = ()
    failure: str = ""
    """Why a restart did not hold. The files are changed all the same."""
    ok: bool = True
    already_fixed: tuple[str, ...] = ()
    """The patches that were left out, as the package is proved to have come with them."""


def _package(subject: Series | Package | str) -> Package:
    if isinstance(subject, str):
        return Package(subject)
    return subject.package if isinstance(subject, Series) else subject


def _state_for(
    series: Series, site: Installation, journal: Journal | None
) -> tuple[HostState, str, tuple[str, ...]]:
    """Return the host's state for this series, the reason, and the patches that its package came with."""
    is_ours = has_our_changes(site, journal)
    # Judging reads the backups, which only their owner can.
    if not series.patches or (is_ours and journal and journal.patches == series.digests):
        return *state_of(site, journal, series), ()
    needed, fixed = without_vendor_fixes(series, site)
    if not is_ours:
        if fixed and not needed.patches:
            return "already-fixed", fixed_note(site, fixed), fixed
        try:
            check_version(site)
        except Refusal as refusal:
            return "other-version", f"{refusal.message}; {refusal.hint}", fixed
    state, detail = state_of(site, journal, needed)
    return state, f"{detail}; {fixed_note(site, fixed)}" if fixed else detail, fixed


@own_errors()
def host_status(series: Series | Package | str, tree: TreeLike) -> HostStatus:
    """Read the host and change nothing. Given a series, also tell whether the host has that very one."""
    site = Installation.open(_package(series), tree)
    fixed: tuple[str, ...] = ()
    try:
        journal = site.load()
        if isinstance(series, Series):
            state, detail, fixed = _state_for(series, site, journal)
        else:
            state, detail = state_of(site, journal, None)
    except JournalLost as lost:
        journal, state, detail = None, "journal-lost", f"{lost.message}; {lost.hint}"
    patches = tuple(journal.patches if journal and state != "already-fixed" else ())
    release = site.copy.version
    return HostStatus(
        site.copy.package.name,
        site.copy.site,
        release,
        state,
        detail,
        patches,
        site.debian.is_held,
        state in ("patched", "already-fixed"),
        already_fixed=fixed,
        restart_owed=(*Restarts(site.state, _package(series).restart).owed(journal),),
    )


def require_units(package: Package, restart: bool) -> None:
    if restart and not package.restart:
        raise PatchkitError("the settings name no unit to restart", hint=f"set `restart` for {package.name}")


def diff_of(now: Mapping[str, File | None], target: Mapping[str, File | None]) -> str:
    return "".join(
        unified_diff(path, *(side and side.data for side in (now[path], file)))
        for path, file in target.items()
    )


def restart_command(units: Sequence[str]) -> list[str]:
    """Return the command that restarts those of the units that run, if there are units."""
    return [shlex.join(["systemctl", "try-restart", *units])] if units else []


def with_restart(change: HostChange, units: Restart) -> HostChange:
    """Return the change, with what became of the units."""
    restarted = [f"restarted {', '.join(units.restarted)}"] if units.restarted else []
    return replace(
        change,
        changed=change.changed or bool(restarted or units.failure),
        done=(*change.done, *restarted),
        next_steps=(*change.next_steps, *restart_command(units.owed)),
        notes=(*change.notes, *(f"{name} is not running, so it was not restarted" for name in units.stopped)),
        failure=units.failure,
        ok=not units.failure,
    )


@own_errors()
def rollback_host(
    package: Series | Package | str,
    tree: TreeLike,
    *,
    restart: bool = False,
    dry_run: bool = False,
    settle: float = SETTLE_SECONDS,
) -> HostChange:
    """Put the original files back, and release a hold that we set. It needs no patches, only the journal."""
    package = _package(package)
    require_units(package, restart)
    site = Installation.open(package, tree)
    with site.locked():
        journal, restarts = site.load(), Restarts(site.state, package.restart)
        change = HostChange(package.name, site.copy.site, changed=False)
        if journal:
            change = _restore(site, journal, restarts, dry_run)
        if not dry_run:
            site.save(None)  # also removes a stale mark
        units = restarts.finish(
            None, is_changed=bool(change.files), wanted=restart, dry_run=dry_run, settle=settle
        )
    return with_restart(change, units)


def _restore(site: Installation, journal: Journal, restarts: Restarts, dry_run: bool) -> HostChange:
    """Put the journal's originals back, release our hold, and return what changed."""
    survey = site.survey(journal)
    refuse_edited(site, journal, survey)
    target = site.originals(journal, survey)
    now = site.read(target)
    unhold = journal.held and site.debian.is_held
    if not dry_run:
        journal.phase = "rolling-back"
        site.state.save(journal)
        with restarts.changing_files() if target else nullcontext():
            site.write(journal, target)
        if unhold:
            dpkg.set_hold(site.debian.name, False)
    left = f"{', '.join(survey.reinstalled)} stays as it is: the package was upgraded or reinstalled since"
    return HostChange(
        site.copy.package.name,
        site.copy.site,
        changed=True,
        files=tuple(path for path in target if target[path] != now[path]),
        diff=diff_of(now, target),
        done=(f"released the hold on {site.debian.name}",) if unhold else (),
        notes=(left,) if survey.reinstalled else (),
    )
