"""Whether another Python finds, and can load, the entry points that a series leaves."""

from collections.abc import Callable, Iterator

from ..documents import Json
from ..patch import entry_points
from ..patch.declarations import entry_of
from ..patch.model import Series


def entry_point_faults(series: Series, ask: Callable[[Json], Json], *, loads: bool) -> Iterator[str]:
    """Yield what is wrong with them. `loads` also imports each, which runs its code."""
    rows = ask({"entry_points": []})["listed"]
    listed = {(group, *entry_of(name, target)) for group, name, target in rows}
    table = {(group, name): target for group, name, target in sorted(listed)}
    last: dict[tuple[str, str], entry_points.EntryChange] = {}
    for patch in series.patches:
        changes, problems = entry_points.entry_changes(patch, table)
        last |= {change.key: change for change in changes}
        yield from (problem.message for problem in problems)
    for change in last.values():
        if change.new and (*change.key, change.new) not in listed:
            yield f"Python does not find {change} as {change.new}"
        elif change.old and (*change.key, change.old) in listed:
            yield f"Python still finds {change} as {change.old}"
    new = [change for change in last.values() if change.new]
    if loads and new:
        outcomes = ask({"entry_points": [change.new for change in new]})["loaded"]
        for change, outcome in zip(new, outcomes, strict=True):
            if not outcome["passed"]:
                yield f"{change} does not load: {outcome['value']}"
