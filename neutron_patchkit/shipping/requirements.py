"""Whether a tree has what a series newly requires."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING

from ..patch.declarations import declarations
from ..patch.model import Patch
from ..patch.problems import Problem
from ..trees import metadata
from ..trees.base import SITE_FOLDERS, Installed

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_PYTHON_MINORS = range(8, 20)
_MACHINES = ("x86_64", "aarch64", "ppc64le", "s390x", "riscv64")


def check_requirements(patches: Iterable[Patch], copy: Installed) -> tuple[list[str], list[Problem]]:
    """Return a note for each new requirement that cannot be checked, and a problem for each unmet one."""
    required: dict[str, tuple[str, int, str]] = {}
    for patch in patches:
        for diff in (diff for commit in patch.commits for diff in commit.packaging):
            found = declarations(diff)
            for text in found.unrequired:
                required.pop(text, None)
            added = (text for text in found.required if text not in found.unrequired)
            required |= dict.fromkeys(added, (str(patch.path), diff.patch_line, diff.path))
    notes, problems = [], []
    for text, place in required.items():
        requirement = _parsed(text)
        if requirement is None:
            problems.append(Problem(*place, "not-shippable", f"cannot check `{text}` against the base"))
        elif not _can_apply(requirement, copy):
            continue
        elif _is_alone(copy):
            notes.append(f"{place[0]} requires {text}, which is not checked: {copy.name} holds one package")
        elif lack := _lack(requirement, copy):
            problems.append(Problem(*place, "unmet", f"it requires {text}, and {lack}"))
        elif requirement.extras:
            notes.append(f"{place[0]} requires {text}, whose extras are not checked")
    return notes, problems


def _parsed(text: str) -> "Requirement | None":
    from packaging.requirements import InvalidRequirement, Requirement

    with suppress(InvalidRequirement):
        requirement = Requirement(text)
        return None if requirement.url else requirement
    return None


def _can_apply(requirement: "Requirement", copy: Installed) -> bool:
    """Tell whether its marker can hold on the tree. What the tree does not tell is tried every way."""
    if not requirement.marker:
        return True
    python = re.search(r"/python3\.(\d+)", copy.site)
    return any(
        requirement.marker.evaluate(
            {
                "python_version": f"3.{minor}",
                "python_full_version": f"3.{minor}.{micro}",
                "platform_machine": machine,
            }
        )
        for minor, micro, machine in product(
            [int(python[1])] if python else _PYTHON_MINORS, (0, 99), _MACHINES
        )
    )


def _is_alone(copy: Installed) -> bool:
    """Tell whether this is a wheel or a checkout, beside which nothing is installed."""
    others = set(filter(metadata.project_of, copy.listing(""))).difference(copy.metadata_folders)
    return not others and not copy.site.endswith(SITE_FOLDERS)


def _lack(requirement: "Requirement", copy: Installed) -> str:
    """Return how the tree falls short of the requirement. Empty if it meets it."""
    from packaging.version import InvalidVersion, Version

    project = metadata.normalized(requirement.name)
    versions = [copy.version_in(name) for name in copy.listing("") if metadata.project_of(name) == project]
    if not versions:
        return f"the base has no {requirement.name}"
    for version in versions if requirement.specifier else ():
        with suppress(InvalidVersion):
            if requirement.specifier.contains(Version(version), prereleases=True):
                continue
        return f"the base has {requirement.name} {version or 'of an unknown version'}"
    return ""
