"""Edits to a series file that keep its comments and line endings."""

from collections.abc import Collection
from pathlib import Path

from ..fs import files
from ..fs.edits import newline_of
from .model import Patch, Series, split_lines
from .series import line_of, parse_series


def _text_of(series: Series) -> str:
    listing = series.folder / "series"
    if listing.exists():
        return files.read_text(listing)
    return "".join(f"{patch.name}\n" for patch in series.patches)


def with_patches(series: Series, patches: Collection[Patch]) -> dict[Path, bytes | None]:
    """Return the series file with these patches at its end."""
    listing, text = series.folder / "series", _text_of(series)
    newline = newline_of(text)
    is_ended = text.endswith("\n") or not text.strip("\ufeff")
    added = "".join(f"{line_of(patch)}{newline}" for patch in patches)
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
