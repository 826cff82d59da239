"""The commits up to a fix that a base lacks."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from ..patch.model import decode
from ..patch.scope import is_test
from ..syntax.faults import Fault, module_name
from .log import Log, Logged
from .repository import Repository

_REVERT = re.compile(r'(?:\[.*?\] *)?(?:Revert(?:\^\d)?:?|Reapply) "')


class Earlier:
    """Leaves out what the base or `carried` has under any name, and what upstream took back."""

    def __init__(self, repository: Repository, fix: str, base: str, carried: Collection[str]) -> None:
        self._git, self._range = repository.git, (fix, f"^{base}")
        repository.fetch_changes("-m", *self._range, "--")
        log, in_base = Log(repository, *self._range), Log(repository, base)
        rows = log.named(self._git("rev-list", "--no-merges", *self._range, "--").split())
        prefixes = tuple(carried)
        self.rows: dict[str, Logged] = {
            row.commit: row
            for row in rows
            if not in_base.named(row.names) and not any(name.startswith(prefixes) for name in row.names)
        }
        """By hash, the newest first."""
        for row in list(self.rows.values()):
            if revert := log.revert_of(row, counts=lambda later: bool(_REVERT.match(later.subject))):
                self.rows.pop(row.commit, None)
                self.rows.pop(revert.commit, None)

    def changing_lines(self, commit: str, path: str, spans: Iterable[tuple[int, int]]) -> list[str]:
        """Return those that changed these lines of the commit's parent. A span is an offset and a length."""
        ranges = [f"-L{start + 1},+{length}:{path}" for start, length in spans if length]
        return self._logged(*ranges, f"{commit}^", self._range[1]) if ranges else []

    def changing_file(self, commit: str, path: str, *, only_its_existence: bool = False) -> list[str]:
        """Return those before the commit that changed the file, or only those that made or removed it."""
        kinds = ["--no-renames", "--diff-filter=AD"] if only_its_existence else []
        return self._logged(*kinds, "--full-history", f"{commit}^", self._range[1], "--", path)

    def bringing(self, fault: Fault, root: str, package: str, *, with_users: bool = False) -> list[str]:
        """Return those that define the missing name. `with_users` adds those that change its faulty use.

        The likeliest comes first: the oldest that defines it in the module which lacks it.
        """
        name = re.escape(fault.name)
        defines = re.compile(rf"\b(?:def|class|import) .*\b{name}\b|\b{name} *[:=](?!=)|^\s*{name},?\)?:?$")
        made = self._making_module(fault.name, root + package) if fault.kind != "global" else []
        ranked = [(0, commit) for commit in made]
        for commit, added in self._changing_name(fault.name, root + package).items():
            for path, lines in added.items():
                if any(map(defines.search, lines)) and not is_test(path):
                    is_home = module_name(path.removeprefix(root)) == fault.module
                    ranked += [(1 if is_home else 2, commit)] if is_home or fault.kind != "global" else []
                elif path == root + fault.path:
                    ranked.append((3, commit))
        ranked.sort(key=lambda pair: (pair[0], -self.rows[pair[1]].position))
        return [*dict.fromkeys(commit for rank, commit in ranked if rank < 3 or with_users)]

    def _changing_name(self, name: str, folder: str) -> dict[str, dict[str, list[str]]]:
        """Return those that changed how often the name occurs, with their added lines by file."""
        options = ("--no-merges", "--full-history", "--no-renames", "--no-ext-diff", "--no-prefix", "-U0")
        text = self._git("log", *options, "--format=%x00%H", f"-S{name}", *self._range, "--", folder)
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for record in text.split("\0")[1:]:
            for diff in record.split("\ndiff --git ")[1:] if record[:40] in self.rows else ():
                found[record[:40]][diff.partition(" ")[0]] = re.findall(r"^\+(?!\+\+ )(.*)", diff, re.M)
        return found

    def _making_module(self, name: str, folder: str) -> list[str]:
        """Return those that made a module or package of this name."""
        options = ("--no-merges", "--full-history", "--no-renames", "--diff-filter=A", "--name-only")
        text = self._git("log", *options, "--format=%x00%H", *self._range, "--", folder)
        module = re.compile(rf"/{re.escape(name)}(?:/__init__)?\.py$", re.M)
        return [
            record[:40] for record in text.split("\0") if record[:40] in self.rows and module.search(record)
        ]

    def _logged(self, *arguments: str) -> list[str]:
        _, output, _ = self._git.attempt("log", "--no-merges", "-s", "--format=%H", *arguments)
        return [name for name in re.findall(r"^[0-9a-f]{40}$", decode(output), re.M) if name in self.rows]
