"""What a tree's entry points add to the verdicts on its code."""

from collections.abc import Iterator
from dataclasses import replace

from ..patch import entry_points
from ..patch.apply import lacking
from ..patch.model import Patch, Series
from ..shipping.declared import entry_files, table_in
from ..shipping.sources import Overlay
from ..trees.base import Installed
from ..verdict.model import Evidence, Judgement, combine


def with_entry_points(series: Series, copy: Installed, of_code: list[Judgement]) -> list[Judgement]:
    """Return the judgements, of which one is `contained` only if the patch's entry points are there too."""
    from ..host.installation import before_apply

    paths = entry_files(series.patches, copy)
    files = {**copy.read(paths), **before_apply(copy)} if paths else {}
    tables = [table_in(files.get(path)) for path in paths]
    if not tables and any(map(entry_points.edits_of, series.patches)):
        declared = entry_points.declared_table(copy.read(["setup.cfg", "pyproject.toml"]))
        tables = [declared] if declared else []
    judgements = []
    for patch, code in zip(series.patches, of_code, strict=True):
        parts = [part for table in tables for part in _judge(patch, table)]
        if not tables and entry_points.edits_of(patch):
            parts = [Judgement("ambiguous", (Evidence("unknown", "the tree lists no entry points"),))]
        if not parts:
            judgements.append(code)
            continue
        has_code = any(commit.diffs for commit in patch.commits)
        if not has_code:
            parts += _left_out(patch, {**copy.read(patch.paths), **files})
        whole = combine([code, *parts] if has_code else parts)
        # An entry point that is there already does not stop the rest of the patch.
        applies = {part.verdict for part in parts} <= {"needed", "contained"} and whole.verdict == "partial"
        is_needed = applies and (code.verdict == "needed" or not has_code)
        judgements.append(replace(whole, verdict="needed") if is_needed else whole)
    return judgements


def is_put_on_later(patch: Patch, copy: Installed) -> bool:
    """Tell whether RECORD shows that a file of the patch was changed after the installation."""
    entries = entry_files([patch], copy)
    is_unlisted = bool(copy.record) and any(path not in copy.record for path in copy.read(entries))
    return is_unlisted or bool(copy.altered([*patch.paths, *entries]))


def _left_out(patch: Patch, files: Overlay) -> Iterator[Judgement]:
    """Yield a judgement for each hunk that a merge left out of the patch, and that these files need."""
    present = {path: file for path, file in files.items() if file}
    for problem in (problem for commit in patch.commits for problem in lacking(commit, present)):
        yield Judgement("conflict", (Evidence("absent", problem.message, problem.path),))


def _judge(patch: Patch, table: entry_points.Table) -> Iterator[Judgement]:
    """Yield a judgement for each entry point that the patch changes, and put the needed ones in `table`."""
    changes, problems = entry_points.entry_changes(patch, table, with_scripts=True)
    for problem in problems:
        yield Judgement(
            "ambiguous", (Evidence("unknown", problem.message, problem.path, 0, problem.patch_line),)
        )
    conflicts = dict(entry_points.conflicts(changes, table))
    for change in changes:
        place = change.path, 0, change.patch_line
        if change in conflicts:
            yield Judgement("conflict", (Evidence("reworked", conflicts[change], *place),))
        elif table.get(change.key) == change.new:
            yield Judgement("contained", (Evidence("found", f"{change} is as the patch leaves it", *place),))
        elif change.group in entry_points.SCRIPT_GROUPS:
            detail = f"{change} is a program in bin/, which an overlay cannot carry"
            yield Judgement("ambiguous", (Evidence("unknown", detail, *place),))
        else:
            yield Judgement("needed", (Evidence("absent", f"{change} is as the patch finds it", *place),))
            table.pop(change.key, None)
            table.update({change.key: change.new} if change.new else {})
