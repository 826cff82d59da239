"""Keeping Kyverno's exceptions in step with the images that we deploy."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import limits
from ..deploy.footprint import Footprint
from ..deploy.kyverno import KIND, Need, exceptions_in, mended, needs, passed_over
from ..deploy.yamltext import YamlText
from ..errors import PatchkitError, own_errors
from ..fs import edits, files
from ..fs.files import StrPath
from ..oci.reference import Reference, parse_reference
from ..project.footprints import footprint_of, reference_of
from ..project.model import Project
from ..project.needed import as_built
from ..trees import TreeLike, open_tree


@dataclass(frozen=True)
class Admission:
    ok: bool
    """False only when checking, if something is missing or stale."""
    controls: int
    """How many image lists are there for the bases."""
    missing: tuple[str, ...]
    diff: str
    notes: tuple[str, ...]
    stale: tuple[str, ...] = ()
    """The entries that allow a build which is no longer deployed."""


@own_errors()
def allow_in_kyverno(
    path: StrPath | Iterable[StrPath],
    base: Project | TreeLike,
    repository: str = "",
    *,
    keys: Sequence[str] = (),
    remove: bool = False,
    check: bool = False,
    dry_run: bool = False,
) -> Admission:
    """Allow each patched image wherever its workloads may run its base, and no longer allow the others.

    `path` is files or folders. `base` is a project, or one base with its `repository` and perhaps `keys`.
    With `remove`, no image counts as patched.
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(each) for each in path]
    images = [_checked(image) for image in _footprints(base, repository, keys, remove=remove)]
    found: list[Need] = []
    notes: list[str] = []
    with edits.exclusively(each if each.is_dir() else each.parent for each in paths):
        sources = _read(paths)
        for image, reference in images:
            own = {file: list(needs(source, image, reference)) for file, source in sources.items()}
            lists = [need for each in own.values() for need in each]
            notes += _notes(sources.values(), lists, image, reference)
            if remove:
                own = {file: [need._replace(missing=()) for need in each] for file, each in own.items()}
            found += [need for each in own.values() for need in each]
            sources = sources if check else {file: mended(sources[file], own[file]) for file in sources}
        if not found and not remove and _is_one_image(base):
            hint = (
                "is this the exception of the image's workloads, and is the settings' base what you deploy?"
            )
            message = f"no control allows the base, {images[0][1].repository}"
            raise PatchkitError(message, where=", ".join(map(str, paths)), hint=hint)
        diff = edits.commit({file: source.text.encode() for file, source in sources.items()}, dry_run=dry_run)
    missing = [f"{need.place}: {need.images.control} lacks {each}" for need in found for each in need.missing]
    stale = [f"{need.place}: {need.images.control} still has {each}" for need in found for each in need.stale]
    controls = sum(need.model is not None for need in found)
    return Admission(not (check and (missing or stale)), controls, (*missing,), diff, (*notes,), (*stale,))


def _is_one_image(base: Project | TreeLike) -> bool:
    """Most images of a whole cloud need no exception."""
    return not isinstance(base, Project) or not any(image.is_listed for image in base.images)


def _footprints(
    base: Project | TreeLike, repository: str, keys: Sequence[str], *, remove: bool
) -> list[Footprint]:
    if isinstance(base, Project):
        if repository or keys:
            raise PatchkitError("a project's settings give its repositories and keys")
        found = [footprint_of(image, [] if remove else as_built(image)) for image in base.images]
    else:
        ours = parse_reference(repository).repository if repository else ""
        found = [Footprint(reference_of(open_tree(base)), ours, (*keys,))]
    return [each._replace(is_patched=False) for each in found] if remove else found


def _checked(image: Footprint) -> tuple[Footprint, Reference]:
    if not image.base:
        raise PatchkitError("the base must be an image in a registry", hint="give --base, or set `base`")
    if not image.repository:
        hint = "give --repository, or set `repository` in the settings"
        raise PatchkitError(f"say where our builds of {image.base.repository} are published", hint=hint)
    return image, image.base


def _read(paths: list[Path]) -> dict[Path, YamlText]:
    found = {
        file.resolve(): file for path in paths for file in (_candidates(path) if path.is_dir() else [path])
    }
    sources = {file: YamlText(file) for file in found.values()}
    sources = {file: source for file, source in sources.items() if exceptions_in(source)}
    if not sources:
        raise PatchkitError(f"holds no {KIND}", where=", ".join(map(str, paths)))
    return sources


def _candidates(folder: Path) -> Iterator[Path]:
    """Yield the files that mention an exception. The others may be templates, which are not YAML yet."""
    for file in sorted(folder.rglob("*.y*ml")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        is_yaml = file.suffix in (".yaml", ".yml") and file.is_file()
        if is_yaml and not is_hidden and KIND.encode() in files.read_bytes(file, limits.PATCH_BYTES):
            yield file


def _notes(
    sources: Iterable[YamlText], lists: list[Need], image: Footprint, base: Reference
) -> Iterator[str]:
    if uncovered := sum(any(each != f"{image.repository}:*" for each in need.missing) for need in lists):
        yield f"the base itself, {base.repository}, is not covered in {uncovered} of the controls"
    if image.is_patched:
        if not lists:
            yield f"no exception is for the workloads of {image.repository}"
        if others := [place for source in sources for place in passed_over(source, image, base)]:
            yield f"{image.repository} is not added where `match` names other workloads: {', '.join(others)}"
