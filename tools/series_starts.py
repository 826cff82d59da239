"""Print neutron_patchkit/project/series_starts.txt, given a clone of openstack/releases."""

import io
import subprocess
import sys
import tarfile
from collections import defaultdict

import yaml

from neutron_patchkit.project.series_names import SERIES, major_minor
from neutron_patchkit.trees.metadata import normalized

KINDS = ("service", "library", "client-library", "horizon-plugin", "other")


def main(clone):
    folders = [f"deliverables/{name.split()[-1].lower()}" for name in SERIES]
    archive = subprocess.run(
        ["git", "-C", clone, "archive", "HEAD", *folders], check=True, capture_output=True
    )
    projects = defaultdict(dict)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        for member in (each for each in tar if each.name.endswith(".yaml")):
            folder, _, name = member.name.removesuffix(".yaml").rpartition("/")
            projects[name][folders.index(folder)] = yaml.load(tar.extractfile(member), yaml.CSafeLoader)
    print(
        "# Made by tools/series_starts.py. A project's names, its first version in each series from Ussuri on"
    )
    print("# (- for none), and the first version whose series is not known.")
    for name, cycles in sorted(projects.items()):
        if cycles[max(cycles)].get("type") in KINDS and (versions := starts(cycles)):
            names = {name, *other_names(cycles[max(cycles)])}
            print(",".join(sorted(set(map(normalized, names)))), *versions)


def other_names(deliverable):
    """Return what its distribution is called, such as openstack-placement."""
    first, *others = deliverable["repository-settings"].values()
    return (
        [] if others or not first else [first[key] for key in ("pypi-name", "tarball-base") if key in first]
    )


def starts(cycles):
    """Return one row's versions, given the deliverable's file in each series."""
    row, end, last = [], None, (-1, 0)
    for index in range(len(SERIES)):
        cycle = cycles.get(index, {})
        has_own_major = cycle.get("release-model") == "cycle-with-rc"
        tags = [str(each["version"]) for each in cycle.get("releases") or ()]
        numbers = [major_minor(tag) for tag in tags if "-" not in tag]  # 2024.1-eom is no version
        numbers = [each for each in numbers if each and each > last]
        if not numbers and has_own_major and end and index == len(SERIES) - 1:
            numbers = [end]  # still in development
        row.append(min(numbers, default=None))
        if numbers:
            last = max(numbers)
            end = (last[0] + 1, 0) if has_own_major else (last[0], last[1] + 1)
    return end and [f"{each[0]}.{each[1]}".removesuffix(".0") if each else "-" for each in (*row, end)]


if __name__ == "__main__":
    main(*sys.argv[1:])
