"""The lines of a hunk on setup.cfg or pyproject.toml, each with the section and key that it is under.

A built package has neither file, so the hunk and its @@ heading are all there is to read.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_HEADER = re.compile(r"\[+([^\[\]]+)\]+")
_CFG_KEY = re.compile(r"([^\s=:][^=:]*?)\s*[=:]\s*(.*)")
_TOML_KEY = re.compile(r"""((?:[\w.-]|"[^"]*"|'[^']*')+)\s*=\s*(.*)""")
_TOML_STRING = r""""(?:[^"\\]|\\.)*"|'[^']*'"""


class Line(NamedTuple):
    """`section` and `key` are None where the hunk does not show them."""

    section: str | None
    key: str | None
    value: str
    opens_key: bool = False


def cfg_lines(lines: Iterable[str], heading: str) -> Iterator[Line]:
    """Yield one side of a hunk on an INI file, without blank lines and comments."""
    opened = _CFG_KEY.fullmatch(heading.strip())
    section, key = None, opened[1] if opened else None
    for line in lines:
        text = re.sub(r"(^|\s)[#;](?!.*[\"']$).*|^\s*[#;].*", "", line.rstrip()).strip()
        if not text:
            continue
        if line[0].isspace():
            yield Line(section, key, text)
        elif header := _HEADER.fullmatch(text):
            section, key = header[1].strip(), ""
            yield Line(section, key, "")
        else:
            opened = _CFG_KEY.fullmatch(text)
            key, value = opened.groups() if opened else (text, "")
            yield Line(section, key, value, opens_key=True)


def toml_lines(lines: Iterable[str], heading: str) -> Iterator[Line]:
    """Yield one side of a hunk on a TOML file, without blank lines and comments."""
    opened = _TOML_KEY.fullmatch(heading.strip())
    section, key = None, _unquoted(opened[1]) if opened else None
    for line in lines:
        text = re.sub(rf"({_TOML_STRING})|#.*", lambda found: found[1] or "", line).strip()
        if not text:
            continue
        if not line[0].isspace() and (header := _HEADER.fullmatch(text)):
            section, key = _unquoted(header[1]), ""
            yield Line(section, key, "")
        elif opened := _TOML_KEY.fullmatch(text):
            key = _unquoted(opened[1])
            yield Line(section, key, opened[2], opens_key=True)
        else:
            yield Line(section, key, text)


def toml_strings(value: str) -> list[str] | None:
    """Return the strings in a value, or in one line of an array. None if it holds anything else."""
    if re.sub(_TOML_STRING, "", value).strip("[], \t"):
        return None
    return [each[1:-1].replace('\\"', '"') for each in re.findall(_TOML_STRING, value)]


def _unquoted(name: str) -> str:
    return re.sub("[\"']", "", name).strip()
