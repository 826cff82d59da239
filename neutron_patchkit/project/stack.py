"""A series on a base. Every command asks this object what the base has, so that they cannot disagree."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy as shallow_copy
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..errors import Refusal
from ..fs.files import StrPath
from ..patch.apply import Split, apply_patch
from ..patch.changeset import changes_between
from ..patch.model import File, Patch, Series
from ..patch.problems import ApplyError, Problem
from ..patch.scoping import scoped
from ..patch.straying import strays
from ..runtime.lazy import lazy
from ..trees.base import Installed
from ..verdict.plain import is_plainly_needed
from ..verdict.repeating import repeats
from .ancestors import Ancestors

if TYPE_CHECKING:
    from ..upstream.repository import Repository
    from ..verdict.model import Judgement

Merge = Callable[[Patch, dict[str, File]], None]
"""Merges a patch into the files, or raises Refusal."""


class Pushed(NamedTuple):
    outcome: Literal["in-base", "applied", "merged", "conflict"]
    problems: Sequence[Problem] = ()
    """Why it does not apply as it is."""
    refusal: Refusal | None = None
    """Why it could not be merged."""


class Stack:
    """One series on one copy of its package."""

    def __init__(
        self,
        series: Series,
        copy: Installed,
        ancestors: Ancestors,
        upstream: "StrPath | Repository" = "",
        notes: list[str] | None = None,
    ) -> None:
        """`series` is as `scoped` gives it. `notes` gets what the user should know of the verdicts."""
        self.series, self.copy, self.ancestors = series, copy, ancestors
        self._upstream, self._notes = upstream, [] if notes is None else notes
        self._split: Split = {}

    @classmethod
    def alone(cls, series: Series, copy: Installed, upstream: "StrPath | Repository" = "") -> "Stack":
        """Return the stack of a series of which no earlier base is known."""
        series = scoped(series, copy)
        return cls(series, copy, Ancestors(series), upstream)

    @lazy
    def base(self) -> dict[str, File]:
        """The copy's files that the series concerns."""
        from .judging import files_for

        return files_for(self.series, self.copy)

    @lazy
    def files(self) -> dict[str, File]:
        """The same, with the patches that were pushed."""
        return dict(self.base)

    @lazy
    def judgements(self) -> dict[str, "Judgement"]:
        """By the patch's name."""
        from .judging import judge  # slow to import, and few builds need it

        judged = judge(self.series, self.copy, self.base, self.ancestors, self._upstream, self._notes)
        return dict(zip(self.series.digests, judged, strict=True))

    def has(self, patch: Patch) -> bool:
        """Tell whether the base is proved to have the whole patch."""
        if self.is_plainly_needed or any(commit.misplaced for commit in patch.commits):
            return False
        return self.judgements[patch.name].verdict == "contained"

    @lazy
    def is_plainly_needed(self) -> bool:
        """Whether every patch applies and changes code, and none is unsettled. That spares the verdicts."""
        if "judgements" in vars(self) or any(patch.fitted for patch in self.series.patches):
            return False
        state = dict(self.copy.read(self.series.paths))
        for _, commit in self.series.commits():
            if commit.diffs:
                checks = (check(commit, state, self.ancestors.last_fitted) for check in (strays, repeats))
                if any(map(any, checks)):
                    return False
                if not is_plainly_needed(commit, state, self._split):
                    return False
        return all(patch.paths for patch in self.series.patches)

    def push(self, patch: Patch, merge: Merge | None = None) -> Pushed:
        """Put the patch on the files, unless the base has it. A conflict leaves them as they are."""
        if patch.name in self.series.digests and self.has(patch):
            return Pushed("in-base")
        trial = dict(self.files)
        problems = apply_patch(patch, trial, self._split) or [*self.objections(patch)]
        if problems and not merge:
            return Pushed("conflict", problems)
        if problems and merge:
            trial = dict(self.files)
            try:
                merge(patch, trial)
            except Refusal as refusal:
                return Pushed("conflict", problems, refusal)
        self.files = trial
        return Pushed("merged" if problems else "applied", problems)

    def objections(self, patch: Patch) -> Iterator[Problem]:
        """Yield why the patch must not go on this base, although its text fits."""
        if patch in self.series.patches and not self.is_plainly_needed:
            for problem in self.judgements[patch.name].objections:
                yield replace(problem, patch=str(patch.path))

    def fork(self) -> "Stack":
        """Return a stack with the same verdicts and files, for a trial."""
        fork = shallow_copy(self)
        fork.files = dict(self.files)
        return fork

    def changes(self) -> dict[str, File | None]:
        """Return the files that the pushed patches change. None marks a deletion."""
        return changes_between(self.base, self.files)


def have(stacks: Sequence[Stack], patch: Patch) -> bool:
    """Tell whether the base has the patch on each of its platforms."""
    return bool(stacks) and all(stack.has(patch) for stack in stacks)


def refuse_objections(stacks: Sequence[Stack], names: Sequence[str]) -> None:
    """Raise ApplyError if one of these patches would apply where it does harm or no good."""
    for stack in stacks:
        patches = (patch for patch in stack.series.patches if patch.name in names)
        if problems := [problem for patch in patches for problem in stack.objections(patch)]:
            raise ApplyError(problems, stack.copy.name)
