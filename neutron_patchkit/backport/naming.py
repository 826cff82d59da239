"""The file name of a new patch."""

import email
import email.policy
import re
from pathlib import Path

from ..errors import PatchkitError
from ..patch.model import Patch, Series, encode

_NAME_LENGTH = 57  # where git format-patch cuts a subject
_NUMBER = re.compile(r"^([0-9]{2,4})-")


class NameTaken(PatchkitError):
    """Another patch has the name."""


def file_name(chosen: str, offered: str, patch: Patch, series: Series) -> str:
    """Return the patch's name. Unless the user chose it, it continues the numbering of the series."""
    name = _own_name(chosen, offered, patch)
    numbers = [found[1] for each in series.patches if (found := _NUMBER.match(each.name))]
    # Without a leading zero, the digits may be a year or a bug's number.
    is_numbered = 2 * len(numbers) >= len(series.patches) and any(number[0] == "0" for number in numbers)
    if chosen or not is_numbered or name in series.unlisted:
        return name
    last = max(numbers, key=int)
    return f"{int(last) + 1:0{len(last)}}-{unnumbered(name)}"


def unnumbered(name: str) -> str:
    return _NUMBER.sub("", name)


def _own_name(chosen: str, offered: str, patch: Patch) -> str:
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
