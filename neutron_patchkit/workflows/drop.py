"""Taking patches out of the series."""

import os
from collections.abc import Collection
from pathlib import Path

from ..errors import PatchkitError, Refusal, own_errors
from ..patch.model import Patch, Series
from ..project.dropping import Dropping
from ..project.editing import Editor, editing
from ..project.settings import settings_of
from ..project.targets import Subject
from .edited import Edited
from .planning import free_images, remove_override


@own_errors()
def drop_patch(series: Subject, names: str | Collection[str], *, dry_run: bool = False) -> Edited:
    """Remove patches with their checks. A name may be a path, or lack its `.patch`."""
    with editing(series) as editor:
        every = editor.series()
        found = [
            patch
            for name in ([names] if isinstance(names, str) else names)
            for patch in _named(name, every, editor)
        ]
        dropping = Dropping(settings_of(every[0]), every, lambda _, patch: patch in found)
        for each in every:
            for patch in (patch for patch in each.patches if patch in found):
                if holders := dropping.holders(each, patch):
                    message = f"{patch.name} is also in the series of {', '.join(holders)}"
                    raise Refusal(message, hint="to drop it for all, leave out --package and --only")
        diff = editor.save(dropping.edits(), dry_run=dry_run)
    if not found:
        next_step = "Nothing to drop: it was dropped before."
    elif freed := [each.image for each in every if each.patches and dropping.ends_override(each)]:
        is_one_image = len({each.image for each in every}) == 1
        advice = remove_override(dropping.selector(every[0]))
        next_step = f"The series is empty. {advice}" if is_one_image else free_images(freed)
    else:
        next_step = "See with `patchkit bump-check` that the rest still applies. Then ship it again."
    return Edited(diff, next_step, (*editor.notes,), (*dict.fromkeys(patch.name for patch in found),))


def _place(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _named(name: str, every: list[Series], editor: Editor) -> list[Patch]:
    """Return the patch that `name` means, in each series that has it. Empty if it was dropped before."""
    patches = [patch for each in every for patch in each.patches]
    for spelling in (os.path.normpath(name), f"{name}.patch", f"{name}.diff"):
        found = [p for p in patches if p.name == spelling or _place(p.path) == _place(Path(spelling))]
        if len(places := {_place(patch.path): str(patch.path) for patch in found}) > 1:
            raise PatchkitError(f"{name} could be {' or '.join(places.values())}", hint="give its path")
        if found:
            return found
    filename = os.path.basename(name)
    spellings = {filename, f"{filename}.patch", f"{filename}.diff"}
    in_use = {"series", *(path.name for patch in patches for path in (patch.path, patch.check_file))}
    if any(map(editor.once_had, spellings)) and not spellings & in_use:
        return []
    present = ", ".join(dict.fromkeys(patch.name for patch in patches)) or "nothing"
    raise PatchkitError(f"{name} is not in the series", hint=f"it has: {present}")
