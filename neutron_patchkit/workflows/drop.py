"""Taking patches out of the series."""

from collections.abc import Collection

from ..errors import own_errors
from ..patch.listing import without_patches
from ..system import edits
from .edited import Edited
from .planning import REMOVE_OVERRIDE, SeriesLike, is_whole_image, only


@own_errors()
def drop_patch(series: SeriesLike, names: str | Collection[str], *, dry_run: bool = False) -> Edited:
    """Remove patches with their checks. A name may be a path, or lack its `.patch`."""
    series = only(series)
    dropped, notes = [], []
    for name in [names] if isinstance(names, str) else names:
        spellings = (name, f"{name}.patch")
        found = [
            patch.name for patch in series.patches if patch.name in spellings or str(patch.path) in spellings
        ]
        dropped += found
        if not found:
            present = ", ".join(patch.name for patch in series.patches) or "nothing"
            notes.append(f"{name} is not in the series, which has: {present}")
    diff = edits.commit(without_patches(series, dropped), dry_run=dry_run)
    if not dropped:
        next_step = "Nothing to drop."
    elif set(dropped) == {patch.name for patch in series.patches} and is_whole_image([series]):
        next_step = f"The series is empty. {REMOVE_OVERRIDE}"
    else:
        next_step = "See with `patchkit bump-check` that the rest still applies. Then ship it again."
    return Edited(diff, next_step, (*notes,), (*dropped,))
