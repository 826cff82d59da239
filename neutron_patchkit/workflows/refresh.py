"""Carrying the series onto a new base."""

from pathlib import Path

from ..backport.ancestors import Ancestors
from ..backport.carry import carry, tidy
from ..errors import own_errors
from ..fs.files import StrPath
from ..patch.apply import apply_patch, unshippable
from ..patch.problems import ApplyError
from ..project.dropping import Dropping
from ..project.editing import Editor, editing
from ..project.judging import files_for
from ..project.targets import SeriesLike, only
from ..shipping.plan import refuse_broken
from ..trees import TreeLike
from ..verdict.series import judge_series
from .edited import Edited
from .planning import meet

_READ_IT = (
    "Read the diff: a clean merge can still be wrong. `patchkit bump-check TREE --write` moves the base."
)


@own_errors()
def refresh_series(
    series: SeriesLike,
    tree: TreeLike,
    *,
    old_base: TreeLike | None = None,
    upstream: StrPath | None = None,
    dry_run: bool = False,
) -> Edited:
    """Rewrite the patches that no longer apply to `tree`. A conflict raises Refusal and changes no patch.

    The merge's ancestor comes from `old_base`, or else from `upstream`, or else from the hunks themselves.
    """
    with editing([only(series)]) as editor:
        return _refresh(editor, tree, old_base, upstream, dry_run)


def _refresh(
    editor: Editor, tree: TreeLike, old_base: TreeLike | None, upstream: StrPath | None, dry_run: bool
) -> Edited:
    (series,), tree = meet(editor.series, tree)
    copy = tree.open(series.package)[0]
    state = dict(base := files_for(series, copy))
    notes: list[str] = []
    ancestors = Ancestors(series, old_base, upstream or series.package.upstream, notes)
    changes: dict[Path, bytes | None] = {}
    rewritten, spent, folders = list[str](), list[str](), list[Path]()
    for patch, judgement in zip(series.patches, judge_series(series, state), strict=True):
        trial = dict(state)
        if judgement.verdict == "contained":
            spent.append(patch.name)
        elif not apply_patch(patch, trial):
            state = trial
        else:
            carried = carry(patch, state, ancestors.of, dry_run=dry_run)
            folders += carried.folders
            notes += carried.notes
            if carried.data:
                changes[patch.path] = carried.data
            (rewritten if carried.data else spent).append(patch.name)
    kept = [patch for patch in series.patches if patch.name not in spent]
    if problems := [problem for patch in kept for problem in unshippable(patch, series.package)]:
        raise ApplyError(problems, tree.name)
    refuse_broken(base, {path: file for path, file in state.items() if file != base.get(path)}, copy)
    diff = editor.save(changes, dry_run=dry_run)
    dropping = Dropping([series])
    spent = [
        patch.name for patch in series.patches if patch.name in spent and not dropping.holders(series, patch)
    ]
    if not dry_run and not spent:
        tidy(folders)
    steps = [_READ_IT] if diff else []
    if spent:
        steps.append(
            f"Nothing is left of {', '.join(spent)} here: confirm with `patchkit bump-check`, then drop."
        )
    next_step = " ".join(steps) or "Every patch applies as it is."
    return Edited(
        diff, next_step, (*notes, *editor.notes), (*rewritten,), adapted=bool(rewritten), ok=not spent
    )
