"""How often a verdict agrees with git history, beside `git apply -R`.

The default rows are fixes and release tags of openstack/neutron. With --derive, rows are drawn from any
Gerrit project's clone. Either way a label says only whether the tag's history holds the fix's Change-Id.
"""

import argparse
import csv
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import neutron_patchkit as kit
from neutron_patchkit.project.judging import verdicts_of
from neutron_patchkit.project.targets import targets_of
from neutron_patchkit.upstream.repository import Repository
from tests.support import write


def derive(repository, count, seed):
    git, rng = repository.git, random.Random(seed)
    finals = [tag for tag in git("tag", "--sort=-v:refname").split() if re.fullmatch(r"\d\d\.\d+\.\d+", tag)]
    tags = [tag for tag in finals if int(tag[:2]) > int(finals[0][:2]) - 7]
    held = {tag: set(re.findall(r"Change-Id: (I\w{40})", git("log", "--format=%B", tag))) for tag in tags}
    log = git(
        "log", "--no-merges", "-z", "--format=%H %B", "-i", "--grep=Closes-Bug", f"{tags[-1]}..{tags[0]}"
    )
    fixes = re.findall(r"(?:^|\0)(\w{40}) (?!Revert)[^\0]*Change-Id: (I\w{40})", log)
    for commit, change in rng.sample(fixes, min(count // 2, len(fixes))):
        for label in (True, False):
            if options := [tag for tag in tags if (change in held[tag]) == label]:
                yield commit, rng.choice(options), "yes" if label else "no"


def reverse_applies(series, tree, folder):
    runtime = [path for path in series.paths if "/tests/" not in path]
    write(
        folder / "tree",
        {
            ".keep": "",
            **{path: file.data for path, file in tree.open(series.package)[0].read(runtime).items()},
        },
    )
    command = [
        "git",
        "apply",
        "-R",
        "--check",
        "--exclude=*/tests/*",
        f"--include={series.package.name}/*",
        series.patches[0].path,
    ]
    return subprocess.run(command, cwd=folder / "tree", capture_output=True).returncode == 0


def judge(options, row):
    commit, tag, label = row
    with tempfile.TemporaryDirectory() as folder:
        patches = write(Path(folder, "patches"), {"fix.patch": Repository(options.clone).export(commit)})
        try:
            series, tree = (
                kit.load_series(patches, options.package),
                kit.open_tree(f"git+{options.clone}@{tag}"),
            )
        except kit.PatchkitError:
            return None
        if (
            not any(path.endswith(".py") and "/tests/" not in path for path in series.paths)
            and options.derive
        ):
            return None
        files = kit.bump_check(series, tree).patches[0].verdict
        parent = partial(kit.open_tree, f"git+{options.clone}@{commit}^")
        (given_base,) = verdicts_of(targets_of(series, tree)[0].stacks(series, earlier=[parent]))
        start = time.perf_counter()
        history = (
            files
            if options.files_only
            else kit.bump_check(series, tree, upstream=options.clone).patches[0].verdict
        )
        return (
            commit[:10],
            tag,
            label,
            files,
            history,
            time.perf_counter() - start,
            reverse_applies(series, tree, Path(folder)),
            given_base.verdict,
        )


def report(results):
    for label in ("yes", "no"):
        rows = [row for row in results if row[2] == label]
        print(f"\n{len(rows)} rows labelled {label}; git apply -R says yes to {sum(row[6] for row in rows)}")
        for column, name in ((3, "patch alone"), (7, "given old base"), (4, "with history")):
            print(f"  {name:14}", dict(Counter(row[column] for row in rows).most_common()))
    right = sum((row[4] == "contained") == (row[2] == "yes") for row in results)
    seconds = sorted(row[5] for row in results)
    print(f"\nwith history, right about `contained`: {right} of {len(results)}")
    print(f"one verdict: median {statistics.median(seconds):.2f} s, slowest {seconds[-1]:.2f} s")
    print("\ndisagreements (commit, tag, label, patch alone, with history, given old base):")
    for row in results:
        if (
            (row[4] != "contained")
            if row[2] == "yes"
            else {"contained", "likely-contained"} & {*row[3:5], row[7]}
        ):
            print(" ", *row[:5], row[7])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--derive", type=int, metavar="ROWS")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--files-only", action="store_true")
    options = parser.parse_args()
    if options.derive:
        rows = list(derive(Repository(options.clone), options.derive, options.seed))
    else:
        lines = Path(__file__).with_name("containment-neutron.tsv").read_text().splitlines()
        rows = [row for row in csv.reader(lines, delimiter="\t") if row[-1] in ("yes", "no")]
    with ProcessPoolExecutor() as pool:
        report(list(filter(None, pool.map(partial(judge, options), rows, chunksize=10))))


if __name__ == "__main__":
    main()
