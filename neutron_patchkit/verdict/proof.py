"""Proving that a module has a patch's changes. docs/verdicts.md gives the rules in words."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..syntax.imports import bound_by, used_names
from ..syntax.matching import (
    CLAUSES,
    Part,
    align,
    by_name,
    is_docstring,
    is_same,
    likeness,
    members_of,
    parts_of,
    renamed,
    score,
)
from ..syntax.outline import Statement
from ..syntax.tokens import words_of
from .edits import has_edits
from .liveness import undoing
from .model import Finding
from .versions import Versions

_TRANSPARENT = ("with", "try")
"""These run their block whenever they are reached."""
_JUMPS = ("return", "raise", "break", "continue")
_TELLING_WORDS = 4
_SURVIVING = 0.6
_NEAR = 3


class Step(NamedTuple):
    """What the base shows of one changed statement."""

    changed: Statement
    """In the new version, or in the old one if the patch removes it."""
    finding: Finding
    detail: str = ""
    seen: Statement | None = None
    """The base's statement that shows it."""
    is_weak: bool = False
    """Whether a base from before the removed thing was written would show the same."""


def prove(versions: Versions, base: Statement) -> Iterator[Step]:
    """Yield a step for each statement that the patch adds, edits or removes, and that runs."""
    return _Prover(versions, base).scope(parts_of(versions.old), parts_of(versions.new), parts_of(base))


def _removal(removed: Statement, survivor: Statement | None) -> Step:
    return Step(removed, "absent", seen=survivor) if survivor else Step(removed, "found", is_weak=True)


def _is_top_import(statement: Statement) -> bool:
    return not statement.indent and statement.keyword in ("import", "from") and bool(bound_by(statement))


def _plain(parts: Sequence[Part]) -> list[Statement]:
    """Return the statements whose order matters."""
    return [
        p.statement
        for p in parts
        if not p.is_member and not _is_top_import(p.statement) and not is_docstring(p.statement)
    ]


def _imported(parts: Sequence[Part]) -> dict[tuple[str, str], Statement]:
    """Return each name that the module imports, with what it imports."""
    found = {}
    for statement in (part.statement for part in parts if _is_top_import(part.statement)):
        node = statement.node
        origin = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            found[alias.asname or alias.name.partition(".")[0], origin + alias.name] = statement
    return found


class _Prover:
    def __init__(self, versions: Versions, base: Statement) -> None:
        self._versions, self._base = versions, base
        self._shown = {line for _, new in versions.shown.values() for line in new}

    def scope(self, old: Sequence[Part], new: Sequence[Part], base: Sequence[Part]) -> Iterator[Step]:
        yield from self._members(old, new, base)
        before, after = ([p.statement for p in side if not p.is_member] for side in (old, new))
        if [each.text for each in before] != [each.text for each in after]:
            yield from self._imports(old, new, base)
            yield from _Statements(_plain(old), _plain(new), _plain(base), self).steps()

    def _members(self, old: Sequence[Part], new: Sequence[Part], base: Sequence[Part]) -> Iterator[Step]:
        before, after = by_name(old), by_name(new)
        changed = {name: p for name, p in after.items() if name not in before or before[name].text != p.text}
        theirs = by_name(base) if changed or before.keys() - after.keys() else {}
        for name, part in changed.items():
            inside = before[name].inside() if name in before else []
            home = theirs.get(name) or (renamed(part, [*members_of(self._base).values()]) if inside else None)
            steps = [*self.scope(inside, part.inside(), home.inside() if home else [])]
            # A removal leaves no statement whose liveness could be asked, so ask that of its scope.
            undone = home and steps and self._undone(part.statement, home.statement)
            yield from (undone._replace(changed=step.changed) for step in steps) if undone else steps
        for name, part in before.items():
            if name not in after:
                namesakes = [p.statement for (other, _), p in after.items() if other == name[0]]
                survivor = theirs.get((name[0], sum(not self.is_borrowed(each) for each in namesakes)))
                yield _removal(part.statement, survivor.statement if survivor else None)

    def _imports(self, old: Sequence[Part], new: Sequence[Part], base: Sequence[Part]) -> Iterator[Step]:
        before, after = _imported(old), _imported(new)
        # A guess may have borrowed the same import from another line of the base, so go by lines too.
        written = _imported(
            [part for part in new if self._versions.is_guess and self.is_written(part.statement)]
        )
        added = {key: after[key] for key in after.keys() - before.keys()} | written
        theirs = _imported(base) if added or before.keys() != after.keys() else {}
        for key, ours in added.items():
            if key in theirs:
                yield self.live(ours, theirs[key])
            # An import that only served the patch's code is judged with that code.
            elif used_names(self._base, {key[0]}) or not used_names(self._versions.new, {key[0]}):
                yield Step(ours, "unknown")
        for name, source in before.keys() - after.keys():
            survivor = theirs.get((name, source))
            # Other code of the base may need what the patched code no longer does.
            is_needed = survivor and name not in dict(after.keys()) and used_names(self._base, {name})
            if not is_needed:
                yield _removal(before[name, source], survivor)

    def is_written(self, statement: Statement) -> bool:
        """Tell whether the patch adds a line of this statement of the new version."""
        return not self._versions.added.isdisjoint(Part(statement).lines)

    def is_borrowed(self, statement: Statement) -> bool:
        """Tell whether a statement of the new version is the base's, as no hunk shows it."""
        return self._versions.is_guess and self._shown.isdisjoint(Part(statement).lines)

    def live(self, ours: Statement, theirs: Statement) -> Step:
        """Return "found", unless the base undoes the statement in a way that the patch itself does not."""
        if self.is_borrowed(ours):
            return Step(ours, "unknown")  # the hunk was put in a place that it does not fit
        return self._undone(ours, theirs) or Step(ours, "found", seen=theirs)

    def _undone(self, ours: Statement, theirs: Statement) -> Step | None:
        causes = list(undoing(theirs))
        own = undoing(ours) if causes else ()
        meant = {(words_of(cause.text), how) for cause, how in own if self._is_meant(cause, ours)}
        for cause, how in causes:
            if (words_of(cause.text), how) not in meant:
                return Step(ours, "undone", f"the change is there, but {how}", cause)
        return None

    def _is_meant(self, cause: Statement, ours: Statement) -> bool:
        """Tell whether the patch itself puts `cause` in the way of its statement."""
        # In a guess, the base decides where an import stands, and may lend a long statement some lines.
        is_bases_choice = self._versions.is_guess and (cause is ours or bool(bound_by(ours)))
        return not is_bases_choice and not self.is_borrowed(cause)


def _head(statement: Statement) -> Statement:
    """Return the `if` or `try` that a clause belongs to, or else the statement itself."""
    siblings = statement.parent.children if statement.parent else [statement]
    above = siblings[: siblings.index(statement) + 1][::-1]
    return next((each for each in above if each.keyword not in CLAUSES), statement)


def _guards(statement: Statement, scope: dict[Statement, int]) -> list[Statement]:
    """Return the headers that the statement is under in its scope, and the `if` or `try` of each clause."""
    guards = [above for above in statement.ancestors() if above in scope]
    return guards + [_head(each) for each in (statement, *guards) if each.keyword in CLAUSES]


def _names(statement: Statement) -> set[str]:
    """Return the variables that it mentions."""
    nodes = ast.walk(statement.node) if statement.node else ()
    return {node.id for node in nodes if isinstance(node, ast.Name)} - {"self", "cls"}


def _tells(statement: Statement) -> bool:
    return len(words_of(statement.text)) >= _TELLING_WORDS


class _Statements:
    """The statements of one function, or those of a module or class that are no definitions."""

    def __init__(
        self, old: list[Statement], new: list[Statement], base: list[Statement], prover: _Prover
    ) -> None:
        self._old, self._new, self._prover = old, new, prover
        self._in_new, self._in_base = align(old, new), align(new, base)
        self._origin = {after: before for before, after in self._in_new.items()}
        self._order = {statement: index for side in (old, new, base) for index, statement in enumerate(side)}
        paired = set(self._in_base.values())
        self._strangers = [statement for statement in base if statement not in paired]
        self._displaced = [
            (ours, theirs)
            for ours in new
            if ours not in self._in_base and _tells(ours) and ours in self._origin
            for theirs in self._strangers
            if score(ours, theirs)
        ]

    def steps(self) -> Iterator[Step]:
        for ours in self._new:
            before = self._origin.get(ours)
            is_edited = before and not is_same(before.text, ours.text)
            is_placed_anew = not before or before.indent != ours.indent
            if is_edited or (is_placed_anew and self._prover.is_written(ours)):
                yield self._written(before, ours)
            elif (not before or self._has_new_parent(before, ours)) and ours in self._in_base:
                # The patch leaves the line alone, but puts it into another block.
                step = self._written(ours, ours)
                yield from [step] * (step.finding != "found")
        yield from (self._removed(before) for before in self._old if before not in self._in_new)

    def _has_new_parent(self, before: Statement, ours: Statement) -> bool:
        return before.parent in self._order and self._in_new.get(before.parent or before) is not ours.parent

    def _written(self, before: Statement | None, ours: Statement) -> Step:
        theirs = self._in_base.get(ours)
        if not theirs:
            return Step(ours, "unknown")
        if not (
            has_edits(before.text, ours.text, theirs.text) if before else is_same(ours.text, theirs.text)
        ):
            return Step(
                ours, "absent" if before and is_same(before.text, theirs.text) else "unknown", seen=theirs
            )
        if not self._is_guarded_alike(ours, theirs):
            return Step(ours, "unknown", "the change is there, but under another condition", theirs)
        if crossed := self._crossed(ours, theirs):
            return Step(ours, "unknown", "the change is there, but in another order", crossed)
        if before and (twin := self._old_form(before, ours)):
            return Step(ours, "both-ways", seen=twin)
        if bypass := self._bypass(ours, theirs):
            return Step(
                ours, "unknown", "the change is there, but its new branch can leave before it", bypass
            )
        return self._prover.live(ours, theirs)

    def _old_form(self, before: Statement, ours: Statement) -> Statement | None:
        """Return a statement of the base's own that is this one as it was before the patch's edit."""
        twins = (each for each in self._strangers if words_of(each.text) == words_of(before.text))
        return None if is_same(before.text, ours.text) else next(twins, None)

    def _is_guarded_alike(self, ours: Statement, theirs: Statement) -> bool:
        """Tell whether the base has it under the same headers, of those that it has kept."""
        kept = [self._in_base[guard] for guard in _guards(ours, self._order) if guard in self._in_base]
        return kept == [
            guard for guard in _guards(theirs, self._order) if guard in kept or not self._is_wrapper(guard)
        ]

    def _is_wrapper(self, header: Statement) -> bool:
        """Tell whether it is the base's own `with` or `try`, or the function's header under a new name."""
        is_own_header = header.parent not in self._order and header.keyword == "def"
        return header in self._strangers and (header.keyword in _TRANSPARENT or is_own_header)

    def _crossed(self, ours: Statement, theirs: Statement) -> Statement | None:
        """Return a statement that the base has on the other side of this one."""
        order = self._order
        sides: dict[Statement, list[Statement]] = {}
        for other, stranger in self._displaced:
            sides.setdefault(other, []).append(stranger)
        for other, found in sides.items():
            is_related = abs(order[other] - order[ours]) <= _NEAR or _names(other) & _names(ours)
            if is_related and all(
                (order[other] < order[ours]) != (order[each] < order[theirs]) for each in found
            ):
                return found[0]
        return None

    def _bypass(self, ours: Statement, theirs: Statement) -> Statement | None:
        """Return a jump that the base has put into a branch that the patch adds, above this statement."""
        branch = ours.parent
        if not branch or branch in self._origin or branch.name or branch not in self._in_base:
            return None
        above = (each for each in self._in_base[branch].walk() if each.line < theirs.line)
        return next((each for each in above if each.keyword in _JUMPS and each in self._strangers), None)

    def _removed(self, before: Statement) -> Step:
        index = self._order[before]
        above, below = (
            next(
                (self._in_base[ours] for each in side if (ours := self._in_new.get(each)) in self._in_base),
                None,
            )
            for side in (self._old[:index][::-1], self._old[index + 1 :])
        )
        gap = range(self._order[above] if above else -1, self._order[below] if below else len(self._order))
        for other in self._strangers:
            if score(before, other) and (_tells(before) or self._order[other] in gap):
                return Step(before, "absent" if is_same(before.text, other.text) else "unknown", seen=other)
        for ours, other in self._in_base.items():
            is_alike = _tells(before) and likeness(before.text, other.text) >= _SURVIVING
            if is_alike and self._prover.is_borrowed(ours) and not self._is_replaced(before):
                return Step(before, "unknown", "a statement like the removed one is still there", other)
        # Where nothing around it is left but the header, its absence says nothing.
        body = [each for each in self._new if not each.name]
        is_rewritten = body and not any(each in self._in_base for each in body)
        has_neighbour = above or below or len(self._old) == 1
        return Step(before, "found" if has_neighbour and not is_rewritten else "unknown", seen=above or below)

    def _is_replaced(self, before: Statement) -> bool:
        return any(ours not in self._origin or self._origin[ours].text != ours.text for ours in self._new)
