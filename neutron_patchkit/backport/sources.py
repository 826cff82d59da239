"""The things that `add` makes a patch from."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from .. import limits
from ..errors import PatchkitError
from ..fs import files
from ..net.retry import retrying
from ..patch.apply import apply_patch
from ..patch.model import File, Files, Series
from ..patch.notices import LITTER
from ..trees.base import Installed
from ..trees.folder import FolderTree
from ..upstream.scratch import scratch
from ..urls import redact
from ..verdict.series import judge_series
from .carry import Ancestor
from .options import AddOptions

if TYPE_CHECKING:
    from ..upstream.repository import Repository


class Origin(NamedTuple):
    """Where in upstream's history a patch comes from."""

    repository: "Repository"
    commit: str
    base: str
    """The commit of the base. Empty if it is unknown."""


class Source(NamedTuple):
    data: bytes
    filename: str = ""
    ancestor: Ancestor = lambda commit: None
    notes: tuple[str, ...] = ()
    origin: Origin | None = None
    where: str = ""
    """What errors call it."""


def fetch(source: str, series: Series, copy: Installed, options: AddOptions) -> Source | None:
    """Return the patch that `source` stands for. None for a copy with no edits."""
    if os.path.isdir(source):
        found = from_edited_copy(Path(source), series, copy, options.message)
    elif names_a_commit(source):
        upstream = options.upstream or series.package.upstream
        found = from_upstream(source, upstream, series, copy, exact=options.exact)
    else:
        found = from_file_or_url(source)
    return found and found._replace(where=redact(source))


def names_a_commit(source: str) -> bool:
    return not os.path.exists(source) and bool(re.fullmatch("I?[0-9a-fA-F]{7,40}", source))


def from_file_or_url(source: str) -> Source:
    if re.match("https?://", source):
        return _from_url(source)
    return Source(files.read_bytes(Path(source), limits.PATCH_BYTES), Path(source).name)


def _from_url(url: str) -> Source:
    from ..net import http

    session, bare = http.session_for(url)
    data = retrying(lambda: b"".join(http.chunks(session.get(bare, stream=True), limits.PATCH_BYTES)))
    if re.fullmatch(rb"RnJvbS[\w+/=\s]*", data):  # Gerrit sends its patches in base64
        import base64

        with suppress(ValueError):
            data = base64.b64decode(data)
    name = urlsplit(redact(bare)).path.rpartition("/")[2]
    return Source(data, "" if re.match("[0-9a-f]{7}|[0-9]+\\.", name) else name)


def from_upstream(
    name: str, location: files.StrPath, series: Series, copy: Installed, *, exact: bool
) -> Source:
    from ..upstream.history import base_commit
    from ..upstream.lookup import named_commit
    from ..upstream.repository import Repository
    from .stand_in import stand_in

    if not location:
        hint = "give --upstream REPO, or set `upstream` for the package"
        raise PatchkitError(f"no such file, and no repository in which to look for {name}", hint=hint)
    repository, notes = Repository(location), []
    try:
        base = base_commit(repository, copy.distribution, copy.version, copy.commit)
    except PatchkitError as error:
        base = ""
        notes.append(
            f"the base's commit is unknown, so no backport is preferred and no prerequisite sought: {error}"
        )
    chosen = named_commit(repository, name)
    if name.startswith("I"):
        notes.append(f"{name} names the commit {chosen[:10]}")
    if base and not exact:
        chosen, reasons = stand_in(repository, chosen, base, series, copy)
        notes += reasons
    return from_commit(Origin(repository, chosen, base))._replace(notes=(*notes,))


def from_commit(origin: Origin) -> Source:
    """Return this very commit as a patch."""
    repository, chosen, _ = origin
    return Source(
        repository.export(chosen),
        ancestor=lambda commit: repository.files(f"{chosen}^", commit.source_root, sorted(commit.paths)),
        origin=origin,
        where=chosen[:10],
    )


def _with_patches_of(base: dict[str, File], edited: Files, series: Series, where: Path) -> dict[str, File]:
    """The base with those of the series' patches that the copy has: they are not the user's edit."""
    for patch, judged in zip(series.patches, judge_series(series, {**base, **edited}), strict=True):
        if judged.verdict in ("contained", "likely-contained"):
            apply_patch(patch, base)
        elif judged.verdict != "needed" and any(
            item.finding not in ("absent", "stops") for item in judged.evidence
        ):
            hint = "edit a copy that has the whole series, such as the folder that `patchkit overlay` writes"
            raise PatchkitError(f"cannot tell whether the copy has {patch.name}", where=where, hint=hint)
    return base


def from_edited_copy(folder: Path, series: Series, copy: Installed, message: str) -> Source | None:
    """The difference between a hand-edited copy and the base. None if there is none."""
    is_package = folder.resolve().name == series.package.name and not (folder / series.package.name).is_dir()
    edited = FolderTree(folder.resolve().parent if is_package else folder).open(series.package)[0]
    if len({edited.version, copy.version} - {""}) > 1:
        versions = f"the copy is {edited.version} and the base is {copy.version}"
        raise PatchkitError(f"{versions}, so the patch would hold the whole difference", where=folder)
    shipped = {name for name in copy.names() if not LITTER.search(name)}
    present = {name for name in edited.names() if not LITTER.search(name)}
    hidden = {name for name in present - shipped - series.paths if "/." in name}
    new = edited.read(present - hidden)
    # A folder with only the edited files, such as an overlay, deletes nothing.
    is_whole = f"{series.package.name}/__init__.py" in new and 2 * len(shipped & new.keys()) > len(shipped)
    compared = {*new, *(shipped if is_whole else ())}
    old = _with_patches_of(copy.read(compared | series.paths), new, series, folder)
    changed = [
        path for path in compared if (path in old and old[path].data) != (path in new and new[path].data)
    ]
    if not changed:
        return None
    if not message.strip():
        raise PatchkitError(
            "a patch made from a copy needs a message", hint="give -m 'What it fixes, and why'"
        )
    if binary := [
        path for path in changed for side in (old, new) if path in side and b"\0" in side[path].data
    ]:
        raise PatchkitError(f"{binary[0]} is a binary file, which a patch cannot carry", where=folder)
    old = {path: old[path] for path in changed if path in old}
    new = {path: new[path]._replace(mode=old.get(path, new[path]).mode) for path in changed if path in new}
    with scratch() as repository:
        data = repository.format_patch(old, new, message)
    left_out = sorted({re.sub(r"(/\.[^/]*)/.*", r"\1/", name) for name in hidden})
    notes = tuple(f"left out {name}: it is hidden, and the base does not have it" for name in left_out)
    return Source(data, ancestor=lambda commit: old, notes=notes)
