"""Edits to a series file that keep its comments and line endings."""

from collections.abc import Collection
from pathlib import Path

from ..system import files
from ..system.edits import newline_of
from .model import Series, split_lines
from .series import parse_series


def with_patch(series: Series, name: str) -> dict[Path, bytes | None]:
    listing = series.folder / "series"
    text = (
        files.read_text(listing)
        if listing.exists()
        else "".join(f"{patch.name}\n" for patch in series.patches)
    )
    newline = newline_of(text)
    is_ended = text.endswith("\n") or not text.strip("\ufeff")
    return {listing: (text + ("" if is_ended else newline) + name + newline).encode()}


def without_patches(series: Series, names: Collection[str]) -> dict[Path, bytes | None]:
    """The series file first, so that no moment has it name a file that is gone."""
    listing, edits = series.folder / "series", dict[Path, bytes | None]()
    gone = [patch for patch in series.patches if patch.name in names]
    if gone and listing.exists():
        text = files.read_text(listing)
        numbers = {entry.line for entry in parse_series(text, listing) if entry.name in names}
        kept = (
            line
            for number, line in enumerate(split_lines(text.removeprefix("\ufeff")), 1)
            if number not in numbers
        )
        edits[listing] = ("\ufeff" * text.startswith("\ufeff") + "".join(kept)).encode()
    elif gone and len(gone) == len(series.patches):
        edits[listing] = b""  # git keeps no empty folder
    still_used = {patch.check_file for patch in series.patches if patch.name not in names}
    return edits | {
        path: None for patch in gone for path in (patch.path, patch.check_file) if path not in still_used
    }
