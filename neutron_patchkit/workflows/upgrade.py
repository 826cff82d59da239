"""Moving to a new base: the pin moves, and what that base has is dropped."""

from dataclasses import replace
from pathlib import Path

from .. import limits
from ..errors import PatchkitError, own_errors
from ..fs import files
from ..oci.reference import is_image
from ..project.dropping import Dropping
from ..project.editing import editing
from ..project.model import Settings
from ..project.own_work import is_overlay
from ..project.settings import with_bases
from ..project.targets import SeriesLike, listed
from ..trees import Tree, TreeLike
from ..trees.image import ImageTree
from .judge import BumpCheck, judge, review_step
from .planning import REMOVE_OVERRIDE, meet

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
    with editing(listed(settings.series() if series is None else series)) as editor:
        every, opened = meet(editor.series, settings.tree(tree))
        if left_out := Dropping(every).unjudged_packages(every[0]):
            message = (
                f"the base cannot move while the settings' series for {', '.join(left_out)} is not checked"
            )
            raise PatchkitError(message, hint="leave out --package and --patches")
        if any(each.package.hosts_only for each in every):
            hint = "once all are upgraded, `patchkit drop` the patches"
            raise PatchkitError("hosts have no one base to move to", hint=hint)
        changes = {} if tree is None else _move_pin(settings, opened)
        report, dropping = judge(every, opened, upstream)
        if is_overlay(every, opened):
            hint = "give the release or image that the vendor ships"
            raise PatchkitError("this is an overlay, not a base", where=opened.name, hint=hint)
        diff = editor.save(changes | dropping.edits(), dry_run=dry_run)
    review = review_step(report.patches)
    if report.drop_override:
        next_step = f"No patch is left. {REMOVE_OVERRIDE}"
    elif review:
        next_step = f"{review[0]} Then rebuild."
    elif diff:
        next_step = _REBUILD if isinstance(opened, ImageTree) else "Rebuild."
    else:
        next_step = "The base and the series are up to date."
    return replace(
        report, ok=not review, next_step=next_step, diff=diff, notes=(*report.notes, *editor.notes)
    )


def _move_pin(settings: Settings, tree: Tree) -> dict[Path, bytes | None]:
    if not settings.path or not settings.base:
        return {}
    if is_image(settings.base) and not isinstance(tree, ImageTree):
        message = "--write needs the new base image: the pinned one may still need what this tree has"
        raise PatchkitError(message, where=tree.name, hint="give atmosphere:PATH, daemonset: or the image")
    pin = tree.pin(settings.path.parent)
    changes: dict[Path, bytes | None] = {
        settings.path: with_bases(settings.path, {settings.image().name: pin})
    }
    for name in ("Containerfile", "Dockerfile"):
        if (path := settings.path.with_name(name)).is_file() and "@sha256:" in settings.base:
            changes[path] = files.read_bytes(path, limits.DOCUMENT_BYTES).replace(
                settings.base.encode(), pin.encode()
            )
    return changes
