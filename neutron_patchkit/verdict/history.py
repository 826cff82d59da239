"""How much history may add to a verdict from files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..patch.apply import apply_commit, fits
from ..patch.model import Commit, FileDiff, Files, decode
from ..patch.scope import runtime_diffs
from ..patch.sighting import Sighting, Step
from .commit import judge_commit
from .model import MOST_LINES_SHOWN, Evidence, Judgement, Verdict
from .similarity import was_taken_out
from .undoing import is_kept, undone_by

_MOST_COMMITS_SHOWN = 5


def weigh_history(
    commit: Commit,
    judgement: Judgement,
    sighting: Sighting | None,
    installed: Files,
    at_base: Callable[[], Files],
    ancestor: Callable[[], Files | None],
) -> Judgement:
    """Return the judgement with what history adds. `at_base` gives the files of the base's commit."""

    def concluding(verdict: Verdict, detail: str, *more: Evidence) -> Judgement:
        return replace(
            judgement, verdict=verdict, evidence=(*judgement.evidence, Evidence("history", detail), *more)
        )

    verdict = judgement.verdict
    if sighting is None:
        return concluding(verdict, "no commit in the base's history is this patch")
    seen = f"the base's history has {sighting.commit[:10]} ({sighting.how})"
    if revert := _unwanted_revert(commit, sighting):
        detail = f"{seen}, but {revert[:10]} reverts it or part of it"
        result = concluding("conflict" if verdict == "likely-contained" else verdict, detail)
        return replace(result, revert=revert if revert in sighting.outright_reverts else "")
    if verdict == "contained":
        return concluding(verdict, seen)
    if veto := _veto(commit, judgement, sighting, installed, at_base, ancestor):
        return concluding(verdict, f"{seen}, but {veto}")
    changed_since = later_changes(commit, sighting.later())
    return concluding("contained", f"{seen}, and that commit does all that the patch does", *changed_since)


def _veto(
    commit: Commit,
    judgement: Judgement,
    sighting: Sighting,
    installed: Files,
    at_base: Callable[[], Files],
    ancestor: Callable[[], Files | None],
) -> str:
    """Return why a commit that was not reverted still does not vouch for the patch."""
    diffs = runtime_diffs(commit)
    if judgement.verdict == "needed" or judgement.objections or was_taken_out(diffs, installed):
        return "the files show that the patch is missing"
    if any(item.finding == "undone" for item in judgement.evidence):
        return "the files show that it has no effect"
    step, arrival = sighting.step(), sighting.arrival()
    if not _does_it_all(commit, step, sighting.twins, ancestor):
        return "that commit does not do all that the patch does"
    paths = sorted({path for diff in diffs for path in diff.paths})
    if not is_kept(paths, step, arrival):
        return f"the merge {arrival.commit[:10]} did not keep all of it"
    committed = at_base()
    doubted = {item.path for item in judgement.evidence if item.finding != "found"}
    for path in paths:
        if path in doubted and _data(installed, path) != _data(committed, path):
            return f"{path} is not as the base's commit has it"
    return undone_by(paths, step, arrival, sighting.later(), committed)


def _data(files: Files, path: str) -> bytes | None:
    return files[path].data if path in files else None


def _unwanted_revert(commit: Commit, sighting: Sighting) -> str:
    """Return a revert, unless a later patch of the series makes the very same change to these files."""
    wanted = set()
    paths = {path for diff in runtime_diffs(commit) for path in diff.paths}
    for later, revert in sighting.carried_reverts():
        state = dict(revert.before)
        apply_commit(later, state)
        if all(_data(state, path) == _data(revert.after, path) for path in paths):
            wanted.add(revert.commit)
    return next((revert for revert in sighting.reverts if revert not in wanted), "")


def _does_it_all(
    commit: Commit, step: Step, twins: Callable[[], Iterable[Files]], ancestor: Callable[[], Files | None]
) -> bool:
    """Tell whether the commit has the patch. A twin stands in only for the hunks that needed adapting."""

    def is_in(part: Commit, files: Files) -> bool:
        ancestors = (lambda: step.before, ancestor)
        return any(judge_commit(part, files, each).verdict == "contained" for each in ancestors)

    if is_in(commit, step.after):
        return True
    fitting = []
    for diff in runtime_diffs(commit):
        part = _fitting_part(diff, step.before)
        is_untouched = diff.path in step.before and step.before[diff.path] == step.after.get(diff.path)
        if part != diff and is_untouched:
            return False
        fitting += [part] if part else []
    unadapted, patched = commit._replace(diffs=tuple(fitting), left_out=()), dict(step.before)
    apply_commit(unadapted, patched)
    if not is_kept(sorted(unadapted.paths), step._replace(after=patched), step):
        return False
    return any(is_in(commit, twin) for twin in twins())


def _fitting_part(diff: FileDiff, files: Files) -> FileDiff | None:
    """Return the diff with only the hunks that apply to the files as they are."""
    if fits(diff, files):
        return diff
    hunks = tuple(hunk for hunk in diff.hunks if fits(diff._replace(hunks=(hunk,)), files))
    return diff._replace(hunks=hunks) if hunks else None


def backport_differences(commit: Commit, backport: Step) -> Iterator[Evidence]:
    """Yield, by file, the changes that only the patch makes (`-`) or only upstream's commit (`+`)."""
    for diff in runtime_diffs(commit):
        ours = _net_change(
            [line for hunk in diff.hunks for line in hunk.old],
            [line for hunk in diff.hunks for line in hunk.new],
        )
        theirs = _net_change(_lines(backport.before, diff.old_path), _lines(backport.after, diff.new_path))
        lines = [*(f"-{line}" for line in ours - theirs), *(f"+{line}" for line in theirs - ours)]
        if lines:
            detail = f"the patch (-) and upstream's {backport.commit[:10]} (+) change {diff.path} differently"
            yield Evidence("history", detail, diff.path, differences=tuple(lines[:MOST_LINES_SHOWN]))


def _lines(files: Files, path: str | None) -> list[str]:
    return files[path].lines() if path and path in files else []


def _net_change(old: Iterable[str], new: Iterable[str]) -> Counter[str]:
    before, after = (Counter(filter(None, map(str.strip, side))) for side in (old, new))
    removed = Counter({f"removes: {line}": count for line, count in (before - after).items()})
    return removed + Counter({f"adds: {line}": count for line, count in (after - before).items()})


def later_changes(commit: Commit, steps: Iterable[Step]) -> Iterator[Evidence]:
    """Yield the first few of these commits that changed the lines of one of the patch's hunks."""
    diffs = runtime_diffs(commit)
    changing = [step for step in steps if any(_changes_lines(diff, step) for diff in diffs)]
    for step in changing[:_MOST_COMMITS_SHOWN]:
        yield Evidence("history", f"{step.commit[:10]} changed its lines: {step.subject}")
    if rest := changing[_MOST_COMMITS_SHOWN:]:
        yield Evidence("history", f"so did {', '.join(step.commit[:10] for step in rest)}")


def _changes_lines(diff: FileDiff, step: Step) -> bool:
    """Tell whether it broke up a hunk's old or new text, or took away the only copy of one of its lines."""
    for path in step.before.keys() & diff.paths:
        before, after = (decode(_data(side, path) or b"") for side in (step.before, step.after))
        for hunk in diff.hunks:
            texts = ["".join(hunk.old), "".join(hunk.new), *filter(str.strip, hunk.lines)]
            if any(text not in after and before.count(text) == 1 for text in texts):
                return True
    return False
