"""Whether a site is the place that a hunk means, and not the same text somewhere else."""

from typing import NamedTuple

from .changes import Change
from .sites import DISTINCTIVE, Site, frames
from .tokens import Scope, Tokens

_TWINS = 50


class Target(NamedTuple):
    file: Tokens
    kept: Tokens
    """The new text of all the file's hunks, as a line that one removes may be put back by another."""
    is_python: bool


class Places:
    def __init__(self, change: Change, target: Target) -> None:
        self.change, self.file, self.target = change, target.file, target

    def scope_of(self, at: int) -> Scope:
        return self.file.scopes(at)[-1]

    def scope_names(self, site: Site) -> set[str]:
        file = self.file
        places = [site.start] if site.end > site.start else [site.start - 1, site.start]
        headers = [
            file.statement(at).start for at in places if at < site.start or not file.starts_statement(at)
        ]
        return {scope.name for at in places for scope in file.scopes(at)} | set(map(file.defines, headers))

    def in_scope(self, site: Site) -> bool:
        """False if the hunk names a function or class that the file has, and this site is outside it."""
        names = self.scope_names(site)
        return all(owner in names or not self.file.definitions(owner) for owner in self.change.owners)

    def names_scope(self, site: Site) -> bool:
        """The hunk says which function, class or module holds the change, and this site is in it."""
        owners = self.change.owners
        if not owners:
            return self.file.indents[site.start] == 0
        return self.scope_of(site.start).name == owners[0] and set(owners) <= self.scope_names(site)

    def is_whole_definition(self, site: Site) -> bool:
        """A new function, class or import means the same wherever in its scope it stands."""
        return not self.change.old.words and self.change.new.is_definition and self.names_scope(site)

    def is_home(self, site: Site) -> bool:
        """Whether this is the place that the hunk means, and not the same text somewhere else."""
        file = self.file
        if site.end > site.start and self.is_misplaced(site):
            return False
        if site.is_enclosed:
            return self.in_scope(site)
        # In other formats nothing tells which section a line belongs to.
        if not self.target.is_python or self.is_own_context():
            return False
        if site.start == site.end or not set(self.change.owners) <= self.scope_names(site):
            return False
        if not file.starts_statement(site.start):
            region = file.statement(site.start)
            ends_alike = site.before > 0 and site.end >= region.stop
            return ends_alike or self.has_landmark(site, region) or self.sets_the_same_name(region)
        scope = self.scope_of(site.start)
        return self.names_scope(site) or self.has_landmark(site, range(scope.start, scope.end))

    def is_misplaced(self, site: Site) -> bool:
        is_in_neighbour = bool(self.change.neighbours & self.scope_names(site))
        return is_in_neighbour or self.lost_twin(site) or self.decorates_another(site)

    def is_own_context(self) -> bool:
        """The hunk's context has the new text too, and the file has no copy beyond that."""
        new = self.change.new
        return 0 < len(self.file.find(new.words)) < len(new.tokens.find(new.words))

    def decorates_another(self, site: Site) -> bool:
        new, file = self.change.new, self.file
        if not new.heads or new.tokens.words[new.heads[-1]] != "@":
            return False
        ours = next(filter(None, map(new.tokens.defines, range(new.end, len(new.tokens)))), "")
        theirs = next(filter(None, map(file.defines, range(site.end, len(file)))), "")
        return ours != theirs if ours else not site.after

    def sets_the_same_name(self, statement: range) -> bool:
        """The hunk shows the change inside an assignment, and this is the file's only one to that name."""
        ours = self.change.new.tokens
        parent = next(ours.outer_lines(self.change.new.start), None)
        target = [] if parent is None else ours.words[parent : parent + 2]
        return target[1:] == ["="] and self.file.find(target) == [statement.start]

    def lost_twin(self, site: Site) -> bool:
        """Where an insertion begins like the line after it, diff could have marked that one as new."""
        change, lines = self.change, self.change.new.lines
        twins = ((lines[:1] == change.after[:1], site.after), (lines[-1:] == change.before[:1], site.before))
        return not change.old.words and any(is_twin and not adjoins for is_twin, adjoins in twins)

    def has_landmark(self, site: Site, region: range) -> bool:
        """Context that adjoins the site inside the region, or that is in the region and nowhere else."""
        inside = min(site.before, site.start - region.start) + min(site.after, max(region.stop - site.end, 0))
        if inside >= DISTINCTIVE or (inside and self.file.is_text(site.start)):
            return True
        above, below = range(region.start, site.start), range(site.end, region.stop)
        return any(
            len(line) >= DISTINCTIVE and (found := self.file.find(line)) and all(at in side for at in found)
            for lines, side in ((self.change.before, above), (self.change.after, below))
            for line in lines
        )

    def shows_old_text(self, site: Site) -> bool:
        if site.end > site.start:
            return site.is_enclosed
        # With nothing removed, only context marks the spot, so it must be good context.
        sides = ((site.before, self.change.before), (site.after, self.change.after))
        return site.is_enclosed and all(
            seen >= min(sum(map(len, lines)), DISTINCTIVE) for seen, lines in sides
        )

    def is_rival(self, other: Site, site: Site) -> bool:
        """A place that lacks the change, and is as likely to be the one that the hunk means."""
        if other.is_enclosed:
            touches = other.start <= site.end and site.start <= other.end
            is_intact = self.shows_old_text(other) and not (touches and other.start == other.end)
            return other.context >= site.context or (is_intact and not site.is_enclosed)
        elsewhere = self.scope_of(other.start - bool(other.before)) != self.scope_of(site.start)
        return elsewhere and other.context > site.context and not self.names_scope(site)

    def fits_elsewhere(self, site: Site, sites: list[Site]) -> bool:
        """The context frames other text better, so the site may be a twin that always read so."""

        def rank(place: Site) -> tuple[int, int]:
            line = self.file.lines[min(place.start, len(self.file) - 1)]
            return place.context, -abs(line - self.change.hunk.new_start)

        for frame in frames(self.change, self.file):
            others = [site, *sites[:_TWINS]]
            is_apart = all(frame.end < other.start or other.end < frame.start for other in others)
            is_own = frame.is_enclosed or self.scope_of(frame.start - bool(frame.before)) != self.scope_of(
                site.start
            )
            is_own |= frame.before > site.before > 0 or frame.after > site.after > 0
            if is_apart and is_own and rank(frame) > rank(site) and self.in_scope(frame):
                return True
        return False
