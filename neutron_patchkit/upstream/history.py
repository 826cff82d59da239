"""What upstream's history says of a patch, as seen from the base's commit."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from ..errors import PatchkitError
from ..patch.apply import apply_commit
from ..patch.model import Commit, FileDiff, Files, encode
from ..patch.scope import runtime_diffs
from ..patch.sighting import Sighting, Step
from .ancestor import IndexLines
from .log import Log, Logged, branches_and_tags, names_in
from .repository import Blob, Changed, Repository

_MOST_RELATIVES = 12
_EVERY_COMMIT = ("--no-merges", "--full-history")


def base_commit(repository: Repository, project: str, version: str, commit: str) -> str:
    """Return the commit that pbr recorded, or else the version's tag."""
    release, is_vendors, _ = version.partition("+")
    tags = [f"refs/tags/{prefix}{release}" for prefix in ("", "v", f"{project}-")]
    if not commit and not version:
        raise PatchkitError("the base states neither its commit nor its version")
    # The tag is no stand-in for a recorded commit: a vendor's fork can reuse the number.
    # But a local version says that it is the release, with commits of the vendor's own.
    if found := repository.find(*([commit] if commit else []), *(tags if is_vendors or not commit else [])):
        return found
    raise PatchkitError(
        f"has no {f'commit {commit}' if commit else f'tag for {version}'}", where=repository.name
    )


class History:
    """A partial clone gets the series' blobs in two batches: the commits' files, and their files' past.

    `is_unsettled` foretells which commits will need the second. It is asked only if that must be fetched.
    """

    def __init__(
        self,
        repository: Repository,
        base: str,
        commits: Sequence[Commit] = (),
        is_unsettled: Callable[[Commit], bool] = lambda commit: True,
    ) -> None:
        self.repository, self.base = repository, base
        self.log = Log(repository, base)
        self._commits, self._is_unsettled = commits, is_unsettled
        self._index_lines = IndexLines(repository, commits)
        self._batches = {"files": self._series_files, "past": self._series_past}
        self._merges: dict[str, list[str]] = {}
        self._listings: dict[tuple[str, ...], list[Changed]] = {}

    @cached_property
    def _everywhere(self) -> Log:
        return Log(self.repository, *branches_and_tags(self.repository))

    def base_files(self, commit: Commit) -> Files:
        return self._files_at(self.base, commit)

    def ancestor(self, commit: Commit) -> Files | None:
        """Return the whole files that the commit was made from, if upstream has some that its text fits."""
        for blobs in self._possible_ancestors(commit):
            if all(blob.mode.startswith("100") for blob in blobs.values()):
                files = self._read(blobs)
                if not apply_commit(Commit("", tuple(runtime_diffs(commit))), dict(files)):
                    return files
        return None

    def _possible_ancestors(self, commit: Commit) -> Iterator[dict[str, Blob]]:
        """Yield the blobs on the index lines, then those before the commits that the message names."""
        parents = [self._blobs_at(self._parent(name), commit) for name in self._known(commit)]
        indexed = {diff.old_path: diff.old_blob for diff in commit.diffs if diff.old_path}
        for blobs in parents:
            if all(path in blobs and blobs[path].name.startswith(name) for path, name in indexed.items()):
                yield blobs
                return
        yield self._index_lines.old_blobs(commit)
        yield from parents

    def sighting(self, commit: Commit, *, search_diffs: bool) -> Sighting | None:
        """Return the newest commit in the base's history that is this change, or a backport of it."""
        (rows, names), how = self._named(commit), "by its hash, cherry-pick line or Change-Id"
        if not rows and search_diffs:
            rows, how = self.log.named(self._same_diffs(commit)), "by its patch-id"
        if not rows:
            return None
        names += [name for row in rows for name in row.names]
        merges = self._merges_of(rows[0].commit)
        arrival = merges[0] if merges else rows[0].commit
        reverts: list[Logged] = []
        while revert := self.log.revert_of(rows[0], names + merges, lambda row: row not in reverts):
            reverts.append(revert)
        return Sighting(
            rows[0].commit,
            how,
            [revert.commit for revert in reverts],
            [revert.commit for revert in reverts if revert.is_revert],
            partial(self._step, rows[0].commit, commit),
            partial(self._step, arrival, commit),
            partial(self.steps_since, commit, arrival),
            lambda: (self._files_at(twin, commit) for twin in self._twins(rows, names)),
            partial(self._carried, commit, reverts),
        )

    def steps_since(self, commit: Commit, arrival: str = "") -> list[Step]:
        """Return what the base's commits did to the patch's files since it was made, the oldest first."""
        selection = (*_EVERY_COMMIT, *self._past(commit, arrival))
        self._fetch(self._versions(selection), "past")
        steps = []
        for change in self._changes(selection)[::-1]:
            before, after = (
                self.repository.read({path.removeprefix(commit.source_root): side[path] for path in side})
                for side in (change.before, change.after)
            )
            steps.append(Step(change.commit, change.subject, before, after))
        return steps

    def _known(self, commit: Commit) -> list[str]:
        """Return the commits that the message names and the repository has."""
        return list(filter(None, map(self.repository.resolve, commit.upstream_ids[:3])))

    def _named(self, commit: Commit) -> tuple[list[Logged], list[str]]:
        """Return the base's commits that go by one of the patch's names, and those names."""
        names = [name if name[0] == "I" else name.lower() for name in commit.upstream_ids + commit.change_ids]
        if not self.log.named(names) and (known := self._known(commit)):
            names += own_names(self.repository, known)
        return self.log.named(names), names

    def _twins(self, rows: list[Logged], names: list[str]) -> list[str]:
        """Return the same change's commits on other branches.

        Another commit in the base under the same name is an earlier attempt, not a twin.
        """
        in_base = {row.commit for row in rows}
        relatives = self._everywhere.named(names)[:_MOST_RELATIVES]
        return [relative.commit for relative in relatives if relative.commit not in in_base]

    def _carried(self, commit: Commit, reverts: list[Logged]) -> Iterator[tuple[Commit, Step]]:
        if reverts and commit in self._commits:
            for later in self._commits[self._commits.index(commit) + 1 :]:
                rows = self._named(later)[0] if later.paths & commit.paths else []
                yield from ((later, self._step(row.commit, commit)) for row in rows if row in reverts)

    def _parent(self, name: str) -> str:
        return self.repository.resolve(f"{name}^")

    def _merges_of(self, name: str) -> list[str]:
        """Return the merges through which a commit reached the base, the last first."""
        if name not in self._merges:
            listing = self.repository.git(
                "rev-list", "--ancestry-path", "--parents", f"{name}..{self.base}", "--"
            )
            parents = {row[0]: row[1:] for row in map(str.split, listing.splitlines())}
            merges, at = [], self.base
            while at in parents:
                inward = next(parent for parent in parents[at] if parent in parents or parent == name)
                if inward != parents[at][0]:
                    merges.append(at)
                at = inward
            self._merges[name] = merges
        return self._merges[name]

    def _step(self, name: str, commit: Commit) -> Step:
        return Step(name, "", self._files_at(self._parent(name), commit), self._files_at(name, commit))

    def _blobs_at(self, revision: str, commit: Commit) -> dict[str, Blob]:
        return self.repository.blobs_at(revision, commit.source_root, commit.paths) if revision else {}

    def _files_at(self, revision: str, commit: Commit) -> Files:
        return self._read(self._blobs_at(revision, commit))

    def _read(self, blobs: Mapping[str, Blob]) -> Files:
        self._fetch([blob.name for blob in blobs.values()], "files")
        return self.repository.read(blobs)

    def _fetch(self, names: list[str], batch: str) -> None:
        """Have these blobs at hand. The first that is missing brings the rest of its batch."""
        if self.repository.lacks(names):
            rest = self._batches.pop(batch, None)
            self.repository.fetch_blobs([*names, *(rest() if rest else ())])

    def _series_files(self) -> Iterator[str]:
        for commit in self._commits:
            rows, names = self._named(commit)
            own = [row.commit for row in rows]
            twins = self._twins(rows, names + [name for row in rows for name in row.names]) if rows else []
            own += self._merges_of(own[0])[:1] if own else []
            revisions = [self.base, *own, *map(self._parent, own), *twins]
            sides = [*(self._blobs_at(each, commit) for each in revisions), *self._possible_ancestors(commit)]
            yield from (blob.name for side in sides for blob in side.values() if blob.mode[:3] == "100")

    def _series_past(self) -> Iterator[str]:
        for commit in filter(self._is_unsettled, self._commits):
            if rows := self._named(commit)[0]:
                arrival = [*self._merges_of(rows[0].commit), rows[0].commit][0]
                yield from self._versions((*_EVERY_COMMIT, *self._past(commit, arrival)))
            else:
                yield from self._versions((*_EVERY_COMMIT, *self._past(commit)))
                yield from self._versions(self._past(commit))

    def _past(self, commit: Commit, arrival: str = "") -> tuple[str, ...]:
        """Return git's arguments for the base's commits on the patch's files, since it was made if known."""
        paths = [commit.source_root + path for diff in runtime_diffs(commit) for path in diff.paths]
        since = [f"^{arrival}"] if arrival else []
        if not arrival and (known := self._known(commit)):
            # No backport is older than its original.
            since = [f"--since={self.repository.git('log', '-1', '--format=%aI', known[0]).strip()}"]
        return (*since, self.base, "--", *paths) if paths else ("--max-count=0", self.base, "--")

    def _changes(self, selection: tuple[str, ...]) -> list[Changed]:
        if selection not in self._listings:
            self._listings[selection] = self.repository.changes(*selection)
        return self._listings[selection]

    def _versions(self, selection: tuple[str, ...]) -> list[str]:
        changes = self._changes(selection) if self.repository.is_partial else []
        return [blob.name for each in changes for blob in (*each.before.values(), *each.after.values())]

    def _same_diffs(self, commit: Commit) -> list[str]:
        diffs, git, selection = runtime_diffs(commit), self.repository.git, self._past(commit)
        self._fetch(self._versions(selection), "past")
        options = (
            "--no-merges",
            "--no-ext-diff",
            "--no-color",
            "--src-prefix=a/",
            "--dst-prefix=b/",
            "--format=commit %H",
        )
        theirs = git("log", "-p", *options, *selection)
        ours = f"commit {'0' * 40}\n" + "".join(_as_git_writes(diff, commit.source_root) for diff in diffs)
        with tempfile.TemporaryFile() as stream:
            stream.write(encode(ours + theirs))
            stream.seek(0)
            pairs = [line.split() for line in git("patch-id", "--stable", istream=stream).splitlines()]
        wanted = {patch_id for patch_id, name in pairs if not name.strip("0")}
        return [name for patch_id, name in pairs if patch_id in wanted and name.strip("0")]


def own_names(repository: Repository, commits: list[str]) -> list[str]:
    """Return the hashes, Change-Ids and cherry-pick sources of these commits."""
    messages = repository.git("log", "--no-walk", "--format=%B", *commits, "--")
    return commits + names_in(messages)


def _as_git_writes(diff: FileDiff, root: str) -> str:
    """Return the diff as git would write it.

    patch-id hashes the headers too, and the patch may be reversed or come from quilt.
    """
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
