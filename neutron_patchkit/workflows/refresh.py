"""Carrying the series onto a new base."""

from ..backport.conflicts import tidy
from ..backport.rebase import Rebase
from ..backport.unsettled import unsettled_marks
from ..errors import PatchkitError, own_errors
from ..fs.files import StrPath
from ..patch.apply import unshippable
from ..patch.problems import ApplyError
from ..project.assessment import Assessment
from ..project.editing import editing
from ..project.model import COLLECTION
from ..project.targets import Subject
from ..trees import TreeLike
from .edited import Edited

_READ_IT = (
    "Read the diff: a clean merge can still be wrong. `patchkit bump-check TREE --write` moves the base."
)


@own_errors()
def refresh_series(
    series: Subject,
    tree: TreeLike | None = None,
    *,
    old_base: TreeLike | None = None,
    upstream: StrPath | None = None,
    accept: bool = False,
    dry_run: bool = False,
) -> Edited:
    """Rewrite the patches that no longer apply to `tree`. A conflict raises Refusal and changes no patch.

    So does a merge that only the syntax allows, unless `accept` is set.

    The merge's ancestor comes from `old_base` or the base that a patch last fitted, or else from
    `upstream`, or else from the hunks themselves.
    For a project, the bases are the default of `tree`, or of `old_base` if there is a `tree`.
    """
    with editing(series) as editor:
        targets = editor.targets(tree)
        if old_base is not None and len(targets) > 1 and not str(old_base).startswith(COLLECTION):
            raise PatchkitError("say with --only which image had this old base")
        assessment = Assessment(targets, upstream, old_base=old_base)
        rebased = Rebase(assessment, upstream, dry_run=dry_run, accept=accept).run()
        spent = [row.patch.name for row in assessment.rows if row.verdict.action == "drop"] + rebased.emptied
        for each, patch, verdict in assessment.rows:
            if verdict.verdict != "contained" and (problems := list(unshippable(patch, each.package))):
                raise ApplyError(problems)
        marks = unsettled_marks(assessment, rebased, {}, {}) if tree is None else {}
        diff = editor.save({**rebased.contents, **marks}, dry_run=dry_run)
    if not dry_run and not spent:
        tidy(rebased.folders)
    steps = [_READ_IT] if diff else []
    if names := ", ".join(dict.fromkeys(spent)):
        steps.append(f"Nothing is left of {names} here: confirm with `patchkit bump-check`, then drop.")
    rewritten = {row.patch.name: None for row in assessment.rows if row.patch.path in rebased.contents}
    return Edited(
        diff,
        " ".join(steps) or "Every patch applies as it is.",
        (*dict.fromkeys([*assessment.notes, *rebased.notes, *editor.notes]),),
        (*rewritten,),
        adapted=bool(rewritten),
        ok=not spent,
    )
