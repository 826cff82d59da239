"""One installed package on this host, with the journal of what we did to it."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..errors import PatchkitError
from ..fs import files
from ..patch.model import File, Package
from ..runtime.lazy import lazy
from ..trees import TreeLike, open_tree
from ..trees.base import Installed
from ..trees.folder import Folder, FolderTree
from ..trees.interpreter import InterpreterTree
from . import dpkg
from .journal import ABSENT, Journal, State, Touched, sha256
from .mark import Mark, mark_name, read_mark, write_mark
from .record import update_record


class Survey(NamedTuple):
    """A journal's files, by what they hold now."""

    ours: list[str]
    original: list[str]
    reinstalled: list[str]
    """The package manager has replaced them."""
    edited: list[str]


class JournalLost(PatchkitError):
    """The files are patched, and their originals are out of reach."""

    def __init__(self, copy: Installed, mark: Mark, paths: list[str], hint: str) -> None:
        message = f"patchkit patched {', '.join(paths)}, and {mark.state} has no journal of this copy"
        super().__init__(message, where=copy.name, hint=hint)


def before_apply(copy: Installed) -> dict[str, File | None]:
    """Return the originals of the files that `apply` changed. Raises JournalLost if they cannot be had."""
    if isinstance(copy, Folder):
        site = Installation(copy)
        journal = site.load()
        return site.originals(journal, site.survey(journal)) if journal else {}
    mark = read_mark(copy)
    if mark and (patched := mark.still_patched(copy)):
        hint = "it was made from a patched installation, so it is no base: give what the vendor ships"
        raise JournalLost(copy, mark, list(patched), hint)
    return {}


class Installation:
    def __init__(self, copy: Folder, python: str = "") -> None:
        self.copy, self.python = copy, python
        self.path = Path(copy.site)

    @lazy
    def debian(self) -> dpkg.Debian:
        return dpkg.owner_of(f"{self.path}/{self.copy.main_file}")

    @lazy
    def mark(self) -> Mark | None:
        """The mark as this run found it."""
        return read_mark(self.copy)

    @lazy
    def state(self) -> State:
        return State.find(self.copy.package.name, self.copy.site, self.mark.state if self.mark else "")

    @classmethod
    def open(cls, package: Package, tree: TreeLike) -> "Installation":
        tree = open_tree(tree)
        if not isinstance(tree, InterpreterTree | FolderTree):
            hint = "give python:/usr/bin/python3"
            raise PatchkitError("only this host's own files can be patched", where=tree.name, hint=hint)
        copy = tree.folder(package)
        return cls(copy, tree.interpreter(copy))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """On the package's own folder, so that runs with different state folders exclude each other too."""
        # A single file has no folder of its own, and writing the mark locks site-packages.
        folder = self.path.parent if self.copy.is_single_file else self.path / self.copy.package.name
        with files.locked(folder, wait=False):
            self.state.refuse_other_users()
            yield

    def load(self) -> Journal | None:
        """Return the journal. Raises JournalLost if we patched files of which it knows nothing."""
        journal = self.state.load()
        if self.mark:
            known = journal.files if journal else {}
            unaccounted = [
                path
                for path, file in self.mark.still_patched(self.copy).items()
                if not (path in known and sha256(file and file.data) in known[path].written)
                and not (file and self._is_as_shipped(path, file.data))
            ]
            if unaccounted:
                raise JournalLost(self.copy, self.mark, unaccounted, self._way_back(self.mark, unaccounted))
        return journal

    def _way_back(self, mark: Mark, paths: list[str]) -> str:
        added = [str(self.path / path) for path in paths if path in mark.added]
        steps = [f"delete {', '.join(added)}, which a patch added"] if added else []
        steps += [self.reinstall_advice(), f"delete {self.path / mark_name(self.copy)}"]
        advice = ", then ".join(steps)
        if Path(mark.state).name == self.state.folder.name:
            return f"put that folder back, or run this as the user who can read it; otherwise {advice}"
        return f"this is a copy of the folder that was patched: {advice}"

    def reinstall_advice(self) -> str:
        if self.debian.name:
            release = f"{self.debian.name}={self.debian.version}"
            return f"run `apt-get install --reinstall --allow-change-held-packages {release}`"
        requirement = "==".join(filter(None, (self.copy.distribution, self.copy.version)))
        return f"reinstall it with `pip install --force-reinstall --no-deps {shlex.quote(requirement)}`"

    def save(self, journal: Journal | None) -> None:
        """Save the journal, and then the mark that points to it. None removes both."""
        self._update_record(journal)
        if journal != self.state.load():
            self.state.save(journal)
        write_mark(self.copy, Mark.of(journal, self.state.folder) if journal and journal.files else None)

    def _update_record(self, journal: Journal | None) -> None:
        """Keep RECORD true, unless dpkg owns the files: pip does not remove those."""
        if self.debian.name:
            return
        touched = journal.files if journal else {}
        found = self.copy.read(touched)
        patched = {
            path: found.get(path)
            for path, each in touched.items()
            if sha256(found[path].data if path in found else None) in set(each.written) - {each.original}
            and not self.copy.is_recorded(path, found.get(path))
        }
        update_record(self.copy, patched)

    def new_journal(self) -> Journal:
        return Journal(self.copy.package.name, self.copy.site, self.copy.version, *self.debian[:2])

    def read(self, paths: Iterable[str]) -> dict[str, File | None]:
        paths = list(paths)
        for path in paths:
            if (self.path / path).is_symlink():
                raise PatchkitError("a symlink, which is not patched in place", where=self.path / path)
        found = self.copy.read(paths)
        return {path: found.get(path) for path in paths}

    def is_upgraded(self, journal: Journal) -> bool:
        """Whether another release has been installed since, so that our backups are of an older one."""
        if journal.debian_package and not dpkg.is_available():
            raise PatchkitError(
                "dpkg-query was not found", hint="add it to PATH: a Debian package was patched"
            )
        if journal.debian_version != self.debian.version:
            return True
        if journal.version == self.copy.version != "":
            return False
        # An early journal has no version, or a meta-package's, if the distribution has another name.
        replaced = [path for path, touched in journal.files.items() if touched.original != ABSENT]
        untouched = [path for path in replaced if self._has_our_time(path, journal.files[path])]
        if journal.version and self.copy.version:
            return not self.copy.altered(untouched)
        if self.copy.record:
            now = self.read(journal.files)
            recorded = {path for path, file in now.items() if self.copy.is_recorded(path, file)}
            differing = {
                path
                for path, file in now.items()
                if sha256(file and file.data) != journal.files[path].original
            }
            return recorded.issuperset(replaced) and bool(recorded & differing)
        patched_ns = max((touched.written_ns for touched in journal.files.values()), default=0)
        installed_ns = [(self.path / folder).lstat().st_ctime_ns for folder in self.copy.metadata_folders]
        return not untouched and 0 < patched_ns < max(installed_ns, default=0)

    def _has_our_time(self, path: str, touched: Touched) -> bool:
        place = self.path / path
        return place.exists() and place.stat().st_mtime_ns == touched.written_ns

    def survey(self, journal: Journal) -> Survey:
        found, is_upgraded = Survey([], [], [], []), self.is_upgraded(journal)
        for path, file in self.read(journal.files).items():
            now, touched = sha256(file and file.data), journal.files[path]
            if is_upgraded:
                # The old backups are of no use now. Only a file that we added can still be ours.
                is_leftover = touched.original == ABSENT != now and now in touched.written
                is_leftover = is_leftover and self._has_our_time(path, touched)
                (found.ours if is_leftover else found.reinstalled).append(path)
            elif now == touched.original and (
                now not in touched.written or not file or file.mode == touched.mode
            ):
                found.original.append(path)
            elif self._is_rebuilt(path, file, touched):
                found.reinstalled.append(path)
            elif now in touched.written:
                found.ours.append(path)
            else:
                (found.reinstalled if file and self._is_as_shipped(path, file.data) else found.edited).append(
                    path
                )
        return found

    def _is_rebuilt(self, path: str, file: File | None, touched: Touched) -> bool:
        """Tell whether an installer made the file so: another build of a version can have our very fix."""
        now = sha256(file and file.data)
        is_changed = now not in (touched.original, ABSENT) and now in touched.written
        return is_changed and self.copy.is_recorded(path, file) and not self._has_our_time(path, touched)

    def _is_as_shipped(self, path: str, data: bytes) -> bool:
        """Tell whether the installer left these bytes.

        A file that was edited before we came differs from its backup once it is reinstalled.
        """
        if self.debian.name:
            return dpkg.has_shipped(self.debian.name, str(self.path / path), data)
        return self.copy.is_recorded(path, File(data))

    def is_altered(self, path: str, file: File | None) -> bool:
        """Tell whether dpkg's checksums or RECORD show that the installer left something else at `path`."""
        if self.debian.name and dpkg.shipped_md5(self.debian.name, str(self.path / self.copy.main_file)):
            is_listed = bool(dpkg.shipped_md5(self.debian.name, str(self.path / path)))
        elif self.copy.main_file in self.copy.record:
            is_listed = path in self.copy.record
        else:
            return bool(self.copy.altered([path]))
        return not self._is_as_shipped(path, file.data) if file else is_listed

    def originals(self, journal: Journal, survey: Survey) -> dict[str, File | None]:
        """Return what rollback would leave of the files that are still in our charge."""
        backups = {path: self.state.backup(journal.files[path].original) for path in survey.ours}
        restored = {
            path: None if data is None else File(data, journal.files[path].mode)
            for path, data in backups.items()
        }
        return self.read(survey.original) | restored

    def record(self, path: str, original: File | None) -> Touched:
        """Back a file up, and note its owner. A new file will get the owner of its folder."""
        place = self.path / path
        status = next(filter(Path.exists, (place, *place.parents))).stat()
        if original:
            self.state.back_up(original.data)
        name = sha256(original and original.data)
        return Touched(
            name, original.mode if original else 0o644, status.st_uid, status.st_gid, status.st_mtime_ns, []
        )

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        return {
            str(folder)
            for path in paths
            for folder in Path(path).parents
            if not (self.path / folder).exists()
        }

    def write(self, journal: Journal, target: Mapping[str, File | None]) -> None:
        """Make the files so. Each is replaced by a rename, which leaves a hard-linked package cache alone."""
        now = self.read(target)
        for path, file in target.items():
            if file != now[path]:
                self._replace(self.path / path, file, journal.files[path])
        # After the sources, so that no running service can compile an old one anew.
        for path in self.copy.bytecode(target):
            (self.path / path).unlink(missing_ok=True)
        for folder in {(self.path / path).parent for path in target}:
            files.remove_scratch(folder)
        for folder in (self.path / name for name in sorted(journal.folders, reverse=True)):
            if folder.is_dir() and set(os.listdir(folder)) <= {"__pycache__"}:
                shutil.rmtree(folder)
        self._update_record(journal)

    def _replace(self, place: Path, file: File | None, touched: Touched) -> None:
        if file is None:
            place.unlink()
            files.sync_folder(place.parent)
            return
        for folder in [folder for folder in reversed(place.parents) if not folder.exists()]:
            above = folder.parent.stat()
            folder.mkdir()
            files.copy_access(folder, above.st_mode & 0o7777, above.st_uid, above.st_gid)
            files.sync_folder(folder.parent)
        with files.replacing(place, durable=True) as stream:
            stream.write(file.data)
            stream.flush()
            files.copy_access(stream.fileno(), file.mode, touched.uid, touched.gid)
            mtime = touched.mtime_ns if sha256(file.data) == touched.original else touched.written_ns
            os.utime(stream.fileno(), ns=(mtime, mtime))
