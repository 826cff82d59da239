"""Whether a host is patched, and undoing it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from ..checks.running import Check
from ..errors import PatchkitError, own_errors
from ..fs.diffs import unified_diff
from ..host import dpkg, systemd
from ..host.installation import Installation, JournalLost
from ..host.status import HostState, refuse_edited, state_of
from ..patch.model import File, Package, Series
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


def _package(subject: Series | Package | str) -> Package:
    if isinstance(subject, str):
        return Package(subject)
    return subject.package if isinstance(subject, Series) else subject


@own_errors()
def host_status(subject: Series | Package | str, tree: TreeLike) -> HostStatus:
    """Read the host and change nothing. Given a series, also tell whether the host has that very one."""
    site = Installation.open(_package(subject), tree)
    try:
        journal = site.load()
        state, detail = state_of(site, journal, subject if isinstance(subject, Series) else None)
    except JournalLost as lost:
        journal, state, detail = None, "journal-lost", f"{lost.message}; {lost.hint}"
    patches = tuple(journal.patches if journal else ())
    release = site.copy.version
    return HostStatus(
        site.copy.package.name,
        site.copy.site,
        release,
        state,
        detail,
        patches,
        site.debian.is_held,
        state == "patched",
    )


def require_units(package: Package, restart: bool) -> None:
    if restart and not package.restart:
        raise PatchkitError("the settings name no unit to restart", hint=f"set `restart` for {package.name}")


def diff_of(now: Mapping[str, File | None], target: Mapping[str, File | None]) -> str:
    return "".join(
        unified_diff(path, *(side and side.data for side in (now[path], file)))
        for path, file in target.items()
    )


def restart_command(package: Package) -> list[str]:
    return [shlex.join(["systemctl", "restart", *package.restart])] if package.restart else []


def restarted(package: Package, is_done: bool) -> list[str]:
    return [f"restarted {', '.join(package.restart)}"] if is_done else []


@own_errors()
def rollback_host(
    subject: Series | Package | str,
    tree: TreeLike,
    *,
    restart: bool = False,
    dry_run: bool = False,
    settle: float = SETTLE_SECONDS,
) -> HostChange:
    """Put the original files back, and release a hold that we set. It needs no patches, only the journal."""
    package = _package(subject)
    require_units(package, restart)
    site = Installation.open(package, tree)
    with site.locked():
        journal = site.load()
        if journal is None:
            if not dry_run:
                site.save(None)  # a stale mark may be left
            return HostChange(package.name, site.copy.site, changed=False)
        survey = site.survey(journal)
        refuse_edited(site, journal, survey)
        target = site.originals(journal, survey)
        now = site.read(target)
        unhold, restarts = journal.held and site.debian.is_held, bool(restart and target)
        failure = ""
        if not dry_run:
            journal.phase = "rolling-back"
            site.state.save(journal)
            site.write(journal, target)
            if unhold:
                dpkg.set_hold(site.debian.name, False)
            failure = systemd.restart(package.restart, settle) if restarts else ""
            if not failure:  # otherwise the journal stays, so that the next run restarts again
                site.save(None)
    left = f"{', '.join(survey.reinstalled)} stays as it is: the package was upgraded or reinstalled since"
    return HostChange(
        package.name,
        site.copy.site,
        changed=True,
        files=tuple(path for path in target if target[path] != now[path]),
        diff=diff_of(now, target),
        done=(
            *[f"released the hold on {site.debian.name}"] * unhold,
            *restarted(package, restarts and not failure),
        ),
        next_steps=(*restart_command(package),) if target and not restart else (),
        notes=(left,) if survey.reinstalled else (),
        failure=failure,
        ok=not failure,
    )
