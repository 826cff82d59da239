"""Moving to a new base: the pin moves, and what that base has is dropped."""

import os
from dataclasses import replace
from pathlib import Path

from ..config import Settings, with_base
from ..errors import PatchkitError, own_errors
from ..oci.reference import LocalReference, is_image
from ..patch.listing import without_patches
from ..system import edits, files
from ..trees import Tree, TreeLike
from ..trees.image import ImageTree, refuse_own_build
from .judge import BumpCheck, bump_check, review_step
from .planning import REMOVE_OVERRIDE, SeriesLike, meet, unjudged_packages

_REBUILD = "Rebuild the image with `patchkit build`, and update the override with `patchkit override`."


@own_errors()
def upgrade(
    settings: Settings,
    tree: TreeLike | None = None,
    *,
    series: SeriesLike | None = None,
    upstream: files.StrPath | None = None,
    dry_run: bool = False,
) -> BumpCheck:
    """`bump_check`, then make `tree` the settings' base and drop the patches that are `contained`."""
    every, opened = meet(settings.series() if series is None else series, settings.tree(tree))
    elsewhere = [
        each.package.name
        for each in every
        if each.folder.resolve() != settings.folders.get(each.package.name, each.folder).resolve()
    ]
    if left_out := unjudged_packages(every) + elsewhere:
        message = f"the base cannot move while the settings' series for {', '.join(left_out)} is not checked"
        raise PatchkitError(message, hint="leave out --package and --patches")
    if any(each.package.hosts_only for each in every):
        raise PatchkitError(
            "hosts have no one base to move to", hint="once all are upgraded, `patchkit drop` the patches"
        )
    changes = {} if tree is None else _move_pin(settings, opened)
    report = bump_check(every, opened, upstream=upstream)
    for each in every:
        own = [patch for patch in report.patches if patch.package == each.package.name]
        changes |= without_patches(each, [patch.name for patch in own if patch.verdict == "contained"])
    diff = edits.commit(changes, dry_run=dry_run)
    review = review_step(report.patches)
    if report.drop_override:
        next_step = f"No patch is left. {REMOVE_OVERRIDE}"
    elif review:
        next_step = f"{review[0]} Then rebuild."
    elif diff:
        next_step = _REBUILD if isinstance(opened, ImageTree) else "Rebuild."
    else:
        next_step = "The base and the series are up to date."
    return replace(report, ok=not review, next_step=next_step, diff=diff)


def _move_pin(settings: Settings, tree: Tree) -> dict[Path, bytes | None]:
    if not settings.path or not settings.base:
        return {}
    if not isinstance(tree, ImageTree):
        if is_image(settings.base):
            message = "--write needs the new base image: the pinned one may still need what this tree has"
            raise PatchkitError(
                message, where=tree.name, hint="give atmosphere:PATH, daemonset: or the image"
            )
        pin = tree.name if ":" in tree.name else _seen_from(settings.path, Path(tree.name))
    elif isinstance(tree.reference, LocalReference):
        pin = str(tree.reference._replace(path=Path(_seen_from(settings.path, tree.reference.path))))
    else:
        pin = tree.pinned()
    for image in tree.images() if isinstance(tree, ImageTree) else ():
        refuse_own_build(image)
    changes: dict[Path, bytes | None] = {settings.path: with_base(settings.path, pin)}
    for name in ("Containerfile", "Dockerfile"):
        if (path := settings.path.with_name(name)).is_file() and "@sha256:" in settings.base:
            changes[path] = path.read_bytes().replace(settings.base.encode(), pin.encode())
    return changes


def _seen_from(settings_file: Path, path: Path) -> str:
    return str(path) if path.is_absolute() else os.path.relpath(path, settings_file.parent)
