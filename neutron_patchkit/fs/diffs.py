"""Changes to files, as diffs for a person to read."""

import difflib
import re
from io import StringIO
from itertools import groupby

from ..urls import redact

_PART = re.compile(r"#[^,{}]*|(?:\{\{.*?\}\}|[^,{}#])+")
_BARE_KEY = re.compile(r"\s*\w+:\s*")


def _lines(data: bytes | None) -> list[str]:
    return StringIO((data or b"").decode(errors="replace"), newline="\n").readlines()


def _names(name: str, old: bytes | None, new: bytes | None) -> tuple[str, str]:
    return "/dev/null" if old is None else name, "/dev/null" if new is None else name


def unified_diff(name: str, old: bytes | None, new: bytes | None) -> str:
    """Return a diff with context, for code."""
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(_lines(old), _lines(new), *_names(name, old, new))
    )


def discreet_diff(name: str, old: bytes | None, new: bytes | None) -> str:
    """Return a diff of only what changes, as settings and inventories keep passwords beside it."""
    if name.endswith((".patch", ".diff", ".py")):
        return unified_diff(name, old, new)
    # A last line that only gains its line break has not changed.
    before, after = ([line.lstrip("\ufeff").rstrip("\r\n") for line in _lines(side)] for side in (old, new))
    rows = ["--- {}\n+++ {}".format(*_names(name, old, new))]
    for tag, a, a_end, b, b_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            removed = _without_neighbours(before[a:a_end], after[b:b_end])
            added = _without_neighbours(after[b:b_end], before[a:a_end])
            rows.append(f"@@ -{a + bool(removed)},{len(removed)} +{b + bool(added)},{len(added)} @@")
            rows += [f"-{line}" for line in removed] + [f"+{line}" for line in added]
    return "".join(f"{redact(row)}\n" for row in rows)


def _without_neighbours(lines: list[str], others: list[str]) -> list[str]:
    """Return the lines with … for each comment or entry of a mapping that `others` have too."""
    unchanged = {part.strip() for line in others for part in _PART.findall(line)}

    def shown(line: str) -> str:
        parts = _PART.findall(line)
        is_kept = [part.strip() not in unchanged for part in parts]
        if parts and _BARE_KEY.fullmatch(parts[0]):
            is_kept[0] = True
        if all(is_kept):
            return line
        runs = groupby(zip(is_kept, parts, strict=True), key=lambda pair: pair[0])
        return "".join(",".join(part for _, part in run) if kept else "…" for kept, run in runs)

    return [shown(line) for line in lines]
