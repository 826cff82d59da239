"""OpenStack's series, by the version of a service or a library."""

import re
from functools import cache
from pathlib import Path

from ..trees.metadata import normalized

SERIES = (
    *("Ussuri", "Victoria", "Wallaby", "Xena", "Yoga", "Zed"),
    *("2023.1 Antelope", "2023.2 Bobcat", "2024.1 Caracal", "2024.2 Dalmatian"),
    *("2025.1 Epoxy", "2025.2 Flamingo", "2026.1 Gazpacho", "2026.2 Hibiscus"),
)


def series_number(version: str) -> str:
    """Return a version's series: `25` for 25.2.1, and `0.5` for 0.5.9."""
    parts = version.split(".")
    return ".".join(parts[: 2 if parts[0] == "0" else 1])


def series_name(project: str, version: str) -> str:
    """Return the series that released this version, such as `2025.2 Flamingo`, or else such as `3.x`."""
    number, name = major_minor(version), ""
    for series, first in zip((*SERIES, ""), _first_versions().get(normalized(project), ()), strict=False):
        if number and (start := major_minor(first)) and start <= number:
            name = series
    return name or (f"{series_number(version)}.x" if version else "")


def major_minor(version: str) -> tuple[int, int] | None:
    """Return (25, 2) for 25.2.1, and None for what is no version."""
    found = re.match(r"(\d{1,9})(?:\.(\d{1,9}))?", version)
    return (int(found[1]), int(found[2] or 0)) if found else None


@cache
def _first_versions() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("series_starts.txt").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {name: versions for names, *versions in rows for name in names.split(",")}
