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
_THROWAWAY = ("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=0", "-c", "core.fsync=none")
_COMMIT = """\
reset refs/heads/{branch}
commit refs/heads/{branch}
mark :{number}
committer patchkit <patchkit@localhost> {number} +0000
data 9
the patch
"""
_MARKER = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)", re.M)


class Merged(NamedTuple):
    files: dict[str, File]
    conflicts: list[str]
    """These of `files` hold conflict markers."""


def has_markers(data: bytes, marked: bytes = b"") -> bool:
    """Tell whether conflict markers are left.

    A line of seven = is a marker too, unless the file that was `marked` had it as text.
    """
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
        (folder / "git/HEAD").write_text("ref: refs/heads/base\n")
        (folder / "git/info").mkdir()
        (folder / "git/info/attributes").write_text(
            "* -text -ident -filter !merge !diff !working-tree-encoding\n"
        )

    def _store(self, **branches: Files) -> None:
        """Make each a branch of one commit. Those after the first grow from it."""
        stream = []
        for number, (branch, files) in enumerate(branches.items(), 1):
            stream.append(encode(_COMMIT.format(branch=branch, number=number)))
            stream.append(b"from :1\ndeleteall\n" * (number > 1))
            for name, file in files.items():
                if ".git" in name.lower().split("/"):
                    raise PatchkitError("git cannot store this path", where=name)
                path = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], encode(name))
                mode = 0o100755 if file.mode & 0o100 else 0o100644
                stream.append(b'M %o inline "%b"\ndata %d\n%b\n' % (mode, path, len(file.data), file.data))
        (self._folder / "stream").write_bytes(b"".join(stream))
        with (self._folder / "stream").open("rb") as source:
            self._git(*_THROWAWAY, "fast-import", "--quiet", "--force", istream=source)

    def merge(self, ancestor: Files, patched: Files, base: Files) -> Merged:
        """Merge by a real cherry-pick, so that renames are followed."""
        self._store(ancestor=ancestor, patched=patched, base=base)
        for old in self._work.iterdir():
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        (self._folder / "git/index").unlink(missing_ok=True)
        self._git("read-tree", "--reset", "-u", "HEAD")
        status, _, errors = self._git.attempt(
            *_NOBODY, "-c", "merge.directoryRenames=false", "cherry-pick", "--no-commit", "refs/heads/patched"
        )
        unmerged = self._git("diff", "--name-only", "--diff-filter=U", "-z") if status else ""
        conflicts = sorted({*unmerged.split("\0")} - {""})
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
        return Merged(files, conflicts)

    def diff(self, old: Files, new: Files, root: str, strip: int = 1) -> str:
        """Return the diff as git writes it, for files that the project keeps under `root`."""
        old, new = ({root + path: file for path, file in side.items()} for side in (old, new))
        self._store(base=old, patched=new)
        commits = "refs/heads/base", "refs/heads/patched", "--"
        prefixes = (f"--src-prefix={'a/' * strip}", f"--dst-prefix={'b/' * strip}")
        return self._git("diff", "--find-renames", "--text", "--abbrev=10", *prefixes, *commits)

    def diffstat(self, diff: str, strip: int) -> str:
        path = self._folder / "diff"
        path.write_bytes(encode(diff))
        status, output, _ = self._git.attempt("apply", "--stat", "--summary", f"-p{strip}", str(path))
        return "" if status else decode(output)

    def format_patch(self, old: Files, new: Files, message: str) -> bytes:
        """Return a patch of the user's own, under the name that git knows them by."""
        status, identity, _ = self._git.attempt("var", "GIT_AUTHOR_IDENT", as_user=True)
        self._store(base=old, patched=new)
        (self._folder / "git/index").unlink(missing_ok=True)
        self._git("read-tree", "refs/heads/patched")
        author = [] if status else [f"--author={decode(identity).rpartition('>')[0]}>"]
        self._git(
            *_NOBODY, "commit", "-q", "--allow-empty", "--cleanup=whitespace", f"--message={message}", *author
        )
        # The commit exists nowhere else, so its hash must not pass for an upstream one.
        return encode(self._git("format-patch", "-1", "--stdout", "--zero-commit", "--text", "--abbrev=10"))
