"""`add` beside `git cherry-pick`, on fixes that do not apply to the previous series."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import neutron_patchkit as kit
from neutron_patchkit.upstream.repository import Repository
from tests.support import sh, write


def git(*arguments):
    return subprocess.run(["git", "-C", "work", *arguments], capture_output=True, text=True).stdout.split()


def cherry_pick(commit, package):
    """The package's changed files, or None if one of them conflicts."""
    git("reset", "--hard")
    git("cherry-pick", "--no-commit", commit)
    if git("diff", "--name-only", "--diff-filter=U", "--", package):
        return None
    paths = [Path("work", name) for name in git("diff", "--name-only", "--no-renames", "HEAD", "--", package)]
    return {str(path.relative_to("work")): path.read_bytes() if path.exists() else None for path in paths}


def outcome(options, commit, base):
    shutil.rmtree("patches", ignore_errors=True)
    package, tree = (
        kit.Package(options.package, exclude=("etc/*", "bin/*", "*.txt", "setup.*", "*.toml")),
        f"git+{options.clone}@{base}",
    )
    empty = kit.load_series(write("patches", {"series": ""}), package)
    try:
        added = kit.add_patch(empty, commit, tree, upstream=options.clone, exact=True)
    except kit.PatchkitError as error:
        ours, detail = (
            None,
            "named dependencies" if "depends on" in error.message else error.message.split("\n")[0][-40:],
        )
    else:
        if not added.adapted:
            return None
        ours = {
            path: file and file.data
            for path, file in kit.plan(kit.load_series("patches", package), tree).files.items()
        }
    theirs = cherry_pick(commit, options.package)
    if ours is None:
        if "already has" in detail or (theirs is not None and not theirs):
            return None
        return (
            f"both conflict; {detail}"
            if theirs is None
            else f"ONLY GIT MERGES {commit[:10]} onto {base}: {detail}"
        )
    return "both merge, to the same bytes" if ours == theirs else f"DIFFERENT {commit[:10]} onto {base}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--releases", nargs="+", default=["23.0.0", "24.0.0", "25.0.0", "26.0.0", "27.0.0"])
    options, counts = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sh("git", "clone", "-q", "--shared", "--no-checkout", options.clone, "work")
        for base, following in zip(options.releases, options.releases[1:], strict=False):
            git("checkout", "--force", base)
            fixes = ("--no-merges", "-i", "--grep=Closes-Bug", f"{base}..{following}", "--", options.package)
            counts.update(
                outcome(options, commit, base)
                for commit in Repository(options.clone).git("rev-list", *fixes).split()
            )
    print(
        f"{counts.pop(None, 0)} fixes apply as they are, or are in the base; of the other {counts.total()}:"
    )
    for name, count in counts.most_common():
        print(f"{count:5} {name}")


if __name__ == "__main__":
    main()
