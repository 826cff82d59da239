"""Whether the series already carries a change."""

from ..errors import Refusal
from ..patch.model import Patch, Series


def carried_as(patch: Patch, series: Series, *, is_missing: bool) -> Patch | None:
    """Return the patch of the series that makes this change. Another revision of it is refused.

    `is_missing` says that the patched base lacks the change: equal lines in another place are another change.
    """
    for other in series.patches:
        if (patch.sha256 == other.sha256 or not is_missing) and _is_same_change(patch, other):
            return other
        if _is_revision(patch, other):
            hint = f"to replace it, first run `patchkit drop {other.name}`"
            raise Refusal(f"the series has another revision of this change, {other.name}", hint=hint)
    return None


def _is_revision(patch: Patch, other: Patch) -> bool:
    is_alike = len(patch.commits) == 1 and patch.is_reversed == other.is_reversed
    return is_alike and bool(_names(patch) & _names(other))


def _names(patch: Patch) -> set[str]:
    return {name[:10] for commit in patch.commits for name in commit.upstream_ids + commit.change_ids}


def _is_same_change(patch: Patch, other: Patch) -> bool:
    """Whether both change the same lines, under one name. A shared hash is not enough: one may be edited."""

    def lines(of: Patch) -> list[tuple[str, list[str], list[str]]]:
        diffs = [diff for commit in of.commits for diff in commit.diffs]
        return [(diff.path, hunk.without(" +"), hunk.without(" -")) for diff in diffs for hunk in diff.hunks]

    if patch.sha256 == other.sha256:
        return patch.is_reversed == other.is_reversed
    is_related = patch.name == other.name or bool(_names(patch) & _names(other))
    return is_related and bool(lines(patch)) and lines(patch) == lines(other)
