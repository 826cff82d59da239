"""Proving that one hunk is in a file. Every rule here exists to keep a near miss from passing."""

from typing import NamedTuple

from ..patch.model import Hunk
from .changes import Change, changes_of
from .model import Finding
from .places import Target
from .sites import DISTINCTIVE, Site, sites_of, spread_sites
from .surroundings import Surroundings
from .tokens import LONG_QUOTES

_WORST_FIRST: tuple[Finding, ...] = ("absent", "both-ways", "unknown", "found")

Taken = set[tuple[int, int]]
"""The places that have proved a change, as one place cannot prove two."""


class Proof(NamedTuple):
    finding: Finding
    sites: tuple[Site, ...] = ()
    is_weak: bool = False
    """The file agrees with the hunk, but might without the patch too."""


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


class _Search(Surroundings):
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
