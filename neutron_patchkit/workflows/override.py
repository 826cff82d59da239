"""Pointing a deployment at our builds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..deploy.deployment import Deployment, Pin, opened
from ..deploy.inventory import Sources, source_paths
from ..deploy.keys import METADATA_AGENT, service_in
from ..errors import PatchkitError, Refusal, own_errors
from ..oci.reference import Reference, parse_reference
from ..project.model import Image, Project
from .edited import Edited

_DEPLOY = "Deploy with the Atmosphere version that the bases come from: after an upgrade, the new one."
_DEPLOY_VALUES = "Deploy the version that the bases come from: after an upgrade, the new one."
_DEPLOY_REMOVAL = "Deploy the version whose own images have the patches."
_REBUILD = "Run `patchkit build --push TAG`, then `patchkit override --tag TAG`."


@dataclass(frozen=True)
class Pinned:
    ok: bool
    """False only when checking, if there is a problem."""
    images: dict[str, str | None]
    """The build of each image, with its digest. None for one that needs no patch."""
    problems: tuple[str, ...]
    diff: str
    next_step: str
    notes: tuple[str, ...]


@own_errors()
def pin_overrides(
    project: Project,
    inventory: Sources = (),
    tag: str | None = None,
    *,
    check: bool = False,
    dry_run: bool = False,
) -> Pinned:
    """Pin each image's keys and values to its `repository:tag`, or remove them if it needs no patch.

    With `check`, only report what differs. Without a tag, the builds that are pinned now are checked.
    """
    if tag is None and not check:
        raise PatchkitError("no tag was given")
    if tag is not None and not re.fullmatch(r"\w[\w.-]{0,127}", tag, re.A):
        raise PatchkitError(f"{tag!r} is not a tag", hint="give what you gave to `build --push`")
    project, dry_run = project.select(), dry_run or check
    unpinned = [_pin_of(image, None) for image in project.images]
    with opened(source_paths(inventory), unpinned, dry_run=dry_run) as deployment:
        pins, problems = _wanted_pins(project, deployment, tag)
        if problems and not check:
            raise Refusal("; ".join(problems), hint="nothing was changed: run `patchkit build --push TAG`")
        diff, notes = deployment.apply([*pins.values()], dry_run=dry_run)
    images = {name: pin.build and str(pin.build) for name, pin in pins.items()}
    if check and diff:
        problems.append("the files differ from what the settings and series call for")
    next_step = _REBUILD if problems else _advice([*pins.values()]) if diff else "The overrides are current."
    return Pinned(not problems, images, (*problems,), diff, next_step, (*notes,))


def _wanted_pins(
    project: Project, deployment: Deployment, tag: str | None
) -> tuple[dict[str, Pin], list[str]]:
    """Return the pin of each image that has a current build or needs none, and what the others lack."""
    from ..project.builds import needed_series, published
    from ..project.dropping import Dropping
    from ..project.targets import targets_of

    pins, problems = {}, []
    for target in targets_of(project):
        image, pin = target.image, _pin_of(target.image, None)
        if unseen := Dropping(target.settings, target.series).unjudged_packages(target.series[0]):
            raise PatchkitError(f"{image.name} also carries {', '.join(unseen)}", hint="give the whole image")
        if not image.repository:
            raise PatchkitError(f"the settings give {image.name} no `repository`", where=image.settings or "")
        needed = needed_series(target)
        if not needed:
            pins[image.name] = pin
            continue
        _refuse_nowhere(image)
        names = [parse_reference(image.repository)._replace(tag=tag, digest="")] if tag else []
        name = next((each for each in names or deployment.builds(pin) if each.tag), None)
        if not name:
            problems.append(f"{image.name} needs patches, but nothing names a build of it")
            continue
        build, differences = published(name, target, needed)
        problems += differences
        if not differences:
            pins[image.name] = replace(pin, build=build)
    return pins, problems


@own_errors()
def set_override(
    inventory: Sources,
    image: str | None,
    *,
    keys: Sequence[str] = (),
    project: Project | None = None,
    dry_run: bool = False,
) -> Edited:
    """Deploy `image` under `keys`, or under its own keys and values in `project`. None removes them."""
    build = None if image is None else _pinned_reference(image)
    for key in keys:
        if not re.fullmatch(r"\w+", key, re.A):
            raise PatchkitError(
                f"{key!r} is not a key", hint="give one such as neutron_server for each --key"
            )
    if keys:
        pins = [Pin(build, keys)]
    elif project and (project.path or project.carries):
        pins = _own_pins(project, build)
    elif not build or "neutron" in re.split(r"[-_.]", _last_name(build)):
        pins = [Pin(build, [METADATA_AGENT])]
    else:
        raise PatchkitError("say which keys deploy this image", where=build.repository, hint="give --key KEY")
    with opened(source_paths(inventory), pins, dry_run=dry_run) as deployment:
        diff, notes = deployment.apply(pins, dry_run=dry_run)
    unchanged = "The override is already set." if build else "There is no override to remove."
    return Edited(diff, _advice(pins) if diff else unchanged, (*notes,))


def _pinned_reference(image: str) -> Reference:
    reference = parse_reference(image.strip())
    if not reference.tag or not reference.digest:
        hint = "Kyverno matches the tag and nodes pull the digest: give what `patchkit build` prints"
        raise PatchkitError("the override needs both a tag and a digest", where=reference, hint=hint)
    return reference


def _last_name(build: Reference) -> str:
    return build.path.rpartition("/")[2]


def _pin_of(image: Image, build: Reference | None) -> Pin:
    return Pin(build, image.deploy_keys, image.values, image.repository)


def _own_pins(project: Project, build: Reference | None) -> list[Pin]:
    if not build:
        # A lone image may have been set from any repository, so its keys go whatever they name.
        pins = [(image, _pin_of(image, None)) for image in project.images]
        if not any(pin.keys or pin.values for _, pin in pins):
            _refuse_nowhere(project.images[0])
        return [pin if image.is_listed else replace(pin, repository="") for image, pin in pins]
    owner = _owner(project, build)
    _refuse_nowhere(owner)
    return [replace(_pin_of(owner, build), repository="")]


def _owner(project: Project, build: Reference) -> Image:
    """Return the image that is published where `build` is, or the only one, unless it is another service."""
    for image in project.images:
        if image.repository and parse_reference(image.repository).repository == build.repository:
            return image
    only, *others = project.images
    service = service_in([_last_name(build)])
    if others or service not in ("", service_in([*only.deploy_keys, *only.names]) or "neutron"):
        hint = "give an image from a `repository` in the settings, or name its keys with --key"
        raise PatchkitError("this is none of the settings' images", where=build.repository, hint=hint)
    return only


def _refuse_nowhere(image: Image) -> None:
    if not image.deploy_keys and not image.values:
        message = f"the settings do not say what deploys {image.name}"
        raise PatchkitError(message, where=image.settings or "", hint="give it `keys` or `values`")


def _advice(pins: Sequence[Pin]) -> str:
    if not any(pin.build for pin in pins):
        return _DEPLOY_REMOVAL
    return _DEPLOY if any(pin.keys for pin in pins) else _DEPLOY_VALUES
