"""Which of a patch's files are installed, and so what an overlay owes each."""

import re
from fnmatch import fnmatchcase

from ..errors import PatchkitError
from .declarations import is_packaging
from .model import Commit, FileDiff, Package

COMPILED_SOURCES = (
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu"),
    *(".pyx", ".pxd", ".pxi", ".rs", ".go", ".f", ".f90"),
)
_SHAPES_INSTALLATION = re.compile(
    r"(?:etc|bin)/|(?:src/)?[^/]*\.egg-info/(?:entry_points|requires)\.txt$"
    r"|(?:setup\.(?:py|cfg)|pyproject\.toml|requirements\.(?:txt|in)|(?:hatch|pdm)_build\.py"
    r"|requirements/(?:base|default|main|install|runtime|prod\w*)\.(?:txt|in))$"
    r"|(?:.*/)?(?:meson\.build|CMakeLists\.txt|Cargo\.(?:toml|lock))$"
)
# These names only settle what a tree cannot: a checkout has them too, and so may a careless neighbour.
_FOR_DEVELOPERS = re.compile(
    r"(?i:docs?|api-ref|api-guide|releasenotes|news|changelog(?:\.d)?|changes|specs|examples?|tests?|testing"
    r"|benchmarks?|tools|devstack|vagrant|playbooks|roles|rally-jobs|zuul\.d|ci|gate|debian)/"
    r"|\.|[^/]*\.(?:md|rst)$"
    r"|(?:README|CHANGE|NEWS|HISTORY|AUTHORS|CONTRIBUT|HACKING|LICEN[CS]E|COPYING|NOTICE|TODO)[^/]*$"
    r"|(?:noxfile|conftest|tests?|test_\w*)\.py$"
)


def is_test(path: str) -> bool:
    """Tell whether the path is under a `tests` folder.

    Narrow on purpose: `testing/` or `test.py` may be code that runs in production.
    """
    return "/tests/" in path


def top_of(path: str) -> str:
    """Return the top-level package or module that an installed path belongs to."""
    return path.partition("/")[0].removesuffix(".py")


def is_migration(path: str) -> bool:
    return (
        path.endswith(".py")
        and not is_test(path)
        and bool(re.search(r"migrat.*/versions/|/migrations/", path))
    )


def is_excluded(path: str, package: Package) -> bool:
    return any(fnmatchcase(path, glob + "*" if glob.endswith("/") else glob) for glob in package.exclude)


def is_for_developers(path: str) -> bool:
    """Tell whether custom keeps this path of a repository out of the installation."""
    return bool(_FOR_DEVELOPERS.match(path))


def shapes_installation(path: str) -> bool:
    """Tell whether this path of a repository is packaging metadata, configuration or a compiled source."""
    is_built = _SHAPES_INSTALLATION.match(path) or path.endswith(COMPILED_SOURCES)
    return bool(is_built) and not is_for_developers(path)


def can_skip(path: str, package: Package) -> bool:
    is_left_out = path.startswith(f"{package.name}/")
    return is_left_out or not shapes_installation(path) or is_excluded(path, package)


def sort_diffs(message: str, diffs: list[FileDiff], package: Package, where: object) -> Commit:
    inside_package = re.compile(rf"((?:src/|lib/)?)({re.escape(package.name)}(?:/.*|\.py))", re.S)
    inside, outside, root = [], [], ""
    for diff in diffs:
        found = {path: inside_package.match(path) for path in diff.paths if not is_excluded(path, package)}
        installed = {path: match[2] for path, match in found.items() if match}
        if not installed or (diff.is_copy and diff.new_path not in installed):
            outside.append(diff)
            continue
        unsupported = diff.unsupported or (
            "" if len(installed) == len(diff.paths) else "a move across its edge"
        )
        if unsupported:
            hint = "rebuild the patch without it, or name the file in the settings' `exclude`"
            message = f"{diff.path}: {unsupported} is not supported inside the package"
            raise PatchkitError(message, where=f"{where}:{diff.patch_line}", hint=hint)
        root = diff.path.removesuffix(installed[diff.path])
        inside.append(
            diff._replace(
                old_path=installed.get(diff.old_path or ""), new_path=installed.get(diff.new_path or "")
            )
        )
    packaging = tuple(diff for diff in outside if is_packaging(diff) and not is_excluded(diff.path, package))
    return Commit(message, tuple(inside), tuple(outside), root, packaging=packaging)


def _never_runs(path: str) -> bool:
    return is_test(path) or ("/newsfragments/" in path and not path.endswith(".py"))


def runtime_diffs(commit: Commit) -> list[FileDiff]:
    """Return the diffs without tests and news fragments, unless there is nothing else."""
    return [diff for diff in commit.diffs if not all(map(_never_runs, diff.paths))] or list(commit.diffs)
