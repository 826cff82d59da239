"""Applying upstream commits to a base in memory, to learn what stands in a fix's way."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ..errors import PatchkitError
from ..patch.apply import apply_series, fits
from ..patch.changeset import changes_between
from ..patch.model import Commit, File, FileDiff, Patch, Series
from ..patch.scope import is_test
from ..patch.series import SeriesLine, parse_patch
from ..project.judging import files_for
from ..shipping.plan import refuse_broken
from ..syntax.faults import BrokenCode, Fault
from ..trees.base import Installed
from ..upstream.earlier import Earlier
from ..upstream.lookup import nearer_backports
from ..upstream.repository import Blob
from ..verdict.similarity import relocations
from .merging import merge_commit
from .options import AddOptions
from .search import Chosen, Trial
from .sources import Origin
from .stand_in import resembles

_MOST_COUNTED = 8
"""A trial stops at this many files in conflict, so that a sweeping commit costs little time."""

State = dict[str, File | None]
"""The files that a trial has changed. None marks a deletion."""


class Outcome(NamedTuple):
    taken: list[str]
    """The prerequisites in order, each as the commit itself or as its backport."""
    conflicts: list[tuple[str, FileDiff]]
    """Each commit's changes that did not merge."""
    faults: list[Fault]


def _surely_conflicts(diff: FileDiff, files: dict[str, File]) -> bool:
    """Tell, without starting git, whether the file has changed a line that the diff changes otherwise."""
    if diff.old_path not in files:
        return False
    present = set(files[diff.old_path].lines())
    for hunk in diff.hunks:
        for run in re.finditer(r"(-+)(\++)", hunk.signs):
            removed, added = (hunk.lines[slice(*run.span(side))] for side in (1, 2))
            if not present.issuperset(removed) and not present.issuperset(added):
                return True
    return False


class Rehearsal:
    """Each merge is made once, however many trials share it."""

    def __init__(
        self, origin: Origin, series: Series, copy: Installed, beside: list[Series], options: AddOptions
    ) -> None:
        self._origin, self._series, self._copy, self._options = origin, series, copy, options
        carried = [name for _, commit in series.commits() for name in commit.upstream_ids + commit.change_ids]
        self.earlier = Earlier(origin.repository, origin.commit, origin.base, carried)
        self.earlier.rows.pop(origin.commit, None)
        self.unreadable: dict[str, str] = {}
        """The commits that cannot be patches, each with the reason."""
        self._base = apply_series(series, files_for(series, copy))[0]
        self._read, self._beside = series.paths, beside
        self._patches: dict[str, Patch] = {}
        self._merges: dict[tuple[str, int, tuple[tuple[str, File], ...]], State | None] = {}
        self.outcome = cache(self._outcome)
        self._former_places = cache(self._find_former_places)
        self._backport = cache(self._find_backport)
        self._line_history = cache(self.earlier.changing_lines)
        self._file_history = cache(self.earlier.changing_file)
        self.bringers = cache(self._bringers)

    def patch(self, commit: str) -> Patch:
        """Return the commit as a patch, and have the base's side of its files at hand."""
        if commit not in self._patches:
            data, package = self._origin.repository.export(commit), self._series.package
            line = SeriesLine(commit, exclude=self._options.exclude)
            patch = self._patches[commit] = parse_patch(data, line, Path(commit[:10]), package)
            self._load(path for path in patch.paths if not is_test(path))
        return self._patches[commit]

    def _load(self, paths: Iterable[str]) -> None:
        if unread := set(paths) - self._read:
            self._base |= self._copy.read(unread)
            self._read |= unread

    def _find_former_places(self, path: str) -> list[str]:
        """Return the base's files that upstream may since have moved to `path`."""
        places = relocations(path, self._copy.names())
        self._load(places)
        return places

    def trial(self, chosen: Chosen) -> Trial:
        """Return how far the fix is from landing after these commits."""
        _, conflicts, faults = self.outcome(chosen)
        if conflicts:
            return Trial(len(conflicts), partial(self._conflict_remedies, *conflicts[0], chosen))
        if faults:
            return Trial(len({fault.name for fault in faults}), partial(self._fault_remedies, faults))
        return Trial(0)

    def _outcome(self, chosen: Chosen) -> Outcome:
        state: State = {}
        taken, conflicts, after_merges = [], list[tuple[str, FileDiff]](), []
        for commit in sorted(chosen, key=lambda commit: -self.earlier.rows[commit].position):
            taken.append(self._best_form(commit, state))
            is_merged = not self._applies(taken[-1], state)
            conflicts += self._apply(taken[-1], state, _MOST_COUNTED - len(conflicts))
            after_merges += [dict(state)] if is_merged and self._options.accept else []
        conflicts += self._apply(self._origin.commit, state, _MOST_COUNTED - len(conflicts))
        # A merge by syntax is offered only if it can run before the later commits are there.
        checked = [] if conflicts else [*after_merges, state]
        return Outcome(taken, conflicts, next(filter(None, map(self._faults, checked)), []))

    def _applies(self, commit: str, state: State) -> bool:
        return all(fits(diff, self._files(diff, state)) for diff in self._diffs(commit))

    def _best_form(self, commit: str, state: State) -> str:
        """Return the commit if it applies as it is, or else its backport if that merges."""
        backport = "" if self._options.exact or self._applies(commit, state) else self._backport(commit)
        return backport if backport and not self._apply(backport, dict(state), 1) else commit

    def _find_backport(self, commit: str) -> str:
        for twin in nearer_backports(self._origin.repository, commit, self._origin.base):
            with suppress(PatchkitError):
                if resembles(self.patch(commit), self.patch(twin)):
                    return twin
        return ""

    def _diffs(self, commit: str) -> list[FileDiff]:
        diffs = (diff for part in self.patch(commit).commits for diff in part.diffs)
        return [diff for diff in diffs if not all(map(is_test, diff.paths))]

    def _files(self, diff: FileDiff, state: State) -> dict[str, File]:
        paths = diff.paths
        if diff.old_path and not state.get(diff.old_path, self._base.get(diff.old_path)):
            paths += self._former_places(diff.old_path)
        return {path: file for path in paths if (file := state.get(path, self._base.get(path)))}

    def _apply(self, commit: str, state: State, most: int) -> list[tuple[str, FileDiff]]:
        """Change `state` by what merges, and return the rest. Stop at `most` conflicts."""
        conflicts = list[tuple[str, FileDiff]]()
        for diff in self._diffs(commit):
            if len(conflicts) >= most:
                break
            files = self._files(diff, state)
            key = commit, diff.patch_line, tuple(files.items())
            if key not in self._merges:
                self._merges[key] = self._merge(diff, files)
            if (changes := self._merges[key]) is None:
                conflicts.append((commit, diff))
            state |= changes or {}
        return conflicts

    def _merge(self, diff: FileDiff, files: dict[str, File]) -> State | None:
        """Return what the diff changes in these files, or None if it conflicts."""
        if not self._options.accept and _surely_conflicts(diff, files):
            return None
        ancestor = {}
        if diff.old_path and diff.old_blob:
            blob = Blob(diff.old_path, f"{diff.old_mode or 0o100644:o}", diff.old_blob)
            ancestor[diff.old_path] = self._origin.repository.file(blob)
        merged = merge_commit(Commit("", (diff,)), ancestor, files, accept=self._options.accept)
        return None if merged is None else changes_between(files, merged)

    def _faults(self, state: State) -> list[Fault]:
        try:
            refuse_broken(dict.fromkeys(self._read) | self._base, state, self._copy, self._beside)
        except BrokenCode as broken:
            return broken.problems
        return []

    def _conflict_remedies(self, commit: str, diff: FileDiff, chosen: Chosen) -> list[str]:
        """Return the commits that changed the lines in conflict, or failing those, the file."""
        root = self.patch(commit).commits[0].source_root
        found = []
        if diff.old_path and diff.new_path:
            spans = tuple((hunk.old_start, len(hunk.old)) for hunk in diff.hunks)
            found += self._line_history(commit, root + diff.old_path, spans)
        for path in diff.paths:
            is_misplaced = (path in self._base) != (path == diff.old_path)
            found += self._file_history(commit, root + path, only_its_existence=True) if is_misplaced else []
        if chosen.issuperset(found):
            found = self._file_history(commit, root + (diff.old_path or diff.path))
        return self._usable(found)

    def _fault_remedies(self, faults: list[Fault]) -> list[str]:
        """Return the commits that may mend the first fault. None at all if one fault has no remedy."""
        remedies = [self.bringers(replace(fault, line=0)) for fault in faults]
        return self._usable(remedies[0]) if all(remedies) else []

    def _bringers(self, fault: Fault) -> list[str]:
        """Return the commits that define the missing name, or that change its use in the faulty file."""
        root = self.patch(self._origin.commit).commits[0].source_root
        if not fault.name:
            return self._file_history(self._origin.commit, root + fault.path)
        return self.earlier.bringing(fault, root, self._series.package.name, with_users=True)

    def _usable(self, commits: Iterable[str]) -> list[str]:
        """Return those that can be patches, the smallest first."""
        usable = []
        for commit in dict.fromkeys(commits):
            try:
                usable += [commit] if commit not in self.unreadable and self._diffs(commit) else []
            except PatchkitError as error:
                self.unreadable[commit] = error.message
        return sorted(usable, key=lambda commit: sum(len(diff.text) for diff in self._diffs(commit)))
