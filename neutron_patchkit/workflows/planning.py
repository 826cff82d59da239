"""A series meets a tree, and gives a ChangeSet."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import or_

from ..errors import PatchkitError, own_errors
from ..patch.changeset import ChangeSet
from ..project.dropping import Dropping
from ..project.needed import still_needed
from ..project.targets import SeriesLike, Target, listed, targets_of
from ..shipping.plan import plan_copy
from ..trees import TreeLike


def remove_override(selector: str) -> str:
    """Return the advice for one image that needs no patch. Without `--only`, the others would lose theirs."""
    command = shlex.join(["patchkit", "override", "--remove", *["--only", selector] * bool(selector)])
    return f"Remove the image override rather than ship an unmodified image: `{command}`."


def free_images(names: Iterable[str]) -> str:
    """Return the advice for these images of a project, which need no patch."""
    images = ", ".join(dict.fromkeys(names))
    return (
        f"No patch is needed in {images}: `patchkit override --tag TAG --inventory DIR` removes the override."
    )


@own_errors()
def plan(series: SeriesLike, tree: TreeLike, *, platform: str = "") -> ChangeSet:
    """Apply the series to the tree's files, in memory. Raises ApplyError with every hunk that fails."""
    return plan_target(targets_of(listed(series), tree)[0], platform)


def plan_target(target: Target, platform: str) -> ChangeSet:
    every, tree, settings = target.series, target.tree, target.settings
    if not platform and any(each.patches for each in every):
        tree.refuse_absent_platforms()
    plans = []
    for whole in every:
        each, notes = still_needed(whole, target, platform)
        plans.append(ChangeSet(tree.name, notes=(*whole.notes, *notes)))
        if not each.patches:
            continue
        beside = [other for other in every if other is not whole]
        first, *others = (
            plan_copy(each, copy, beside=beside) for copy in tree.open_for(each.package, platform)
        )
        if any((other.files, other.site) != (first.files, first.site) for other in others):
            raise PatchkitError(
                "the platforms need different overlays", where=tree.name, hint="choose one with --platform"
            )
        plans.append(replace(first, base=tree.name))
    if len({each.site for each in plans if each.files}) > 1:
        raise PatchkitError(
            "the packages are in different folders", where=tree.name, hint="choose one with --package"
        )
    changes = reduce(or_, plans)
    dropping = Dropping(settings, every)
    if changes.files or not dropping.ends_override(every[0]):
        return changes
    return replace(changes, drop_override=True, selector=dropping.selector(every[0]))
