"""Adding patches to the series."""

import os
from collections.abc import Collection, Iterable

from ..backport.conflicts import tidy
from ..backport.draft import Draft
from ..backport.fitting import Fitted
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
    source: StrPath | Iterable[StrPath],
    tree: TreeLike | None = None,
    *,
    upstream: StrPath | None = None,
    name: str = "",
    message: str = "",
    exact: bool = False,
    accept: bool = False,
    with_prerequisites: bool = False,
    replace: bool = False,
    exclude: Collection[str] = (),
    despite_revert: bool = False,
    dry_run: bool = False,
) -> Edited:
    """Add a commit, a Change-Id, a Gerrit change, a patch file, a URL, or the edits in a copy of the package.

    It must apply to `tree` after the rest of the series, and is merged if it does not.
    Several sources are added in order, all or none. With `replace`, each takes its earlier revision's place.
    With `exact`, a commit is taken even if it has a backport nearer the base.
    The files that `exclude` matches are left out, and the patch's line in the series says so.
    A commit that upstream has reverted is refused, unless `despite_revert` is set.
    """
    globs = (exclude,) if isinstance(exclude, str) else tuple(exclude)
    options = AddOptions(
        upstream, name, message, exact, accept, with_prerequisites, dry_run, replace, globs, despite_revert
    )
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    options.refuse_contradictions(len(sources))
    with editing(series) as editor:
        draft = Draft(editor.targets(tree), options)
        for each in sources:
            draft.add(os.fspath(each))
        if not draft.fitted:
            return Edited("", "\n".join(draft.skipped))
        draft.refuse_unless_it_builds()
        diff = editor.save(draft.edits(), dry_run=dry_run)
        if not dry_run:
            tidy([folder for each in draft.fitted for folder in each.folders])
        return _report(draft, diff, [*dict.fromkeys(draft.notes), *editor.notes])


def _report(draft: Draft, diff: str, kept: list[str]) -> Edited:
    is_one = len(draft.fitted) == 1
    notes = [note if is_one else f"{each.patch.name}: {note}" for each in draft.fitted for note in each.notes]
    names = ", ".join(dict.fromkeys(draft.unsettled))
    unsettled = [f"Still to be settled before a build: {names}."] if names else []
    return Edited(
        diff,
        "\n".join([*draft.skipped, *map(_next_step, draft.fitted), *unsettled]),
        notes=(*notes, *kept),
        patches=tuple(each.patch.name for each in draft.fitted),
        adapted=any(each.is_adapted for each in draft.fitted),
    )


def _next_step(fitted: Fitted) -> str:
    name, check = fitted.patch.name, fitted.patch.check_file
    outcome = f"{name} is replaced, and applies" if fitted.is_replacement else f"{name} applies"
    advice = f"Its check stays in {check}" if check.is_file() else f"A check for it would go in {check}"
    return f"{outcome} to the base. {advice}."
