"""A distribution's entry_points.txt, and what patches do to it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .declarations import GroupEdit, declarations, entry_of
from .model import FileDiff, Files, Hunk, Patch
from .problems import Problem

FILE_NAME = "entry_points.txt"
Table = dict[tuple[str, str], str]
"""Each entry point's target, by its group and name."""
# An installer turns each of these into a program in bin/.
SCRIPT_GROUPS = ("console_scripts", "gui_scripts", "wsgi_scripts")


class EntryChange(NamedTuple):
    """A target is None where there is no such entry point."""

    group: str
    name: str
    old: str | None
    new: str | None
    path: str
    patch_line: int

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.name

    def __str__(self) -> str:
        return f"the entry point {self.name} in {self.group}"


def parse_table(text: str) -> Table:
    table, group = {}, ""
    for line in map(str.strip, text.removeprefix("\ufeff").splitlines()):
        if line.startswith("[") and line.endswith("]"):
            group = line[1:-1].strip()
        elif "=" in line and not line.startswith(("#", ";")):
            name, target = entry_of(*line.split("=", 1))
            table[group, name] = target
    return table


def declared_table(sources: Files) -> Table:
    """Return the entry points that a source tree's packaging files declare."""
    table = {}
    for path, file in sources.items():
        lines = file.lines()
        whole = FileDiff(None, path, (Hunk(0, 0, "", "+" * len(lines), lines, 0),))
        for edit in declarations(whole).edits:
            if edit.group and edit.is_certain:
                table.update({(edit.group, name): target for name, target in edit.added})
    return table


def table_text(table: Table) -> str:
    groups = defaultdict(list)
    for (group, name), target in table.items():
        groups[group].append(f"{name} = {target.replace('[', ' [')}\n")
    return "\n".join(f"[{group}]\n{''.join(lines)}" for group, lines in groups.items())


def edits_of(patch: Patch) -> list[GroupEdit]:
    return [
        edit for commit in patch.commits for diff in commit.packaging for edit in declarations(diff).edits
    ]


def entry_changes(
    patch: Patch, table: Table, *, with_scripts: bool = False
) -> tuple[list[EntryChange], list[Problem]]:
    """Return the patch's net changes, and a problem for each edit that cannot be carried."""
    changes: dict[tuple[str, str], EntryChange] = {}
    problems, known = [], dict(table)
    for edit in edits_of(patch):
        group = _group_of(edit, known)
        if group is None or (group in SCRIPT_GROUPS and not with_scripts):
            names = ", ".join(dict.fromkeys(entry.name for entry in edit.removed + edit.added))
            kind, message = (
                ("not-shippable", f"{names} in {group} is a program in bin/, which an overlay cannot carry")
                if group
                else ("no-group", f"cannot tell which group of entry points, if any, holds {names}")
            )
            problems.append(Problem(str(patch.path), edit.patch_line, edit.path, kind, message))
            continue
        old, new = dict(edit.removed), dict(edit.added)
        for name in old | new:
            change = EntryChange(group, name, old.get(name), new.get(name), edit.path, edit.patch_line)
            earlier = changes.get(change.key, change)
            # An entry that moves down its group is removed in one hunk, and one that moves up in the next.
            moved_up = (
                earlier is not change and earlier.old is None is change.new and earlier.new != change.old
            )
            changes[change.key] = (
                earlier._replace(old=change.old) if moved_up else change._replace(old=earlier.old)
            )
            known.update({change.key: change.new} if change.new else {})
    return [change for change in changes.values() if change.old != change.new], problems


def _group_of(edit: GroupEdit, table: Table) -> str | None:
    """Return the group that the hunk names, or else the only one that has the entries around the change."""
    if edit.is_certain:
        return edit.group
    groups = {group for group, _ in table}
    homes = [
        found
        for name, target in edit.kept + edit.removed
        if (found := {group for group in groups if table.get((group, name)) == target})
    ]
    candidates = groups.intersection(*homes)
    if edit.group is None:
        return candidates.pop() if homes and len(candidates) == 1 else None
    if edit.group in groups:
        return edit.group if edit.group in candidates else None
    return edit.group if not homes and groups.intersection(edit.siblings) else None


def conflicts(changes: Iterable[EntryChange], table: Table) -> Iterator[tuple[EntryChange, str]]:
    """Yield the changes whose entry point is neither as the patch finds it nor as it leaves it."""
    for change in changes:
        if (target := table.get(change.key)) not in (change.old, change.new):
            yield change, f"{change} is {target or 'missing'} in the base, not {change.old or change.new}"


def changed(table: Table, changes: Iterable[EntryChange]) -> Table:
    targets = {**table, **{change.key: change.new for change in changes}}
    return {key: target for key, target in targets.items() if target}
