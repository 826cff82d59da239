"""Starting a project from an Atmosphere collection."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..deploy.collection import AtmosphereCollection
from ..deploy.inventory import Sources, image_prefix
from ..errors import PatchkitError, own_errors
from ..fs import edits
from ..fs.files import StrPath
from ..oci.reference import Reference, parse_reference
from ..project import pipelines, scaffold
from ..project.discovery import Contents, Deployment, contents_of, deployment_of
from ..project.model import COLLECTION, Image, Project, SeriesSetting
from ..project.series_names import series_name
from ..runtime.threads import in_parallel
from ..trees.image import ImageTree
from ..urls import without_login


@dataclass(frozen=True)
class AddedImage:
    name: str
    base: str
    repository: str
    keys: tuple[str, ...]
    packages: tuple[str, ...]
    version: str
    series: str


@dataclass(frozen=True)
class Initialized:
    images: tuple[AddedImage, ...] = ()
    files: tuple[str, ...] = ()
    """Those that were created or added to."""
    diff: str = ""
    has_new_pipeline: bool = False
    is_dry_run: bool = False
    notes: tuple[str, ...] = ()
    ok: bool = True


@own_errors()
def init_project(
    collection: StrPath,
    names: Iterable[str],
    registry: str,
    *,
    folder: StrPath = ".",
    ci: str | None = None,
    inventory: Sources = (),
    dry_run: bool = False,
) -> Initialized:
    """Give `folder` settings, series folders and a pipeline for these images of the collection.

    Each is published as `registry`/NAME. The bases get `inventory`'s `atmosphere_image_prefix`.
    """
    folder, settings = Path(folder), Path(folder, "pyproject.toml")
    prefix = image_prefix(inventory) if inventory else ""
    source = AtmosphereCollection(Path(os.fspath(collection).strip().removeprefix(COLLECTION)), prefix)
    wanted = list(dict.fromkeys(name.strip() for name in ([names] if isinstance(names, str) else names)))
    if not wanted:
        raise PatchkitError("say which images to patch", hint="for example: --only neutron cinder")
    with edits.exclusively([folder]):
        project = scaffold.own_settings(settings)
        present = {image.name for image in project.images if image.is_listed}
        notes = [
            f"{name} is in the settings already, and stays as it is" for name in wanted if name in present
        ]
        deployments = [deployment_of(source, name) for name in wanted if name not in present]
        if not deployments:
            return Initialized(notes=(*notes,))
        repositories = [_repository(registry, each) for each in deployments]
        contents = _read(deployments)
        images = [
            _image(project, folder, *each) for each in zip(deployments, contents, repositories, strict=True)
        ]
        pipeline = pipelines.pipeline_files(
            folder, ci, repositories[0].host, deployments[0].base.tag, contents[0].platforms
        )
        if present and not ci:  # whoever deleted the pipeline does not want it back
            pipeline = {}
        # The settings go last, so that a killed run can simply be run again.
        changes = {
            **scaffold.empty_series(images),
            **pipeline,
            folder / ".gitignore": scaffold.gitignore(folder / ".gitignore"),
            settings: scaffold.settings_with(settings, images),
        }
        written = [
            str(path) for path, data in changes.items() if not path.exists() or path.read_bytes() != data
        ]
        diff = edits.commit(changes, dry_run=dry_run)
    notes += _notes(deployments, contents)
    if folder / pipelines.GITLAB_INCLUDE in pipeline:
        notes.append(f"{pipelines.GITLAB} stays as it is: add `include: {pipelines.GITLAB_INCLUDE}` to it")
    return Initialized(
        (*map(_added, images, contents),), (*written,), diff, bool(pipeline), dry_run, (*notes,)
    )


def _repository(registry: str, deployment: Deployment) -> Reference:
    try:
        repository = parse_reference(f"{registry.strip().rstrip('/')}/{deployment.name}")
    except PatchkitError:
        hint = "give a host and a path in lower case, with no scheme or tag, such as registry.example/ops"
        raise PatchkitError(f"{without_login(registry)!r} is not a registry prefix", hint=hint) from None
    if repository.repository == deployment.base.repository:
        raise PatchkitError(f"{repository} is where the base comes from", hint="give a prefix of your own")
    return repository


def _read(deployments: list[Deployment]) -> list[Contents]:
    trees = {each.name: ImageTree(each.base) for each in deployments}
    for tree in trees.values():
        tree.share_with(trees[deployments[0].name])
    return in_parallel(lambda name: contents_of(trees[name], name), trees, threads=4)


def _image(
    project: Project, folder: Path, deployment: Deployment, contents: Contents, repository: Reference
) -> Image:
    known = {each.name: each for each in project.carries}
    carries = (
        known.get(each.name) or SeriesSetting(each.name, each, folder / "patches" / each.name)
        for each in contents.packages
    )
    return Image(deployment.name, str(deployment.base), str(repository), (*carries,), (*deployment.keys,))


def _added(image: Image, contents: Contents) -> AddedImage:
    series = series_name(contents.packages[0].project, contents.version)
    packages = tuple(each.name for each in contents.packages)
    return AddedImage(
        image.name, image.base, image.repository, image.keys, packages, contents.version, series
    )


def _notes(deployments: list[Deployment], contents: list[Contents]) -> Iterator[str]:
    for deployment, (packages, _, _) in zip(deployments, contents, strict=True):
        if deployment.other_keys:
            keys = ", ".join(deployment.other_keys)
            yield f"another {deployment.name} image is deployed as {keys}, and will not be patched"
        if not packages[0].upstream:
            yield f"the metadata of {packages[0].name} names no git repository: set `upstream` to add commits"
