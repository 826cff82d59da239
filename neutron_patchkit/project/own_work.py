"""Signs that a tree has a patch only because we put it there."""

from itertools import islice
from pathlib import Path

from ..fs import outputs
from ..patch.entry_points import FILE_NAME
from ..patch.model import Series
from ..trees import Tree
from ..trees.base import Installed
from ..trees.folder import Folder


def is_overlay(every: list[Series], tree: Tree) -> bool:
    """Whether the tree is our `overlay`'s output, where we wrote it or elsewhere."""
    copies = [(each, tree.open(each.package)[0]) for each in every if each.patches]
    if any(isinstance(copy, Folder) and _is_recorded(each, copy) for each, copy in copies):
        return True
    return bool(copies) and all(_has_only_touched_files(each, copy) for each, copy in copies)


def _is_recorded(series: Series, copy: Folder) -> bool:
    files = copy.read(series.paths)
    return any(outputs.is_output(Path(copy.site, path), file.data) for path, file in files.items())


def _has_only_touched_files(series: Series, copy: Installed) -> bool:
    paths = series.paths
    is_released = any(set(copy.listing(folder)) != {FILE_NAME} for folder in copy.metadata_folders)
    return not (copy.version and is_released) and paths.issuperset(islice(copy.names(), len(paths) + 1))
