"""The steps of patching a host. The journal is saved before any file changes, so every run can be undone."""

import copy
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ..checks.asking import ask
from ..checks.running import Check, run_checks
from ..errors import PatchkitError, Refusal
from ..host import dpkg
from ..host.journal import Journal, sha256
from ..patch.changeset import ChangeSet
from ..patch.entry_points import FILE_NAME
from ..patch.model import File, Series
from ..patch.problems import ApplyError
from ..shipping.plan import plan_copy
from .installation import Installation
from .status import refuse_edited

Contents = Mapping[str, File | None]


def keeping_mode(wanted: File | None, now: File | None) -> File | None:
    """Return the file with the mode that it has on the host.

    A chmod since the last run is the operator's. Patches change only whether a file is executable.
    """
    return (
        wanted._replace(mode=now.mode) if wanted and now and not (wanted.mode ^ now.mode) & 0o100 else wanted
    )


def is_meant_version(site: Installation) -> bool:
    """Tell whether the installed version is within the settings' `versions`."""
    package, version = site.copy.package, site.copy.version
    try:
        wanted = SpecifierSet(package.versions)
    except InvalidSpecifier:
        raise PatchkitError(f"`versions` of {package.name} is not a range such as >=0.5.2,<0.6") from None
    with suppress(InvalidVersion):
        return not wanted or wanted.contains(Version(version), prereleases=True)
    return False


def check_version(site: Installation) -> None:
    if is_meant_version(site):
        return
    package, version = site.copy.package, site.copy.version
    message = (
        f"the series is for {package.name} {package.versions}, and this is {version or 'of unknown version'}"
    )
    raise Refusal(
        message,
        where=site.path,
        hint="see what it needs with `patchkit bump-check`, before you widen `versions`",
    )


def starting_point(site: Installation, previous: Journal | None) -> tuple[Journal, dict[str, File | None]]:
    """Return the journal to go on with, and the originals of the files that still hold what we wrote."""
    if previous is None:
        return site.new_journal(), {}
    survey = site.survey(previous)
    refuse_edited(site, previous, survey)
    journal = copy.deepcopy(previous)
    journal.files = {path: journal.files[path] for path in survey.ours + survey.original}
    if site.is_upgraded(previous):
        held = previous.held and site.debian.is_held
        journal = replace(site.new_journal(), files=journal.files, folders=journal.folders, held=held)
    journal.version = site.copy.version
    return journal, site.originals(previous, survey)


def plan_on_host(series: Series, site: Installation, pristine: Contents) -> ChangeSet:
    try:
        return plan_copy(series, site.copy, pristine)
    except ApplyError as error:
        by_hand = (
            f"if the files were edited by hand, as with sed, {site.reinstall_advice()}, then apply again"
        )
        error.hint = (
            f"{by_hand}; running services keep the code that they have loaded\notherwise, {error.hint}"
        )
        raise


def run_host_checks(series: Series, site: Installation, expected: Contents, failure: str) -> list[Check]:
    """Return the series' checks, all passed. Otherwise raise a Refusal that starts with `failure`."""
    code = {path: file for path, file in expected.items() if not path.endswith(f"-info/{FILE_NAME}")}
    checks = run_checks([series], partial(ask, [site.python]), expected=code)[0]
    if failed := [f"{check.name}: {check.detail}" for check in checks if not check.passed]:
        raise Refusal("\n  ".join([failure, *failed]), where=site.path)
    return checks


def transact(
    series: Series,
    site: Installation,
    journal: Journal,
    previous: Journal | None,
    patched: list[str],
    target: Contents,
    digests: dict[str, str],
) -> list[Check]:
    """Write `target` and run the checks, or put everything back. `digests` are of the applied patches."""
    before = site.read(target)
    for path, file in target.items():
        if path not in journal.files:
            journal.files[path] = site.record(path, before[path])
        journal.files[path].written.append(sha256(file and file.data))
        if file != before[path]:
            journal.files[path].written_ns = time.time_ns()
    journal.phase = "applying"
    journal.folders = sorted({*journal.folders, *site.missing_folders(filter(target.get, target))})
    try:
        site.save(journal)
        site.write(journal, target)
        checks = run_host_checks(series, site, target, "a check failed, so the files are back as they were")
    except BaseException:
        site.write(journal, before)
        site.save(previous)
        raise
    journal.files = {path: journal.files[path] for path in patched}
    for touched in journal.files.values():
        del touched.written[:-1]
    journal.phase, journal.patches = "applied", digests
    site.save(journal)
    return checks


def hold_package(
    site: Installation, journal: Journal, *, wanted: bool, dry_run: bool
) -> tuple[list[str], list[str]]:
    """Hold the Debian package if wanted. Return what was done, and the command for what was not."""
    if not site.debian.name or site.debian.is_held:
        return [], []
    if not wanted:
        return [], [f"apt-mark hold {site.debian.name}"]
    if not dry_run:
        journal.held = True
        site.save(journal)
        dpkg.set_hold(site.debian.name, True)
    return [f"held {site.debian.name}"], []
