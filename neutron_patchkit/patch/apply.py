"""Applying a series to a mapping of files."""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import PatchkitError
from .declarations import uncarried
from .entry_points import edits_of
from .match import Placement, Text, leaves_its_heading, place, text_of
from .model import Commit, File, FileDiff, Files, Hunk, Package, Patch, Series, encode
from .problems import Problem
from .scope import can_skip

Split = dict[str, tuple[File, list[str]]]
"""The lines of files that were just patched, as a series often patches one file many times."""

_MESSAGES = {
    "mismatch": "the hunk does not match",
    "already-applied": "the hunk is already in the base",
    "both-ways": "the hunk may already be in the base: it fits both ways (lines {})",
    "several-places": "the hunk fits several places (lines {})",
    "other-function": "the hunk fits only outside the function or class that its @@ line names (line {})",
    "no-context": "the hunk has no context, and was made for another version of this file",
}


def apply_series(series: Series, base: Files) -> tuple[dict[str, File], list[Problem]]:
    """Return the files after the series. They are usable only if there are no problems."""
    state = dict(base)
    problems: list[Problem] = []
    split: Split = {}
    for patch in series.patches:
        problems += unshippable(patch, series.package)
        failures = apply_patch(patch, state, split)
        _refuse_if_cut_short(patch, failures)
        problems += [_blamed(problem, patch, base) for problem in failures]
    if all(map(is_idle, series.patches)):
        problems += [nothing_to_apply(patch, series.package) for patch in series.patches]
    return state, problems


def _blamed(problem: Problem, patch: Patch, base: Files) -> Problem:
    """Return the problem, but not as "already in the base" if the series itself has made the change."""
    if problem.kind == "already-applied":
        for diff in (diff for commit in patch.commits for diff in commit.diffs):
            own = tuple(hunk for hunk in diff.hunks if hunk.patch_line == problem.patch_line)
            if own and fits(diff._replace(hunks=own), base):
                return replace(
                    problem, kind="in-series", message="an earlier diff of the series makes this change"
                )
    return problem


def _refuse_if_cut_short(patch: Patch, problems: list[Problem]) -> None:
    """Raise if a hunk fails only on the lines that the patch lacks: so they were not blank."""
    for problem in problems:
        hunks = (hunk for commit in patch.commits for diff in commit.diffs for hunk in diff.hunks)
        lacked = next((hunk.trimmed for hunk in hunks if hunk.patch_line == problem.patch_line), 0)
        kept = len(problem.expected) - lacked
        if lacked and kept > 0 and problem.expected[:kept] == problem.found[:kept]:
            message = "the hunk does not have the number of lines that its @@ line gives"
            hint = "export the patch again; this copy is cut short"
            raise PatchkitError(message, where=f"{patch.path}:{problem.patch_line}", hint=hint)


def apply_patch(patch: Patch, state: dict[str, File], split: Split | None = None) -> list[Problem]:
    """Change `state` in place, by each of the patch's commits in turn."""
    return [
        problem for commit in patch.commits for problem in apply_commit(commit, state, str(patch.path), split)
    ]


def unshippable(patch: Patch, package: Package) -> Iterator[Problem]:
    package = package.excluding(patch.exclude)
    yield from uncarried(patch)
    for diff in (diff for commit in patch.commits for diff in commit.unread):
        if not all(can_skip(path, package) for path in diff.paths):
            message = f"outside {package.name}/, so an overlay cannot carry the change"
            yield Problem(str(patch.path), diff.patch_line, diff.path, "not-shippable", message)
    for diff, reason in (each for commit in patch.commits for each in commit.misplaced):
        yield Problem(str(patch.path), diff.patch_line, diff.path, "not-shippable", reason)


def nothing_to_apply(patch: Patch, package: Package) -> Problem:
    return Problem(str(patch.path), 1, "", "nothing-to-apply", f"changes nothing in {package.name}/")


def is_idle(patch: Patch) -> bool:
    """Tell whether the patch changes neither an installed file nor an entry point or requirement."""
    return not patch.paths and not edits_of(patch)


def apply_commit(
    commit: Commit, state: dict[str, File], label: str = "", split: Split | None = None
) -> list[Problem]:
    """Change `state` in place. What fits is applied even so, which keeps later errors from cascading."""
    before = {path: state[path] for path in commit.paths if path in state}
    problems = list(lacking(commit, state, label))
    # Git reads every source before it writes, so two files can swap names.
    for diff in commit.diffs:
        if diff.is_rename:
            state.pop(diff.old_path or "", None)
    for diff in commit.diffs:
        source = (before if len(diff.paths) == 2 else state).get(diff.old_path or "")
        if refusal := _refuse_file(diff, source, state):
            problems.append(Problem(label, diff.patch_line, diff.old_path or diff.path, *refusal))
            continue
        result, failures = _apply_hunks(diff, source or File(b""), label, {} if split is None else split)
        problems += failures
        if diff.new_path:
            state[diff.new_path] = result
        elif result.data and not failures:
            message = "the patch deletes this file, but the file has lines that the patch does not"
            problems.append(Problem(label, diff.patch_line, diff.path, "mismatch", message))
        else:
            del state[diff.path]
    return problems


def lacking(commit: Commit, state: Files, label: str = "") -> Iterator[Problem]:
    """Yield the hunks that a merge left out of the commit, and that these files are not proved to have."""
    for diff in commit.left_out:
        if fits(diff, state):
            how = "lacks that part"
        elif _is_accounted_for(diff, commit, state):
            continue
        else:
            how = "is not proved to have that part"
        message = f"the patch was refreshed for a base that has a part of it, and this base {how}"
        yield Problem(label, 1, diff.path, "other-base", message)


def place_digest(left_out: FileDiff, state: Files) -> str:
    """Return a name for the lines that these files have where a hunk was left out."""
    text = text_of(state.get(left_out.path, File(b"")))
    found = []
    for hunk in left_out.hunks:
        start, shared = text.nearest(hunk.new, hunk.new_start)
        found += text.lines[start : start + len(hunk.lines)] if shared else text.lines
    return File(encode("".join(found))).blob()[:10]


def _is_accounted_for(left_out: FileDiff, commit: Commit, state: Files) -> bool:
    """Tell whether the hunk is there, or its place is as when it was left out, or the patch replaces it."""
    # A record without a digest is of an earlier format, and may be of a conflict that a person settled.
    if left_out.new_blob in ("", place_digest(left_out, state)):
        return True
    narrow = left_out._replace(hunks=tuple(map(_between_its_neighbours, left_out.hunks)), new_blob="")
    if fits(left_out.reversed(), state) or (fits(narrow.reversed(), state) and not fits(narrow, state)):
        return True
    lines = {line.strip() for hunk in left_out.hunks for line in hunk.lines} - {""}
    own = (hunk for diff in commit.diffs if diff.path == left_out.path for hunk in diff.hunks)
    return any(2 * len(lines.intersection(map(str.strip, hunk.lines))) >= len(lines) for hunk in own)


def _between_its_neighbours(hunk: Hunk) -> Hunk:
    """Return the hunk with one line of context on each side."""
    above, below = (max(context - 1, 0) for context in (hunk.leading_context, hunk.trailing_context))
    kept = slice(above, len(hunk.lines) - below)
    starts = hunk.old_start + above, hunk.new_start + above
    return Hunk(*starts, hunk.heading, hunk.signs[kept], hunk.lines[kept], hunk.patch_line)


def fits(diff: FileDiff, state: Files) -> bool:
    """Whether this one diff applies."""
    return not apply_commit(Commit("", (diff,)), {path: state[path] for path in diff.paths if path in state})


def _refuse_file(diff: FileDiff, source: File | None, state: Files) -> tuple[str, str] | None:
    target = state.get(diff.new_path or "")
    if diff.old_path and source is None:
        if target or not diff.new_path:
            return "already-applied", "the file is already gone from the base"
        # Some tools write a new file as a change to an empty one.
        only_adds = [(hunk.old_start, hunk.old) for hunk in diff.hunks] == [(0, [])]
        if not only_adds or diff.old_blob or diff.is_rename:
            return "missing", "the base has no such file"
    if target and diff.new_path != diff.old_path:
        if not diff.old_path and target.lines() == [line for hunk in diff.hunks for line in hunk.new]:
            return "already-applied", "the file is already in the base"
        return "exists", f"the patch creates {diff.new_path}, but the base has another such file"
    if source and not diff.hunks and diff.old_path == diff.new_path and source.mode == _mode(diff, source):
        return "already-applied", "the file already has this mode in the base"
    return None


def _mode(diff: FileDiff, source: File) -> int:
    """Return the patched file's mode.

    Git records only whether a file is executable; the other bits stay the base's.
    """
    if diff.new_mode is None or bool(diff.new_mode & 0o100) == bool(source.mode & 0o100):
        return source.mode
    return source.mode | (source.mode & 0o444) >> 2 if diff.new_mode & 0o100 else source.mode & ~0o111


def _apply_hunks(diff: FileDiff, source: File, label: str, split: Split) -> tuple[File, list[Problem]]:
    diff = diff.with_line_ends_of(source)
    known, lines = split.get(diff.path, (None, []))
    text = Text(lines) if known is source else text_of(source)
    same_file = source.is_blob(diff.old_blob) if diff.old_blob and diff.old_path else None
    is_result = same_file is False and diff.resulted_in(source)
    output: list[str] = []
    problems = []
    offset = done = 0
    for hunk in diff.hunks:
        if is_result:
            placement = Placement("already-applied", [hunk.new_start])
        else:
            placement = place(text, hunk, offset, done, same_file=same_file)
        is_module = diff.path.endswith(".py") and not same_file
        if placement.outcome == "fits" and is_module and leaves_its_heading(text, hunk, placement.starts[0]):
            placement = placement._replace(outcome="other-function")
        if placement.outcome != "fits":
            problems.append(_problem(label, diff.path, hunk, text, placement, offset))
            if placement.outcome == "already-applied":
                offset += len(hunk.new) - len(hunk.old)
            continue
        start, new = placement.starts[0], hunk.new
        output += text.lines[done:start]
        output += new[: len(new) - hunk.trailing_context]
        done = start + len(hunk.signs) - hunk.signs.count("+") - hunk.trailing_context
        offset = start - hunk.old_start
    output += text.lines[done:]
    joined = "".join(output)
    is_unended = not source.data.endswith(b"\n") or "\n\\" in diff.text
    if not problems and is_unended and joined.count("\n") < len(output) - 1:
        message = "the patch would join two lines: a missing final newline is not at the end of the file"
        problems.append(Problem(label, diff.patch_line, diff.path, "mismatch", message))
    result = File(encode(joined), _mode(diff, source))
    split[diff.path] = result, output
    return result, problems


def _problem(label: str, path: str, hunk: Hunk, text: Text, placement: Placement, offset: int) -> Problem:
    lines = ", ".join(str(start + 1) for start in sorted(set(placement.starts))[:8])
    message = _MESSAGES[placement.outcome].format(lines)
    if placement.outcome != "mismatch":
        return Problem(label, hunk.patch_line, path, placement.outcome, message, placement.starts[0] + 1)
    start, _ = text.nearest(hunk.old, hunk.old_start + offset)
    found = text.lines[start : start + len(hunk.old)]
    if found == hunk.old:
        message += ": its text is there, but not at the file's edge or after the hunk before, as it must be"
    return Problem(
        label, hunk.patch_line, path, "mismatch", message, start + 1, tuple(hunk.old), tuple(found)
    )
