"""What upstream's history says of a patch, as seen from the base's commit."""

import tempfile
from collections.abc import Iterator
from functools import cached_property

from ..errors import PatchkitError
from ..patch.apply import apply_commit
from ..patch.model import Commit, FileDiff, Files, encode
from ..patch.scope import runtime_diffs
from ..patch.sighting import Sighting
from .log import Log, Logged, branches_and_tags, names_in
from .repository import Repository

_MOST_RELATIVES = 12


def base_commit(repository: Repository, project: str, version: str, commit: str) -> str:
    """The commit that pbr recorded, or else the version's tag."""
    tags = [f"refs/tags/{prefix}{version}" for prefix in ("", "v", f"{project}-")]
    if not commit and not version:
        raise PatchkitError("the base states neither its commit nor its version")
    # The tag is no stand-in for a recorded commit: a vendor's fork can reuse the number.
    if found := repository.find(*([commit] if commit else tags)):
        return found
    raise PatchkitError(
        f"has no {f'commit {commit}' if commit else f'tag for {version}'}", where=repository.name
    )


class History:
    def __init__(self, repository: Repository, base: str) -> None:
        self.repository, self.base = repository, base
        self.log = Log(repository, base)

    @cached_property
    def _everywhere(self) -> Log:
        return Log(self.repository, *branches_and_tags(self.repository))

    def base_files(self, commit: Commit) -> Files:
        return self._files_at(self.base, commit)

    def _files_at(self, revision: str, commit: Commit) -> Files:
        return self.repository.files(revision, commit.source_root, sorted(commit.paths))

    def sighting(self, commit: Commit, *, search_diffs: bool) -> Sighting | None:
        """The newest commit in the base's history that is this change, or a backport of it."""
        names = [name if name[0] == "I" else name.lower() for name in commit.upstream_ids + commit.change_ids]
        rows, how = self.log.named(names), "by its hash, cherry-pick line or Change-Id"
        known = [] if rows else list(filter(None, map(self.repository.resolve, commit.upstream_ids[:3])))
        if known:
            names += own_names(self.repository, known)
            rows = self.log.named(names)
        if not rows and search_diffs:
            rows, how = self.log.named(self._same_diffs(commit, known)), "by its patch-id"
        if not rows:
            return None
        names += [name for row in rows for name in row.names]
        revert = self.log.revert_of(rows[0], names)
        return Sighting(
            rows[0].commit, how, revert.commit if revert else "", self._results(commit, rows, names)
        )

    def _results(self, commit: Commit, rows: list[Logged], names: list[str]) -> Iterator[Files]:
        """The files as the commit in the base left them, then as each of its twins on other branches did."""
        yield self._files_at(rows[0].commit, commit)
        parent = self.repository.resolve(f"{rows[0].commit}^")
        if parent and not apply_commit(commit, dict(self._files_at(parent, commit))):
            return  # The patch needed no adapting there, so that commit differs from it by choice.
        for relative in self._everywhere.named(names)[:_MOST_RELATIVES]:
            # Another commit in the base under the same name is an earlier attempt, not a twin.
            if relative.commit not in [row.commit for row in rows]:
                yield self._files_at(relative.commit, commit)

    def _same_diffs(self, commit: Commit, known: list[str]) -> list[str]:
        diffs, git = runtime_diffs(commit), self.repository.git
        paths = [commit.source_root + path for diff in diffs for path in diff.paths]
        # No backport is older than its original.
        since = [f"--since={git('log', '-1', '--format=%aI', known[0]).strip()}"] if known else []
        options = (
            "--no-merges",
            "--no-ext-diff",
            "--no-color",
            "--src-prefix=a/",
            "--dst-prefix=b/",
            "--format=commit %H",
        )
        theirs = git("log", "-p", *options, *since, self.base, "--", *paths)
        ours = f"commit {'0' * 40}\n" + "".join(_as_git_writes(diff, commit.source_root) for diff in diffs)
        with tempfile.TemporaryFile() as stream:
            stream.write(encode(ours + theirs))
            stream.seek(0)
            pairs = [line.split() for line in git("patch-id", "--stable", istream=stream).splitlines()]
        wanted = {patch_id for patch_id, name in pairs if not name.strip("0")}
        return [name for patch_id, name in pairs if patch_id in wanted and name.strip("0")]


def own_names(repository: Repository, commits: list[str]) -> list[str]:
    """The hashes, Change-Ids and cherry-pick sources of these commits."""
    messages = repository.git("log", "--no-walk", "--format=%B", *commits, "--")
    return commits + names_in(messages)


def _as_git_writes(diff: FileDiff, root: str) -> str:
    """patch-id hashes the headers too, and the patch may be reversed or come from quilt."""
    old, new = f"a/{root}{diff.old_path or diff.path}", f"b/{root}{diff.path}"
    text = f"diff --git {old} {new}\n"
    if not diff.old_path or not diff.new_path:
        mode = diff.new_mode or diff.old_mode or 0o100644
        text += f"{'deleted' if diff.old_path else 'new'} file mode {mode:o}\n"
    text += f"--- {old if diff.old_path else '/dev/null'}\n+++ {new if diff.new_path else '/dev/null'}\n"
    for hunk in diff.hunks:
        text += f"@@ -1,{len(hunk.old)} +1,{len(hunk.new)} @@\n"
        text += "".join(
            sign + line.removesuffix("\n") + "\n" for sign, line in zip(hunk.signs, hunk.lines, strict=True)
        )
    return text
