"""The verdict on one commit, from the base's files."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from ..patch.apply import apply_commit
from ..patch.match import Text
from ..patch.model import Commit, File, FileDiff, Files, Hunk
from ..patch.scope import is_test, runtime_diffs
from .model import Evidence, Finding, Judgement, Verdict
from .places import Target
from .proof import Proof, Taken, prove
from .similarity import ENOUGH_NEW, Trace, total, trace
from .tokens import LONG_QUOTES, Tokens

_SHOWN_DIFFERENCES = 12
_RELOCATIONS = 20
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


def relocations(path: str, names: Iterable[str]) -> list[str]:
    """Where upstream may have moved a file that the base lacks."""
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


def judge_commit(commit: Commit, files: Files) -> Judgement:
    diffs = runtime_diffs(commit)
    if not diffs:
        return Judgement("conflict", (Evidence("unknown", "the patch changes nothing in the package"),))
    outcomes = [outcome for diff in diffs for outcome in _examine(diff, files)]
    real = [outcome.evidence for outcome in outcomes if not outcome.is_weak]
    evidence = [outcome.evidence for outcome in outcomes]
    findings = {item.finding for item in evidence}
    if findings == {"found"} and (real or _is_exactly_there(diffs, files) or _tests_agree(commit, files)):
        return Judgement("contained", tuple(evidence))
    problems = apply_commit(commit, dict(files))
    if not problems:
        return Judgement(
            "needed", tuple(item for item in evidence if item.finding != "found") or _applies(diffs)
        )
    verdict = _weigh(commit, files, {item.finding for item in real}, {problem.kind for problem in problems})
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
    """With only weak signs to go by, such as changed comments, nothing but the exact text will do."""
    problems = apply_commit(Commit("", tuple(diffs)), dict(files))
    return [problem.kind for problem in problems] == ["already-applied"] * sum(
        len(diff.hunks) for diff in diffs
    )


def _tests_agree(commit: Commit, files: Files) -> bool:
    tests = [diff for diff in commit.diffs if is_test(diff.path)]
    outcomes = [outcome for diff in tests for outcome in _examine(diff, files)]
    return all(o.evidence.finding == "found" for o in outcomes) and not all(o.is_weak for o in outcomes)


def _applies(diffs: list[FileDiff]) -> tuple[Evidence, ...]:
    return tuple(Evidence("absent", _DETAILS["absent"], diff.path, 0, diff.patch_line) for diff in diffs)


def _reworked(item: Evidence) -> Evidence:
    if item.detail != _DETAILS["unknown"]:
        return item
    return Evidence("reworked", _DETAILS["reworked"], item.path, item.line, item.patch_line, item.differences)


def _weigh(commit: Commit, files: Files, findings: set[Finding], problems: set[str]) -> Verdict:
    if "both-ways" in findings and findings <= {"both-ways", "found"}:
        return "ambiguous"
    if {"found", "absent"} <= findings:
        return "partial"
    if "both-ways" in problems and problems <= {"both-ways", "already-applied"}:
        return "ambiguous"
    diffs = runtime_diffs(commit)
    code = total(_best_trace(diff, files)[0] for diff in diffs)
    tests = total(trace(diff, files.get(diff.path)) for diff in commit.diffs if diff not in diffs)
    if findings != {"absent"} and (code.is_strong or code.is_backed_by(tests)):
        return "likely-contained"
    return "conflict"


def _best_trace(diff: FileDiff, files: Files) -> tuple[Trace, str]:
    if diff.path in files:
        return trace(diff, files[diff.path]), diff.path
    options = [(trace(diff, files[path]), path) for path in relocations(diff.path, files)]
    return max(
        [(trace(diff, None), ""), *options], key=lambda option: option[0].new_seen + option[0].old_seen
    )


def _examine(diff: FileDiff, files: Files) -> Iterator[_Outcome]:
    def about_file(finding: Finding, detail: str) -> _Outcome:
        return _Outcome(Evidence(finding, detail, diff.path, 0, diff.patch_line))

    file = files.get(diff.path)
    if file is None:
        seen, moved_to = _best_trace(diff, files)
        if max(seen.new_share, seen.old_share) > 0.5:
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
        yield from _examine_hunks(diff, file)


@lru_cache(maxsize=8)
def _tokens(file: File, is_python: bool) -> Tokens:
    return Tokens(file.lines(), is_python=is_python)


def _examine_hunks(diff: FileDiff, file: File) -> Iterator[_Outcome]:
    is_python = diff.path.endswith(".py")
    tokens, text = _tokens(file, is_python), Text(file.lines())
    kept = Tokens(
        [line for hunk in diff.hunks for line in hunk.new if not any(map(line.count, LONG_QUOTES))],
        is_python=is_python,
    )
    taken: Taken = set()
    for hunk in diff.hunks:
        proof = prove(hunk, Target(tokens, kept, is_python), taken)
        # Boilerplate can pass for the hunk's context while its new text, edited, stands elsewhere.
        is_doubtful = proof.finding == "absent" and not text.fits(hunk, 0)
        if is_doubtful and trace(diff._replace(hunks=(hunk,)), file).new_share >= ENOUGH_NEW:
            proof = Proof("unknown")
        line, differences = 0, tuple[str, ...]()
        if proof.sites and tokens.lines:
            line = tokens.lines[min(proof.sites[0].start, len(tokens) - 1)] + 1
        detail = _DETAILS[proof.finding]
        if proof.is_weak and not proof.sites:
            detail = "nothing that runs is left to change"
        elif proof.finding == "unknown":
            line, differences = _differences(hunk, text)
        evidence = Evidence(proof.finding, detail, diff.path, line, hunk.patch_line, differences)
        yield _Outcome(evidence, proof.is_weak)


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
