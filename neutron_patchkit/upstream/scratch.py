"""A throwaway repository, in which git merges files and writes diffs."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..errors import PatchkitError
from ..fs import cache
from ..patch.model import File, Files, decode, encode
from .command import Git

_NOBODY = ("-c", "user.name=patchkit", "-c", "user.email=patchkit@localhost")
_MARKER = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)", re.M)


class Merged(NamedTuple):
    files: dict[str, File]
    conflicts: list[str]
    """These of `files` hold conflict markers."""


def has_markers(data: bytes, marked: bytes = b"") -> bool:
    """A line of seven = is a marker too, unless the file that was `marked` had it as text."""
    rules, rules_as_marked = (len(re.findall(rb"^={7}\r?$", text, re.M)) for text in (data, marked))
    return bool(_MARKER.search(data)) or (
        bool(marked) and rules > rules_as_marked - marked.count(b"<<<<<<< ")
    )


@contextmanager
def scratch() -> Iterator["Scratch"]:
    with cache.scratch_folder() as folder:
        yield Scratch(folder)


class Scratch:
    def __init__(self, folder: Path) -> None:
        self._folder, self._work = folder, folder / "work"
        self._work.mkdir()
        self._git = Git(folder / "git", self._work)
        self._git("init", "--quiet", "--template=")
        (folder / "git/info").mkdir()
        (folder / "git/info/attributes").write_text(
            "* -text -ident -filter !merge !diff !working-tree-encoding\n"
        )

    def _commit(self, files: Files, message: str, *options: str) -> str:
        for old in self._work.iterdir():
            shutil.rmtree(old)
        for name, file in files.items():
            if ".git" in name.lower().split("/"):
                raise PatchkitError("git cannot store this path", where=name)
            path = self._work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.data)
            path.chmod(0o755 if file.mode & 0o100 else 0o644)
        # Two versions written in one second, at one size, would look alike to the index.
        (self._folder / "git/index").unlink(missing_ok=True)
        self._git("add", "--all", "--force")
        self._git(
            *_NOBODY,
            "commit",
            "--quiet",
            "--allow-empty",
            "--cleanup=whitespace",
            f"--message={message}",
            *options,
        )
        return self._git("rev-parse", "HEAD").strip()

    def merge(self, ancestor: Files, patched: Files, base: Files) -> Merged:
        """A real cherry-pick, so that renames are followed."""
        start = self._commit(ancestor, "ancestor")
        change = self._commit(patched, "the patch")
        self._git("update-ref", "HEAD", start)
        self._commit(base, "the base")
        status, _, errors = self._git.attempt(
            *_NOBODY, "-c", "merge.directoryRenames=false", "cherry-pick", "--no-commit", change
        )
        conflicts = sorted({*self._git("diff", "--name-only", "--diff-filter=U", "-z").split("\0")} - {""})
        if status and not conflicts:
            raise PatchkitError(f"git could not merge: {errors}")
        paths = [path for path in self._work.rglob("*") if path.is_file()]
        files = {
            str(path.relative_to(self._work)): File(path.read_bytes(), path.stat().st_mode & 0o755 | 0o644)
            for path in paths
        }
        for name in conflicts:
            if name not in files or not has_markers(files[name].data):
                ours, theirs = (side.get(name, File(b"")).data for side in (base, patched))
                files[name] = File(b"<<<<<<< the base\n%b=======\n%b>>>>>>> the patch\n" % (ours, theirs))
            data = re.sub(rb"(?m)^(<{7}) HEAD", rb"\1 the base", files[name].data)
            files[name] = files[name]._replace(
                data=re.sub(rb"(?m)^(>{7}) \w+ \(the patch\)", rb"\1 the patch", data)
            )
        self._git("reset", "--quiet", "--hard")
        return Merged(files, conflicts)

    def diff(self, old: Files, new: Files, root: str, strip: int = 1) -> str:
        """As `git diff` writes it, for files that the project keeps under `root`."""
        commits = [
            self._commit({root + path: file for path, file in side.items()}, "diff") for side in (old, new)
        ]
        prefixes = (f"--src-prefix={'a/' * strip}", f"--dst-prefix={'b/' * strip}")
        return self._git("diff", "--find-renames", "--text", "--abbrev=10", *prefixes, *commits)

    def diffstat(self, diff: str, strip: int) -> str:
        path = self._folder / "diff"
        path.write_bytes(encode(diff))
        status, output, _ = self._git.attempt("apply", "--stat", "--summary", f"-p{strip}", str(path))
        return "" if status else decode(output)

    def format_patch(self, old: Files, new: Files, message: str) -> bytes:
        """A patch of the user's own, under the name that git knows them by."""
        status, identity, _ = self._git.attempt("var", "GIT_AUTHOR_IDENT", as_user=True)
        self._commit(old, "the base")
        self._commit(new, message, *([] if status else [f"--author={decode(identity).rpartition('>')[0]}>"]))
        # The commit exists nowhere else, so its hash must not pass for an upstream one.
        return encode(self._git("format-patch", "-1", "--stdout", "--zero-commit", "--text", "--abbrev=10"))
