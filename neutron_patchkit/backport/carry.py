"""Carrying one patch onto a base by three-way merge. `add` and `refresh` share it."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal
from ..patch.apply import apply_commit, fits, lacking, place_digest
from ..patch.changeset import changes_between
from ..patch.entry_points import edits_of
from ..patch.left_out import with_record
from ..patch.model import Commit, File, FileDiff, Files, Patch, Series, encode
from ..patch.problems import ApplyError, Problem
from ..patch.scope import is_test
from ..patch.straying import strays
from ..shipping.plan import refuse_broken
from ..syntax.faults import BrokenCode
from ..trees.base import Installed
from ..upstream.scratch import Scratch, scratch
from ..verdict.repeating import repeats
from ..verdict.similarity import relocations
from .accounting import differences, is_in, left_out
from .conflicts import Conflict, Marks, Proposal
from .merging import Attempt, Sides, by_git, by_syntax, doubt_of_merge, sides_of, with_needed_imports

Ancestor = Callable[[Commit, Collection[str]], Files | None]
"""The files that a commit was made from, and these others as they were then, where they can be had."""


class Carried(NamedTuple):
    data: bytes
    """The patch as it now applies. Empty if the merge leaves nothing to change."""
    folders: list[Path]
    """With the user's settled conflicts, to be removed once the patch is saved."""
    notes: list[str]
    """What was left out or merged by syntax, and why."""


def carry(
    patch: Patch,
    state: dict[str, File],
    ancestor_of: Ancestor,
    copy: Installed,
    *,
    dry_run: bool,
    accept: bool = False,
    beside: Sequence[Series] = (),
) -> Carried:
    """Merge the patch into `state`, and write it anew against what `state` was.

    Raises Conflict, or Proposal for a merge by syntax that is not accepted.
    """
    with scratch() as repository:
        carrier = _Carrier(patch, copy, beside, repository, dry_run, accept)
        mails, message = [], ""
        for commit in patch.commits:
            gone = commit.paths - state.keys()
            nearby = commit.paths | {other for path in gone for other in relocations(path, state)}
            base = {path: state[path] for path in nearby if path in state}
            result = carrier.merge(commit, ancestor_of, base, state)
            sides = (result, base) if patch.is_reversed else (base, result)
            diff = repository.diff(*sides, commit.source_root, patch.strip)
            # The later parts of a commit that writes a file twice have no message of their own.
            message = commit.message or message
            if diff or commit.outside:
                mails.append((commit._replace(message=message), diff))
                message = ""
            for path in base.keys() - result.keys():
                del state[path]
            state |= result
        # The first commit holds the record, as it meets the base untouched.
        texts = [
            _mail(commit, diff, [] if index else carrier.left, patch.strip, repository)
            for index, (commit, diff) in enumerate(mails)
        ]
    data = encode("".join(texts[:: -1 if patch.is_reversed else 1]))
    has_effect = any(diff for _, diff in mails) or edits_of(patch)
    return Carried(data if has_effect else b"", carrier.folders, carrier.notes)


class _Carrier:
    def __init__(
        self,
        patch: Patch,
        copy: Installed,
        beside: Sequence[Series],
        repository: Scratch,
        dry_run: bool,
        accept: bool,
    ) -> None:
        self._patch, self._copy, self._repository = patch, copy, repository
        self._beside, self._dry_run, self._accept = beside, dry_run, accept
        self.folders: list[Path] = []
        self.notes: list[str] = []
        self.left: list[FileDiff] = []

    def merge(self, commit: Commit, ancestor_of: Ancestor, base: Files, state: Files) -> dict[str, File]:
        """Return the files `base`, a part of `state`, with the commit merged in."""
        if unproved := [*lacking(commit, state, str(self._patch.path))]:
            raise ApplyError(unproved, self._copy.name)
        applied = dict(base)
        problems = apply_commit(commit, applied) or [
            problem
            for check in (strays, repeats)
            for problem in check(commit, base, lambda each: ancestor_of(each, ()))
        ]
        if not problems and not self._broken(base, applied, state):
            return applied
        ancestor = ancestor_of(commit, base.keys() - commit.paths)
        # A file that stood beside the patch's own is not what that one was renamed to, however alike.
        twins = {path: base[path] for path in (base.keys() - commit.paths) & (ancestor or {}).keys()}
        return twins | self._merge(
            commit, ancestor, {p: base[p] for p in base if p not in twins}, state, problems
        )

    def _merge(
        self, commit: Commit, ancestor: Files | None, base: Files, state: Files, problems: list[Problem]
    ) -> dict[str, File]:
        sides = sides_of(commit, ancestor, base)
        if problems:
            attempt = by_git(commit, sides, base, self._repository)
        else:
            attempt = Attempt(dict(base), [], [])
            apply_commit(commit, attempt.files)
        self.notes += [
            f"{self._patch.name}: left out its change to {path}, a test that conflicts"
            for path in attempt.tests_left
        ]
        marks = Marks(self._patch, commit, base, {path: attempt.files[path] for path in attempt.conflicts})
        self.folders.append(marks.folder)
        files = attempt.files | marks.settled
        files = {path: file for path, file in files.items() if file.data or path not in marks.settled}
        proposal, objection = self._proposal(files, marks.pending, sides, base, state)
        if proposal is None and marks.pending:
            raise Conflict(self._patch.name, marks.write(self._dry_run), objection, dry_run=self._dry_run)
        if proposal is not None:
            files, report = proposal, differences(commit, base, proposal, attempt.tests_left)
            if not self._accept:
                marked = marks.write(self._dry_run)
                raise Proposal(self._patch.name, marked, self._repository.diff(base, files, ""), report)
            self.notes.append(f"{self._patch.name} was merged by syntax; {report}")
        elif (
            not marks.settled and not self._accept and (doubt := doubt_of_merge(sides, base, files, problems))
        ):
            diff = self._repository.diff(base, files, "")
            raise Proposal(self._patch.name, [], diff, doubt, trouble="merges, but needs a reader")
        for piece in (
            piece for piece in left_out(commit, base, files) if piece.path not in attempt.tests_left
        ):
            self.notes += [] if proposal else [_why_left_out(self._patch, piece, files, bool(marks.settled))]
            if not fits(piece, base) and not is_test(piece.path):
                self.left.append(piece._replace(new_blob=place_digest(piece, base)))
        return files

    def _proposal(
        self, files: Files, pending: list[str], sides: Sides, base: Files, state: Files
    ) -> tuple[dict[str, File] | None, str]:
        """Return a merge that goes beyond git's and can run, or else what speaks against the one found."""
        merged = {path: file for path in pending if (file := by_syntax(path, sides, base))}
        if len(merged) < len(pending) or not (pending or self._broken(base, files, state)):
            return None, ""
        proposal = with_needed_imports({**files, **merged}, sides, base)
        if broken := self._broken(base, proposal, state):
            return None, f"a merge by syntax is not offered, as {broken.message}"
        return proposal, ""

    def _broken(self, base: Files, files: Files, state: Files) -> BrokenCode | None:
        try:
            refuse_broken(state, changes_between(base, files), self._copy, self._beside)
        except BrokenCode as broken:
            return broken
        return None


def _why_left_out(patch: Patch, piece: FileDiff, result: Files, is_settled: bool) -> str:
    hunk = f"{patch.name}:{piece.patch_line}: the change to {piece.path}"
    if is_in(piece, result):
        return f"{hunk} is left out, in whole or in part: the base already has it"
    if is_settled:
        return f"{hunk} is not kept as it was: you settled a conflict otherwise"
    raise Refusal(f"{hunk} would be lost in the merge", hint="make that change in a copy, and add the copy")


def _mail(commit: Commit, diff: str, left: list[FileDiff], strip: int, repository: Scratch) -> str:
    """Return the commit as a mail with the new diff.

    The message and the files outside the package stay as they were.
    """
    diff += "".join(other.text for other in commit.outside)
    message = with_record(commit.message, left)
    if stat := re.search(r"^(?: .*\|.*\n)+ \d+ files? changed.*\n(?: \w.*\n)*\n*\Z", message, re.M):
        message = f"{message[: stat.start()]}{repository.diffstat(diff, strip)}\n"
    return message + diff + ("-- \npatchkit\n\n" if message.startswith("From ") else "")
