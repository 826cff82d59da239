"""File names as diffs spell them."""

import codecs
import re

from .. import limits
from ..errors import PatchkitError
from .model import decode, encode

_QUOTED = r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"'
_TIMESTAMP = re.compile(
    r"\t.*| \d{4}-\d\d-\d\d \d\d:.*| \w{3} \w{3} [ \d]\d \d\d:.*"
    r"| \((?:nonexistent|revision \d+|working copy)\) *$"
)
# diff -N, hg and cvs date a missing file at the epoch, in local time; svn says so in words.
_MISSING = re.compile(
    r"1970-01-01 |1969-12-31 |Jan [ 0]1 .* 1970|Dec 31 .* 1969|\b0?1 Jan 1970 |31 Dec 1969 "
    r"|\((?:nonexistent|revision 0)\)"
)


def unquote(name: str) -> str:
    if re.fullmatch(_QUOTED, name):
        return decode(codecs.decode(encode(name[1:-1]), "unicode_escape").encode("latin-1"))
    return name


def header_name(text: str, *, side_is_empty: bool) -> str | None:
    """Return the name on a `---` or `+++` line, or None if the line says that there is no such file."""
    stamp = _TIMESTAMP.search(text)
    name = unquote(text[: stamp.start() if stamp else None].strip(" "))
    return None if name == "/dev/null" or (side_is_empty and stamp and _MISSING.search(stamp[0])) else name


def git_header_name(text: str) -> str | None:
    """Return the name on a `diff --git` line, which gives it twice and may not quote its spaces."""
    text = text.strip(" ")
    middle = len(text) // 2
    return unquote(text[middle + 1 :]) if text[middle : middle + 1] == " " else None


def strip_path(name: str, strip: int, where: str) -> str:
    limits.check_count(len(name), limits.PATH_LENGTH, "characters in a path", where)
    parts = [part for part in re.split("/+", name)[strip:] if part != "."]
    if not parts or not parts[-1]:
        hint = "give the right -pN after the patch's name in the series file"
        raise PatchkitError(f"-p{strip} leaves nothing of the path {name}", where=where, hint=hint)
    if ".." in parts or (name.startswith("/") and strip < 2):
        raise PatchkitError(f"the path {name} leaves the tree", where=where)
    if "\0" in name or any(part.startswith(".wh.") for part in parts):
        raise PatchkitError(f"the path {name!r} cannot be stored in an image layer", where=where)
    return "/".join(parts)
