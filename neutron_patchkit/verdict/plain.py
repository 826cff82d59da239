"""The quick way to `needed`, which spares most builds the proof and its imports."""

import re
from contextlib import suppress

from ..patch.apply import Split, apply_commit
from ..patch.model import Commit, File, FileDiff, Files, Hunk, encode
from ..patch.scope import runtime_diffs


def is_plainly_needed(commit: Commit, state: dict[str, File], split: Split | None = None) -> bool:
    """Apply the commit, and tell whether it fits and surely changes code. If not, `state` is spoiled."""
    files, diffs = {path: state[path] for path in commit.paths if path in state}, runtime_diffs(commit)
    if not all(_has_old_text(diff, files) for diff in diffs) or apply_commit(commit, state, "", split):
        return False
    if any(diff.hunks and diff.path in files and diff.was_made_for(files[diff.path]) for diff in diffs):
        return True
    if any(any(map(_rewrites_code, diff.hunks)) or _brings_a_name(diff, files) for diff in diffs):
        return True
    modules = [diff.path for diff in diffs if diff.path.endswith(".py")]
    return any(
        _brings_a_statement(files[path], state[path]) for path in modules if path in files.keys() & state
    )


def _has_old_text(diff: FileDiff, files: Files) -> bool:
    data = files.get(diff.old_path or "", File(b"")).data
    return all(encode("".join(hunk.old)) in data for hunk in diff.hunks[:1])


def _brings_a_statement(before: File, after: File) -> bool:
    from ..syntax.canonical import canonical
    from ..syntax.parser import UNREADABLE
    from .changes import changes

    with suppress(*UNREADABLE):
        for change in changes(canonical(before.data), canonical(after.data)):
            had = {line.text for line in change.old.lines}
            if had and any(line.text not in had for line in change.added):
                return True
    return False


def _code_words(lines: list[str]) -> set[str]:
    code = (re.split("[#\"']", line)[0] for line in lines if re.search("[=(]", line))
    return {word for line in code for word in re.findall(r"\w+", line)}


def _rewrites_code(hunk: Hunk) -> bool:
    """Tell whether the hunk takes a word out of the code, so that its old text is no form of its new."""
    return bool(_code_words(hunk.without(" +")).difference(re.findall(r"\w+", "".join(hunk.without(" -")))))


def _brings_a_name(diff: FileDiff, files: Files) -> bool:
    data = files[diff.path].data if diff.path in files else b""
    words = (word for hunk in diff.hunks for word in _code_words(hunk.without(" -")))
    return any(len(word) > 3 and encode(word) not in data for word in words)
