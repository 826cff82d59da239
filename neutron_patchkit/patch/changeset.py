"""What a series does to one copy of a package."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .model import File, Files


def changes_between(before: Files, after: Files) -> dict[str, File | None]:
    """Return the files that differ, as they are afterwards. None marks a deletion."""
    return {
        path: after.get(path) for path in sorted({*before, *after}) if after.get(path) != before.get(path)
    }


@dataclass(frozen=True)
class ChangeSet:
    """Paths are relative to site-packages. It is empty only if the series has no patches."""

    base: str = ""
    site: str = ""
    """Where site-packages is, in a folder or an image."""
    patches: tuple[str, ...] = ()
    files: Mapping[str, File | None] = field(default_factory=dict, repr=False)
    """The touched files after the series. None marks a deletion."""
    bytecode: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The base's compiled forms of the touched files, each with its header if it was seen.

    A `__pycache__` folder stands for all that an unread layer may have in it.
    """
    skipped: tuple[str, ...] = ()
    """Files in the patches that are never installed, or that the settings exclude."""
    migrations: tuple[str, ...] = ()
    drop_override: bool = False
    """No package of the image has any patch."""
    notes: tuple[str, ...] = ()
    selector: str = ""
    """With `drop_override`, the image's name if the project has others."""

    @property
    def written(self) -> dict[str, File]:
        return {path: file for path, file in self.files.items() if file is not None}

    @property
    def deleted(self) -> list[str]:
        return [path for path, file in self.files.items() if file is None]

    def __or__(self, other: "ChangeSet") -> "ChangeSet":
        return ChangeSet(
            other.base,
            other.site or self.site,
            self.patches + other.patches,
            {**self.files, **other.files},
            {**self.bytecode, **other.bytecode},
            self.skipped + other.skipped,
            self.migrations + other.migrations,
            notes=self.notes + other.notes,
        )
