"""Edits to a series file that keep its comments and line endings."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..fs import files
from ..fs.edits import Edits, newline_of
from .model import Patch, Series, split_lines
from .series import MARK, line_of, parse_series

_ONLY_FOR_MARKS = "# List new patches here. This file goes again once every patch is settled.\n"
_FITTED = re.compile(r"""\s#\s*patchkit:\s*fitted(?:\s+(?:'[^']*'|"[^"]*"|[^\s#'"])+)*""")


def _text_of(series: Series) -> str:
    listing = series.folder / "series"
    if listing.exists():
        return files.read_text(listing)
    return "".join(f"{patch.name}\n" for patch in series.patches)


def with_patches(series: Series, patches: Collection[Patch], successor: str = "") -> dict[Path, bytes | None]:
    """Return the series file with these patches before `successor`, or else at its end."""
    listing, text = series.folder / "series", _text_of(series)
    newline = newline_of(text)
    is_ended = text.endswith("\n") or not text.strip("\ufeff")
    added = "".join(f"{line_of(patch)}{newline}" for patch in patches)
    for entry in (entry for entry in parse_series(text, listing) if entry.name == successor):
        lines = split_lines(text.removeprefix("\ufeff"))
        lines.insert(entry.line - 1, added)
        return {listing: ("\ufeff" * text.startswith("\ufeff") + "".join(lines)).encode()}
    return {listing: (text + ("" if is_ended else newline) + added).encode()}


def without_lines(series: Series, names: Collection[str]) -> dict[Path, bytes | None]:
    """Return the series file without these patches.

    A folder with none gets one: git keeps no empty folder.
    """
    listing = series.folder / "series"
    if not names:
        return {}
    text = _text_of(series)
    numbers = {entry.line for entry in parse_series(text, listing) if entry.name in names}
    lines = enumerate(split_lines(text.removeprefix("\ufeff")), 1)
    kept = "".join(line for number, line in lines if number not in numbers)
    return {listing: ("\ufeff" * text.startswith("\ufeff") + kept).encode()}


def with_marks(series: Series, marks: Mapping[str, Sequence[str]], edits: Edits) -> dict[Path, bytes | None]:
    """Return the series file, as `edits` leave it, with the bases that these patches last fitted."""
    listing = series.folder / "series"
    if all(patch.fitted == tuple(marks.get(patch.name, patch.fitted)) for patch in series.patches):
        return {}
    text = (edits.get(listing) or b"").decode() if listing in edits else _text_of(series)
    if not listing.exists() and listing not in edits:
        text = _ONLY_FOR_MARKS + text
    lines = split_lines(text)
    for entry in (entry for entry in parse_series(text, listing) if entry.name in marks):
        line = lines[entry.line - 1]
        bare = _FITTED.sub("", line.rstrip("\r\n"))
        mark = f" {MARK} fitted {shlex.join(marks[entry.name])}" if marks[entry.name] else ""
        lines[entry.line - 1] = bare + mark + line[len(line.rstrip("\r\n")) :]
    by_name = [f"{name}\n" for name in sorted(series.digests) if name.endswith(".patch") and "/" not in name]
    is_needless = lines == [_ONLY_FOR_MARKS, *by_name] and by_name
    return {listing: None if is_needless else "".join(lines).encode()}
