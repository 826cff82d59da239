"""Finding the upstream commit to carry, and those that it depends on."""

import re
from collections.abc import Iterable

from ..errors import PatchkitError
from ..patch.model import Commit
from .history import own_names
from .log import Log
from .repository import Repository

_MOST_DEPENDENCIES = 10


def versions_of(repository: Repository, name: str, base: str) -> list[str]:
    """The commit or Change-Id and its backports, the nearest to the commit `base` first, if that is known."""
    repository.update()
    given = [] if name.startswith("I") else list(filter(None, [repository.resolve(name)]))
    names = own_names(repository, given) if given else [name]
    rows = Log(repository, "--all").named(names) if given or name.startswith("I") else []
    commits = list(dict.fromkeys(given + [row.commit for row in reversed(rows)]))
    if not commits:
        raise PatchkitError(f"has no commit or Change-Id {name}", where=repository.name)
    if not given and len({own for row in rows for own in row.names if own.startswith(name)}) > 1:
        raise PatchkitError(f"several Change-Ids start with {name}", where=repository.name)
    if base and len(commits) > 1:
        commits.sort(key=lambda commit: _distance(repository, base, commit))
    return commits


def _distance(repository: Repository, base: str, commit: str) -> tuple[int, int]:
    """How far back the commit's branch left the base's, and then how far it has come."""
    behind, ahead = repository.git("rev-list", "--count", "--left-right", f"{base}...{commit}").split()
    return (int(behind) if int(ahead) else 0), int(ahead)


def dependencies(
    repository: Repository, name: str, base: str, commit: Commit, failing: Iterable[int]
) -> list[str]:
    """Earlier commits that the base lacks, and that changed the text under the hunks at these patch lines."""
    failing, ranges = set(failing), []
    for diff in (diff for diff in commit.diffs if diff.old_path):
        hunks = [hunk for hunk in diff.hunks if {hunk.patch_line, diff.patch_line} & failing and hunk.old]
        ranges += [
            f"-L{hunk.old_start + 1},+{len(hunk.old)}:{commit.source_root}{diff.old_path}" for hunk in hunks
        ]
    if not ranges:
        return []
    _, output, _ = repository.git.attempt(
        "log", "--no-merges", "-s", "--format=%H %s", *ranges, f"{name}^", f"^{base}"
    )
    in_base = Log(repository, base)
    rows = re.findall(r"^([0-9a-f]{40}) (.*)", output.decode(errors="replace"), re.M)[
        : 2 * _MOST_DEPENDENCIES
    ]
    lacking = [
        f"{full[:10]} {subject}" for full, subject in rows if not in_base.named(own_names(repository, [full]))
    ]
    return lacking[:_MOST_DEPENDENCIES][::-1]
