"""The result of a command that edits the user's files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edited:
    diff: str
    """Empty if there was nothing to do. After a dry run, what would have changed."""
    next_step: str
    notes: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()
    """Those that were added, rewritten or dropped."""
    adapted: bool = False
    """Whether a patch had to be merged onto the base."""
    ok: bool = True
