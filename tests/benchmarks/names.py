"""The check for missing names, on real history: its false alarms, and its misses."""

import argparse
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import neutron_patchkit as kit
from neutron_patchkit.patch.apply import apply_series
from neutron_patchkit.patch.model import File
from neutron_patchkit.patch.scope import is_test
from neutron_patchkit.shipping.runnable import new_faults
from neutron_patchkit.syntax.faults import module_name
from neutron_patchkit.trees.folder import Folder
from tests.support import sh, write

IMPORT = """
import importlib, os, sys
for name in sys.argv[1:]:
    if not os.fork():
        try: importlib.import_module(name)
        except BaseException as error:
            print("fails", name, type(error).__name__, str(error)[:150], flush=True)
        os._exit(0)
    os.wait()
"""


def site_copy(options):
    """Return a site-packages of hard links to the venv's, so that files can be replaced in it."""
    sh("cp", "-al", next(Path(options.venv).glob("lib/python*/site-packages")), "site")
    return Path("site").absolute()


def replace_files(site, files):
    for path in map(Path, files):
        for compiled in (site / path.parent).glob(f"__pycache__/{path.stem}.*"):
            compiled.unlink()
    write(site, {path: None for path in files if (site / path).exists()})
    write(site, {path: file.data for path, file in files.items() if file})


def own_parents(options):
    """Check each commit on its own parent, beside the venv's libraries if one is given."""
    site = site_copy(options) if options.venv else Path("site").absolute()
    shutil.rmtree(site / options.package, ignore_errors=True)
    site.mkdir(exist_ok=True)
    git = ("git", f"--git-dir={options.clone}", f"--work-tree={site}")
    os.environ["GIT_INDEX_FILE"] = os.path.abspath("index")
    runtime = (f"{options.package}/*.py", f":!{options.package}/tests")
    commits = sh(*git, "rev-list", "--no-merges", f"-{options.count}", options.range, "--", *runtime).split()
    alarms = 0
    for commit in commits:
        sh(*git, "restore", f"--source={commit}^", "--staged", "--worktree", "--", options.package, cwd=site)
        paths = sh(*git, "diff", "--name-only", "--no-renames", f"{commit}^", commit, "--", *runtime).split()
        copy = Folder(kit.Package(options.package), "site", site, site)
        shown = {
            path: subprocess.run([*git, "show", f"{commit}:{path}"], capture_output=True) for path in paths
        }
        changed = {path: None if done.returncode else File(done.stdout) for path, done in shown.items()}
        faults = new_faults(copy.read(paths), changed, copy)
        alarms += bool(faults)
        for fault in faults[:3]:
            print(commit[:10], fault, flush=True)
    print(f"{alarms} alarms on {len(commits)} commits")


def import_errors(options, site, paths):
    modules = [module_name(path) for path in paths if (site / path).exists()]
    # -S leaves out the venv's own site-packages.
    python = (f"{options.venv}/bin/python", "-Sc", IMPORT, *modules)
    lines = sh(*python, env={**os.environ, "PYTHONPATH": str(site)}).splitlines()
    return {
        line
        for line in lines
        if re.match(r"fails \S+ (Name|Import|ModuleNotFound|Attribute|Type)Error", line)
    }


def later_fixes(options):
    """Put each later commit that applies onto the venv's release, and label it by importing its modules."""
    site, tally = site_copy(options), Counter()
    git = ("git", f"--git-dir={options.clone}")
    runtime = (f"{options.package}/*.py", f":!{options.package}/tests")
    commits = sh(
        *git, "rev-list", "--no-merges", f"--grep={options.grep}", options.range, "--", *runtime
    ).split()
    random.Random(options.seed).shuffle(commits)
    for commit in commits:
        text = sh(*git, "diff", f"{commit}^", commit, "--", *runtime)
        write("patches", {"series": "x.patch\n", "x.patch": text})
        try:
            series = kit.load_series("patches", options.package)
            copy = Folder(series.package, "site", site, site)
            base = copy.read(series.paths)
            after, problems = apply_series(series, base)
        except kit.PatchkitError:
            continue
        if problems:
            continue
        changed = {path: after.get(path) for path in series.paths}
        faults = [fault for fault in new_faults(base, changed, copy) if not is_test(fault.path)]
        replace_files(site, changed)
        errors = import_errors(options, site, changed)
        replace_files(site, {path: base.get(path) for path in changed})
        errors -= import_errors(options, site, base) if errors else set()
        label = f"{'fails to import' if errors else 'imports'}, {'refused' if faults else 'passed'}"
        tally[label] += 1
        if errors or faults:
            print(
                tally.total(),
                commit[:10],
                label,
                *faults[:1],
                *([] if faults else sorted(errors)[:1]),
                flush=True,
            )
        if tally.total() == options.count:
            break
    print(dict(tally))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["own-parents", "later-fixes"])
    parser.add_argument("clone", type=os.path.abspath, help="a git directory")
    parser.add_argument("range", help="the commits to draw from")
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--venv", type=os.path.abspath, help="has a release, on the same disk as TMPDIR")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--grep", default="-Bug", help="what the message of a fix has")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.job == "later-fixes" and not options.venv:
        parser.error("later-fixes needs --venv")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
        (own_parents if options.job == "own-parents" else later_fixes)(options)


if __name__ == "__main__":
    main()
