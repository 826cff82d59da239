"""Patching a live host. The journal is saved before any file changes, so every run can be undone."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ..errors import PatchkitError, Refusal, own_errors
from ..host import dpkg, systemd
from ..host.journal import ABSENT, Journal, sha256
from ..host.site import Site
from ..patch.changeset import ChangeSet
from ..patch.model import File, Series
from ..patch.problems import ApplyError
from ..remote import ask
from ..trees import TreeLike
from .checks import Check, run_checks
from .host_state import (
    SETTLE_SECONDS,
    HostChange,
    diff_of,
    refuse_edited,
    reinstall_advice,
    restart_command,
    rollback_host,
)
from .planning import plan_copy

Contents = Mapping[str, File | None]


@own_errors()
def apply_to_host(
    series: Series,
    tree: TreeLike,
    *,
    hold: bool = False,
    restart: bool = False,
    dry_run: bool = False,
    settle: float = SETTLE_SECONDS,
) -> HostChange:
    """Bring the installed package to this series. A failed check restores the files and raises Refusal."""
    package = series.package
    if not series.patches:
        return rollback_host(package, tree, restart=restart, dry_run=dry_run, settle=settle)
    site = Site(package, tree)
    _check_version(site)
    if hold and not site.debian.name:
        raise PatchkitError(f"no Debian package owns {site.path / package.name}", hint="leave out --hold")
    if restart and not package.restart:
        raise PatchkitError("the settings name no unit to restart", hint=f"set `restart` for {package.name}")
    with site.locked():
        previous = site.state.load()
        journal, originals = _starting_point(site, previous)
        now = site.read({*series.paths, *originals})
        changes = _plan(series, site, {**now, **originals})
        target = {**originals, **changes.files}
        changed = tuple(path for path in target if target[path] != now[path])
        patches = {patch.name: patch.sha256 for patch in series.patches}
        checks: list[Check] = []
        if changed or journal.phase != "applied":
            journal.restarted = False
            if not dry_run:
                checks = _transact(series, site, journal, previous, changes, target)
        journal.patches = patches
        done, next_steps = _follow_up(site, journal, hold, restart, dry_run, settle)
        if not dry_run and journal != site.state.load():
            site.state.save(journal)
    notes = [
        f"{path} is a database migration: run it before the services restart" for path in changes.migrations
    ]
    is_changed = bool(changed or checks or done)
    diff = diff_of(now, target)
    return HostChange(
        package.name,
        site.copy.site,
        is_changed,
        changed,
        diff,
        (*checks,),
        (*done,),
        (*next_steps,),
        (*notes,),
    )


def _check_version(site: Site) -> None:
    package, version = site.copy.package, site.copy.release.version
    try:
        wanted = SpecifierSet(package.versions)
    except InvalidSpecifier:
        raise PatchkitError(f"`versions` of {package.name} is not a range such as >=0.5.2,<0.6") from None
    with suppress(InvalidVersion):
        if not wanted or wanted.contains(Version(version), prereleases=True):
            return
    message = (
        f"the series is for {package.name} {package.versions}, and this is {version or 'of unknown version'}"
    )
    raise Refusal(
        message,
        where=site.path,
        hint="see what it needs with `patchkit bump-check`, before you widen `versions`",
    )


def _starting_point(site: Site, previous: Journal | None) -> tuple[Journal, dict[str, File | None]]:
    """The journal to go on with, and the originals of the files that still hold what we wrote."""
    if previous is None:
        return site.new_journal(), {}
    journal, kinds = copy.deepcopy(previous), site.classify(previous)
    if site.is_upgraded(previous):
        # The old backups are of no use now. Only the files that we added are still ours.
        added = [path for path in kinds["ours"] if previous.files[path].original == ABSENT]
        journal = site.new_journal()
        journal.files = {path: copy.deepcopy(previous.files[path]) for path in added}
        journal.held, journal.folders = previous.held and site.debian.is_held, list(previous.folders)
        return journal, dict.fromkeys(added)
    refuse_edited(site, kinds["foreign"])
    return journal, site.read(kinds["original"]) | site.originals(journal, kinds["ours"])


def _plan(series: Series, site: Site, pristine: Contents) -> ChangeSet:
    try:
        return plan_copy(series, site.copy, {path: file for path, file in pristine.items() if file})
    except ApplyError as error:
        by_hand = f"if the files were edited by hand, as with sed, {reinstall_advice(site)}, then apply again"
        error.hint = (
            f"{by_hand}; running services keep the code that they have loaded\notherwise, {error.hint}"
        )
        raise


def _transact(
    series: Series,
    site: Site,
    journal: Journal,
    previous: Journal | None,
    changes: ChangeSet,
    target: Contents,
) -> list[Check]:
    before = site.read(target)
    for path, file in target.items():
        if path not in journal.files:
            journal.files[path] = site.record(path, before[path])
        journal.files[path].written.append(sha256(file and file.data))
    journal.phase, journal.folders = (
        "applying",
        sorted({*journal.folders, *site.missing_folders(changes.written)}),
    )
    site.state.save(journal)
    try:
        site.write(journal, target)
        checks = run_checks([series], partial(ask, [site.python]), expected=changes)[0]
        if failed := [f"{check.name}: {check.detail}" for check in checks if not check.passed]:
            raise Refusal(
                "a check failed, so the files are back as they were\n  " + "\n  ".join(failed),
                where=site.path,
            )
    except BaseException:
        site.write(journal, before)
        site.state.save(previous)
        raise
    journal.files = {path: journal.files[path] for path in changes.files}
    for touched in journal.files.values():
        del touched.written[:-1]
    journal.phase, journal.patches = "applied", {patch.name: patch.sha256 for patch in series.patches}
    site.state.save(journal)
    return checks


def _follow_up(
    site: Site, journal: Journal, hold: bool, restart: bool, dry_run: bool, settle: float
) -> tuple[list[str], list[str]]:
    """Hold and restart where asked. Returns what was done, and the commands for what was not."""
    package, done, next_steps = site.copy.package, [], []
    if site.debian.name and not site.debian.is_held:
        if not hold:
            next_steps.append(f"apt-mark hold {site.debian.name}")
        else:
            done.append(f"held {site.debian.name}")
            if not dry_run:
                journal.held = True
                site.state.save(journal)
                dpkg.set_hold(site.debian.name, True)
    if not journal.restarted:
        if not restart:
            next_steps += restart_command(package)
        else:
            done.append(f"restarted {', '.join(package.restart)}")
            if not dry_run:
                systemd.restart(package.restart, settle)
                journal.restarted = True
    return done, next_steps
