"""The things that `add` makes a patch from."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from .. import limits
from ..errors import PatchkitError, Refusal
from ..fs import files
from ..net.retry import retrying
from ..patch.apply import apply_patch
from ..patch.model import File, Files, Series
from ..patch.notices import LITTER
from ..patch.packed import unpacked
from ..project.ancestors import OldBase
from ..trees.base import Installed
from ..trees.folder import FolderTree
from ..upstream import gerrit
from ..upstream.scratch import scratch
from ..urls import redact
from ..verdict.series import judge_series
from .carry import Ancestor
from .duplicates import patch_named
from .further import is_edited_further
from .options import AddOptions

if TYPE_CHECKING:
    from ..upstream.repository import Repository

_COMMIT_NAME = re.compile("I?[0-9a-fA-F]{7,40}")


class Origin(NamedTuple):
    """Where in upstream's history a patch comes from."""

    repository: "Repository"
    commit: str
    base: str
    """The commit of the base. Empty if it is unknown."""


class Source(NamedTuple):
    data: bytes
    filename: str = ""
    ancestor: Ancestor = lambda commit, others: None
    notes: tuple[str, ...] = ()
    origin: Origin | None = None
    where: str = ""
    """What errors call it."""


def fetch(source: str, series: Series, copy: Installed, options: AddOptions) -> Source | None:
    """Return the patch that `source` stands for. None for a copy with no edits."""
    location = options.upstream or series.package.upstream
    if os.path.isdir(source):
        found = _from_folder(Path(source), series, copy, options)
    elif is_in_upstream(source):
        found = _from_upstream(source, location, series, copy, options)
    elif review := _review_at(source):
        found = _from_review(*review, location, copy)
    else:
        found = _from_file_or_url(source)
    return found and found._replace(where=redact(source))


def is_in_upstream(source: str) -> bool:
    """Tell whether the source is a commit, a Change-Id or a change, which only a repository can supply."""
    return not os.path.exists(source) and bool(_COMMIT_NAME.fullmatch(source) or gerrit.change_named(source))


def read(source: str) -> bytes:
    """Return the patch in a file, at a URL, or in the review at a URL."""
    review = _review_at(source)
    return unpacked(gerrit.download(review[0]), redact(source)) if review else _from_file_or_url(source).data


def _from_file_or_url(source: str) -> Source:
    if not re.match("https?://", source):
        return Source(unpacked(files.read_bytes(Path(source), limits.PATCH_BYTES), source), Path(source).name)
    from ..net import http

    session, bare = http.session_for(source)
    data = retrying(lambda: b"".join(http.chunks(session.get(bare, stream=True), limits.PATCH_BYTES)))
    name = urlsplit(redact(bare)).path.rpartition("/")[2]
    found = Source(unpacked(data, redact(bare)), "" if re.match("[0-9a-f]{7}|[0-9]+\\.", name) else name)
    return _recording(found, gerrit.change_downloaded_from(bare))


def _recording(found: Source, change: gerrit.Change | None) -> Source:
    if not change:
        return found
    notes = (f"took patchset {change.patchset} of change {change.number}", *found.notes)
    return found._replace(data=gerrit.with_change_recorded(found.data, change), notes=notes)


def _review_at(url: str) -> tuple[gerrit.Change, str] | None:
    """Return the patchset that a URL shows, and its commit. None for a URL that is no review."""
    change = gerrit.change_at(url)
    if not change:
        return None
    try:
        patchsets = gerrit.patchsets_on_server(change)
    except PatchkitError:
        # Other sites have addresses that end in a number, too.
        if "/+/" in url or "/#/c/" in url:
            raise
        return None
    change = change.among(patchsets, redact(change.server))
    return change, patchsets[change.patchset]


def _from_review(change: gerrit.Change, commit: str, location: files.StrPath, copy: Installed) -> Source:
    """Return the patchset, from upstream if that has it: a merge is better with the commit's parent."""
    from ..upstream.repository import Repository

    notes: list[str] = []
    if location:
        try:
            repository = Repository(location)
            if commit in gerrit.patchsets_in(repository, change.number).values():
                base, notes = _base_in(repository, copy)
                return _recording(
                    from_commit(Origin(repository, commit, base))._replace(notes=(*notes,)), change
                )
        except PatchkitError as error:
            notes = [f"took the patch from Gerrit, without its history: {error}"]
    return _recording(Source(unpacked(gerrit.download(change), change), notes=(*notes,)), change)


def look_up(repository: "Repository", name: str) -> tuple[str, gerrit.Change | None]:
    """Return the commit that a name stands for, and the patchset that it is, if the name is a change's."""
    from ..upstream.lookup import named_commit

    change = gerrit.change_named(name)
    patchsets = gerrit.patchsets_in(repository, change.number) if change else {}
    may_be_commit = bool(_COMMIT_NAME.fullmatch(name))
    if not change or (may_be_commit and not patchsets):
        return named_commit(repository, name), None
    change = change.among(patchsets, repository.name)
    if may_be_commit and (commit := repository.find(name)):
        hint = f"give {change} for the change, or {commit} for the commit"
        raise PatchkitError(f"{name} is both a change and a commit", where=repository.name, hint=hint)
    return patchsets[change.patchset], change


def _base_in(repository: "Repository", copy: Installed) -> tuple[str, list[str]]:
    """Return the base's commit, or nothing and a note on why."""
    from ..upstream.history import base_commit

    try:
        return base_commit(repository, copy.distribution, copy.version, copy.commit), []
    except PatchkitError as error:
        return "", [
            f"the base's commit is unknown, so no backport is preferred and no prerequisite sought: {error}"
        ]


def _from_upstream(
    name: str, location: files.StrPath, series: Series, copy: Installed, options: AddOptions
) -> Source:
    from ..upstream.lookup import revert_of
    from ..upstream.repository import Repository
    from .stand_in import stand_in

    if not location:
        hint = "give --upstream REPO, or set `upstream` for the package"
        raise PatchkitError(f"no such file, and no repository in which to look for {name}", hint=hint)
    repository = Repository(location)
    base, notes = _base_in(repository, copy)
    named, change = look_up(repository, name)
    chosen = named
    if name.startswith("I"):
        notes.append(f"{name} names the commit {chosen[:10]}")
    names_a_patchset = change is not None and change == gerrit.change_named(name)
    if base and not options.exact and not names_a_patchset:
        chosen, reasons = stand_in(repository, named, base, series, copy, options)
        notes += reasons
    if not options.despite_revert and (revert := revert_of(repository, chosen)):
        message = f"upstream reverted {chosen[:10]} in {revert.commit[:10]}: {revert.subject}"
        raise Refusal(message, hint="to carry it even so, give --despite-revert")
    found = from_commit(Origin(repository, chosen, base))._replace(notes=(*notes,))
    return _recording(found, change if chosen == named else None)


def from_commit(origin: Origin) -> Source:
    """Return this very commit as a patch."""
    repository, chosen, _ = origin
    return Source(
        repository.export(chosen),
        ancestor=lambda commit, others: repository.files(
            f"{chosen}^", commit.source_root, sorted({*commit.paths, *others})
        ),
        origin=origin,
        where=chosen[:10],
    )


def _with_patches_of(base: dict[str, File], edited: Files, series: Series, where: Path) -> dict[str, File]:
    """Return the base with those of the series' patches that the copy has: they are not the user's edit."""
    judgements = judge_series(series, {**base, **edited}, ancestor_of=OldBase(series, lambda _: base).before)
    for patch, judged in zip(series.patches, judgements, strict=True):
        if judged.verdict in ("contained", "likely-contained") or (
            judged.verdict != "needed" and is_edited_further(patch, base, edited)
        ):
            apply_patch(patch, base)
        elif judged.verdict != "needed" and any(
            item.finding not in ("absent", "stops") for item in judged.evidence
        ):
            hint = "edit a copy that has the whole series, such as the folder that `patchkit overlay` writes"
            raise PatchkitError(f"cannot tell whether the copy has {patch.name}", where=where, hint=hint)
    return base


def _from_folder(folder: Path, series: Series, copy: Installed, options: AddOptions) -> Source | None:
    """Return the difference between a hand-edited copy and the base. None if there is none."""
    if options.replace and not options.name:
        raise PatchkitError("a copy does not say which patch it replaces", hint="name that patch with --name")
    replaced = patch_named(options.name, series) if options.replace else None
    series = replace(series, patches=tuple(patch for patch in series.patches if patch is not replaced))
    message = options.message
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
    if replaced and not is_whole and (lacking := sorted(replaced.paths - new.keys())):
        raise PatchkitError(
            f"the copy lacks {lacking[0]}, so what {replaced.name} does to it would be lost", where=folder
        )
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
    return Source(data, ancestor=lambda commit, others: old, notes=notes)
