"""Choosing a backport to carry in place of a commit that does not apply."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..errors import PatchkitError
from ..patch.apply import apply_patch, apply_series
from ..patch.model import Patch, Series
from ..patch.scope import is_test
from ..patch.series import SeriesLine, parse_patch
from ..trees.base import Installed
from ..upstream.lookup import nearer_backports
from ..upstream.repository import Repository
from .duplicates import before, patch_named, replaced_by
from .options import AddOptions

_LEAST_SHARED = 0.5
_MOST_LINES_SHOWN = 20

ChangedLines = Counter[tuple[str, str]]
"""Each added or removed line, as its file and its text with the sign."""


def stand_in(
    repository: Repository, named: str, base: str, series: Series, copy: Installed, options: AddOptions
) -> tuple[str, list[str]]:
    """Return the commit to carry for `named`, and notes on any other that was taken or turned down."""

    def read(commit: str) -> Patch:
        return parse_patch(repository.export(commit), SeriesLine(commit), Path(commit[:10]), series.package)

    patch = read(named)
    if options.replace:
        series = before(
            patch_named(options.name, series) if options.name else replaced_by(patch, series), series
        )
    is_carried = any(commit.message.startswith(f"From {named}") for _, commit in series.commits())
    state, _ = apply_series(series, copy.read(replace(series, patches=(*series.patches, patch)).paths))
    if is_carried or not apply_patch(patch, state):
        return named, []
    notes = []
    for commit in nearer_backports(repository, named, base):
        try:
            twin = read(commit)
        except PatchkitError as error:
            notes.append(f"did not take the backport {commit[:10]}: {error.message}")
            continue
        if resembles(patch, twin):
            wanted, offered = _changed_lines(patch), _changed_lines(twin)
            taken = f"{named[:10]} does not apply, so took its backport {commit[:10]}"
            return commit, [*notes, f"{taken}, {_difference(wanted, offered, named[:10], commit[:10])}"]
        notes.append(f"did not take {commit[:10]}, which claims to be a backport but makes another change")
    return named, notes


def _changed_lines(patch: Patch) -> ChangedLines:
    return Counter(
        (diff.path, sign + line.rstrip("\n"))
        for commit in patch.commits
        for diff in commit.diffs
        for hunk in diff.hunks
        for sign, line in zip(hunk.signs, hunk.lines, strict=True)
        if sign != " "
    )


def resembles(patch: Patch, twin: Patch) -> bool:
    """Tell whether they share half of their changed words, and half of the added ones, tests aside."""
    wanted, offered = _changed_lines(patch), _changed_lines(twin)
    with_tests = all(is_test(path) for path, _ in wanted)

    def words(lines: ChangedLines, signs: str) -> Counter[str]:
        return Counter(
            line[0] + word
            for path, line in lines.elements()
            if line[0] in signs and (with_tests or not is_test(path))
            for word in re.findall(r"\w+", line)
        )

    pairs = [(words(wanted, signs), words(offered, signs)) for signs in ("+-", "+")]
    if not any(pairs[0]):
        return bool(wanted) and wanted == offered
    return all((a & b).total() >= _LEAST_SHARED * max(a.total(), b.total()) for a, b in pairs)


def _difference(wanted: ChangedLines, offered: ChangedLines, named: str, taken: str) -> str:
    lines = [
        f"\n  only in {commit}: {path}: {line}"
        for commit, own in ((named, wanted - offered), (taken, offered - wanted))
        for path, line in own.elements()
    ]
    if not lines:
        return "which changes the same lines"
    lines.sort(key=lambda line: is_test(line.split(": ")[1]))
    rest = len(lines) - _MOST_LINES_SHOWN
    more = f"\n  and {rest} more: see git range-diff {named}^! {taken}^!" if rest > 0 else ""
    return f"whose changed lines differ:{''.join(lines[:_MOST_LINES_SHOWN])}{more}"
