"""Carrying the series onto a new base."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from ..errors import PatchkitError, own_errors
from ..fs.files import StrPath
from ..patch.apply import apply_commit, apply_patch, unshippable
from ..patch.model import Commit, Files, Series
from ..patch.problems import ApplyError
from ..project.dropping import Dropping
from ..project.editing import Editor, editing
from ..trees import TreeLike
from ..upstream.repository import Blob, Repository
from ..verdict.series import judge_series
from .carry import carry, tidy
from .edited import Edited
from .judge import files_for
from .planning import SeriesLike, meet, only, refuse_broken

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
    ancestors = _Ancestors(series, old_base, upstream or series.package.upstream, notes)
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


class _Ancestors:
    """Nothing is fetched unless a merge needs it."""

    def __init__(
        self, series: Series, old_base: TreeLike | None, upstream: StrPath, notes: list[str]
    ) -> None:
        self._series, self._old_base, self._upstream, self._notes = series, old_base, upstream, notes
        self._on_old_base = cache(self._read_old_base)

    def of(self, commit: Commit) -> Files | None:
        state = dict(self._on_old_base())
        for _, earlier in self._series.commits():
            if earlier is commit:
                break
            apply_commit(earlier, state)
        return state if state and not apply_commit(commit, dict(state)) else self._from_upstream(commit)

    def _read_old_base(self) -> Files:
        try:
            if self._old_base is not None:
                return (
                    meet(self._series, self._old_base)[1]
                    .open(self._series.package)[0]
                    .read(self._series.paths)
                )
        except PatchkitError as error:
            self._notes.append(
                f"the old base is unavailable, so the merge goes by the patches' own context: {error}"
            )
        return {}

    def _from_upstream(self, commit: Commit) -> Files | None:
        """The index lines name the very blobs that the patch was made from."""
        if self._upstream:
            with suppress(PatchkitError):
                repository = Repository(self._upstream)
                sources = [diff for diff in commit.diffs if diff.old_path and diff.old_blob]
                return {
                    diff.old_path or "": repository.file(
                        Blob(diff.path, f"{diff.old_mode or 0o100644:o}", diff.old_blob)
                    )
                    for diff in sources
                }
        return None
