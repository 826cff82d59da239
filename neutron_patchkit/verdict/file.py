"""What one file of the base shows of a patch."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from ..patch.apply import apply_commit
from ..patch.match import Text, owners, text_of
from ..patch.model import Commit, File, FileDiff, Files, Hunk
from ..syntax.canonical import canonical
from ..syntax.parser import UNREADABLE
from .model import MOST_LINES_SHOWN, Evidence, Finding, quoted, shown
from .proof import prove
from .reversal import Reversal, has_rival, places_of
from .similarity import best_trace, heir_of

STILL_APPLIES = "the old text is still there"
_MOST_COMPARED = 1000
_NEAR = 10


class Examined(NamedTuple):
    is_proved: bool
    evidence: list[Evidence]
    changes_code: bool = True
    """Whether the diff is more than comments, docstrings and layout, as far as is known."""
    is_exact: bool = True
    """Whether the diff's very text is there."""
    lacks_ancestor: bool = False


def examine(diff: FileDiff, commit: Commit, files: Files, ancestor: Callable[[], Files | None]) -> Examined:
    if whole := _as_a_whole(diff, commit, files):
        result = Examined(whole.finding == "found", [whole])
    else:
        file = files[diff.path]
        examine_hunks = _in_module if diff.path.endswith(".py") else _in_text
        result = examine_hunks(diff.with_line_ends_of(file), file, lambda: _versions(diff, ancestor))
    placed = [replace(e, path=diff.path, patch_line=e.patch_line or diff.patch_line) for e in result.evidence]
    return result._replace(evidence=_once_each(placed))


def _once_each(evidence: list[Evidence]) -> list[Evidence]:
    """Return the evidence with the doubts that read alike joined, as those of one function's hunks do."""
    joined: dict[object, Evidence] = {}
    for number, item in enumerate(evidence):
        key = number if item.finding == "found" else item.detail
        if first := joined.get(key):
            item = replace(first, differences=(first.differences + item.differences)[:MOST_LINES_SHOWN])
        joined[key] = item
    return list(joined.values())


def _as_a_whole(diff: FileDiff, commit: Commit, files: Files) -> Evidence | None:
    """Return what the file's presence, mode or hash settles."""
    file = files.get(diff.path)
    if file is None and diff.new_path is None:
        if heir := heir_of(diff, {path: files[path] for path in files.keys() - commit.paths}):
            return Evidence("both-ways", f"the file is gone, but lives on as {heir}")
        return Evidence("found", "the file is gone")
    if file is None:
        seen, moved_to = best_trace(diff, files)
        if max(seen.new_share, seen.old_share) > 0.5:
            return Evidence("unknown", f"the file seems to have moved to {moved_to}")
        is_new = diff.old_path is None or diff.old_path in files
        return Evidence("absent" if is_new else "unknown", "the base has no such file")
    diff = diff.with_line_ends_of(file)
    if diff.new_path is None or (diff.is_rename and diff.old_path in files):
        return Evidence("absent", f"{diff.old_path} is still there")
    if diff.old_path and diff.new_mode and (diff.new_mode ^ file.mode) & 0o100:
        return Evidence("absent", "the file does not have the new mode")
    if diff.resulted_in(file):
        return Evidence("found", "the file is exactly the patch's result")
    if diff.hunks and diff.old_path == diff.new_path and diff.was_made_for(file):
        return Evidence("absent", STILL_APPLIES)
    if diff.is_copy and (diff.hunks or files.get(diff.old_path or "") != file):
        return Evidence("unknown", "the copy is there, but the patch does not show all that it should hold")
    return None if diff.hunks else Evidence("found", "the file is there")


class _Versions(NamedTuple):
    old: File
    new: File


def _versions(diff: FileDiff, ancestor: Callable[[], Files | None]) -> _Versions | None:
    """Return the whole file before and after the diff, if the ancestor has one that the diff fits."""
    files = ancestor() if diff.old_path else None
    old = {path: file for path, file in (files or {}).items() if path == diff.old_path}
    new = dict(old)
    if apply_commit(Commit("", (diff,)), new):
        return None
    return _Versions(old.get(diff.old_path or "", File(b"")), new[diff.path])


def _in_text(diff: FileDiff, file: File, versions: Callable[[], _Versions | None]) -> Examined:
    text = text_of(file)
    evidence = list(_by_hunk(diff, text))
    if any(item.finding != "found" for item in evidence):
        return Examined(False, evidence)
    whole = versions()
    if whole and whole.new.data == file.data:
        return Examined(True, evidence)
    if reason := _doubt_of_text(diff.hunks, text, text_of(whole.new) if whole else None):
        doubt = Evidence("reworked", f"the new text is there, but {reason}")
        return Examined(False, [doubt], lacks_ancestor=whole is None)
    return Examined(True, evidence)


def _doubt_of_text(hunks: Sequence[Hunk], text: Text, patched: Text | None) -> str:
    """Return why a file that has each hunk's new text may lack the change. `patched` is its whole result."""
    places = places_of(hunks, text)
    if not places:
        return "not clearly in its place"
    in_hunks = {index + 1 for place in places for index in place}
    known = patched.lines if patched else [text.lines[number - 1] for number in in_hunks]
    surplus = Counter(map(str.strip, text.lines)) - Counter(map(str.strip, known))
    # A setting's name is its first word, and a later line may set it again.
    names = Counter(map(_first_word, text.lines)) - Counter(map(_first_word, known)) if patched else Counter()
    for hunk in hunks:
        for line in filter(_first_word, hunk.without(" ")):
            if names[_first_word(line)] or (surplus[line.strip()] and line in hunk.without(" +")):
                return f"another line is like {quoted(line.strip())}"
        if patched and len(text.fits(hunk.reversed(), 0)) < len(patched.fits(hunk.reversed(), 0)):
            return "less often than in the patched file"
        if not patched and has_rival(hunk, text, lambda number: number not in in_hunks):
            return "another place is much like its old text"
    return ""


def _first_word(line: str) -> str:
    found = re.match(r"\W*?([#;]|[\w.-]+)", line)
    return found[1].strip("#;") if found else ""


def _in_module(diff: FileDiff, file: File, versions: Callable[[], _Versions | None]) -> Examined:
    try:
        return _by_syntax(diff, file, versions)
    except UNREADABLE:
        whole = versions()
        if whole and whole.new.data == file.data:
            return Examined(True, [Evidence("found", "the file is exactly the patch's result")])
        doubt = Evidence("reworked", "this Python cannot parse a version of it, so only equal bytes would do")
        return Examined(False, [*_by_hunk(diff, text_of(file)), doubt])


def _by_syntax(diff: FileDiff, file: File, versions: Callable[[], _Versions | None]) -> Examined:
    text = text_of(file)
    places = places_of(diff.hunks, text)
    by_reversal = None
    if places and diff.old_path:
        reversal = Reversal(diff.hunks, places, file)
        doubts = list(reversal.doubts())
        evidence = doubts or list(_by_hunk(diff, text))
        by_reversal = Examined(not doubts, evidence, bool(reversal.changes), lacks_ancestor=bool(doubts))
        if not doubts and reversal.shows_all():
            return by_reversal
    whole = versions()
    if whole is None:
        return by_reversal or Examined(False, list(_by_hunk(diff, text)), lacks_ancestor=True)
    reverses = bool(by_reversal and by_reversal.is_proved)
    old, new, base = (canonical(each.data) for each in (*whole, file))
    evidence = list(prove(old, new, base, has_context=reverses))
    is_proved = all(item.finding == "found" for item in evidence)
    is_exact = whole.new.data == file.data or reverses
    changes_code = bool(evidence) or not diff.old_path
    return Examined(is_proved, evidence or list(_by_hunk(diff, text)), changes_code, is_exact)


def _by_hunk(diff: FileDiff, text: Text) -> Iterator[Evidence]:
    """Yield whether the file has each hunk's old text, its new, both or neither."""
    for hunk in diff.hunks:
        old, new = text.fits(hunk, 0), text.fits(hunk.reversed(), 0)
        line = min(old or new, default=0) + hunk.leading_context + 1
        if old and new:
            yield Evidence("both-ways", "both the old and the new text are there", "", line, hunk.patch_line)
        elif old:
            yield Evidence("absent", STILL_APPLIES, "", line, hunk.patch_line)
        elif new:
            yield Evidence("found", "the new text is there", "", line, hunk.patch_line)
        else:
            yield _nearest(hunk, text)


def _nearest(hunk: Hunk, text: Text) -> Evidence:
    """Return how the stretch that is most like the hunk's new text differs from it."""
    start, shared = text.nearest(hunk.new[:_MOST_COMPARED], hunk.new_start)
    if not shared:
        detail = "nothing like the hunk is there"
        return Evidence("unknown", detail, "", 0, hunk.patch_line, lines_apart(hunk.new, []))
    first_changed = start + hunk.leading_context
    differences = lines_apart(hunk.new, text.lines[start : start + len(hunk.new) + 3])
    nearby = {*map(str.strip, text.lines[max(start - _NEAR, 0) : start + len(hunk.lines) + _NEAR])}
    old, new = ({*map(str.strip, side)} - {""} for side in (hunk.old, hunk.new))
    finding: Finding = "unknown"
    detail = "neither the old nor the new text is there"
    if old != new and new - old <= nearby and nearby.isdisjoint(old - new) and (new - old or new <= nearby):
        finding, detail = "reworked", "the changed lines are there, but beside others"
    owner = owners(text, first_changed, hunk.first_change)
    where = f"in {'.'.join(owner)}, " if owner else ""
    return Evidence(finding, where + detail, "", first_changed + 1, hunk.patch_line, differences)


def lines_apart(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, ...]:
    """Return the first of the patch's lines that the base lacks, and the base's in their place."""
    wanted, found = ([line.rstrip() for line in side[:_MOST_COMPARED]] for side in (ours, theirs))
    lines: list[str] = []
    for tag, a, a_end, b, b_end in SequenceMatcher(None, wanted, found).get_opcodes():
        if tag != "equal" and a < len(wanted):
            lines += shown(wanted[a:a_end], found[b:b_end])
    return tuple(lines[:MOST_LINES_SHOWN])
