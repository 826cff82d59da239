"""Why a series does not apply, as data and as text."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from ..errors import Refusal

_REFRESH = "run `patchkit bump-check` to see if the base has the fix, and `patchkit refresh` if not"
_MORE_CONTEXT = "export the patch from this base, or with more context (git format-patch -U8)"
HINTS = {
    "mismatch": _REFRESH,
    "missing": _REFRESH,
    "exists": _REFRESH,
    "already-applied": "confirm with `patchkit bump-check`, then `patchkit drop` the patch",
    "other-function": "run `patchkit refresh`, which merges it into the function that it was made for",
    "repeated": "if the base has the fix, `patchkit drop` the patch; otherwise run `patchkit refresh`",
    "in-series": "the series makes this change twice: leave one copy out, with `exclude` or `patchkit drop`",
    "both-ways": _MORE_CONTEXT,
    "several-places": _MORE_CONTEXT,
    "no-context": _MORE_CONTEXT,
    "wrong-level": "put that -pN after the patch's name in the series file",
    "other-base": "take the old patch back, or move to that base with `patchkit bump-check TREE --write`; "
    "if this base has that part in another form, delete its `#| ` lines from the patch",
    "not-shippable": "if the fix works without this file, name it in the settings' `exclude` or --exclude",
    "no-group": "export the patch with enough context to show the group's heading (git format-patch -U30)",
    "other-entry": "change the patch's entry point to fit this base",
    "unmet": "use a base that meets it; if the fix works without it, name the file in `exclude`",
    "nothing-to-apply": "check the package's name and the patch's -p level, or drop the patch",
}
_SHOWN_LINES = 40
_COLUMN = 80


@dataclass(frozen=True)
class Problem:
    patch: str
    patch_line: int
    path: str
    kind: str
    message: str
    line: int = 0
    expected: tuple[str, ...] = ()
    found: tuple[str, ...] = ()

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}: " if self.line else f"{self.path}: " if self.path else ""
        return "\n".join([f"{self.patch}:{self.patch_line}: {place}{self.message}", *self._comparison()])

    def _comparison(self) -> list[str]:
        if not self.expected:
            return []
        left, right = list(self.expected[:1000]), list(self.found[:1000])
        rows = [("", " ", "expected", "found")]
        for tag, a, a_end, b, b_end in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            for i, j in zip_longest(range(a, a_end), range(b, b_end)):
                same = tag == "equal"
                wanted = "" if i is None else _visible(left[i], same)
                number, seen = ("", "") if j is None else (str(self.line + j), _visible(right[j], same))
                rows.append((number, " " if same else "!", wanted, seen))
        if len(rows) > _SHOWN_LINES:
            rows = [rows[0], *[row for row in rows if row[1] == "!"][:_SHOWN_LINES]]
        width = min(max(len(row[2]) for row in rows), _COLUMN)
        return [
            f"  {mark} {wanted:<{width}} |{number:>5} {seen}".rstrip() for number, mark, wanted, seen in rows
        ]


def _visible(line: str, same: bool) -> str:
    """Show what the eye would miss in a line that differs."""
    text = line.removesuffix("\n")[:500]
    if same:
        return text.rstrip().expandtabs(4)
    body = text.replace("\t", "\\t").replace("\r", "\\r")
    return body.rstrip(" ").ljust(len(body), "·") + ("" if line.endswith("\n") else " (no newline)")


class ApplyError(Refusal):
    """The series does not apply. `problems` has every reason."""

    def __init__(self, problems: list[Problem], where: object = "") -> None:
        count = f"{len(problems)} problem{'s' * (len(problems) > 1)}"
        details = "\n\n".join(map(str, problems))
        hint = "\n".join(dict.fromkeys(HINTS[problem.kind] for problem in problems))
        super().__init__(f"the series does not apply ({count})\n\n{details}\n", where=where, hint=hint)
        self.problems = problems
