"""Verdicts on a whole series, in which a later patch may rewrite an earlier one's lines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from ..patch.apply import apply_commit, fits, lacking, unshippable
from ..patch.model import Commit, Files, Patch, Series
from ..patch.problems import Problem
from ..patch.scope import is_excluded, is_for_developers, runtime_diffs
from ..patch.straying import strays
from .commit import judge_commit
from .model import Evidence, Judgement, Verdict, combine
from .repeating import repeats

SecondOpinion = Callable[[Commit, Judgement], Judgement]
AncestorOf = Callable[[Commit], Files | None]
"""Gives the whole files that a commit was made for, if it can. It is asked only where they could help."""
_Check = Callable[[Commit, Files, AncestorOf], Iterator[Problem]]


def judge_series(
    series: Series,
    base: Files,
    consult: SecondOpinion | None = None,
    ancestor_of: AncestorOf = lambda commit: None,
    last_fitted: AncestorOf = lambda commit: None,
) -> list[Judgement]:
    """Return a judgement per patch. `consult` may revise each commit's, as history does.

    `last_fitted` gives only files that the commit was on before, so that they show where its hunks belong.
    """
    commits = [commit for _, commit in series.commits() if commit.diffs]
    judged = _judge_commits(commits, base, consult, ancestor_of, last_fitted)
    results = iter(judged)
    judgements = []
    for patch in series.patches:
        parts = list(islice(results, sum(bool(commit.diffs) for commit in patch.commits)))
        judgement = combine(parts) if parts else _judge_uninstalled(patch, series, judged)
        outside = [problem for problem in unshippable(patch, series.package) if problem.path]
        notes = tuple(
            Evidence("unknown", f"not judged: {p.message}", p.path, 0, p.patch_line) for p in outside
        )
        judgements.append(replace(judgement, evidence=judgement.evidence + notes))
    return judgements


def _judge_uninstalled(patch: Patch, series: Series, others: list[Judgement]) -> Judgement:
    """Judge a patch that changes no installed file. It stays for as long as the series has work to do."""
    evidence = (Evidence("unknown", "the patch changes nothing in the package"),)
    if any(unshippable(patch, series.package)):
        return Judgement("conflict", evidence)
    if any(other.verdict != "contained" for other in others):
        return Judgement("needed", evidence)
    paths = [path for commit in patch.commits for diff in commit.outside for path in diff.paths]
    cannot_matter = all(
        is_for_developers(path) and not is_excluded(path, series.package.excluding(patch.exclude))
        for path in paths
    )
    return Judgement("contained" if others and cannot_matter else "ambiguous", evidence)


def _judge_commits(
    commits: list[Commit],
    base: Files,
    consult: SecondOpinion | None,
    ancestor_of: AncestorOf,
    last_fitted: AncestorOf,
) -> list[Judgement]:
    state = dict(base)
    results: list[Judgement] = []
    for commit in commits:
        result = judge_commit(commit, state, partial(ancestor_of, commit))
        result = _with_objections(commit, result, state, last_fitted)
        if consult:
            result = consult(commit, result)
        if result.verdict == "contained" and (lacks := next(lacking(commit, state), None)):
            result = Judgement("partial", (*result.evidence, Evidence("absent", lacks.message, lacks.path)))
        if result.verdict == "needed":
            apply_commit(commit, state)
        results.append(result)
    _credit_rewritten(commits, results, base, ancestor_of)
    _hold_back_dependents(commits, results)
    return results


def _with_objections(commit: Commit, result: Judgement, files: Files, last_fitted: AncestorOf) -> Judgement:
    """Return the judgement, with the reasons not to apply a commit whose text fits."""
    if result.verdict == "contained":
        if apply_commit(commit, {path: files[path] for path in commit.paths if path in files}):
            return result
        diff = runtime_diffs(commit)[0]
        message = "the base already has this change, which would be made twice"
        return replace(
            result, objections=(Problem("", diff.patch_line, diff.path, "already-applied", message),)
        )
    if result.verdict == "needed":
        checks: tuple[tuple[Verdict, _Check], ...] = (("conflict", strays), ("ambiguous", repeats))
        for verdict, check in checks:
            if problems := tuple(check(commit, files, last_fitted)):
                evidence = (Evidence("stops", p.message, p.path, p.line, p.patch_line) for p in problems)
                return Judgement(verdict, tuple(evidence), problems)
    return result


def _credit_rewritten(
    commits: list[Commit], results: list[Judgement], base: Files, ancestor_of: AncestorOf
) -> None:
    """Take the contained patches off the base, the last first, to uncover those that they rewrote."""
    state = dict(base)
    uncovered: set[str] = set()
    first_doubt: dict[str, int] = {}
    for index, (commit, result) in enumerate(zip(commits, results, strict=True)):
        if result.verdict not in ("contained", "needed"):
            first_doubt = dict.fromkeys(commit.paths, index) | first_doubt
    for index in reversed(range(len(commits))):
        commit = commits[index]
        if results[index].verdict not in ("contained", "needed") and commit.paths & uncovered:
            second = judge_commit(commit, state, partial(ancestor_of, commit))
            if second.verdict == "contained":
                note = Evidence("found", "judged with the later contained patches taken off the base")
                results[index] = Judgement("contained", (*second.evidence, note))
        if results[index].verdict == "contained":
            for diff in runtime_diffs(commit)[::-1]:
                undoing = diff.reversed()
                if any(first_doubt.get(path, index) < index for path in diff.paths) and fits(undoing, state):
                    apply_commit(Commit("", (undoing,)), state)
                    uncovered.update(diff.paths)


def _hold_back_dependents(commits: list[Commit], results: list[Judgement]) -> None:
    """Weaken the verdict on a patch that removes lines of an earlier, unproved one.

    A line that was never added is absent too, which must not pass for a later patch removing it.
    """
    pending: set[tuple[str, str]] = set()
    for index, commit in enumerate(commits):
        if results[index].verdict == "contained" and pending & _lines(commit, "-"):
            note = Evidence("unknown", "it changes lines of an earlier patch that is not proved to be there")
            results[index] = Judgement("ambiguous", (*results[index].evidence, note))
        if results[index].verdict not in ("contained", "needed"):
            pending |= _lines(commit, "+")


def _lines(commit: Commit, sign: str) -> set[tuple[str, str]]:
    others = " +-".replace(sign, "")
    diffs = runtime_diffs(commit)
    return {
        (d.path, line) for d in diffs for hunk in d.hunks for line in hunk.without(others) if line.strip()
    }
