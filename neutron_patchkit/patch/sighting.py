"""What upstream's history knows of a patch."""

from collections.abc import Iterable
from typing import NamedTuple

from .model import Files


class Sighting(NamedTuple):
    """A commit in the base's history that claims to be the patch."""

    commit: str
    how: str
    reverted_by: str
    results: Iterable[Files]
    """The files as that commit left them, then as its twins on other branches did."""
