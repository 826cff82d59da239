"""How often a merge is what upstream's own backport is, beside `git merge-file` and wiggle.

A row is a fix and its backport, where git conflicts in runtime code. The backport's parent is the base, and
the files that conflict are compared. The default rows are openstack/neutron's. With --derive, they are drawn
from any Gerrit project's clone.
"""

import argparse
import ast
import os
import random
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import neutron_patchkit as kit
from neutron_patchkit.backport import search
from neutron_patchkit.patch.model import decode
from neutron_patchkit.upstream.repository import Repository
from tests.support import write


def shape(text):
    """The syntax tree without docstrings, and with a module's or a class's members in no order."""
    tree = ast.parse(text)
    for node in reversed(list(ast.walk(tree))):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
        if isinstance(node, ast.Module | ast.ClassDef):
            node.body.sort(key=ast.dump)
    return ast.dump(tree)


def is_same(ours, theirs):
    try:
        return shape(ours) == shape(theirs)
    except SyntaxError:
        return False


def by_program(command, old, new, base):
    with tempfile.TemporaryDirectory() as folder:
        write(folder, {"base": base, "old": old, "new": new})
        done = subprocess.run([*command, "base", "old", "new"], cwd=folder, capture_output=True)
    return None if done.returncode else decode(done.stdout)


by_git = partial(by_program, ["git", "merge-file", "-p"])
by_wiggle = partial(by_program, ["wiggle", "--merge", "--words", "--quiet"])


def conflicts(repository, package, fix, backport):
    """The old, new, base and backported text of each runtime module in which git conflicts."""
    changed = repository.git("diff", "--name-only", "--diff-filter=M", f"{fix}^", fix, "--", package).split()
    paths = [path for path in changed if path.endswith(".py") and "/tests/" not in path]
    sides = [repository.files(commit, "", paths) for commit in (f"{fix}^", fix, f"{backport}^", backport)]
    texts = {p: [decode(side[p].data) for side in sides] for p in paths if all(p in side for side in sides)}
    return {path: four for path, four in texts.items() if by_git(*four[:3]) is None}


def by_patchkit(options, fix, backport):
    """The files as `add --accept` and `plan` leave them, or None if it refuses."""
    package = kit.Package(options.package, exclude=("etc/*", "bin/*", "*.txt", "setup.*", "*.toml"))
    with tempfile.TemporaryDirectory() as folder:
        patches, tree = (
            write(Path(folder, "patches"), {"series": ""}),
            kit.open_tree(f"git+{options.clone}@{backport}^"),
        )
        settings = {"upstream": options.clone, "exact": True, "accept": True}
        os.chdir(folder)
        try:
            kit.add_patch(kit.load_series(patches, package), fix, tree, **settings)
            return {
                path: decode(file.data)
                for path, file in kit.plan(kit.load_series(patches, package), tree).written.items()
            }
        except kit.PatchkitError:
            return None
        finally:
            os.chdir("/")


def outcome(merged, files):
    if merged is None or None in merged.values():
        return "conflict"
    is_right = all(is_same(merged.get(path, base), answer) for path, (_, _, base, answer) in files.items())
    return "same" if is_right else "differs"


def measure(options, row):
    search.SECONDS = 0  # prerequisites would only be named in the refusal
    files = conflicts(Repository(options.clone), options.package, *row)
    if not files:
        return None
    peers = {"git merge-file": by_git, "wiggle": by_wiggle}
    merges = {name: {path: peer(*four[:3]) for path, four in files.items()} for name, peer in peers.items()}
    merges["patchkit"] = by_patchkit(options, *row)
    return {name: outcome(merged, files) for name, merged in merges.items()}


def derive(repository, count, seed):
    """Each fix since 2020 with one of its backports."""
    log = repository.git("log", "--branches", "--tags", "--since=2020", "--no-merges", "-z", "--format=%H %B")
    picks = (
        [*re.findall(r"cherry picked from commit (\w{40})", record)[:1], record[:40]]
        for record in log.split("\0")
    )
    rows = [pair for pair in picks if len(pair) == 2]
    random.Random(seed).shuffle(rows)
    return [row for row in list(dict(rows).items())[:count] if repository.resolve(row[0])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--derive", type=int, metavar="FIXES")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lines = Path(__file__).with_name("backports-neutron.tsv").read_text().splitlines()[1:]
    rows = (
        derive(Repository(options.clone), options.derive, options.seed)
        if options.derive
        else map(str.split, lines)
    )
    with ProcessPoolExecutor() as pool:
        results = list(filter(None, pool.map(partial(measure, options), rows, chunksize=10)))
    print(len(results), "rows")
    for name in results[0]:
        counts = Counter(result[name] for result in results)
        share = counts["differs"] / max(counts["same"] + counts["differs"], 1)
        print(
            f"{name:15} same {counts['same'] / len(results):.1%}; of its merges {share:.1%} differ",
            dict(counts),
        )


if __name__ == "__main__":
    main()
