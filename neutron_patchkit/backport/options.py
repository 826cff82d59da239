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
    exclude: tuple[str, ...] = ()
    despite_revert: bool = False

    def refuse_contradictions(self, sources: int) -> None:
        """Raise if the options make no sense together, or for this many sources."""
        if not sources:
            raise PatchkitError("no source was given")
        if self.name and sources > 1:
            raise PatchkitError("--name is for one source, and several were given")
        if self.replace and self.exclude:
            raise PatchkitError("--replace keeps the patch's line in the series, so put the globs there")
        if any(not glob.isprintable() for glob in self.exclude):
            raise PatchkitError("a glob to exclude has a line break or a control character")
        if self.replace and self.with_prerequisites:
            raise PatchkitError("--replace puts one patch in the place of one, so it brings no prerequisites")
