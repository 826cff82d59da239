"""What upstream's history knows of a patch."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .model import Commit, Files


class Step(NamedTuple):
    """What one upstream commit did to a patch's files."""

    commit: str
    subject: str
    before: Files
    after: Files


class Sighting(NamedTuple):
    """A commit in the base's history that claims to be the patch. Files are read only when called for."""

    commit: str
    how: str
    reverts: list[str]
    """The later commits that name it and speak of undoing."""
    outright_reverts: list[str]
    """Those of them that call themselves a revert."""
    step: Callable[[], Step]
    arrival: Callable[[], Step]
    """Gives the commit that brought it onto the base's branch: a merge, or else itself."""
    later: Callable[[], list[Step]]
    """Gives what other commits than merges did to the patch's files after that, the oldest first."""
    twins: Callable[[], Iterable[Files]]
    """Gives the files as the commits of the same name on other branches left them."""
    carried_reverts: Callable[[], Iterable[tuple[Commit, Step]]]
    """Gives each later patch of the series that claims to be one of `reverts`, with that commit."""
