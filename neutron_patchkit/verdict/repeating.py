"""Statements that a patch would make run twice, as the base has gained them in another place."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ..patch.apply import apply_commit
from ..patch.match import text_of
from ..patch.model import Commit, File, Files
from ..patch.problems import Problem
from ..patch.scope import runtime_diffs

if TYPE_CHECKING:
    from ..syntax.canonical import Scope
    from ..syntax.lines import Line

_HAS_AN_EFFECT = re.compile(r"\w\(|[-+*/|&]=")


def repeats(commit: Commit, files: Files, ancestor_of: Callable[[Commit], Files | None]) -> Iterator[Problem]:
    """Yield a problem for each module in which applying the commit would repeat such a statement."""
    for diff in runtime_diffs(commit):
        if diff.old_path != diff.new_path or diff.path not in files or diff.was_made_for(files[diff.path]):
            continue
        present = text_of(files[diff.path]).loose_positions
        added = (line.strip() for hunk in diff.hunks for line in hunk.without(" -"))
        if any(line in present and _HAS_AN_EFFECT.search(line) for line in added):
            old = (ancestor_of(commit) or {}).get(diff.path, files[diff.path])
            new, result = {diff.path: old}, {diff.path: files[diff.path]}
            if any(apply_commit(Commit("", (diff,)), side) for side in (new, result)):
                continue
            if message := repeated(diff.path, old, new[diff.path], files[diff.path], result[diff.path]):
                yield Problem("", diff.patch_line, diff.path, "repeated", message)


def _runs_with_a_twin(line: "Line", base: "Scope") -> bool:
    """Tell whether the base has the same statement in the line's block, or in one around or inside it."""
    twins = (other.headers for other in base.lines if other.text == line.text)
    return any(headers[: len(line.headers)] == line.headers[: len(headers)] for headers in twins)


def repeated(path: str, old: File, new: File, base: File, result: File) -> str:
    """Return a statement that both the patch and the base add to a scope, and that `result` has twice."""
    if not path.endswith(".py") or old.data == base.data:
        return ""
    from ..syntax.canonical import canonical
    from ..syntax.parser import UNREADABLE
    from .changes import changes
    from .model import quoted

    with suppress(*UNREADABLE):
        modules = [canonical(file.data) for file in (old, new, base, result)]
        for change in changes(modules[0], modules[1]):
            before, after, theirs, merged = (
                Counter(line.text for line in module.find(change.path).lines) for module in modules
            )
            doubled = (after - before) & (theirs - before) & (merged - theirs)
            for line in change.added:
                is_simple = not hasattr(line.node, "body") and not line.jump
                if (
                    doubled[line.text]
                    and _runs_with_a_twin(line, modules[2].find(change.path))
                    and (line.defines or (is_simple and _HAS_AN_EFFECT.search(line.text)))
                ):
                    return f"{change.name} has gained {quoted(line.text)}, which the patch would add again"
    return ""
