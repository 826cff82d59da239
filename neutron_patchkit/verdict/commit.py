"""The verdict on one commit, from the base's files."""

from collections.abc import Callable
from functools import cache

from ..patch.apply import apply_commit
from ..patch.model import Commit, FileDiff, Files
from ..patch.problems import Problem
from ..patch.scope import runtime_diffs
from .file import STILL_APPLIES, Examined, examine, lines_apart
from .model import Evidence, Judgement, Verdict
from .plain import is_plainly_needed
from .similarity import resembles


def judge_commit(commit: Commit, files: Files, ancestor: Callable[[], Files | None] = dict) -> Judgement:
    """Return the verdict. `ancestor` gives the whole files that the commit was made for, if it can."""
    diffs = runtime_diffs(commit)
    if not diffs:
        return Judgement("conflict", (Evidence("unknown", "the patch changes nothing in the package"),))
    if is_plainly_needed(commit, {path: files[path] for path in commit.paths if path in files}):
        return _needed(diffs)
    ancestor = cache(ancestor)
    parts = [examine(diff, commit, files, ancestor) for diff in diffs]
    if not any(part.changes_code for part in parts):
        # Every base has a change that does not run, so only its exact text can tell.
        parts = [part._replace(is_proved=part.is_proved and part.is_exact) for part in parts]
    evidence = [item for part in parts for item in part.evidence]
    if all(part.is_proved for part in parts):
        return Judgement("contained", tuple(evidence))
    problems = apply_commit(commit, {path: files[path] for path in commit.paths if path in files})
    if not problems:
        return _needed(diffs)
    in_code = [problem for problem in problems if any(problem.path in diff.paths for diff in diffs)]
    verdict = _weigh(commit, files, parts, in_code)
    if verdict != "likely-contained":
        evidence += _obstacles(in_code or problems, evidence)
    if any(part.lacks_ancestor for part in parts) and verdict in ("likely-contained", "ambiguous"):
        remedy = (
            "the whole files that it was made for may settle this: set `base` to them, or give --upstream"
        )
        evidence.append(Evidence("unknown", remedy))
    return Judgement(verdict, tuple(evidence))


def _needed(diffs: list[FileDiff]) -> Judgement:
    return Judgement(
        "needed", tuple(Evidence("absent", STILL_APPLIES, d.path, 0, d.patch_line) for d in diffs)
    )


def _weigh(commit: Commit, files: Files, parts: list[Examined], problems: list[Problem]) -> Verdict:
    """Return the verdict on a commit that is not proved and does not apply."""
    findings = {item.finding for part in parts if part.changes_code for item in part.evidence}
    kinds = {problem.kind for problem in problems}
    if "undone" in findings or ("both-ways" in findings and findings <= {"both-ways", "found"}):
        return "ambiguous"
    if {"found", "absent"} <= findings:
        return "partial"
    if "both-ways" in kinds and kinds <= {"both-ways", "already-applied"}:
        return "ambiguous"
    if findings == {"absent"}:
        return "conflict"
    has_every_line = bool(findings) and findings <= {"found", "reworked"}
    return "likely-contained" if has_every_line or resembles(commit, files) else "conflict"


def _obstacles(problems: list[Problem], evidence: list[Evidence]) -> list[Evidence]:
    """Return what stops the patch in each file of which the evidence explains nothing yet."""
    explained = {item.path for item in evidence if item.finding not in ("found", "absent")}
    return [
        Evidence("stops", p.message, p.path, p.line, p.patch_line, lines_apart(p.expected, p.found))
        for p in problems
        if p.path not in explained and p.kind != "already-applied"
    ]
