"""How many fixes of the next series land with --accept and prerequisites, beside `git cherry-pick`."""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter

import neutron_patchkit as kit
from neutron_patchkit.backport import search
from neutron_patchkit.patch.scope import is_test
from neutron_patchkit.upstream.history import own_names
from neutron_patchkit.upstream.log import Log
from neutron_patchkit.upstream.repository import Repository
from tests.support import sh, write

MOST_PREREQUISITES = 5


def lacking_fixes(repository, package, base, following):
    """Yield each commit that closes a bug and changes runtime code, unless the base has it by any name."""
    in_base = Log(repository, base)
    options = ("--no-merges", "--full-history", "-i", "--grep=Closes-Bug", "--name-only", "--format=%x00%H")
    for record in repository.git("log", *options, f"{base}..{following}", "--", package).split("\0")[1:]:
        commit, *paths = record.split()
        is_runtime = any(path.endswith(".py") and not is_test(path) for path in paths)
        if is_runtime and not in_base.named(own_names(repository, [commit])):
            yield commit, base


def git_conflicts(commit, base):
    """Return the files that `git cherry-pick` leaves in conflict."""
    sh("git", "-C", "work", "reset", "--quiet", "--hard", base)
    subprocess.run(["git", "-C", "work", "cherry-pick", "--no-commit", commit], capture_output=True)
    return sh("git", "-C", "work", "diff", "--name-only", "--diff-filter=U").split()


def landing(options, commit, base):
    """Return whether the fix lands, and how or why not."""
    shutil.rmtree("patches", ignore_errors=True)
    package = kit.Package(options.package, exclude=tuple(options.exclude))
    empty = kit.load_series(write("patches", {"series": ""}), package)
    tree = f"git+{options.clone}@{base}"
    try:
        added = kit.add_patch(
            empty,
            commit,
            tree,
            upstream=options.clone,
            exact=options.exact,
            accept=True,
            with_prerequisites=True,
        )
    except kit.PatchkitError as error:
        if options.verbose:
            print(error.message[-1200:])
        return False, f"refused: {type(error).__name__}"
    count = len(added.patches) - 1
    if count > MOST_PREREQUISITES:
        return False, f"needs more than {MOST_PREREQUISITES} prerequisites"
    is_itself = (
        kit.load_series("patches", package).patches[-1].commits[0].message.startswith(f"From {commit}")
    )
    return True, f"lands with {count} prerequisites" + ("" if is_itself else ", as upstream's backport")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--releases", nargs="+", default=["23.0.0", "24.0.0", "25.0.0", "26.0.0", "27.0.0"])
    parser.add_argument("--exclude", nargs="*", default=["etc/*", "bin/*", "*.txt", "setup.*", "*.toml"])
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=search.SECONDS, help="the bound of each search")
    parser.add_argument("--exact", action="store_true", help="take none of upstream's backports")
    parser.add_argument("--verbose", action="store_true")
    options, counts, shares = parser.parse_args(), Counter(), Counter()
    search.SECONDS, repository = options.seconds, Repository(options.clone)
    pairs = zip(options.releases, options.releases[1:], strict=False)
    fixes = [fix for pair in pairs for fix in lacking_fixes(repository, options.package, *pair)]
    sample = random.Random(options.seed).sample(fixes, min(options.sample, len(fixes)))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sh("git", "clone", "-q", "--shared", "--no-checkout", options.clone, "work")
        for commit, base in sorted(sample, key=lambda fix: fix[1]):
            start = time.monotonic()
            lands, how = landing(options, commit, base)
            if options.verbose or not lands:
                print(f"{commit[:10]} on {base}: {how} ({time.monotonic() - start:.1f} s)", flush=True)
            conflicts = git_conflicts(commit, base)
            counts[how] += 1
            shares["patchkit"] += lands
            shares["git cherry-pick"] += not conflicts
            shares["git cherry-pick, counting only conflicts in runtime code"] += not any(
                path.startswith(f"{options.package}/") and not is_test(path) for path in conflicts
            )
    print(f"{len(sample)} of {len(fixes)} fixes:")
    for name, count in [*shares.items(), *sorted(counts.items())]:
        print(f"{count:5} {count / len(sample):4.0%} {name}")


if __name__ == "__main__":
    main()
