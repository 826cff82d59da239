"""The faults that changes bring into a copy of a package. An answer is kept with all that it depends on."""

import re
import sys
from collections.abc import Iterable
from dataclasses import astuple
from functools import cache as once
from pathlib import Path

from ..fs import cache
from ..patch.apply import apply_patch
from ..patch.changeset import changes_between
from ..patch.model import Series, encode
from ..patch.scoping import scoped
from ..syntax import ruff
from ..syntax.faults import Fault
from ..trees.base import Installed
from .sources import Overlaid, Overlay, Reading, digest_of


def new_faults(
    base: Overlay, changed: Overlay, copy: Installed, beside: Iterable[Series] = ()
) -> list[Fault]:
    """Return the faults that the changes bring, but for waived names. `beside` patch other packages."""
    if not any(path.endswith(".py") for path in changed):
        return []
    before = {**_patched_by(beside, copy), **dict.fromkeys(changed), **base}
    python = re.search(r"/python3\.(\d+)", copy.site)
    minor = int(python[1]) if python else None
    names = ascii(
        [_checker(), minor, copy.package.name, copy.package.project, copy.identity, *before, "", *changed]
    )
    contents = (file and file.data for file in (*before.values(), *changed.values()))
    key = f"faults {digest_of([encode(names), *contents])}"
    known = cache.recall(key)
    if known and (copy.identity or Reading(copy, {}).repeats(*known[1])):
        faults = [Fault(*row) for row in known[0]]
    else:
        reading = Reading(copy, changed)
        faults = _find(before, changed, reading, minor)
        cache.remember(key, ([*map(astuple, faults)], None if copy.identity else reading.record()))
    return [fault for fault in faults if not fault.spellings.intersection(copy.package.waive_names)]


def _find(before: Overlay, changed: Overlay, reading: Reading, minor: int | None) -> list[Fault]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        linting = pool.submit(ruff.new_faults, before, changed, minor)
        from ..syntax.names import is_raised, new_name_faults
        from ..syntax.program import Program

        old, new = Program(Overlaid(reading, before)), Program(Overlaid(reading, changed, before))
        unresolved = new_name_faults(
            old, new, [path for path in changed if path.endswith(".py")], reading.users()
        )
    linted = [fault for fault in linting.result() if fault.kind == "syntax" or is_raised(new, fault)]
    unparsed = {fault.path for fault in linted if fault.kind == "syntax"}
    return sorted(linted + [fault for fault in unresolved if fault.path not in unparsed])


def _patched_by(others: Iterable[Series], copy: Installed) -> Overlay:
    """Return the files that other series change. A patch that does not apply may be there already."""
    changes = {}
    for series in others:
        is_there = copy.listing(series.package.name) or f"{series.package.name}.py" in copy.listing("")
        series = scoped(series, copy)
        state = base = copy.read(series.paths) if is_there else {}
        for patch in series.patches if base else ():
            trial = dict(state)
            state = state if apply_patch(patch, trial) else trial
        changes.update(changes_between(base, state))
    return changes


@once
def _checker() -> str:
    """Return what identifies the code that finds faults, so that no other release's answer is used."""
    here = Path(__file__)
    files = [here, here.with_name("sources.py"), *sorted(here.parents[1].glob("syntax/*.py"))]
    return f"{sys.version} {ruff.release()} {digest_of(map(Path.read_bytes, files))}"
