"""Carrying one patch onto a base by three-way merge. `add` and `refresh` share it."""

import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal
from ..patch.apply import apply_commit, fits
from ..patch.left_out import with_record
from ..patch.model import Commit, File, FileDiff, Files, Patch, encode
from ..upstream.scratch import Scratch, has_markers, scratch
from ..verdict.commit import relocations
from .accounting import is_in, left_out
from .guess import guess_sides

WORK_FOLDER = Path(".patchkit-merge")
Ancestor = Callable[[Commit], Files | None]
"""The files that a commit was made from, where they can be had."""


class Conflict(Refusal):
    """A merge needs a person. `files` are the marked copies to edit."""

    def __init__(self, patch: str, files: list[Path], *, dry_run: bool) -> None:
        listed = "".join(f"\n  {path}" for path in files)
        finish = "settle the <<<<<<< marks (empty a file to delete it), then run the same command again"
        hint = "run it without --dry-run to get the marked files" if dry_run else finish
        super().__init__(f"{patch} conflicts with the base; the series is untouched{listed}", hint=hint)


class Carried(NamedTuple):
    data: bytes
    """The patch as it now applies. Empty if the merge leaves nothing to change."""
    folders: list[Path]
    """With the user's settled conflicts, to be removed once the patch is saved."""
    notes: list[str]
    """Which hunks were left out, and why."""


def carry(
    patch: Patch, state: dict[str, File], ancestor_of: Ancestor, *, dry_run: bool, accept: bool = False
) -> Carried:
    """Merge the patch into `state`, and write it anew against what `state` was."""
    mails, folders, notes = [], list[Path](), list[str]()
    left: list[FileDiff] = []
    changes_anything, message = False, ""
    with scratch() as repository:
        for commit in patch.commits:
            gone = commit.paths - state.keys()
            nearby = commit.paths | {other for path in gone for other in relocations(path, state)}
            base = {path: state[path] for path in nearby if path in state}
            result = dict(base)
            if apply_commit(commit, result):
                merged = repository.merge(*_sides(commit, ancestor_of(commit), base), base)
                folder = WORK_FOLDER / f"{patch.path.stem}-{_fingerprint(commit, base)}"
                result = merged.files | _settled(
                    patch, {path: merged.files[path] for path in merged.conflicts}, folder, dry_run
                )
                result = {
                    path: file for path, file in result.items() if file.data or path not in merged.conflicts
                }
                folders.append(folder)
                for piece in left_out(commit, base, result):
                    notes.append(_why_left_out(patch, piece, result, is_settled=bool(merged.conflicts)))
                    left += [] if fits(piece, base) else [piece]
            sides = (result, base) if patch.is_reversed else (base, result)
            diff = repository.diff(*sides, commit.source_root, patch.strip)
            changes_anything |= bool(diff)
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
            _mail(commit, diff, [] if index else left, patch.strip, repository)
            for index, (commit, diff) in enumerate(mails)
        ]
    data = encode("".join(texts[:: -1 if patch.is_reversed else 1]))
    return Carried(data if changes_anything else b"", folders, notes)


def _why_left_out(patch: Patch, piece: FileDiff, result: Files, *, is_settled: bool) -> str:
    hunk = f"{patch.name}:{piece.patch_line}: the change to {piece.path}"
    if is_in(piece, result):
        return f"{hunk} is left out, in whole or in part: the base already has it"
    if is_settled:
        return f"{hunk} is not kept as it was: you settled a conflict otherwise"
    raise Refusal(f"{hunk} would be lost in the merge", hint="make that change in a copy, and add the copy")


def _sides(commit: Commit, ancestor: Files | None, base: Files) -> tuple[Files, Files]:
    if ancestor is not None:
        before = {path: ancestor[path] for path in commit.paths if path in ancestor}
        after = dict(before)
        if not apply_commit(commit, after):
            return before, after
    return guess_sides(commit, base)


def _fingerprint(commit: Commit, base: Files) -> str:
    """A conflict settled for another base or patch must never be taken for this one's."""
    parts = ([diff.text for diff in commit.diffs], sorted((path, file.data) for path, file in base.items()))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]


def _settled(patch: Patch, marked: Files, folder: Path, dry_run: bool) -> dict[str, File]:
    pending = [
        path
        for path in marked
        if not (folder / path).is_file() or has_markers((folder / path).read_bytes(), marked[path].data)
    ]
    if not pending:
        return {path: File((folder / path).read_bytes(), file.mode) for path, file in marked.items()}
    for path in (path for path in pending if not dry_run and not (folder / path).exists()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(marked[path].data)
    raise Conflict(patch.name, [folder / path for path in pending], dry_run=dry_run)


def _mail(commit: Commit, diff: str, left: list[FileDiff], strip: int, repository: Scratch) -> str:
    """The message and the files outside the package stay as they were."""
    diff += "".join(other.text for other in commit.outside)
    message = with_record(commit.message, left)
    if stat := re.search(r"^(?: .*\|.*\n)+ \d+ files? changed.*\n(?: \w.*\n)*\n*\Z", message, re.M):
        message = f"{message[: stat.start()]}{repository.diffstat(diff, strip)}\n"
    return message + diff + ("-- \npatchkit\n\n" if message.startswith("From ") else "")


def tidy(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    if WORK_FOLDER.is_dir() and not any(WORK_FOLDER.iterdir()):
        WORK_FOLDER.rmdir()
