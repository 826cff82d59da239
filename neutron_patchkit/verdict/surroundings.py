"""What stands around a site: its neighbours must keep their order, and the old text must be gone."""

from collections import Counter
from difflib import SequenceMatcher

from .changes import Side
from .places import Places
from .sites import DISTINCTIVE, Site, sites_of

_RESEMBLANCE = 0.7
_LOOSELY = 0.55
_BESIDE = 30
_FEW = 3


class Surroundings(Places):
    def near(self, site: Site, line: list[str]) -> list[int]:
        """Where else the line stands in the function that holds the site."""
        scope = self.scope_of(site.start)
        return [
            at
            for at in self.file.find(line)
            if self.scope_of(at) == scope and not site.start <= at < site.end
        ]

    def is_in_order(self, site: Site) -> bool:
        """A line that ran before the change must not now run only after it, or the reverse."""
        change = self.change
        for lines, adjoins, step in ((change.before, site.before, -1), (change.after, site.after, 1)):
            for line in [] if adjoins else lines:
                found = self.near(site, line) if len(line) >= DISTINCTIVE else []
                if found and all((at - site.start) * step < 0 for at in found):
                    return False
            # The neighbour may also have crossed over with a small edit.
            own = change.after if step < 0 else change.before
            crossed = [line for line in self.lines_beside(site, -step) if line not in own]
            has_left = lines and not adjoins and not _is_edited_in(lines[0], self.lines_beside(site, step))
            if has_left and not self.near(site, lines[0]) and _is_edited_in(lines[0], crossed):
                return False
        return self.has_same_parent(site)

    def lines_beside(self, site: Site, step: int) -> list[list[str]]:
        """The few lines before (-1) or after (1) the site, inside its function."""
        scope = self.scope_of(site.start - (site.start == site.end and site.start > 0))
        span = (
            (max(site.start - _BESIDE, scope.start), site.start)
            if step < 0
            else (site.end, min(site.end + _BESIDE, scope.end))
        )
        return [self.file.line_at(start) for start, _ in self.file.line_spans(*span)]

    def has_same_parent(self, site: Site) -> bool:
        """False if the change has left the branch that the hunk shows it in for another."""
        ours, file = self.change.new.tokens, self.file
        parent = next(ours.outer_lines(self.change.new.start), None)
        actual = next(file.outer_lines(site.start), None)
        if parent is None or actual is None or not file.starts_statement(site.start):
            return True
        found = [at for at in self.near(site, ours.line_at(parent)) if file.starts_statement(at)]
        return actual in found or not found

    def old_lines_are_gone(self, site: Site) -> bool:
        file, change = self.file, self.change
        kept = [*change.before, *change.after, *change.new.lines]
        removed = [line for line in change.old.lines if line not in kept]
        for line in removed:
            if any(len(line) >= DISTINCTIVE or file.line_at(at) == line for at in self.near(site, line)):
                return False
        # A removed line may also have survived with a small edit, beside the change.
        gaps = [at for at, adjoins in ((site.start - 1, site.before), (site.end, site.after)) if not adjoins]
        for neighbour in [file.line_at(at) for at in gaps if 0 <= at < len(file)]:
            as_removed, as_kept = (_resemblance(neighbour, lines) for lines in (removed, kept))
            if as_removed >= max(_RESEMBLANCE, as_kept):
                return False
        return True

    def is_deleted(self, site: Site, unfixed: list[Site]) -> bool:
        """Context can meet by chance, as between any two methods, so the deleted text must be gone too."""
        change = self.change
        if self.definitions_are_gone():
            return True
        if any(
            self.in_scope(Site(at, at + 1)) for name in change.old.names for at in self.file.definitions(name)
        ):
            return False
        scopes = [self.scope_of(at) for at in (site.start - 1, site.start)]
        home = next((scope for scope in scopes if [scope.name] == change.owners[:1]), self.file.scopes(0)[0])
        is_put_back = bool(self.target.kept.find(change.old.words))
        if not is_put_back and any(
            other.context and home.start <= other.start < home.end for other in unfixed
        ):
            return False
        removed = [
            line for line in change.old.lines if len(line) >= DISTINCTIVE and not self.target.kept.find(line)
        ]
        survivors = sum(len(self.file.find(line)) == 1 and bool(self.near(site, line)) for line in removed)
        is_exact = site.context >= sum(map(len, change.before + change.after))
        if survivors > (len(removed) // 3 if is_exact else 0):
            return False
        strangers = [
            line
            for step in (-1, 1)
            for line in self.lines_beside(site, step)
            if not self.target.kept.find(line)
        ]
        if len(removed) <= _FEW and any(_is_edited_in(line, strangers) for line in removed):
            return False
        # The context must be this place's own, or the text may live on, edited, in a twin.
        twins = [
            other
            for other in sites_of(change.new, change, self.file)
            if other != site and self.in_scope(other)
        ]
        return all(other.before < site.before for other in twins) or all(
            other.after < site.after for other in twins
        )

    def definitions_are_gone(self) -> bool:
        """The change deletes whole functions or classes, and they have not just been renamed."""
        old, file = self.change.old, self.file
        heads = [at for at in old.heads if old.tokens.defines(at)] if old.is_definition else []
        if not heads or any(file.definitions(old.tokens.defines(at)) for at in heads):
            return False
        body = [line for line in Side(old.tokens, heads[0], old.end).lines[1:] if len(line) >= DISTINCTIVE]
        homes = Counter(scope for line in body for scope in set(map(self.scope_of, file.find(line))))
        return 2 * max(homes.values(), default=0) <= len(body)

    def imports_unused_names(self, side: Side) -> bool:
        """Neighbouring imports often change, but a name that the file never mentions is not imported."""
        return bool(side.words) and all(
            line[0] in ("import", "from")
            and line[-1].isidentifier()
            and "," not in line
            and not self.file.find(line[-1:])
            for line in side.lines
        )


def _is_edited_in(line: list[str], others: list[list[str]]) -> bool:
    """Whether one of `others` is the same call or assignment, with much the same arguments."""
    head = next((at + 1 for at, word in enumerate(line) if at and word in ("(", "=")), 0)
    return (
        bool(head)
        and _resemblance(line, [other for other in others if other[:head] == line[:head]]) >= _LOOSELY
    )


def _resemblance(line: list[str], others: list[list[str]]) -> float:
    ratios = (
        SequenceMatcher(None, line[:200], other[:200], autojunk=False).ratio() for other in others[:200]
    )
    return max(ratios, default=0.0)
