"""Merging one commit into a base's files: by git, and where git gives up, by syntax."""

import posixpath
from contextlib import suppress
from typing import NamedTuple

from ..patch.apply import apply_commit
from ..patch.model import Commit, File, Files, decode, encode
from ..patch.problems import Problem
from ..patch.scope import is_test
from ..syntax.canonical import canonical
from ..syntax.imports import with_imports
from ..syntax.merge import merge_module
from ..syntax.parser import UNREADABLE
from ..upstream.scratch import Scratch, scratch
from ..verdict.changes import changes
from ..verdict.repeating import repeated
from .guess import guess_sides


class Sides(NamedTuple):
    """The files before and after a commit."""

    old: Files
    new: Files


class Attempt(NamedTuple):
    files: dict[str, File]
    conflicts: list[str]
    """These of `files` hold conflict marks."""
    tests_left: list[str]
    """Tests that conflict, and so stay as the base has them."""


def sides_of(commit: Commit, ancestor: Files | None, base: Files) -> Sides:
    """Return the commit's whole files: the ancestor's if it fits them, or else a guess from the base's."""
    if ancestor is not None:
        before = {path: ancestor[path] for path in commit.paths if path in ancestor}
        after = dict(before)
        if not apply_commit(commit, after):
            return Sides(before, after)
    return Sides(*guess_sides(commit, base))


def by_git(commit: Commit, sides: Sides, base: Files, repository: Scratch) -> Attempt:
    """Merge as `git cherry-pick` does. A conflict in a test is left out, unless the commit has only tests."""
    files, conflicts = repository.merge(*sides, base)
    tests = [path for path in conflicts if is_test(path) and not all(map(is_test, commit.paths))]
    files = {path: file for path, file in files.items() if path not in tests}
    files |= {path: base[path] for path in tests if path in base}
    return Attempt(files, [path for path in conflicts if path not in tests], tests)


def doubt_of_merge(sides: Sides, base: Files, merged: Files, problems: list[Problem]) -> str:
    """Return why git's clean merge must not go unread. `problems` kept the patch from applying."""
    for path in sorted(sides.old.keys() & sides.new.keys() & base.keys() & merged.keys()):
        if is_test(path) or not path.endswith(".py"):
            continue
        versions = sides.old[path], sides.new[path], base[path], merged[path]
        if message := repeated(path, *versions):
            return message
        with suppress(*UNREADABLE):
            old, new, theirs, result = (canonical(file.data) for file in versions)
            meant = {change.name for change in changes(old, new)}
            for change in changes(theirs, result):
                if change.name not in meant:
                    return f"it changes {change.name} of {path}, which the patch was not made for"
    # Without the old file, the sides are a guess that has put the hunk into the other function too.
    guessed = (
        p.message
        for p in problems
        if p.kind == "other-function" and sides.old.get(p.path) == base.get(p.path)
    )
    return next(guessed, "")


def by_syntax(path: str, sides: Sides, base: Files) -> File | None:
    """Return the merge of one of the base's modules, or None if it needs a person."""
    namesakes = [
        old for old in sides.old if old not in base and posixpath.basename(old) == posixpath.basename(path)
    ]
    source = path if path in sides.old or len(namesakes) != 1 else namesakes[0]
    if not path.endswith(".py") or path not in base or source not in sides.old or source not in sides.new:
        return None
    text = merge_module(*(decode(file.data) for file in (sides.old[source], sides.new[source], base[path])))
    return None if text is None else base[path]._replace(data=encode(text))


def with_needed_imports(files: Files, sides: Sides, base: Files) -> dict[str, File]:
    """Return `files`, in which each changed module has the imports that the commit's version gives it."""
    mended = dict(files)
    for path in (path for path in files.keys() & sides.new.keys() & base.keys() if path.endswith(".py")):
        text = with_imports(*(decode(side[path].data) for side in (files, base, sides.new)))
        mended[path] = files[path]._replace(data=encode(text))
    return mended


def lacks_imports(commit: Commit, ancestor: Files | None, base: Files) -> bool:
    """Tell whether a commit that applies uses an import that its own version has and the base lacks."""
    applied = {path: base[path] for path in commit.paths if path in base and not is_test(path)}
    apply_commit(commit, applied)
    mended = with_needed_imports(applied, sides_of(commit, ancestor, base), base) if ancestor else {}
    return any(set(file.lines()) - set(applied[path].lines()) for path, file in mended.items())


def merge_commit(
    commit: Commit, ancestor: Files | None, state: Files, *, accept: bool
) -> dict[str, File] | None:
    """Return `state` with the commit's runtime code merged in, or None. Made for trying many commits.

    With `accept`, a merge by syntax counts, and git is started only where that fails.
    """
    merged, sides = dict(state), None
    stuck = []
    for diff in (diff for diff in commit.diffs if not is_test(diff.path)):
        trial = {path: state[path] for path in diff.paths if path in state}
        if apply_commit(Commit("", (diff,)), trial):
            sides = sides or sides_of(commit, ancestor, state)
            if not (file := by_syntax(diff.path, sides, state) if accept else None):
                stuck.append(diff)
                continue
            trial = {diff.path: file}
        merged = {path: file for path, file in merged.items() if path not in diff.paths} | trial
    if stuck and sides:
        paths = {path for diff in stuck for path in diff.paths}
        old, new, base = ({path: side[path] for path in paths if path in side} for side in (*sides, state))
        if not base:
            return None
        with scratch() as repository:
            files, conflicts = repository.merge(old, new, base)
        if conflicts:
            return None
        merged = {path: file for path, file in merged.items() if path not in paths} | files
    return (
        with_needed_imports(merged, sides or sides_of(commit, ancestor, state), state) if accept else merged
    )
