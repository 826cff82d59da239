"""The file name of a new patch."""

import email
import email.policy
import re
from pathlib import Path

from ..errors import PatchkitError
from ..patch.model import Patch, Series, encode

_NAME_LENGTH = 57  # where git format-patch cuts a subject


class NameTaken(PatchkitError):
    """Another patch has the name."""


def file_name(chosen: str, offered: str, patch: Patch) -> str:
    """Return the name that the user chose, or that the source offers, or one made from the subject."""
    usable = r"\w[\w.+-]{0,200}"
    if chosen and not re.fullmatch(usable, chosen):
        raise PatchkitError(
            f"{chosen!r} will not do as a patch's name", hint="use letters, digits, dots and dashes"
        )
    if chosen or re.fullmatch(rf"{usable}\.(patch|diff)", offered):
        name = chosen or offered
        return name if name.endswith((".patch", ".diff")) else f"{name}.patch"
    headers = email.message_from_bytes(encode(patch.commits[0].message[:4096]), policy=email.policy.default)
    subject = re.sub(
        r"^\[PATCH.*?\]", "", str(headers["Subject"] or headers["Description"] or Path(offered).stem)
    )
    return (
        "-".join(re.findall(r"\w+", subject, re.A))[:_NAME_LENGTH].rstrip("-") or patch.sha256[:10]
    ) + ".patch"


def refuse_if_taken(patch: Patch, data: bytes, series: Series) -> None:
    """Raise if the series lists the patch's name, or a file of that name holds something else."""
    if patch.name in series.digests or (patch.path.exists() and patch.path.read_bytes() != data):
        raise NameTaken("another patch has this name", where=patch.path, hint="choose one with --name")
