"""Replay real series, and compare the bytes with git's and with dpkg-source's."""

import argparse
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import neutron_patchkit as kit
from neutron_patchkit.upstream.repository import Repository
from tests.support import sh, snapshot, write


def unpack(clone, revision, package, folder):
    Repository(clone).git("archive", f"--output={Path('archive.tar').absolute()}", revision, package)
    Path(folder).mkdir()
    sh("tar", "-xf", "archive.tar", "-C", folder)


def export_series(clone, revisions, package):
    """Write the range as patches/, and its start as tree/. Returns the number of patches."""
    unpack(clone, revisions.partition("..")[0], package, "tree")
    names = (
        Repository(clone)
        .git("format-patch", "-o", os.path.abspath("patches"), revisions, "--", package)
        .split()
    )
    write("patches", {"series": "".join(f"{Path(name).name}\n" for name in names)})
    return len(names)


def compare(series, start, result):
    changes, name = kit.plan(series, start), series.package.name
    write(start, {path: file and file.data for path, file in changes.files.items()})
    same = snapshot(f"{start}/{name}") == snapshot(f"{result}/{name}")
    print(
        f"{len(series.patches)} patches, {len(changes.files)} files:",
        "the same bytes" if same else "DIFFERENT",
    )
    return same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "source", type=os.path.abspath, help="a clone, or the .dsc that `apt-get source` fetched"
    )
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--range", default="25.0.0..25.2.2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not options.source.endswith(".dsc"):
            export_series(options.source, options.range, options.package)
            unpack(options.source, options.range.partition("..")[2], options.package, "result")
            return compare(kit.load_series("patches", options.package), "tree", "result")
        sh("dpkg-source", "--no-check", "--skip-patches", "-x", options.source, "tree")
        sh("dpkg-source", "--no-check", "-x", options.source, "result")
        shutil.copytree("tree/debian/patches", "patches")
        whole = kit.load_series("patches", options.package)
        outside = tuple(diff.path for _, commit in whole.commits() for diff in commit.outside)
        inside = tuple(patch for patch in whole.patches if patch.paths)
        return compare(
            replace(whole, patches=inside, package=kit.Package(options.package, exclude=outside)),
            "tree",
            "result",
        )


if __name__ == "__main__":
    raise SystemExit(not main())
