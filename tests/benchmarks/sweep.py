"""Look for wrong drops: judge commits against their own parent, and against releases from before them.

Each `contained` is listed, to be read. It can be right, as when the commit undoes a later regression.
"""

import argparse
import ast
import random
import re
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from neutron_patchkit import PatchkitError, open_tree
from neutron_patchkit.patch.model import Package, Series
from neutron_patchkit.patch.scope import is_test
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.project.judging import files_for
from neutron_patchkit.upstream.repository import Repository
from neutron_patchkit.verdict.series import judge_series

RELEASES_EACH = 3
NEWEST_RELEASES = 25
opened = cache(Repository)
warnings.simplefilter("ignore")


@cache
def release(clone, tag, package):
    return open_tree(f"git+{clone}@{tag}").open(package)[0]


def draw(repository, package, since, seed):
    """Yield each commit in random order, with a few earlier releases that have no backport of it."""
    git, rng = repository.git, random.Random(seed)
    listing = git("tag", "--sort=creatordate", "--format=%(refname:short) %(creatordate:unix)")
    tags = [(tag, int(date)) for tag, date in re.findall(r"^(\d+\.\d+\.\d+) (\d+)$", listing, re.M)]
    held = cache(lambda tag: set(re.findall(r"Change-Id: (I\w{40})", git("log", "--format=%B", tag))))
    log = git("log", "--no-merges", "-z", f"--since={since}", "--format=%H %ct %B", "HEAD", "--", package)
    commits = [record.split(" ", 2) for record in log.split("\0") if record]
    for commit, date, message in rng.sample(commits, len(commits)):
        earlier = [tag for tag, made in tags if made < int(date)][-NEWEST_RELEASES:]
        change_ids = re.findall(r"Change-Id: (I\w{40})", message)
        drawn = rng.sample(earlier, min(RELEASES_EACH, len(earlier)))
        yield commit, [tag for tag in drawn if held(tag).isdisjoint(change_ids)]


def code_of(file):
    """Return the module's syntax tree without its docstrings, as text. This shares nothing with the proof."""
    try:
        tree = ast.parse(file.data if file else "")
    except SyntaxError:
        return file.data
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree)


def judge(options, row):
    commit, tags = row
    repository, package = opened(options.clone), Package(options.package)
    try:
        patch = parse_patch(repository.export(commit), SeriesLine("x"), Path("x"), package)
        old, new = (repository.files(at, "", sorted(patch.paths)) for at in (f"{commit}^", commit))
    except PatchkitError:
        return []
    modules = [path for path in patch.paths if path.endswith(".py") and not is_test(path)]
    if all(code_of(old.get(path)) == code_of(new.get(path)) for path in modules):
        return []
    series = Series(package, Path(), (patch,))
    bases = {"parent": old} | {tag: files_for(series, release(options.clone, tag, package)) for tag in tags}
    return [
        (
            commit[:10],
            name,
            judge_series(series, files)[0].verdict,
            judge_series(series, files, ancestor_of=lambda _: old)[0].verdict,
        )
        for name, files in bases.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--commits", type=int, default=1500)
    parser.add_argument("--since", default="2019-01-01")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    drawn = draw(Repository(options.clone), options.package, options.since, options.seed)
    rows = [row for _, row in zip(range(options.commits), drawn, strict=False)]
    with ProcessPoolExecutor() as pool:
        pairs = [pair for part in pool.map(partial(judge, options), rows, chunksize=20) for pair in part]
    print(f"{len(pairs)} pairs")
    for column, name in ((2, "patch alone"), (3, "given old base")):
        print(f"  {name:14}", dict(Counter(pair[column] for pair in pairs).most_common()))
    print("to be read (commit, base, patch alone, given old base):")
    for pair in pairs:
        if "contained" in pair[2:]:
            print(" ", *pair)


if __name__ == "__main__":
    main()
