"""Finding the upstream commit to carry."""

from collections.abc import Iterator

from ..errors import PatchkitError
from .history import own_names
from .log import Log, Logged, branches_and_tags
from .repository import Repository


def named_commit(repository: Repository, name: str) -> str:
    """Return the commit with this hash, or the original among those with this Change-Id."""
    repository.update()
    if not name.startswith("I"):
        if found := repository.resolve(name):
            return found
        raise PatchkitError(f"has no commit or Change-Id {name}", where=repository.name)
    log = Log(repository, *branches_and_tags(repository))
    rows = log.named([name])
    hint = "to take a commit that is under review or was reverted, give its hash"
    if not rows:
        message = f"has no commit or Change-Id {name} on a branch or tag"
        raise PatchkitError(message, where=repository.name, hint=hint)
    if len({own for row in rows for own in row.names if own.startswith(name)}) > 1:
        raise PatchkitError(f"several Change-Ids start with {name}", where=repository.name)
    standing = [row for row in rows if not _was_reverted(repository, log, row)]
    if not standing:
        raise PatchkitError(f"every commit of {name} was reverted", where=repository.name, hint=hint)

    def distance_from_original(row: Logged) -> tuple[int, int]:
        picks = sum(not own.startswith("I") for own in row.names[1:])
        return picks, int(repository.git("log", "-1", "--format=%ct", row.commit, "--"))

    return min(standing, key=distance_from_original).commit


def nearer_backports(repository: Repository, commit: str, base: str) -> Iterator[str]:
    """Yield the commit's unreverted twins on branches and tags that are as near `base`, the nearest first."""
    log = Log(repository, *branches_and_tags(repository))
    rows = log.named(own_names(repository, [commit]))[::-1]
    distances = {name: _distance(repository, base, name) for name in {commit, *(row.commit for row in rows)}}
    for row in sorted(rows, key=lambda row: distances[row.commit]):
        is_candidate = row.commit != commit and distances[row.commit] <= distances[commit]
        if is_candidate and not _was_reverted(repository, log, row):
            yield row.commit


def revert_of(repository: Repository, commit: str) -> Logged | None:
    """Return the commit that reverts this one on some branch, unless the change has landed again since."""
    log = Log(repository, *branches_and_tags(repository))
    for row in log.named([commit]):
        revert = log.revert_of(
            row, counts=lambda later: later.is_revert and _follows(repository, later, commit)
        )
        if revert and not any(_follows(repository, again, revert.commit) for again in log.named(row.names)):
            return revert
    return None


def _was_reverted(repository: Repository, log: Log, row: Logged) -> bool:
    return log.revert_of(row, counts=lambda later: _follows(repository, later, row.commit)) is not None


def _follows(repository: Repository, later: Logged, commit: str) -> bool:
    return not repository.git.attempt("merge-base", "--is-ancestor", commit, later.commit)[0]


def _distance(repository: Repository, base: str, commit: str) -> tuple[int, int]:
    """Return how far back the commit's branch left the base's, and then how far it has come."""
    behind, ahead = repository.git("rev-list", "--count", "--left-right", f"{base}...{commit}").split()
    return (int(behind) if int(ahead) else 0), int(ahead)
