"""Whether the series already carries a change."""

from dataclasses import replace

from ..errors import PatchkitError, Refusal
from ..patch.model import Patch, Series
from ..patch.scope import is_test
from ..upstream.gerrit import recorded_change
from .naming import unnumbered


def carried_as(patch: Patch, series: Series, *, is_missing: bool) -> Patch | None:
    """Return the patch of the series that makes this change. Another revision of it is refused.

    `is_missing` says that the patched base lacks the change: equal lines in another place are another change.
    """
    for other in series.patches:
        if (patch.sha256 == other.sha256 or not is_missing) and _is_same_change(patch, other):
            return other
        if _is_revision(patch, other):
            hint = "to put this one in its place, give --replace"
            raise Refusal(f"the series has another revision of this change, {other.name}", hint=hint)
    return None


def patch_named(name: str, series: Series) -> Patch:
    """Return the patch that --name says to replace."""
    for patch in series.patches:
        if patch.name in (name, f"{name}.patch"):
            return patch
    raise PatchkitError(f"the series has no patch {name} to replace", where=series.folder)


def replaced_by(new: Patch, series: Series) -> Patch:
    """Return the one patch that is a revision of the same change, or else has the same file name."""
    hint = "name the patch to replace with --name"
    found = [old for old in series.patches if _names(new) & _names(old)]
    # Every `git format-patch` starts at 0001, so the number says nothing.
    found = found or [old for old in series.patches if unnumbered(old.name) == unnumbered(new.name)]
    if len(found) != 1:
        which = ", ".join(old.name for old in found) or "none"
        raise PatchkitError(
            f"--replace needs one earlier revision in the series, and found {which}",
            where=new.path,
            hint=hint,
        )
    old = found[0]
    if sum(bool(commit.message) for commit in old.commits) > max(len(new.commits), 1):
        raise Refusal(
            f"{old.name} holds other commits too, which would be lost", hint=f"if that is meant, {hint}"
        )
    return old


def before(patch: Patch, series: Series) -> Series:
    """Return the series up to this patch, without it."""
    return replace(series, patches=series.patches[: series.patches.index(patch)])


def _is_revision(patch: Patch, other: Patch) -> bool:
    is_alike = len(patch.commits) == 1 and patch.is_reversed == other.is_reversed
    return is_alike and bool(_names(patch) & _names(other))


def _names(patch: Patch) -> set[str]:
    changes = {f"change {change.number}" for change in map(recorded_change, patch.commits) if change}
    return changes | {
        name[:10] for commit in patch.commits for name in commit.upstream_ids + commit.change_ids
    }


def _is_same_change(patch: Patch, other: Patch) -> bool:
    """Whether both change the same lines, under one name. A shared hash is not enough: one may be edited."""

    def lines(of: Patch) -> list[tuple[str, list[str], list[str]]]:
        hunks = [hunk for commit in of.commits for hunk in commit.changed_lines]
        return [hunk for hunk in hunks if not is_test(hunk[0])] or hunks  # a merge may have left tests out

    if patch.sha256 == other.sha256:
        return patch.is_reversed == other.is_reversed
    is_related = unnumbered(patch.name) == unnumbered(other.name) or bool(_names(patch) & _names(other))
    return is_related and bool(lines(patch)) and lines(patch) == lines(other)
