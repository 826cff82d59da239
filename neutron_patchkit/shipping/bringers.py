"""Naming the upstream commit that brought a name which patched code lacks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ..errors import PatchkitError
from ..fs.files import StrPath
from ..patch.model import Series
from ..syntax.faults import BrokenCode, Fault
from ..trees.base import Installed

_MOST_NAMES = 5
"""Each costs a pass over the history."""


@contextmanager
def naming_bringers(series: Series, copy: Installed, upstream: StrPath) -> Iterator[None]:
    """Add the commits that brought the missing names to a refusal of broken code."""
    try:
        yield
    except BrokenCode as broken:
        broken.message = "\n".join([broken.message, *bringers(broken.problems, series, copy, upstream)])
        raise


def bringers(faults: Sequence[Fault], series: Series, copy: Installed, upstream: StrPath) -> list[str]:
    """Return a line for each missing name that history explains. No first clone is made for this."""
    named = [*{fault.name: fault for fault in faults if fault.name}.values()][:_MOST_NAMES]
    if not named or not upstream:
        return []
    from ..upstream.earlier import Earlier
    from ..upstream.history import base_commit
    from ..upstream.repository import Repository

    lines = []
    with suppress(PatchkitError):
        if Repository.is_at_hand(upstream):
            repository = Repository(upstream)
            base = base_commit(repository, copy.distribution, copy.version, copy.commit)
            for fault in named:
                users = [commit for _, commit in series.commits() if fault.path in commit.paths][::-1]
                tip = repository.find(*(name for commit in users for name in commit.upstream_ids), "HEAD")
                earlier = Earlier(repository, tip, base, ())
                root = users[0].source_root if users else ""
                if found := earlier.bringing(fault, root, series.package.name):
                    lines.append(f"{fault.name} came with {found[0][:10]} {earlier.rows[found[0]].subject}")
    return lines
