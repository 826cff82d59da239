"""What the user asks of `add`."""

from dataclasses import dataclass

from ..errors import PatchkitError
from ..fs.files import StrPath


@dataclass(frozen=True)
class AddOptions:
    upstream: StrPath | None = None
    name: str = ""
    message: str = ""
    exact: bool = False
    accept: bool = False
    with_prerequisites: bool = False
    dry_run: bool = False
    replace: bool = False

    def refuse_contradictions(self, sources: int) -> None:
        """Raise if the options make no sense together, or for this many sources."""
        if not sources:
            raise PatchkitError("no source was given")
        if self.name and sources > 1:
            raise PatchkitError("--name is for one source, and several were given")
        if self.replace and self.with_prerequisites:
            raise PatchkitError("--replace puts one patch in the place of one, so it brings no prerequisites")
