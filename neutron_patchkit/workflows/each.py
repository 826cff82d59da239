"""The result of doing one job for each image or series of a project."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar


class Result(Protocol):
    @property
    def ok(self) -> bool:
        """False where the command exits 1."""

    @property
    def notes(self) -> tuple[str, ...]: ...


R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Each(Generic[R]):
    results: Mapping[str, R]
    """By the name of the image or series."""
    ok: bool
    notes: tuple[str, ...]


def gathered(results: Mapping[str, R]) -> Each[R]:
    notes = (note for result in results.values() for note in result.notes)
    return Each(results, all(result.ok for result in results.values()), (*dict.fromkeys(notes),))
