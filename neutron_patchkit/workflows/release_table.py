"""The verdicts for every upstream release."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from packaging.version import InvalidVersion, Version

from ..errors import PatchkitError, own_errors
from ..fs.files import StrPath
from ..patch.scoping import scoped
from ..project.assessment import Assessment
from ..project.judging import PatchVerdict, files_for
from ..project.series_names import series_name, series_number
from ..project.targets import SeriesLike, only, targets_of
from ..runtime import progress
from ..runtime.threads import in_parallel
from ..trees import TreeLike, open_tree
from ..trees.index import IndexTree
from ..trees.index_client import Index
from .judge import report_on

_AT_ONCE = 24  # the time goes on round trips


@dataclass(frozen=True)
class ReleaseVerdicts:
    version: str
    series: str
    patches: tuple[PatchVerdict, ...]
    drop_override: bool


@dataclass(frozen=True)
class PatchTimeline:
    name: str
    first_in: dict[str, str]
    """For each series that has the patch, its first release that does."""
    lacking_later: tuple[str, ...]
    """Higher versions than the first, which are not proved to have it."""


@dataclass(frozen=True)
class ReleaseTable:
    project: str
    releases: tuple[ReleaseVerdicts, ...]
    patches: tuple[PatchTimeline, ...]
    all_contained_from: str | None
    """The first release that has every patch."""
    lacking_later: tuple[str, ...]
    notes: tuple[str, ...]
    ok: bool = True


@own_errors()
def releases(
    series: SeriesLike, *, since: str = "", base: TreeLike | None = None, upstream: StrPath | None = None
) -> ReleaseTable:
    """Judge each final release on the index, from `since`, or else from the start of `base`'s series."""
    series = only(series)
    project = series.package.project
    if not since and base is not None:
        since = series_number(open_tree(base).open(series.package)[0].version)
        if not since:
            raise PatchkitError(
                f"the base does not state its version of {project}", hint="give --since VERSION"
            )
    try:
        oldest = Version(since or "0")
    except InvalidVersion:
        raise PatchkitError(f"{since!r} is not a version") from None
    final = [
        file
        for file in Index().releases(project).values()
        if not file.is_yanked and not file.version.is_prerelease
    ]
    files = [file for file in final if file.version >= oldest]
    if not files:
        raise PatchkitError(f"the index has no release of {project} from {oldest} on")
    notes: list[str] = []
    repository = None
    if location := upstream or series.package.upstream:
        from ..upstream.repository import Repository

        with suppress(PatchkitError):  # each release's verdict then notes why history is unavailable
            repository = Repository(location)
    trees = [IndexTree(file, in_parts=True) for file in files]
    with progress.bar("releases", len(trees), " releases") as advance:

        def fetch(tree: IndexTree) -> None:
            (copy,) = targets_of(series, tree)[0].tree.open(series.package)
            files_for(scoped(series, copy), copy)
            advance(1)

        in_parallel(fetch, trees, threads=_AT_ONCE)
    # The newest release that a patch fits is the nearest to those that have it.
    old_bases = [partial(open_tree, tree) for tree in [*trees[::-1], *([] if base is None else [base])]]

    def judge(tree: IndexTree) -> ReleaseVerdicts:
        targets = targets_of(series, tree)
        report = report_on(Assessment(targets, upstream, resolves=False, opened=repository, others=old_bases))
        version = str(tree.file.version)
        notes.extend(report.notes)
        return ReleaseVerdicts(version, series_name(project, version), report.patches, report.drop_override)

    rows = in_parallel(judge, trees, threads=_AT_ONCE)
    for reason, count in Counter(tree.why_whole for tree in trees if tree.why_whole).items():
        notes.append(f"{reason}, so {count} of {len(trees)} releases had to be downloaded whole")
    timelines = []
    for column, patch in enumerate(series.patches):
        having = [row for row in rows if row.patches[column].verdict == "contained"]
        first_in = dict(reversed({row.series: row.version for row in reversed(having)}.items()))
        timelines.append(PatchTimeline(patch.name, first_in, _lacking_later(rows, having)))
    complete = [row for row in rows if all(patch.verdict == "contained" for patch in row.patches)]
    first = complete[0].version if complete else None
    return ReleaseTable(
        project, (*rows,), (*timelines,), first, _lacking_later(rows, complete), (*sorted(set(notes)),)
    )


def _lacking_later(rows: list[ReleaseVerdicts], having: list[ReleaseVerdicts]) -> tuple[str, ...]:
    versions = {row.version for row in having}
    return (
        tuple(row.version for row in rows[rows.index(having[0]) :] if row.version not in versions)
        if having
        else ()
    )
