"""The three-way merge of a module, by its statements: parse, match, merge, render."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from .imports import bound_by, with_imports
from .matching import (
    CLAUSES,
    Part,
    align,
    is_docstring,
    is_same,
    likeness,
    match,
    members_of,
    parts_of,
    renamed,
)
from .outline import Statement, is_well_formed, outline, parse_header
from .phrases import Clash, merge_text
from .tokens import shifted, words_of


def merge_module(old: str, new: str, base: str) -> str | None:
    """Return `base` with the changes that lead from `old` to `new`. None if that needs a person."""
    before, after, theirs = (
        outline(text if text.endswith("\n") else f"{text}\n") for text in (old, new, base)
    )
    if not before or not after or not theirs:
        return None
    try:
        merged = _Merge(before, after, theirs).text()
    except Clash:
        return None
    result = outline(merged)
    return with_imports(merged, base, new) if result and is_well_formed(result) else None


def _comments(old: str, new: str, base: str) -> str:
    return base if old.split() == new.split() and (old == new or old != base) else new


class _Merge:
    def __init__(self, old: Statement, new: Statement, base: Statement) -> None:
        self._modules = old, new, base
        self._adapted: dict[tuple[str, ...], Statement] = {}
        """The base's form of each statement that the patch takes away, as it may put it in elsewhere."""
        self._moved: dict[Part, tuple[Part, Part]] = {}
        """The old and the new form of each member that the base keeps in another scope or by another name."""
        self._homeless: list[tuple[Part, Part]] = []

    def text(self) -> str:
        old, new, base = self._modules
        # The first pass learns what moved.
        self._parts(parts_of(old), parts_of(new), parts_of(base))
        known = members_of(old) if self._homeless else {}
        strangers = [part for name, part in members_of(base).items() if name not in known] if known else []
        for before, after in self._homeless:
            if not (home := renamed(before, strangers)):
                raise Clash
            self._moved[home] = before, after
        self._homeless = []
        text = self._parts(parts_of(old), parts_of(new), parts_of(base))
        if set(self._homeless) - set(self._moved.values()):
            raise Clash
        return text + _comments(old.lead, new.lead, base.lead)

    def _parts(self, old: Sequence[Part], new: Sequence[Part], base: Sequence[Part]) -> str:
        """Merge one scope's parts, in the base's order."""
        in_new, in_base = match(old, new), match(old, base)
        origin = {theirs: before for before, theirs in in_base.items()}
        kept = set(in_new.values())
        added, their_own = [p for p in new if p not in kept], [p for p in base if p not in origin]
        self._note_what_the_base_lacks(old, in_new, in_base)
        place = {in_new[before]: theirs for before, theirs in in_base.items() if before in in_new}
        place |= _already_there(match(added, their_own), new, place)
        insertions = _insertions(
            new, base, place, set(added), {b for o, b in in_base.items() if o not in in_new}
        )
        indents: dict[Statement, int] = {}
        texts = []
        for index, theirs in enumerate([*base, None]):
            for part in insertions.get(index, ()):
                texts.append(self._inserted(part, new, indents))
            before = origin.get(theirs) if theirs else None
            if theirs and not before:
                texts.append(self._untouched(theirs, indents))
                indents |= {
                    ours.statement: indents[theirs.statement] for ours in added if place.get(ours) == theirs
                }
            elif theirs and before in in_new:
                texts.append(self._merged(before, in_new[before], theirs, indents))
            elif theirs and before:
                self._deleted(before, theirs)
        return "".join(texts)

    def _note_what_the_base_lacks(
        self, old: Sequence[Part], in_new: dict[Part, Part], in_base: dict[Part, Part]
    ) -> None:
        for before in (part for part in old if part not in in_base and part in in_new):
            after = in_new[before]
            if words_of(before.text) == words_of(after.text):
                continue
            if before.is_member:
                self._homeless.append((before, after))
            elif not _is_dispensable(before.statement) and not is_same(before.text, after.text):
                raise Clash

    def _deleted(self, before: Part, theirs: Part) -> None:
        if before.is_member:
            pairs = align([p.statement for p in before.inside()], [p.statement for p in theirs.inside()])
        else:
            pairs = {before.statement: theirs.statement}
        self._adapted |= {words_of(a.text): b for a, b in pairs.items() if not is_same(a.text, b.text)}

    def _merged(self, before: Part, after: Part, theirs: Part, indents: dict[Statement, int]) -> str:
        old, new, base = before.statement, after.statement, theirs.statement
        is_shifted_alike = base.indent == new.indent and _parent_text(base) == _parent_text(new)
        indent = base.indent if is_shifted_alike else base.indent + new.indent - old.indent
        indents[base] = indents[new] = indent
        leads = (shifted(part.first.lead, indent - part.statement.indent) for part in (before, after, theirs))
        lead = _comments(*leads)
        if before.text == after.text:
            return lead + shifted(self._with_moved(theirs), indent - base.indent)
        if theirs.is_member:
            text = self._parts(before.inside(), after.inside(), theirs.inside())
            return lead + text[len(_leading_comments(text)) :]
        texts = [shifted(each.text, indent - each.indent) for each in (old, new, base)]
        return lead + _merged_statement(
            texts[0], texts[1], texts[2], fallback=texts[2] if bound_by(new) else texts[1] * is_docstring(new)
        )

    def _with_moved(self, theirs: Part) -> str:
        """Return a part of the base as it is, but for any member in it that the patch changes elsewhere."""
        if theirs in self._moved:
            before, after = self._moved[theirs]
            text = self._parts(before.inside(), after.inside(), theirs.inside())
            return text[len(_leading_comments(text)) :]
        if theirs.is_member and theirs.statement.keyword == "class":
            return "".join(p.first.lead + self._with_moved(p) for p in theirs.inside())[
                len(theirs.first.lead) :
            ]
        return theirs.text

    def _untouched(self, theirs: Part, indents: dict[Statement, int]) -> str:
        shift = _shift_of(theirs.statement, indents)
        indents[theirs.statement] = theirs.statement.indent + shift
        return shifted(theirs.first.lead + self._with_moved(theirs), shift)

    def _inserted(self, part: Part, new: Sequence[Part], indents: dict[Statement, int]) -> str:
        statement = part.statement
        if statement.parent and Part(statement.parent) in new and statement.parent not in indents:
            raise Clash
        shift = _shift_of(statement, indents)
        indents[statement] = statement.indent + shift
        statements = [*part.decorators, statement, *statement.walk()] if part.is_member else [statement]
        return shifted("".join(each.lead + self._in_the_bases_form(each) for each in statements), shift)

    def _in_the_bases_form(self, statement: Statement) -> str:
        theirs = self._adapted.get(words_of(statement.text))
        return shifted(theirs.text, statement.indent - theirs.indent) if theirs else statement.text


def _already_there(pairs: dict[Part, Part], new: Sequence[Part], place: dict[Part, Part]) -> dict[Part, Part]:
    """Return the added parts that the base has too: a member or import anywhere, a statement in its place."""
    same = {}
    for ours, theirs in pairs.items():
        index, line = new.index(ours), theirs.statement.line
        above = next((place[part].statement.line for part in reversed(new[:index]) if part in place), -1)
        below = next((place[part].statement.line for part in new[index:] if part in place), line + 1)
        if words_of(ours.text) != words_of(theirs.text):
            if ours.is_member:
                raise Clash
        elif ours.is_member or not ours.statement.indent or above < line < below:
            same[ours] = theirs
    return same


def _is_dispensable(statement: Statement) -> bool:
    """Tell whether an edit of it can be passed over. Imports are put right once the code is merged."""
    return is_docstring(statement) or bool(bound_by(statement))


def _parent_text(statement: Statement) -> tuple[str, ...]:
    return words_of(statement.parent.text) if statement.parent else ()


def _leading_comments(text: str) -> str:
    lines = text.splitlines(keepends=True)
    return "".join(lines[: next(i for i, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))])


def _shift_of(statement: Statement, indents: dict[Statement, int]) -> int:
    """Return how far a statement moves sideways: as the one before it did, or else as its parent."""
    parent = statement.parent
    siblings = parent.children if parent else []
    for other in [*reversed(siblings[: siblings.index(statement)]), parent]:
        if other and other in indents:
            return indents[other] - other.indent
    return 0


def _merged_statement(old: str, new: str, base: str, *, fallback: str) -> str:
    """Merge one statement. `fallback`, if any, stands in where the edits clash."""
    if is_same(old, base):
        return new
    if is_same(old, new) or is_same(new, base):
        return base
    # Brackets that only one side needed for wrapping can hide what the sides share.
    for texts in ((old, new, base), tuple(map(_unwrapped, (old, new, base)))):
        with suppress(Clash):
            if parse_header((merged := merge_text(*texts)).strip()):
                return merged
    if fallback:
        return fallback
    raise Clash


def _unwrapped(text: str) -> str:
    """Return an assignment, call or `return` on one line, as Python would write it."""
    node = parse_header(text.strip())
    is_simple = isinstance(node, ast.Assign | ast.Expr | ast.Return) and "#" not in text
    return text[: -len(text.lstrip())] + ast.unparse(node) + "\n" if node and is_simple else text


def _insertions(
    new: Sequence[Part], base: Sequence[Part], place: dict[Part, Part], added: set[Part], deleted: set[Part]
) -> dict[int, list[Part]]:
    """Return the added parts, by the index of the base's part that they go before."""
    position = {part: index for index, part in enumerate(base)}
    insertions: dict[int, list[Part]] = {}
    for is_added, group in groupby(
        range(len(new)), lambda index: new[index] in added and new[index] not in place
    ):
        run = list(group)
        if not is_added:
            continue
        first = new[run[0]].statement
        above = next((part for part in reversed(new[: run[0]]) if part in place), None)
        below = next((part for part in new[run[-1] + 1 :] if part in place), None)
        start = position[place[above]] + 1 if above else 0
        end = position[place[below]] if below else len(base)
        replaced = [index for index in range(start, end) if base[index] in deleted]
        touches_above = not run[0] or new[run[0] - 1] == above
        touches_below = below is not None and new[run[-1] + 1] == below
        if replaced:
            at = replaced[0]
        elif (
            below
            and start <= end
            and (touches_above, _pull(new[run[0]], above)) < (touches_below, _pull(new[run[-1]], below))
        ):
            at = end
        else:
            level = first.indent + (place[above].statement.indent - above.statement.indent if above else 0)
            at = start
            while at < len(base) and at != end and _continues(base[at].statement, level):
                at += 1
        insertions.setdefault(at, []).extend(new[index] for index in run)
    return insertions


def _continues(statement: Statement, level: int) -> bool:
    """Tell whether it belongs to the statement above, so that nothing at this indentation can go between."""
    return statement.indent > level or (statement.indent == level and statement.keyword in CLAUSES)


def _pull(part: Part, neighbour: Part | None) -> float:
    """Return how much an added statement seems to belong beside this neighbour."""
    return likeness(part.statement.text, neighbour.statement.text) if neighbour else 0
