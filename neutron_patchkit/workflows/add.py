"""Adding patches to the series."""

import os

from ..backport.conflicts import tidy
from ..backport.draft import Draft
from ..backport.options import AddOptions
from ..errors import own_errors
from ..fs.files import StrPath
from ..project.editing import editing
from ..project.targets import Subject
from ..trees import TreeLike
from .edited import Edited


@own_errors()
def add_patch(
    series: Subject,
    source: StrPath,
    tree: TreeLike | None = None,
    *,
    upstream: StrPath | None = None,
    name: str = "",
    message: str = "",
    exact: bool = False,
    accept: bool = False,
    with_prerequisites: bool = False,
    dry_run: bool = False,
) -> Edited:
    """Add an upstream commit or Change-Id, a patch file, a URL, or the edits in a copy of the package.

    It must apply to `tree` after the rest of the series, and is merged if it does not.
    With `exact`, a commit is taken even if it has a backport nearer the base.
    """
    options = AddOptions(upstream, name, message, exact, accept, with_prerequisites, dry_run)
    with editing(series) as editor:
        draft = Draft(editor.targets(tree), options)
        for each in [source]:
            draft.add(os.fspath(each))
        if not draft.fitted:
            return Edited("", "\n".join(draft.skipped))
        draft.refuse_unless_it_builds()
        diff = editor.save(draft.edits(), dry_run=dry_run)
        if not dry_run:
            tidy([folder for each in draft.fitted for folder in each.folders])
        return _report(draft, diff)


def _report(draft: Draft, diff: str) -> Edited:
    patches = [each.patch for each in draft.fitted]
    steps = [
        f"{patch.name} applies to the base. A check for it would go in {patch.check_file}."
        for patch in patches
    ]
    return Edited(
        diff,
        "\n".join([*draft.skipped, *steps]),
        notes=tuple(note for each in draft.fitted for note in each.notes),
        patches=tuple(patch.name for patch in patches),
        adapted=any(each.is_adapted for each in draft.fitted),
    )
