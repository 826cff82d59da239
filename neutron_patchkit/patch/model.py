"""Files, hunks, patches and series."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from ..errors import PatchkitError


def decode(data: bytes) -> str:
    """Return text that `encode` turns back into the same bytes, whatever they are."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def split_lines(text: str) -> list[str]:
    """Split the text into lines. Only a line feed ends a line, as in diff."""
    return StringIO(text, newline="\n").readlines()


class File(NamedTuple):
    data: bytes
    mode: int = 0o644

    def lines(self) -> list[str]:
        return split_lines(decode(self.data))

    def is_blob(self, blob: str) -> bool:
        """Whether git would name this content `blob`, a hash from a diff's index line."""
        return bool(blob) and self.blob().startswith(blob)

    def blob(self) -> str:
        return hashlib.sha1(b"blob %d\0%b" % (len(self.data), self.data)).hexdigest()


Files = Mapping[str, File]
"""By path, relative to site-packages."""


class Hunk(NamedTuple):
    old_start: int
    """How many lines of the old file come before the hunk."""
    new_start: int
    heading: str
    signs: str
    """One of ' ', '-' and '+' for each of `lines`."""
    lines: list[str]
    patch_line: int
    trimmed: int = 0
    """How many of its last lines the patch lacks. They are taken for blank context."""

    @property
    def old(self) -> list[str]:
        return self.without("+")

    @property
    def new(self) -> list[str]:
        return self.without("-")

    def without(self, signs: str) -> list[str]:
        return [line for sign, line in zip(self.signs, self.lines, strict=True) if sign not in signs]

    @property
    def leading_context(self) -> int:
        return len(self.signs) - len(self.signs.lstrip(" "))

    @property
    def trailing_context(self) -> int:
        return len(self.signs) - len(self.signs.rstrip(" "))

    @property
    def first_change(self) -> str:
        """The first changed line that is not blank. Empty if there is none."""
        return next(filter(str.strip, self.without(" ")), "")

    def text(self) -> str:
        """Return the hunk as a diff shows it."""
        sides = ((self.old_start, len(self.old)), (self.new_start, len(self.new)))
        old, new = (f"{start + bool(size)},{size}" for start, size in sides)
        body = (
            sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
            for sign, line in zip(self.signs, self.lines, strict=True)
        )
        return f"@@ -{old} +{new} @@ {self.heading}".rstrip() + "\n" + "".join(body)

    def reversed(self) -> "Hunk":
        signs = self.signs.translate(str.maketrans("+-", "-+"))
        return self._replace(old_start=self.new_start, new_start=self.old_start, signs=signs)


class FileDiff(NamedTuple):
    old_path: str | None
    new_path: str | None
    hunks: tuple[Hunk, ...] = ()
    patch_line: int = 0
    is_copy: bool = False
    old_mode: int | None = None
    new_mode: int | None = None
    old_blob: str = ""
    new_blob: str = ""
    unsupported: str = ""
    """The kind of change, if it is one that cannot be applied."""
    text: str = ""
    was_crlf: bool = False
    """Whether the patch file had CRLF throughout, which hides the line ends of the file that it patches."""

    def with_line_ends_of(self, file: File) -> "FileDiff":
        """Return the diff with its CRLF back, if it had them and every line of the file has them too."""
        if not self.was_crlf or not 0 < file.data.count(b"\r\n") == file.data.count(b"\n"):
            return self
        hunks = (
            hunk._replace(lines=[re.sub(r"\r?\n", "\r\n", line) for line in hunk.lines])
            for hunk in self.hunks
        )
        return self._replace(hunks=tuple(hunks))

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for path in (self.old_path, self.new_path) if path))

    @property
    def is_rename(self) -> bool:
        return len(self.paths) == 2 and not self.is_copy

    def was_made_for(self, file: File) -> bool:
        """Whether the index line names this file, and the hunks' old text is at its very lines.

        An edit of the patch leaves the hash behind, so the hash alone decides nothing.
        """
        if not file.is_blob(self.old_blob):
            return False
        lines = file.lines()
        return all(lines[h.old_start : h.old_start + len(h.old)] == h.old for h in self.hunks)

    def resulted_in(self, file: File) -> bool:
        """Whether taking the hunks off this file gives the one that the patch was made for."""
        if not self.reversed().was_made_for(file):
            return False
        lines = file.lines()
        for hunk in self.hunks[::-1]:
            lines[hunk.new_start : hunk.new_start + len(hunk.new)] = hunk.old
        return File(encode("".join(lines))).is_blob(self.old_blob) if self.old_path else not lines

    def reversed(self) -> "FileDiff":
        return self._replace(
            old_path=self.new_path,
            new_path=self.old_path,
            hunks=tuple(hunk.reversed() for hunk in self.hunks),
            old_mode=self.new_mode,
            new_mode=self.old_mode,
            old_blob=self.new_blob,
            new_blob=self.old_blob,
        )


class Commit(NamedTuple):
    """One message and its diff. An mbox holds several."""

    message: str
    """Everything above the diff, mail headers included."""
    diffs: tuple[FileDiff, ...]
    """The changes inside the package, with paths relative to site-packages."""
    outside: tuple[FileDiff, ...] = ()
    source_root: str = ""
    """The folder that holds the package in the project's repository, such as `src/`."""
    left_out: tuple[FileDiff, ...] = ()
    """The hunks that a merge left out, which the base must not need."""
    misplaced: tuple[tuple[FileDiff, str], ...] = ()
    """Those of `outside` that a tree shows to matter, each with the reason that it cannot be applied."""
    packaging: tuple[FileDiff, ...] = ()
    """Those of `outside` that are read for entry points and requirements."""

    @property
    def unread(self) -> list[FileDiff]:
        """The rest of `outside`."""
        read = {diff.path for diff in self.packaging}
        return [diff for diff in self.outside if diff.path not in read]

    @property
    def paths(self) -> set[str]:
        return {path for diff in self.diffs + self.left_out for path in diff.paths}

    @property
    def changed_lines(self) -> list[tuple[str, list[str], list[str]]]:
        """Each hunk's file, removed lines and added lines."""
        return [(diff.path, h.without(" +"), h.without(" -")) for diff in self.diffs for h in diff.hunks]

    def reversed(self) -> "Commit":
        diffs, packaging = ((*map(FileDiff.reversed, each[::-1]),) for each in (self.diffs, self.packaging))
        return self._replace(diffs=diffs, packaging=packaging)

    @property
    def upstream_ids(self) -> list[str]:
        """The commits that the message says this is, the most explicit first."""
        patterns = (
            r"^Upstream-commit: *([0-9a-f]{7,40})\b",
            # Other numbers on these lines are of bugs, reviews or days.
            r"^(?:Upstream-commit|Upstream|Origin|Applied-Upstream):.*?"
            r"(?:(?:\bcommits?[/: ] *|[?;&](?:id|h)=|/\+/|/rev/)"
            r"|(?<![^\s,:(])(?=\d*[a-f]|\d{40}))([0-9a-f]{7,40})\b",
            r"^\(cherry picked from commit ([0-9a-f]{7,40})\)",
            r"\A(?:From|commit) (?!0{40})([0-9a-f]{40})\b",
        )
        found = (name for pattern in patterns for name in re.findall(pattern, self.message, re.M | re.I))
        return [*dict.fromkeys(found)]

    @property
    def change_ids(self) -> list[str]:
        return re.findall(r"^\s*Change-Id: *(I[0-9a-f]{40})\b", self.message, re.M | re.I)


class Patch(NamedTuple):
    name: str
    path: Path
    sha256: str
    commits: tuple[Commit, ...]
    strip: int = 1
    is_reversed: bool = False
    notes: tuple[str, ...] = ()
    """What reading the file skipped, each with its line and the reason."""
    exclude: tuple[str, ...] = ()
    """Globs that its line in the series leaves out, beside the package's."""
    fitted: tuple[str, ...] = ()
    """If an upgrade left it unsettled, the bases that it last fitted."""
    despite_revert: bool = False
    """Whether it stays although upstream has reverted it."""

    @property
    def check_file(self) -> Path:
        return self.path.with_suffix(".check.py")

    @property
    def paths(self) -> set[str]:
        return {path for commit in self.commits for path in commit.paths}


@dataclass(frozen=True)
class Package:
    """What a series patches: one entry of the settings."""

    name: str
    distribution: str = ""
    """Its name on the package index, where that differs from `name`."""
    exclude: tuple[str, ...] = ()
    versions: str = ""
    upstream: str = field(default="", repr=False)
    restart: tuple[str, ...] = ()
    hosts_only: bool = False
    waive_names: tuple[str, ...] = ()
    """Names that the patched code may use although nothing is seen to define them."""

    def __post_init__(self) -> None:
        if any(isinstance(each, str) for each in (self.exclude, self.restart, self.waive_names)):
            raise PatchkitError("`exclude`, `restart` and `waive_names` are lists, not single strings")

    @property
    def project(self) -> str:
        return self.distribution or self.name

    def excluding(self, globs: Collection[str]) -> "Package":
        """Return the package with these globs added to its `exclude`."""
        if isinstance(globs, str):
            raise PatchkitError("`exclude` is a list, not a single string")
        return replace(self, exclude=(*self.exclude, *globs)) if globs else self


@dataclass(frozen=True)
class Series:
    package: Package
    folder: Path
    patches: tuple[Patch, ...] = field(repr=False)
    unlisted: tuple[str, ...] = ()
    """Patches in the folder that the series file does not name, and checks of no patch in it."""
    settings_folder: Path | None = None
    """Where its project's settings are, if it was loaded through them."""
    image: str = ""
    """The project's image that it was loaded for."""
    skipped: tuple[str, ...] = ()
    """Its cover letters and empty commits."""

    @property
    def paths(self) -> set[str]:
        return {path for patch in self.patches for path in patch.paths}

    @property
    def notes(self) -> list[str]:
        """What its folder and its patches hold that is not applied."""
        unused = [f"{self.folder / name} is not in the series, so it is not used" for name in self.unlisted]
        unused += [
            f"skipped {self.folder / name}: a cover letter or an empty commit" for name in self.skipped
        ]
        return unused + [note for patch in self.patches for note in patch.notes]

    @property
    def digests(self) -> dict[str, str]:
        """Each patch's SHA-256 by its name, in the series' order."""
        return {patch.name: patch.sha256 for patch in self.patches}

    def commits(self) -> Iterator[tuple[Patch, Commit]]:
        return ((patch, commit) for patch in self.patches for commit in patch.commits)
