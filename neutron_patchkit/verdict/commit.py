"""The verdict on one commit, from the base's files."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from ..patch.apply import apply_commit
from ..patch.match import Text, text_of
from ..patch.model import Commit, File, FileDiff, Files, Hunk, decode, encode
from ..patch.scope import is_test, runtime_diffs
from ..syntax.outline import outline
from .edits import has_lines
from .model import Evidence, Finding, Judgement, Verdict
from .proof import Step, prove
from .similarity import Trace, heir_of, total, trace
from .versions import Versions, from_ancestor, from_base

_SHOWN_DIFFERENCES = 12
_RELOCATIONS = 20
_WORST_FIRST: tuple[Finding, ...] = ("undone", "absent", "both-ways", "unknown", "found")
_DETAILS: dict[Finding, str] = {
    "found": "the change is there",
    "absent": "the old text is still there",
    "both-ways": "both the old and the new text are there",
    "reworked": "a reworked form seems to be there",
    "unknown": "neither the old nor the new text is there",
}


class _Outcome(NamedTuple):
    evidence: Evidence
    is_weak: bool = False
    """Whether a base without the patch could show the same."""
    is_mixed: bool = False
    """Whether some of the hunk's statements are proved, and others not."""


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


def plainly_needed(commit: Commit, files: Files) -> Judgement | None:
    """Return `needed` if the commit applies, and brings a name or rewrites code. That spares the proof."""
    diffs = runtime_diffs(commit)
    if not all(_has_old_text(diff, files) for diff in diffs):
        return None
    if any(any(map(_rewrites_code, diff.hunks)) or _brings_a_name(diff, files) for diff in diffs) and _fits(
        commit, files
    ):
        return Judgement("needed", _applies(diffs))
    return None


def _has_old_text(diff: FileDiff, files: Files) -> bool:
    data = files.get(diff.old_path or "", File(b"")).data
    return all(encode("".join(hunk.old)) in data for hunk in diff.hunks[:1])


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


def _fits(commit: Commit, files: Files) -> bool:
    return not apply_commit(commit, {path: files[path] for path in commit.paths if path in files})


def judge_commit(commit: Commit, files: Files, ancestor: Files | None = None) -> Judgement:
    """Return the verdict. `ancestor` has the whole files that the commit was made for, if they are known."""
    diffs = runtime_diffs(commit)
    if not diffs:
        return Judgement("conflict", (Evidence("unknown", "the patch changes nothing in the package"),))
    deletes = any(not diff.new_path for diff in diffs)
    others = {path: files[path] for path in files.keys() - commit.paths} if deletes else {}
    outcomes = [outcome for diff in diffs for outcome in _examine(diff, files, ancestor or {}, others)]
    real = [outcome.evidence for outcome in outcomes if not outcome.is_weak]
    evidence = [outcome.evidence for outcome in outcomes]
    findings = {item.finding for item in evidence}
    if findings == {"found"} and (real or _is_exactly_there(diffs, files) or _tests_agree(commit, files)):
        return Judgement("contained", tuple(evidence))
    problems = apply_commit(commit, dict(files))
    if not problems:
        return Judgement("needed", _applies(diffs))
    # One statement in its old form, among others in their new, is a sign of rework.
    signs: set[Finding] = {
        "unknown" if o.is_mixed and o.evidence.finding == "absent" else o.evidence.finding
        for o in outcomes
        if not o.is_weak
    }
    verdict = _weigh(commit, files, signs, {problem.kind for problem in problems})
    if verdict == "likely-contained":
        evidence = [_reworked(item) for item in evidence]
    # Where every hunk looks fine by itself, say what stops the patch.
    if verdict == "conflict" and findings <= {"absent", "found"}:
        evidence += [
            Evidence("stops", p.message, p.path, p.line, p.patch_line, _lines_apart(p.expected, p.found))
            for p in problems
        ]
    return Judgement(verdict, tuple(evidence))


def _is_exactly_there(diffs: list[FileDiff], files: Files) -> bool:
    """Tell whether the exact new text is there, as it must be for a patch that changes nothing that runs."""
    problems = apply_commit(Commit("", tuple(diffs)), dict(files))
    hunks = sum(len(diff.hunks) for diff in diffs)
    return [problem.kind for problem in problems] == ["already-applied"] * hunks


def _tests_agree(commit: Commit, files: Files) -> bool:
    """Tell whether the base has the commit's changes to tests, and these are more than removals."""
    outcomes = [
        outcome for diff in commit.diffs if is_test(diff.path) for outcome in _examine(diff, files, {}, {})
    ]
    return all(o.evidence.finding == "found" for o in outcomes) and not all(o.is_weak for o in outcomes)


def _applies(diffs: list[FileDiff]) -> tuple[Evidence, ...]:
    return tuple(Evidence("absent", _DETAILS["absent"], diff.path, 0, diff.patch_line) for diff in diffs)


def _reworked(item: Evidence) -> Evidence:
    if item.detail != _DETAILS["unknown"]:
        return item
    return Evidence("reworked", _DETAILS["reworked"], item.path, item.line, item.patch_line, item.differences)


def _weigh(commit: Commit, files: Files, findings: set[Finding], problems: set[str]) -> Verdict:
    if "undone" in findings:
        return "ambiguous"
    if "both-ways" in findings and findings <= {"both-ways", "found"}:
        return "ambiguous"
    if {"found", "absent"} <= findings:
        return "partial"
    if "both-ways" in problems and problems <= {"both-ways", "already-applied"}:
        return "ambiguous"
    if findings == {"absent"}:
        return "conflict"
    diffs = runtime_diffs(commit)
    code = total(_best_trace(diff, files)[0] for diff in diffs)
    tests = (trace(diff, files.get(diff.path)) for diff in commit.diffs if diff not in diffs)
    return "likely-contained" if code.is_strong or code.is_backed_by(total(tests)) else "conflict"


def _best_trace(diff: FileDiff, files: Files) -> tuple[Trace, str]:
    if diff.path in files:
        return trace(diff, files[diff.path]), diff.path
    options = [(trace(diff, files[path]), path) for path in relocations(diff.path, files)]
    return max(
        [(trace(diff, None), ""), *options], key=lambda option: option[0].new_seen + option[0].old_seen
    )


def _examine(diff: FileDiff, files: Files, ancestor: Files, others: Files) -> Iterator[_Outcome]:
    def about_file(finding: Finding, detail: str) -> _Outcome:
        return _Outcome(Evidence(finding, detail, diff.path, 0, diff.patch_line))

    file = files.get(diff.path)
    diff = diff.with_line_ends_of(file) if file else diff
    if file is None:
        seen, moved_to = _best_trace(diff, files)
        if diff.new_path is None and (heir := heir_of(diff, others)):
            yield about_file("undone", f"the file is gone, but lives on as {heir}")
        elif diff.new_path and max(seen.new_share, seen.old_share) > 0.5:
            yield about_file("unknown", f"the file seems to have moved to {moved_to}")
        elif diff.new_path is None:
            yield about_file("found", "the file is gone")
        else:
            is_new = diff.old_path is None or diff.old_path in files
            yield about_file("absent" if is_new else "unknown", "the base has no such file")
        return
    if diff.new_path is None or (diff.is_rename and diff.old_path in files):
        yield about_file("absent", f"{diff.old_path} is still there")
    elif diff.old_path and diff.new_mode and (diff.new_mode ^ file.mode) & 0o100:
        yield about_file("absent", "the file does not have the new mode")
    elif diff.resulted_in(file):
        yield about_file("found", "the file is exactly the patch's result")
    elif diff.hunks and diff.old_path == diff.new_path and diff.was_made_for(file):
        yield about_file("absent", "the file is exactly the one that the patch was made for")
    elif diff.is_copy and (diff.hunks or files.get(diff.old_path or "") != file):
        yield about_file("unknown", "the copy is there, but the patch does not show all that it should hold")
    elif not diff.hunks:
        yield about_file("found", "the file is there")
    else:
        yield from _examine_hunks(diff, file, ancestor.get(diff.old_path or ""))


@lru_cache(maxsize=256)
def _read(file: File) -> tuple[str, Text]:
    source = decode(file.data)
    return source, text_of(file)


def _examine_hunks(diff: FileDiff, file: File, ancestor: File | None) -> Iterator[_Outcome]:
    source, text = _read(file)
    is_module = diff.path.endswith(".py")
    module = outline(source) if is_module else None
    versions, steps = None, dict[int, list[Step]]()
    if module:
        ancestor = ancestor if diff.old_path else File(b"")
        versions = ancestor and from_ancestor(diff.hunks, *_read(ancestor))
        versions = versions or from_base(diff.hunks, module, text)
        steps = _by_hunk(prove(versions, module), versions) if versions else {}
    for hunk in diff.hunks:
        own = steps.get(hunk.patch_line, [] if module and _only_comments_on_code(hunk) else None)
        worst = min(own, key=lambda step: _WORST_FIRST.index(step.finding)) if own else None
        finding: Finding = worst.finding if worst else "unknown" if own is None else "found"
        if not is_module:
            finding = "found" if _has_text(hunk, text) else "unknown"
        if finding in ("unknown", "both-ways") and text.fits(hunk, 0):
            finding = "both-ways" if text.fits(hunk.reversed(), 0) else "absent"
        detail = (worst and worst.finding == finding and worst.detail) or _DETAILS[finding]
        line, differences = worst.seen.line + 1 if worst and worst.seen else 0, tuple[str, ...]()
        if finding == "unknown":
            near, differences = _differences(hunk, text)
            line = line or near
        is_weak = is_module and finding == "found" and all(step.is_weak for step in own or ())
        detail = "nothing that runs is left to change" if is_weak else detail
        is_mixed = any(step.finding == "found" for step in own or ()) and not text.fits(hunk, 0)
        yield _Outcome(
            Evidence(finding, detail, diff.path, line, hunk.patch_line, differences), is_weak, is_mixed
        )


def _only_comments_on_code(hunk: Hunk) -> bool:
    """Tell whether the hunk changes only comments, and shows that they are not lines of a template."""
    is_comment = all(line.lstrip()[:1] in "#" for line in hunk.without(" "))
    return is_comment and any(
        re.match(r" *(?:@\w|def \w+\(|raise \w|self\.\w|import \w)", line) for line in hunk.lines
    )


def _has_text(hunk: Hunk, text: Text) -> bool:
    """Tell whether a file that is not Python has the hunk's lines, each between its neighbours."""
    edges = [""] * bool(hunk.leading_context), [""] * bool(hunk.trailing_context)
    return has_lines([*edges[0], *hunk.old, *edges[1]], [*edges[0], *hunk.new, *edges[1]], text.lines)


def _by_hunk(steps: Iterable[Step], versions: Versions) -> dict[int, list[Step]]:
    """Return the steps of each hunk that has a place. One that no hunk shows counts for the nearest."""
    found: dict[int, list[Step]] = {line: [] for line in versions.shown}
    names = list(versions.shown)
    ends = [[sides[side].stop for sides in versions.shown.values()] for side in (0, 1)]
    for step in steps:
        is_new = [*step.changed.ancestors()][-1] is versions.new
        first = bisect_right(ends[is_new], step.changed.line)
        last = bisect_right(ends[is_new], step.changed.line + step.changed.text.count("\n") - 1)
        for name in names[min(first, len(names) - 1) : last + 1]:
            if name == names[min(first, len(names) - 1)] or versions.shown[name][
                is_new
            ].start < step.changed.line + step.changed.text.count("\n"):
                found[name].append(step)
    return found


def _differences(hunk: Hunk, text: Text) -> tuple[int, tuple[str, ...]]:
    wanted = hunk.new[:1000]
    start, shared = text.nearest(wanted, hunk.new_start)
    found = text.lines[start : start + len(wanted) + 3] if shared else []
    return start + 1 if shared else 0, _lines_apart(wanted, found)


def _lines_apart(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, ...]:
    wanted, found = ([line.rstrip() for line in side[:1000]] for side in (ours, theirs))
    shown = []
    for tag, a, a_end, b, b_end in SequenceMatcher(None, wanted, found).get_opcodes():
        if tag != "equal" and a < len(wanted):
            shown += [f"-{line}" for line in wanted[a:a_end]] + [f"+{line}" for line in found[b:b_end]]
    return tuple(line[:200] for line in shown[:_SHOWN_DIFFERENCES])
