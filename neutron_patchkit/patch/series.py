"""The patches folder, as quilt lays it out."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import PatchkitError, own_errors
from ..fs import files
from .diff import parse_diff
from .left_out import recorded
from .mail import Mail, split_mails
from .model import FileDiff, Package, Patch, Series, split_lines
from .order import Record, cut_at_repeats, oldest_first
from .scope import is_excluded, sort_diffs

# Quilt ignores comments, and would hand any other word to `patch`.
MARK = "# patchkit:"
DESPITE_REVERT = f"{MARK} despite-revert"
_LEVELS = range(16)


class _OnlyMessages(PatchkitError):
    """A file of whole mails, none of which has a diff."""


class SeriesLine(NamedTuple):
    name: str
    strip: int = 1
    is_reversed: bool = False
    line: int = 0
    exclude: tuple[str, ...] = ()
    fitted: tuple[str, ...] = ()
    despite_revert: bool = False

    def __str__(self) -> str:
        options = [f"-p{self.strip}"] * (self.strip != 1) + ["-R"] * self.is_reversed
        if self.exclude:
            options.append(f"{MARK} exclude {shlex.join(self.exclude)}")
        if self.despite_revert:
            options.append(DESPITE_REVERT)
        return " ".join([self.name, *options])


def line_of(patch: Patch) -> SeriesLine:
    return SeriesLine(
        patch.name, patch.strip, patch.is_reversed, 0, patch.exclude, patch.fitted, patch.despite_revert
    )


@own_errors()
def load_series(folder: files.StrPath, package: str | Package) -> Series:
    """Read the series in `folder`, which patches the top-level import package `package`."""
    folder = Path(folder)
    package = Package(package) if isinstance(package, str) else package
    if not package.name.isidentifier():
        hint = "give the name of its folder in site-packages, such as oslo_config"
        raise PatchkitError(f"{package.name!r} is not the import name of a package", hint=hint)
    if not folder.is_dir():
        raise PatchkitError("no such patches folder", where=folder)
    present = sorted(_patch_files(folder))
    listing = folder / "series"
    if os.path.lexists(listing):
        entries = parse_series(files.read_text(listing), listing)
    else:
        entries = [SeriesLine(name) for name in present if name.endswith(".patch") and "/" not in name]
    used = {name for entry in entries for name in (entry.name, os.path.splitext(entry.name)[0] + ".check.py")}
    unlisted = sorted(set(present) - used)
    if not entries and not listing.exists() and any(not name.startswith(".") for name in os.listdir(folder)):
        # Taking the wrong folder for an empty series would advise dropping the override.
        raise _no_series(folder, unlisted)
    patches, skipped = [], []
    for entry in entries:
        path = folder / entry.name
        if not path.is_file():
            raise PatchkitError(f"{entry.name} does not exist", where=f"{listing}:{entry.line}")
        try:
            patches.append(_listed_patch(files.read_bytes(path, limits.PATCH_BYTES), entry, path, package))
        except _OnlyMessages:
            # A folder with nothing else in it must not pass for an empty series.
            if entry is entries[-1] and not patches and not listing.exists():
                raise
            skipped.append(entry.name)
            continue
        if (check := patches[-1].check_file).is_file():
            limits.check_size(check.stat().st_size, limits.DOCUMENT_BYTES, check)
    return Series(package, folder, tuple(patches), tuple(unlisted), skipped=tuple(skipped))


def _no_series(folder: Path, unlisted: list[str]) -> PatchkitError:
    """Return the error for a folder with no series. A subfolder may be for another package or release."""
    patches = [name for name in unlisted if not name.endswith(".check.py")]
    if not patches:
        return PatchkitError("holds neither a series file nor any *.patch", where=folder)
    named = ", ".join(patches[:5]) + ", ..." * (len(patches) > 5)
    hint = f"list them in {folder / 'series'}, one per line and in order, or give the subfolder as `patches`"
    return PatchkitError(f"has no series file to say which of these apply: {named}", where=folder, hint=hint)


def _listed_patch(data: bytes, entry: SeriesLine, path: Path, package: Package) -> Patch:
    try:
        return parse_patch(data, entry, path, package)
    except PatchkitError as error:
        if other := next(readings(data, entry, path, package), None):
            error.hint = f"put -p{other.strip} after the patch's name in the series file"
        raise


def readings(data: bytes, entry: SeriesLine, path: Path, package: Package) -> Iterator[Patch]:
    """Yield the patch at each other strip level at which it changes the package."""
    for strip in (level for level in _LEVELS if level != entry.strip):
        with suppress(PatchkitError):
            patch = parse_patch(data, entry._replace(strip=strip), path, package)
            if patch.paths:
                yield patch


def parse_patch(data: bytes, entry: SeriesLine, path: Path, package: Package) -> Patch:
    package = package.excluding(entry.exclude)
    records, notes, mails = [], [], list(split_mails(data, path))
    for mail in mails:
        diffs, skipped = parse_diff(mail, entry.strip, package.name, path)
        if entry.strip > 1 and package.exclude:
            diffs = _unstripped_if_excluded(diffs, mail, package, path)
        notes += [f"{path}:{line}: skipped {what}" for line, what in sorted(skipped)]
        if diffs:
            records.append(Record(mail, diffs))
    commits = [
        sort_diffs("" if number else mail.message, run, package, path)
        for mail, diffs in oldest_first(records)
        for number, run in enumerate(cut_at_repeats(diffs))
    ]
    commits = [commit._replace(left_out=(*recorded(commit.message, path),)) for commit in commits]
    if not commits:
        is_mail = bool(mails) and not any(mail.is_logged for mail in mails)
        raise (_OnlyMessages if is_mail else PatchkitError)("holds no diff", where=f"{path}:1")
    if entry.is_reversed:
        commits = [commit.reversed() for commit in reversed(commits)]
    digest = hashlib.sha256(data).hexdigest()
    return Patch(
        entry.name,
        path,
        digest,
        tuple(commits),
        entry.strip,
        entry.is_reversed,
        tuple(notes),
        entry.exclude,
        entry.fitted,
        entry.despite_revert,
    )


def _unstripped_if_excluded(
    diffs: list[FileDiff], mail: Mail, package: Package, path: Path
) -> list[FileDiff]:
    """Return the diffs, with the repository's path on those that it excludes. -pN can make two files one."""
    whole = {diff.patch_line: diff for diff in parse_diff(mail, 1, package.name, path)[0]}
    pairs = ((diff, whole.get(diff.patch_line, diff)) for diff in diffs)
    return [own if all(is_excluded(name, package) for name in own.paths) else diff for diff, own in pairs]


def with_contents(series: Series, contents: Mapping[Path, bytes]) -> Series:
    """Return the series as it would be read if these patch files had these contents."""

    def current(patch: Patch) -> Patch:
        return (
            parse_patch(contents[patch.path], line_of(patch), patch.path, series.package)
            if patch.path in contents
            else patch
        )

    return replace(series, patches=tuple(map(current, series.patches)))


def parse_series(text: str, where: object) -> list[SeriesLine]:
    entries: dict[str, SeriesLine] = {}
    for number, line in enumerate(split_lines(text.removeprefix("\ufeff")), 1):
        place = f"{where}:{number}"
        if re.search(r"\r(?!\s*$)|\0", line):
            raise PatchkitError(
                "not a text file with LF or CRLF line ends", where=place, hint="save it as UTF-8"
            )
        words = re.split(r"(?:^|\s)#", line)[0].split()
        if not words:
            continue
        entry = SeriesLine(
            os.path.normpath(words[0]),
            line=number,
            exclude=_marked(line, "exclude", "globs", place),
            fitted=_marked(line, "fitted", "trees", place),
            despite_revert=bool(re.search(r"\s#\s*patchkit:\s*despite-revert\b", line)),
        )
        for option in re.sub(r"-p (?=\d)", "-p", " ".join(words[1:])).split():
            if re.fullmatch(r"-p[0-9]{1,2}", option):
                entry = entry._replace(strip=int(option[2:]))
            elif option == "-R":
                entry = entry._replace(is_reversed=True)
            else:
                raise PatchkitError(
                    f"unknown option {option}", where=place, hint="only -pN and -R may follow a name"
                )
        if entry.name.startswith(("/", "../")):
            raise PatchkitError(f"{entry.name} is outside the patches folder", where=place)
        if entry.name in entries:
            raise PatchkitError(f"{entry.name} is already on line {entries[entry.name].line}", where=place)
        entries[entry.name] = entry
    return list(entries.values())


def _marked(line: str, mark: str, what: str, place: str) -> tuple[str, ...]:
    """Return the words that follow a mark in the line's comment."""
    found = re.search(rf"\s#\s*patchkit:\s*{mark}\b(.*)", line)
    if not found:
        return ()
    with suppress(ValueError):
        if found[1][:1].isspace() and (words := shlex.split(found[1], comments=True)):
            return tuple(words)
    raise PatchkitError(
        f"cannot read the {what} after `{mark}`",
        where=place,
        hint=f"write `{MARK} {mark} {what[:-1].upper()}…`",
    )


def _patch_files(folder: Path) -> Iterator[str]:
    for root, folders, names in os.walk(folder):
        # A folder with a series file of its own belongs to another package.
        folders[:] = [name for name in folders if name[0] != "." and not Path(root, name, "series").exists()]
        prefix = "" if root == str(folder) else os.path.relpath(root, folder) + "/"
        yield from (
            prefix + name
            for name in names
            if name.endswith((".patch", ".diff", ".check.py")) and name[0] != "."
        )
