"""Telling a tree from a source, as the last argument of `add`."""

import os
import re
import zipfile

from ..trees.archive import SUFFIXES, zip_errors
from .sources import is_in_upstream

_PATCH_SUFFIXES = (".patch", ".diff", ".base64", ".mbox", ".diff.zip")


def is_tree(argument: str) -> bool:
    """Tell whether an argument that follows a source is the base. A folder always is."""
    if os.path.isfile(argument):
        return argument.endswith(SUFFIXES) and not _is_zipped_patch(argument)
    if os.path.isdir(argument):
        return True
    return not (
        is_in_upstream(argument) or re.match("https?://", argument) or argument.endswith(_PATCH_SUFFIXES)
    )


def _is_zipped_patch(path: str) -> bool:
    if not zipfile.is_zipfile(path):
        return path.endswith(_PATCH_SUFFIXES)
    with zip_errors(path), zipfile.ZipFile(path) as archive:
        return all(name.endswith(_PATCH_SUFFIXES) for name in archive.namelist())
