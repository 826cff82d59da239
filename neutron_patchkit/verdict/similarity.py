"""How much of a patch shows in files that do not prove it. This never leads to a drop."""

import re
from collections.abc import Iterable
from functools import lru_cache
from keyword import iskeyword
from pathlib import PurePosixPath
from typing import NamedTuple

from ..patch.match import Text
from ..patch.model import Commit, File, FileDiff, Files, decode
from ..patch.scope import is_test, runtime_diffs

_MARK = re.compile(r"[^\w\s]")
_RUN = 4
_AROUND = 10
_RELOCATIONS = 20
ENOUGH_NEW = 0.6
_LITTLE_OLD = 0.5

Phrases = frozenset[tuple[str, ...]]


def _phrases(text: str) -> Phrases:
    text = text.replace("'", '"')
    for mark in _MARK.findall("".join(set(text))):
        text = text.replace(mark, f" {mark} ")
    words = text.split()
    return frozenset(zip(*(words[skip:] for skip in range(_RUN)), strict=False))


@lru_cache(maxsize=32)
def _phrases_of_file(data: bytes) -> Phrases:
    return _phrases(decode(data))


class Trace(NamedTuple):
    """Counts of four-word phrases that only the new text has, and that only the old text has."""

    new: int = 0
    new_seen: int = 0
    old: int = 0
    old_seen: int = 0

    @property
    def new_share(self) -> float:
        return self.new_seen / self.new if self.new else 0.0

    @property
    def old_share(self) -> float:
        return self.old_seen / self.old if self.old else 0.0

    @property
    def is_strong(self) -> bool:
        return self.new_share >= ENOUGH_NEW and self.old_share < max(_LITTLE_OLD, self.new_share - 0.1)

    def is_backed_by(self, tests: "Trace") -> bool:
        """Tell whether the tests show the fix. Tests outlive rewrites of the code that they cover."""
        return tests.is_strong and self.old_share < _LITTLE_OLD + 0.1


@lru_cache(maxsize=32)
def _phrases_apart(hunks: tuple[tuple[str, str], ...]) -> tuple[Phrases, Phrases]:
    """Return the phrases that only the old texts have, and those that only the new have."""
    old, new = (frozenset().union(*(_phrases(sides[side]) for sides in hunks)) for side in (0, 1))
    return old - new, new - old


def trace(diff: FileDiff, file: File | None) -> Trace:
    old, new = _phrases_apart(tuple(("".join(hunk.old), "".join(hunk.new)) for hunk in diff.hunks))
    seen = _phrases_of_file(file.data) if file and (old or new) else frozenset()
    return Trace(len(new), len(new & seen), len(old), len(old & seen))


def _total(traces: Iterable[Trace]) -> Trace:
    return Trace(*map(sum, zip(*traces, strict=True)))


def relocations(path: str, names: Iterable[str]) -> list[str]:
    """Return where upstream may have moved a file that the base lacks."""
    gone = PurePosixPath(path)
    unique_name = gone.name != "__init__.py"
    inside, beside = f"{gone.with_suffix('')}/", f"{gone.parent}/"
    code = sorted(name for name in names if name.endswith(gone.suffix) and is_test(name) == is_test(path))
    namesakes = [
        name for name in code if (unique_name and name.endswith("/" + gone.name)) or name.startswith(inside)
    ]
    return (
        namesakes or [name for name in code if name.startswith(beside) and "/" not in name[len(beside) :]]
    )[:_RELOCATIONS]


def best_trace(diff: FileDiff, files: Files) -> tuple[Trace, str]:
    """Return the trace in the diff's file, or else in the one that it most likely became, with its path."""
    if diff.path in files:
        return trace(diff, files[diff.path]), diff.path
    options = [(trace(diff, files[path]), path) for path in relocations(diff.path, files)]
    return max(
        [(trace(diff, None), ""), *options], key=lambda option: option[0].new_seen + option[0].old_seen
    )


def resembles(commit: Commit, files: Files) -> bool:
    """Tell whether the files seem to have the commit in another form."""
    diffs = runtime_diffs(commit)
    code = _total(best_trace(diff, files)[0] for diff in diffs)
    tests = (trace(diff, files.get(diff.path)) for diff in commit.diffs if diff not in diffs)
    return code.is_strong or code.is_backed_by(_total(tests))


def was_taken_out(diffs: list[FileDiff], files: Files) -> bool:
    """Tell whether the patched code is as it was before, and lacks every name that the patch brought."""
    is_place_there = False
    for diff in diffs:
        text = Text(files[diff.path].lines() if diff.path in files else [])
        for hunk in diff.hunks:
            names = _names(hunk.new) - _names(hunk.old)
            start, shared = text.nearest(hunk.old, hunk.old_start)
            nearby = text.lines[max(start - _AROUND, 0) : start + len(hunk.new) + _AROUND]
            if names & _names(nearby):
                return False
            is_as_before = 2 * shared > sum(bool(line.strip()) for line in hunk.old)
            is_place_there |= bool(names) and is_as_before and set(hunk.without(" +")) <= set(nearby)
    return is_place_there


def _names(lines: list[str]) -> set[str]:
    return {
        word for line in lines for word in re.findall(r"\w+", line.partition("#")[0]) if not iskeyword(word)
    }


def heir_of(deletion: FileDiff, others: Files) -> str:
    """Return the file that has most of a deleted file's lines, or the package that took its name."""
    lines = {line.strip().encode(errors="surrogateescape") for hunk in deletion.hunks for line in hunk.old}
    lines = {line for line in lines if line and not line.startswith((b"#", b"import ", b"from "))}
    package = deletion.path.removesuffix(".py") + "/__init__.py"
    for path, file in others.items():
        if path == package:
            return path
        if lines and 2 * len(lines.intersection(map(bytes.strip, file.data.splitlines()))) > len(lines):
            return path
    return ""
