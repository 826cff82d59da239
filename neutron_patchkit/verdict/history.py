"""How much history may add to a verdict from files."""

from collections.abc import Callable

from ..patch.model import Commit, Files
from ..patch.scope import runtime_diffs
from ..patch.sighting import Sighting
from .commit import judge_commit
from .model import Evidence, Judgement, Verdict
from .similarity import was_taken_out

UNSETTLED: tuple[Verdict, ...] = ("likely-contained", "conflict", "ambiguous")


def weigh_history(
    commit: Commit,
    judgement: Judgement,
    sighting: Sighting | None,
    installed: Files,
    at_base: Callable[[], Files],
) -> Judgement:
    """`at_base` gives the files as the base's commit has them, which a vendor may have patched since."""

    def concluding(verdict: Verdict, detail: str) -> Judgement:
        return Judgement(verdict, (*judgement.evidence, Evidence("history", detail)))

    verdict = judgement.verdict
    if sighting is None:
        return concluding(verdict, "no commit in the base's history is this patch")
    seen = f"the base's history has {sighting.commit[:10]} ({sighting.how})"
    if sighting.reverted_by:
        return concluding(
            "conflict" if verdict == "likely-contained" else verdict,
            f"{seen}, but {sighting.reverted_by[:10]} reverts it or part of it",
        )
    if verdict == "contained":
        return concluding(verdict, seen)
    is_missing = any(item.finding in ("absent", "undone") for item in judgement.evidence)
    if verdict not in UNSETTLED or is_missing or was_taken_out(runtime_diffs(commit), installed):
        return concluding(verdict, f"{seen}, but the files show that some of the patch is missing")
    if not any(judge_commit(commit, files).verdict == "contained" for files in sighting.results):
        return concluding(verdict, f"{seen}, but that commit does not do all that the patch does")
    committed = at_base()
    doubted = {item.path for item in judgement.evidence if item.finding != "found"}
    for path in doubted & {diff.path for diff in runtime_diffs(commit)}:
        ours, theirs = installed.get(path), committed.get(path)
        if (ours and ours.data) != (theirs and theirs.data):
            return concluding(verdict, f"{seen}, but {path} is not as the base's commit has it")
    return concluding("contained", f"{seen}, and that commit does all that the patch does")
