"""Moving images to new bases, and what forbids it."""

from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from .. import limits
from ..errors import PatchkitError, Refusal
from ..fs import files
from ..oci.reference import is_image
from ..runtime.threads import in_parallel
from ..trees.image import ImageTree
from .dropping import Dropping
from .model import Project
from .own_work import is_overlay
from .settings import with_bases
from .targets import Target


def refuse_partial_view(targets: list[Target]) -> None:
    """Raise unless each target is a whole image on a real base."""
    for target in targets:
        every, tree = target.series, target.tree
        if left_out := Dropping(target.settings, every).unjudged_packages(every[0]):
            message = (
                f"the base cannot move while the settings' series for {', '.join(left_out)} is not checked"
            )
            raise PatchkitError(message, hint="leave out --package and --patches")
        if any(each.package.hosts_only for each in every):
            hint = "once all are upgraded, `patchkit drop` the patches"
            raise PatchkitError("hosts have no one base to move to", hint=hint)
        if not isinstance(tree, ImageTree) and is_overlay(every, tree):
            hint = "give the release or image that the vendor ships"
            raise PatchkitError("this is an overlay, not a base", where=tree.name, hint=hint)
        tree.refuse_absent_platforms("a patch may still be needed there: give the image in its registry")


def moved_pins(project: Project, targets: list[Target]) -> dict[Path, bytes]:
    """Return the settings, and a Containerfile beside them, with each target's tree as its image's base."""
    targets = [target for target in targets if target.image.base]
    if not project.path or not targets:
        return {}
    for image, tree in ((target.image, target.tree) for target in targets):
        if is_image(image.base) and not isinstance(tree, ImageTree):
            message = "--write needs the new base image: the pinned one may still need what this tree has"
            raise PatchkitError(
                message, where=tree.name, hint="give atmosphere:PATH, daemonset: or the image"
            )
    folder = project.path.parent
    names = [target.image.name for target in targets]
    pins = dict(zip(names, in_parallel(lambda target: target.tree.pin(folder), targets), strict=True))
    changes = {project.path: with_bases(project.path, pins)}
    for path in filter(Path.is_file, (folder / "Containerfile", folder / "Dockerfile")):
        changes[path] = files.read_bytes(path, limits.DOCUMENT_BYTES)
        for image in (target.image for target in targets if "@sha256:" in target.image.base):
            changes[path] = changes[path].replace(image.base.encode(), pins[image.name].encode())
    return changes


def refuse_downgrade(targets: list[Target]) -> list[str]:
    """Raise Refusal if a tree has an older release than its image's base. Return notes on unreadable bases.

    The older one may need fixes that were dropped since.
    """
    moving = [target for target in targets if target.image.base not in ("", target.tree.name)]
    return list(filter(None, in_parallel(_compare_releases, moving)))


def _compare_releases(target: Target) -> str:
    image, tree = target.image, target.tree
    for each in target.series:
        package = each.package
        try:
            old = target.with_series(each).tree.open(package)[0].version
            new = tree.open(package)[0].version
        except PatchkitError as error:
            return f"cannot tell whether {image.name} is downgraded: {error}"
        with suppress(InvalidVersion):
            if _is_older(Version(new), Version(old)):
                message = f"this would take {package.name} from {old} back to {new}"
                hint = "it may need fixes that were dropped since; --allow-downgrade moves the base even so"
                raise Refusal(message, where=tree.name, hint=hint)
    return ""


def _is_older(new: Version, old: Version) -> bool:
    """Tell whether `new` surely is. A local version is its release plus commits that nothing counts."""
    if new.local is None:
        return new < old
    if not old.is_devrelease or old.pre or not any(old.release):
        return Version(new.public) < Version(old.public)
    # 1.2.2.dev24 is 24 commits after 1.2.1, and 1.3.0.dev5 is after some 1.2.
    last = max(index for index, number in enumerate(old.release) if number)
    return new.release < (*old.release[:last], old.release[last] - 1)
