"""Merges that wait for a person: conflicts to settle in marked copies, and proposals to accept."""

import hashlib
import shutil
from pathlib import Path

from ..errors import Refusal
from ..patch.model import Commit, File, Files, Patch
from ..upstream.scratch import has_markers

WORK_FOLDER = Path(".patchkit-merge")
_SETTLE = "settle the <<<<<<< marks (empty a file to delete it), then run the same command again"


def _listed(files: list[Path]) -> str:
    return "".join(f"\n  {path}" for path in files)


class Conflict(Refusal):
    """A merge needs a person. `files` are the marked copies to edit."""

    def __init__(self, patch: str, files: list[Path], remark: str = "", *, dry_run: bool) -> None:
        message = f"{patch} conflicts with the base; the series is untouched{_listed(files)}\n{remark}"
        hint = "run it without --dry-run to get the marked files" if dry_run else _SETTLE
        super().__init__(message.rstrip(), hint=hint)


class Proposal(Conflict):
    """Git cannot merge the patch so that it runs, but a merge by syntax can."""

    def __init__(self, patch: str, files: list[Path], diff: str, differences: str, trouble: str = "") -> None:
        super().__init__(patch, files, dry_run=False)
        trouble = trouble or ("conflicts with the base" if files else "needs an import that the base lacks")
        self.message = (
            f"{patch} {trouble}; the series is untouched. This merge is proposed:\n\n{diff}\n{differences}"
        )
        self.hint = "if it is right, run the same command with --accept"
        if files and files[0].exists():
            self.hint += f"\notherwise {_SETTLE}: {' '.join(map(str, files))}"


class Marks:
    """The marked copies of one commit's conflicts, and what the user has made of them."""

    def __init__(self, patch: Patch, commit: Commit, base: Files, marked: Files) -> None:
        # A conflict settled for another base or patch must never be taken for this one's.
        parts = (
            [diff.text for diff in commit.diffs],
            sorted((path, file.data) for path, file in base.items()),
        )
        self.folder = (
            WORK_FOLDER / f"{patch.path.stem}-{hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]}"
        )
        self._marked = marked
        saved = {path: (self.folder / path).read_bytes() for path in marked if (self.folder / path).is_file()}
        self.settled = {
            path: File(data, marked[path].mode)
            for path, data in saved.items()
            if not has_markers(data, marked[path].data)
        }
        self.pending = [path for path in marked if path not in self.settled]

    def write(self, dry_run: bool) -> list[Path]:
        """Write the marked copies that are not there yet, and return all that are still to be settled."""
        for path in self.pending:
            if not dry_run and not (self.folder / path).exists():
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_bytes(self._marked[path].data)
        return [self.folder / path for path in self.pending]


def tidy(folders: list[Path]) -> None:
    """Remove marked copies that are of no more use."""
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    if WORK_FOLDER.is_dir() and not any(WORK_FOLDER.iterdir()):
        WORK_FOLDER.rmdir()
