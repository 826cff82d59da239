"""Commit messages, indexed by the names under which one change travels between branches."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..fs import cache
from .repository import Repository

_OWN_NAMES = re.compile(
    r"^(?:Change-Id: *(I[0-9a-f]{40})|\(cherry picked from commit ([0-9a-f]{7,40})\))", re.M
)
_ANY_NAME = re.compile(r"\bI[0-9a-f]{7,40}\b|\b[0-9a-f]{7,40}\b")
_REVERTED_SUBJECT = re.compile(r'\A(?:\[.*?\] *)?Revert:? "(.*)"')
_UNDOING = re.compile(r"revert|back(?:s|ed|ing)?[ -]?out|undo|roll(?:s|ed)?[ -]?back")
_REVERT = re.compile(r"(?:\[.*?\] *)?(?:Revert\b|Back(?:ed)? out\b)", re.I)
_SHORTEST = 7
_REVIEW_FOLDERS = ("pull", "pull-requests", "pr", "changes", "merge-requests", "mr")


class Logged(NamedTuple):
    position: int
    """0 for the newest."""
    commit: str
    subject: str
    names: list[str]
    """Its own hash, its Change-Id, and the commits that it was picked from."""
    undoes: list[str]
    """Whatever it names, if it speaks of undoing. Too many only costs a proof."""

    @property
    def is_revert(self) -> bool:
        return bool(_REVERT.match(self.subject))


def names_in(message: str) -> list[str]:
    """Return its Change-Id, and the commits that it was picked from."""
    return [change_id or picked for change_id, picked in _OWN_NAMES.findall(message)]


def branches_and_tags(repository: Repository) -> list[str]:
    """Return git's arguments for every branch and tag, without the proposals that anyone can push."""
    _, refspecs, _ = repository.git.attempt("config", "--get-regexp", r"^remote\..*\.fetch$")
    copies = re.findall(rf"refs/(?:{'|'.join(_REVIEW_FOLDERS)})/\S*:(\S+)", refspecs.decode(errors="replace"))
    copies += [f"refs/remotes/{remote}{folder}/[0-9]*" for folder in _REVIEW_FOLDERS for remote in ("", "*/")]
    excluded = [f"--exclude={glob}" for glob in copies]
    return [word for kind in ("heads", "tags", "remotes") for word in (*excluded, f"--glob=refs/{kind}/*")]


def _same(name: str, other: str) -> bool:
    return name.startswith(other) or other.startswith(name)


class Log:
    """The history of some commits, without merges."""

    def __init__(self, repository: Repository, *tips: str) -> None:
        git = repository.git
        extent = git("rev-parse", "--is-shallow-repository", *tips)
        key = f"log 2 {extent} {repository.name if extent.startswith('true') else ''}"
        self._rows, self._by_name, self._by_undone = cache.memo(key, lambda: _index(repository, tips))

    def _row(self, position: int) -> Logged:
        subject, names, undoes = self._rows[position].split("\0")
        return Logged(position, names[:40], subject, names.split(), undoes.split("\n") if undoes else [])

    def named(self, names: Iterable[str]) -> list[Logged]:
        """Return the commits that go by any of these names, the newest first."""
        found = {
            row.position: row
            for name in names
            for row in map(self._row, self._by_name.get(name[:_SHORTEST], ()))
            if any(_same(name, own) for own in row.names)
        }
        return sorted(found.values())

    def revert_of(
        self, target: Logged, aliases: Iterable[str] = (), counts: Callable[[Logged], bool] = lambda row: True
    ) -> Logged | None:
        """Return a later commit that undoes `target`, and has not been undone in its turn."""
        for name in [*target.names, *aliases, f'"{target.subject}']:
            for row in map(self._row, self._by_undone.get(name[:_SHORTEST], ())):
                undoes = any(name == other or (name[0] != '"' and _same(name, other)) for other in row.undoes)
                if (
                    undoes
                    and row.position < target.position
                    and counts(row)
                    and not self._is_reverted_whole(row)
                ):
                    return row
        return None

    def _is_reverted_whole(self, revert: Logged) -> bool:
        later = self.revert_of(revert)
        return bool(later and re.match(r'(?:\[.*?\] *)?(?:Revert(?:\^2|:)?|Reapply) "', later.subject))


def _index(
    repository: Repository, tips: tuple[str, ...]
) -> tuple[list[str], dict[str, list[int]], dict[str, list[int]]]:
    rows = []
    by_name: dict[str, list[int]] = defaultdict(list)
    by_undone: dict[str, list[int]] = defaultdict(list)
    text = repository.git(
        "log", "-z", "--no-merges", "--topo-order", "--no-show-signature", "--format=%H%B", *tips, "--"
    )
    for position, record in enumerate(text.split("\0")[:-1]):
        message = record[40:]
        names = [record[:40], *names_in(message)]
        undoes = []
        if _UNDOING.search(message.lower()):
            undoes = [name for name in _ANY_NAME.findall(message) if name not in names]
            undoes += [f'"{subject}' for subject in _REVERTED_SUBJECT.findall(message)]
        rows.append("\0".join((message.partition("\n")[0], " ".join(names), "\n".join(undoes))))
        for name in names:
            by_name[name[:_SHORTEST]].append(position)
        for name in undoes:
            by_undone[name[:_SHORTEST]].append(position)
    return rows, dict(by_name), dict(by_undone)
