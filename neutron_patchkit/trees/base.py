"""What every kind of tree provides."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from .. import limits
from ..errors import NoPackageError, PatchkitError
from ..patch import entry_points
from ..patch.model import File, Package, decode
from ..patch.scope import top_of
from ..runtime.lazy import lazy
from . import metadata

SOURCE_ROOTS = ("", "src/", "lib/")
SITE_FOLDERS = ("site-packages", "dist-packages")
MARK_SUFFIX = ".neutron-patchkit.json"
MemberReader = Callable[[Collection[str]], dict[str, File]]


class Installed(ABC):
    """One copy of a package. Paths are relative to the folder that holds it, normally site-packages."""

    platform = ""
    site = ""
    identity = ""
    """What names the content of the whole tree, if that can never change."""
    is_streamed = False
    """Whether each read of something new costs a pass over an archive."""

    def __init__(self, package: Package, name: str) -> None:
        self.package, self.name = package, name

    @abstractmethod
    def read(self, paths: Collection[str]) -> dict[str, File]:
        """Return those of `paths` that are files. Ask for all at once: it may cost a pass over an archive."""

    @abstractmethod
    def listing(self, folder: str) -> Mapping[str, bool]:
        """Return, for each name in a folder, whether it is a folder. Empty if there is no such folder."""

    @lazy
    def is_single_file(self) -> bool:
        """Whether it is one module, such as six.py, and no folder."""
        name = self.package.name
        return "__init__.py" not in self.listing(name) and f"{name}.py" in self.listing("")

    @property
    def main_file(self) -> str:
        """The file that importing it runs."""
        return self.package.name + (".py" if self.is_single_file else "/__init__.py")

    def names(self) -> Iterator[str]:
        """Yield every file of the package, without bytecode."""
        if self.is_single_file:
            yield self.main_file
            return
        folders, count = [self.package.name], 0
        while folders:
            folder = folders.pop()
            for name, is_folder in self.listing(folder).items():
                count += 1
                limits.check_count(count, limits.ARCHIVE_ENTRIES, "files", self.name)
                if not is_folder:
                    yield f"{folder}/{name}"
                elif name != "__pycache__":
                    folders.append(f"{folder}/{name}")

    def bytecode(self, paths: Iterable[str]) -> list[str]:
        """Return the compiled files that Python could load in place of these sources."""
        stems = defaultdict(set)
        for path in paths:
            if path.endswith(".py"):
                folder, stem = posixpath.split(path[:-3])
                stems[folder].add(stem)
                stems[posixpath.join(folder, "__pycache__")].add(stem)
        return sorted(
            posixpath.join(folder, name)
            for folder in stems
            for name in self.listing(folder)
            if name.endswith(".pyc") and name.partition(".")[0] in stems[folder]
        )

    def unseen_bytecode(self, paths: Iterable[str]) -> Iterable[str]:
        """Return where bytecode of these sources could be, in a part of the tree that is not read."""
        return ()

    @lazy
    def version(self) -> str:
        """From the metadata beside the package. Empty if there is none, or if its copies disagree."""
        return _agreed(map(self.version_in, self.metadata_folders))

    def version_in(self, folder: str) -> str:
        """Return the version that a metadata folder gives. Empty if it gives none."""
        return metadata.version_of(folder) or self._stated(
            r"(?m)^Version: *(\S+)", folder, f"{folder}/PKG-INFO"
        )

    @lazy
    def commit(self) -> str:
        """The one that pbr built it from, if any."""
        return _agreed(
            self._stated(r'"git_version": *"([0-9a-f]{7,40})"', f"{name}/pbr.json")
            for name in self.metadata_folders
        )

    def _stated(self, pattern: str, *paths: str) -> str:
        found = re.search(pattern, "\n".join(decode(file.data) for file in self.read(paths).values()))
        return found[1] if found else ""

    @lazy
    def metadata_folders(self) -> list[str]:
        """Those of the distribution that installed the package, whatever its name."""
        return self._owners(sorted(filter(metadata.project_of, self.listing(""))))

    def _owners(self, folders: list[str]) -> list[str]:
        return metadata.find_owner(self.package, folders, self.read)

    @lazy
    def distribution(self) -> str:
        """The name to install it by, such as python-dateutil. The settings' name, if no metadata says."""
        found = _agreed(map(metadata.project_of, self.metadata_folders))
        return self.package.project if found in ("", metadata.normalized(self.package.project)) else found

    @lazy
    def record(self) -> dict[str, metadata.Recorded]:
        """The files that the distribution's RECORD lists, by path. Empty if it has none, as on Debian."""
        record: dict[str, metadata.Recorded] = {}
        for folder in self.metadata_folders:
            if file := self.shipped_record(folder):
                record |= metadata.parse_record(file.data, f"{folder}/RECORD in {self.name}")
        return record

    def shipped_record(self, folder: str) -> File | None:
        """Return a metadata folder's RECORD as its installer wrote it, even if `apply` has updated it."""
        path, kept = f"{folder}/RECORD", f"{folder}/{metadata.SHIPPED_RECORD}"
        file = self.read([path]).get(path)
        if file is None or kept not in decode(file.data):
            return file
        if shipped := self.read([kept]).get(kept):
            return shipped
        message = f"patchkit patched this copy, and {kept} is gone"
        raise PatchkitError(message, where=self.name, hint=f"reinstall {metadata.project_of(folder)}")

    @lazy
    def top_level(self) -> set[str]:
        """The packages and modules that the distribution says it installed. Empty if it does not say."""
        if self.record:
            return set(filter(str.isidentifier, map(top_of, self.record))) - {"__pycache__"}
        lists = self.read([f"{folder}/{metadata.TOP_LEVEL}" for folder in self.metadata_folders])
        return {name for file in lists.values() for name in decode(file.data).split()}

    def altered(self, paths: Iterable[str]) -> list[str]:
        """Return those files whose bytes differ from a hash that RECORD gives them."""
        hashed = [path for path in paths if path in self.record and self.record[path].algorithm]
        return sorted(path for path, file in self.read(hashed).items() if not self.is_recorded(path, file))

    def is_recorded(self, path: str, file: File | None) -> bool:
        """Tell whether RECORD vouches for these bytes at `path`, or for there being no such file."""
        if file is None:
            return self.main_file in self.record and path not in self.record
        return path in self.record and self.record[path].matches(file.data)


def _agreed(values: Iterable[str]) -> str:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else ""


class Listed(Installed):
    """A copy in an archive or commit, which can list all its files at once."""

    def __init__(
        self, package: Package, name: str, paths: Iterable[str], members: MemberReader, top: str = ""
    ) -> None:
        super().__init__(package, name)
        self._members = members
        self._folders: dict[str, dict[str, bool]] = defaultdict(dict)
        for path in paths:
            is_folder = False
            while path:
                path, _, last = path.rpartition("/")
                if last in self._folders[path]:
                    break
                self._folders[path][last], is_folder = is_folder, True
        places = {
            place: held_at(package, place, lambda folder: self._folders.get(folder, {}))
            for place in (top + root for root in SOURCE_ROOTS)
        }
        self.root = only_copy(package, name, places)

    def listing(self, folder: str) -> Mapping[str, bool]:
        return self._folders.get((self.root + folder).rstrip("/"), {})

    def read(self, paths: Collection[str]) -> dict[str, File]:
        found = self._members(self._stored(paths))
        return {path: found[self.root + path] for path in paths if self.root + path in found}

    def _owners(self, folders: list[str]) -> list[str]:
        """Return the metadata folders that own the package.

        An archive holds one distribution, so a lone folder needs no read.
        """
        return folders if len(folders) == 1 else super()._owners(folders)

    def _stored(self, paths: Iterable[str]) -> set[str]:
        """Return the members to read for these paths.

        One in a folder's place counts, as it may be a symlink.
        """
        members = set()
        for path in paths:
            while path:
                folder, _, name = path.rpartition("/")
                if self.listing(folder).get(name) is False:
                    members.add(self.root + path)
                path = folder
        return members


def held_at(package: Package, place: str, listing: Callable[[str], Collection[str]]) -> Collection[str]:
    """Return the names in the package's folder at this place, or else its single file if that is there."""
    names, module = listing(posixpath.join(place, package.name)), f"{package.name}.py"
    return [module] if "__init__.py" not in names and module in listing(place.rstrip("/")) else names


def may_be_imported(path: str) -> bool:
    """Tell whether the check for missing names may read this file, as it follows a patch's imports."""
    return path.endswith((".py", ".dist-info/METADATA")) and "/tests/" not in path


def only_copy(package: Package, where: object, listings: Mapping[str, Collection[str]]) -> str:
    """Return the one place that has the package, given what `held_at` finds in each."""
    places = [place for place, names in listings.items() if "__init__.py" in names]
    places = places or [place for place, names in listings.items() if set(names) - {"__pycache__"}]
    if not places:
        raise NoPackageError(
            f"has no package {package.name}", where=where, hint="check the tree and --package"
        )
    if len(places) > 1:
        copies = ", ".join(posixpath.join(place, package.name) for place in sorted(places))
        hint = (
            "patching the wrong one would change nothing: remove one, or give its site-packages as the tree"
        )
        raise PatchkitError(f"has {len(places)} copies of {package.name}: {copies}", where=where, hint=hint)
    return places[0]


class Tree(ABC):
    """A folder, archive, release, revision, image or interpreter."""

    notes: tuple[str, ...] = ()
    """What the user should know of how it was found."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._expected: dict[str, tuple[str, ...]] = dict.fromkeys(("pyvenv", "pbr", "PKG-INFO"), ("",))
        self._expected_projects: set[str] = set()

    def __repr__(self) -> str:
        return f"<tree {self.name}>"

    @abstractmethod
    def open(self, package: Package) -> list[Installed]:
        """Return the package's copy on each platform."""

    def open_for(self, package: Package, platform: str) -> list[Installed]:
        """Return the package's copies, narrowed to one platform if the tree is an image."""
        return self.open(package)

    def pin(self, folder: Path) -> str:
        """Return the name under which settings in `folder` find this tree again."""
        return self.name

    def share_with(self, other: "Tree") -> None:  # noqa: B027
        """Read only once what this tree has in common with the other."""

    def expect(self, package: Package, paths: Iterable[str]) -> None:
        """Say what will be read, so that a streamed archive can keep it on its first pass."""
        self._expected_projects |= {package.name, package.project}
        for path in paths:
            folder, name = posixpath.split(path)
            stem = name.partition(".")[0]
            self._expected[stem] = (*self._expected.get(stem, ()), folder, f"{folder}/__pycache__")

    def is_expected(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if name in (*metadata.FILE_LISTS, entry_points.FILE_NAME) and metadata.resembles(
            posixpath.basename(folder), self._expected_projects
        ):
            return True
        is_wanted = folder.endswith(self._expected.get(name.partition(".")[0], ()))
        return is_wanted or name.endswith((".pth", metadata.TOP_LEVEL, MARK_SUFFIX))

    def refuse_absent_platforms(self, hint: str = "choose with --platform") -> None:  # noqa: B027
        """Fail if this is an image that lists platforms whose files it lacks."""

    def refuse_override(self, repository: str = "", base: str = "") -> None:  # noqa: B027
        """Fail if this is named as our own override, in which every patch would look contained."""
