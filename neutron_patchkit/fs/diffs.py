"""Changes to files, as diffs for a person to read."""

import difflib
import re
from io import StringIO
from itertools import takewhile

from ..urls import redact

_NEIGHBOUR_BEFORE = re.compile(r".*[,{]", re.S)
_NEIGHBOUR_AFTER = re.compile(r"[,}#]")


def _lines(data: bytes | None) -> list[str]:
    return StringIO((data or b"").decode(errors="replace"), newline="\n").readlines()


def _names(name: str, old: bytes | None, new: bytes | None) -> tuple[str, str]:
    return "/dev/null" if old is None else name, "/dev/null" if new is None else name


def unified_diff(name: str, old: bytes | None, new: bytes | None) -> str:
    """A diff with context, for code."""
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(_lines(old), _lines(new), *_names(name, old, new))
    )


def discreet_diff(name: str, old: bytes | None, new: bytes | None) -> str:
    """A diff of only what changes, as settings and inventories keep passwords beside it."""
    if name.endswith((".patch", ".diff", ".py")):
        return unified_diff(name, old, new)
    # A last line that only gains its line break has not changed.
    before, after = ([line.lstrip("\ufeff").rstrip("\r\n") for line in _lines(side)] for side in (old, new))
    rows = ["--- {}\n+++ {}".format(*_names(name, old, new))]
    for tag, a, a_end, b, b_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            removed, added = before[a:a_end], after[b:b_end]
            for index, pair in enumerate(list(zip(removed, added, strict=False))):
                removed[index], added[index] = _without_neighbours(*pair)
            rows.append(f"@@ -{a + bool(removed)},{len(removed)} +{b + bool(added)},{len(added)} @@")
            rows += [f"-{line}" for line in removed] + [f"+{line}" for line in added]
    return "".join(f"{redact(row)}\n" for row in rows)


def _shared_start(one: str, other: str) -> str:
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _without_neighbours(old: str, new: str) -> tuple[str, str]:
    """Two versions of a line, without the other entries of a one-line mapping, or its comment."""
    head = _shared_start(old, new)
    tail = _shared_start(old[len(head) :][::-1], new[len(head) :][::-1])[::-1]
    before, after = _NEIGHBOUR_BEFORE.match(head), _NEIGHBOUR_AFTER.search(tail)
    start = before.end() if before else 0
    hidden = len(tail) - after.start() if after else 0
    # Where an entry is put in or taken out, the shared tail starts with the next entry.
    if len(head) + len(tail) == min(len(old), len(new)):
        hidden = len(tail)

    def shown(line: str) -> str:
        return "…" * bool(start) + line[start : len(line) - hidden] + "…" * bool(hidden)

    return shown(old), shown(new)
