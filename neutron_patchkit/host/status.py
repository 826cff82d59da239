"""What state a host's package is in."""

from typing import Literal

from ..errors import Refusal
from ..host.journal import ABSENT, Journal
from ..patch.model import Series
from .installation import Installation, Survey

HostState = Literal[
    "patched",
    "not-patched",
    "interrupted",
    "edited",
    "undone",
    "outdated",
    "journal-lost",
    "already-fixed",
    "other-version",
]


def state_of(site: Installation, journal: Journal | None, series: Series | None) -> tuple[HostState, str]:
    if journal is None:
        return "not-patched", f"there is no journal of it in {site.state.folder.parent}"
    if site.is_upgraded(journal):
        old, new = journal.debian_version or journal.version, site.debian.version or site.copy.version
        releases = f"from {old or 'an unknown version'} to {new or 'an unknown version'}"
        return "undone", f"undone by a package upgrade, {releases}; `apply` if it needs the patches"
    if journal.phase != "applied":
        return "interrupted", "an apply or rollback did not finish; run it again"
    survey = site.survey(journal)
    # A reinstall leaves behind the files that we added.
    is_back = survey.original + survey.reinstalled
    if is_back and not survey.edited and all(journal.files[path].original == ABSENT for path in survey.ours):
        return "undone", "the package's files are back, as after a reinstall; run `patchkit apply` again"
    if edited := survey.edited + is_back:
        return "edited", f"edited since it was patched: {', '.join(edited)}"
    if series and list(journal.patches.items()) != list(series.digests.items()):
        return "outdated", "patched with another series than this one; run `patchkit apply`"
    return "patched", ", ".join(journal.patches)


def has_our_changes(site: Installation, journal: Journal | None) -> bool:
    """Tell whether a file still holds what we wrote, or an edit of it."""
    survey = site.survey(journal) if journal else None
    return bool(survey and (survey.ours or survey.edited))


def refuse_edited(site: Installation, journal: Journal, survey: Survey) -> None:
    if survey.edited:
        added = [str(site.path / path) for path in survey.edited if journal.files[path].original == ABSENT]
        remedy = f"delete {', '.join(added)}, which a patch added" if added else site.reinstall_advice()
        hint = f"save your edit, then {remedy}; the originals are in {site.state.folder}/backups"
        message = f"changed since it was patched, so it is left alone: {', '.join(survey.edited)}"
        raise Refusal(message, where=site.path, hint=hint)
