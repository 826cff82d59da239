"""Proving that one hunk is in a file. Every rule here exists to keep a near miss from passing."""

from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from ..patch.model import Hunk
from .changes import Change, Side, changes_of
from .model import Finding
from .sites import DISTINCTIVE, Site, frames, sites_of, spread_sites
from .tokens import LONG_QUOTES, Scope, Tokens

_RESEMBLANCE = 0.7
_TWINS = 50
_WORST_FIRST: tuple[Finding, ...] = ("absent", "both-ways", "unknown", "found")

Taken = set[tuple[int, int]]
"""The places that have proved a change, as one place cannot prove two."""


class Proof(NamedTuple):
    finding: Finding
    sites: tuple[Site, ...] = ()
    is_weak: bool = False
    """The file agrees with the hunk, but might without the patch too."""


class Target(NamedTuple):
    file: Tokens
    kept: Tokens
    """The new text of all the file's hunks, as a line that one removes may be put back by another."""
    is_python: bool


def prove(hunk: Hunk, target: Target, taken: Taken) -> Proof:
    """A hunk may start in code or inside a long string, so each reading is tried."""
    proofs = []
    for quote in ("", *LONG_QUOTES) if target.is_python else ("",):
        used = set(taken)
        proof = _prove_reading(changes_of(hunk, is_python=target.is_python, open_quote=quote), target, used)
        if proof.finding == "found":
            taken |= used
            return proof
        proofs.append(proof)
    return _worst(proofs)


def _worst(proofs: list[Proof]) -> Proof:
    worst = min(proofs, key=lambda proof: _WORST_FIRST.index(proof.finding))
    if worst.finding != "found":
        return worst
    return Proof("found", tuple(site for p in proofs for site in p.sites), all(p.is_weak for p in proofs))


def _prove_reading(changes: list[Change], target: Target, taken: Taken) -> Proof:
    proofs = [_prove_change(change, target, taken) for change in changes if not change.is_cosmetic]
    if proofs:
        return _worst(proofs)
    # What looks like a comment may be a line of a template, so the lines around must be seen to be code.
    change, file = changes[0], target.file
    code = [line for line in change.before + change.new.lines + change.after if len(line) >= DISTINCTIVE]
    is_code = any(map(file.find, code)) or (change.comments(-1) | change.comments(1)) & file.comments
    return Proof("found", is_weak=True) if is_code else Proof("unknown")


def _prove_change(change: Change, target: Target, taken: Taken) -> Proof:
    proof = _Search(change, target).run(taken)
    if proof.finding == "unknown" and len(pieces := change.pieces()) > 1:
        whole = _worst([_prove_change(piece, target, taken) for piece in pieces])
        return whole if whole.finding == "found" else proof
    if proof.finding == "found":
        taken.update((site.start, site.end) for site in proof.sites)
    return proof


class _Search:
    def __init__(self, change: Change, target: Target) -> None:
        self.change, self.file, self.target = change, target.file, target

    def run(self, taken: Taken) -> Proof:
        change, file = self.change, self.file
        sites = [site for site in sites_of(change.new, change, file) if self.is_home(site)]
        if not sites and change.new.words:
            sites = [site for site in spread_sites(change, file) if self.is_home(site)]
        sites = [site for site in sites if (site.start, site.end) not in taken]
        unfixed = [site for site in sites_of(change.old, change, file) if self.in_scope(site)]
        if not sites:
            return self.without_site(unfixed)
        site = max(sites, key=lambda site: site.context)
        if self.is_whole_definition(site):
            return Proof("found", (site,))
        if rivals := [other for other in unfixed if self.is_rival(other, site)]:
            return self.against(rivals, site)
        if self.fits_elsewhere(site, sites):
            return Proof("unknown")
        if site.start == site.end:
            is_sound = self.is_deleted(site, unfixed)
        else:
            is_sound = site.is_enclosed or (self.is_in_order(site) and self.old_lines_are_gone(site))
        return Proof("found", (site,)) if is_sound else Proof("unknown")

    def without_site(self, unfixed: list[Site]) -> Proof:
        change = self.change
        if not change.old.words and self.imports_unused_names(change.new):
            return Proof("unknown")  # the code that needed them decides
        if intact := list(filter(self.shows_old_text, unfixed)):
            return Proof("absent", (max(intact, key=lambda site: site.context),))
        if not change.new.words and (self.imports_unused_names(change.old) or self.definitions_are_gone()):
            return Proof("found", is_weak=True)
        return Proof("unknown")

    def against(self, rivals: list[Site], site: Site) -> Proof:
        rival = max(rivals, key=lambda other: other.context)
        if not self.shows_old_text(rival):
            return Proof("unknown")
        if rival.context > site.context:
            return Proof("absent", (rival,))
        # An insertion that ends like its own context always seems to be still needed, just after itself.
        if all(other.start == other.end in (site.start, site.end) for other in rivals):
            context = self.change.before + self.change.after
            own = [line for line in self.change.new.lines if len(line) >= DISTINCTIVE and line not in context]
            return Proof("found", (site,), is_weak=all(len(self.file.find(line)) > 1 for line in own))
        return Proof("both-ways", (rival,))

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
        if site.end > site.start and (
            self.change.neighbours & self.scope_names(site) or self.lost_twin(site)
        ):
            return False
        if site.is_enclosed:
            return self.in_scope(site)
        if site.start == site.end or not set(self.change.owners) <= self.scope_names(site):
            return False
        if not file.starts_statement(site.start):
            region = file.statement(site.start)
            ends_alike = site.before > 0 and site.end >= region.stop
            return ends_alike or self.has_landmark(site, region) or self.sets_the_same_name(region)
        scope = self.scope_of(site.start)
        return self.names_scope(site) or self.has_landmark(site, range(scope.start, scope.end))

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
        return self.has_same_parent(site)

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


def _resemblance(line: list[str], others: list[list[str]]) -> float:
    ratios = (
        SequenceMatcher(None, line[:200], other[:200], autojunk=False).ratio() for other in others[:200]
    )
    return max(ratios, default=0.0)
