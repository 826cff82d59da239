"""What the user asks of `add`."""

from dataclasses import dataclass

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
