"""A cloud's upgrade by one series: five images of real wheels, with 25 real upstream fixes."""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path

import tomlkit
import yaml

import neutron_patchkit as kit
from tests.benchmarks.timing import PATCHKIT, cold
from tests.support import servers, sh, snapshot, write
from tests.support.clouds import collection
from tests.support.images import SITE, installed, layout, pull, push, venv_layer

OLD, NEW = "2024.2", "2025.1"
LIBRARY = "oslo_messaging"
# The release that each series came out with.
VERSIONS = {
    "neutron": {OLD: "25.0.0", NEW: "26.0.0"},
    "cinder": {OLD: "25.0.0", NEW: "26.0.0"},
    "octavia": {OLD: "15.0.0", NEW: "16.0.0"},
    "ironic": {OLD: "26.1.0", NEW: "29.0.0"},
    "glance": {OLD: "29.0.0", NEW: "30.0.0"},
    LIBRARY: {OLD: "14.9.0", NEW: "16.1.0"},
}
SERVICES = [name for name in VERSIONS if name != LIBRARY]
FIXES = 25
OVERRIDES = "inventory/group_vars/all/images.yml"


def patchkit(*arguments, ok=(0,), show=True):
    done = subprocess.run([PATCHKIT, *map(str, arguments)], capture_output=True, text=True)
    if show:
        print(f"\n$ patchkit {' '.join(map(str, arguments))}\n{done.stderr}{done.stdout}", end="", flush=True)
    assert done.returncode in ok, done.stdout + done.stderr
    return done


def wheel(work, package, series):
    """Return the files of a release on the index."""
    folder = work / "wheels" / f"{package}-{series}"
    wanted = f"{package}=={VERSIONS[package][series]}"
    if not folder.exists():
        sh(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "-d", folder, wanted)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def publish(work, host, series):
    """Push each service's image, with the library in a layer that all share. Returns their collection."""
    shared, keys = venv_layer(wheel(work, LIBRARY, series)), {}
    for name in SERVICES:
        source = layout(work / f"{name}-{series}", shared, installed(wheel(work, name, series)))
        base = push(source, f"{host}/vendor/{name}:{series}")
        keys |= {f"{name}_api": base, f"{name}_db_sync": base}
    return collection(work / f"atmosphere-{series}", keys)


def candidates(clone, package, seed):
    """Return, shuffled, the old series' later commits that close a bug and touch runtime code."""
    runtime = (f"{package}/*.py", f":!{package}/tests")
    span = f"{VERSIONS[package][OLD]}..{OLD}-eol"
    log = ("log", "--no-merges", "--format=%H", "-i", "--grep=^Closes-Bug", span, "--", *runtime)
    commits = sorted(sh("git", "-C", clone, *log).split())
    random.Random(seed).shuffle(commits)
    return [(package, commit) for commit in commits]


def share_library(clones):
    """Edit the settings as their comment says, and point `upstream` at the clones."""
    document = tomlkit.parse(Path("pyproject.toml").read_text())
    settings = document["tool"]["neutron-patchkit"]
    for name in SERVICES:
        settings["images"][name]["packages"].append(LIBRARY)
        settings["packages"][name]["upstream"] = str(clones[name])
    table = f'[tool.neutron-patchkit.packages.{LIBRARY}]\nupstream = "{clones[LIBRARY]}"\n'
    write(".", {"pyproject.toml": tomlkit.dumps(document) + table, f"patches/{LIBRARY}/series": ""})


def add_fixes(clones, seed):
    """Take one fix of each project in turn, passing over those that `add` refuses."""
    rounds = zip_longest(*(candidates(clones[package], package, seed) for package in VERSIONS))
    tried = Counter()
    for package, commit in (each for row in rounds for each in row if each):
        done = patchkit("add", commit, "--package", package, ok=(0, 1, 2), show=False)
        tried[done.returncode] += 1
        if done.returncode:
            print(f"not added: {package} {commit[:10]}: {done.stderr.strip()}")
        if tried[0] == FIXES:
            return tried.total()
    raise AssertionError(f"only {tried[0]} fixes could be added")


def carried():
    """Return the text of each patch in a series, by package and name."""
    return {
        (package, name): Path("patches", package, name).read_text()
        for package in VERSIONS
        for name in Path("patches", package, "series").read_text().split()
    }


def timed(*arguments, **options):
    start = time.perf_counter()
    return patchkit(*arguments, **options), time.perf_counter() - start


def upgrade(new, stuck, show):
    """Run the three commands, and return their times. A person's part is to drop what is `stuck`."""
    _, judging = timed("bump-check", new, "--write", ok=(0, 1), show=show)
    for package, name in stuck:
        patchkit("drop", name, "--package", package, show=show)
    _, building = timed("build", "--push", NEW, show=show)
    _, pinning = timed("override", "--tag", NEW, "--inventory", "inventory", show=show)
    return judging, building, pinning


def listed_for_review(new):
    """Run `bump-check --write`, and return the names of the patches that it leaves to a person."""
    report = json.loads(patchkit("bump-check", new, "--write", "--json", ok=(0, 1), show=False).stdout)
    return {patch["name"] for patch in report["patches"] if patch["action"] == "review"}


def unsettled():
    """Return the patches that are not simply needed on their bases."""
    return sorted(
        {
            (series.package.name, patch.name)
            for image in kit.load_settings().images
            for series in image.series()
            for patch in kit.bump_check(series, image.tree()).patches
            if patch.verdict != "needed"
        }
    )


def check_dropped(clones, patches):
    """Each patch that went must have its Change-Id in the new release's history."""
    for (package, name), text in patches.items():
        change = re.search(r"^Change-Id: (\w+)", text, re.M)[1]
        assert sh("git", "-C", clones[package], "log", "-1", f"--grep={change}", VERSIONS[package][NEW]), name


def check_deployed(work):
    """Each image in the inventory must hold what `git apply` makes of the new wheels and the series."""
    overrides = yaml.safe_load(Path(OVERRIDES).read_text())["atmosphere_image_overrides"]
    patches = carried()
    for service in SERVICES:
        before = wheel(work, service, NEW) | wheel(work, LIBRARY, NEW)
        folder = write(tempfile.mkdtemp(dir=work), before)
        for (package, _), text in patches.items():
            if package in (service, LIBRARY):
                scope = (f"--exclude={package}/tests/*", f"--include={package}/*")
                sh("git", "apply", *scope, input=text.encode(), cwd=folder)
        changed = {path: data for path, data in snapshot(folder).items() if before.get(path) != data}
        assert (f"{service}_api" in overrides) == bool(changed), service
        if changed:
            layer = pull(re.sub(rf":{NEW}@", "@", overrides[f"{service}_api"]))[2]
            assert all(layer[f"{SITE}/{path}"][1] == data for path, data in changed.items()), service


def fresh_copy(work):
    os.chdir(shutil.copytree(work / "project", Path(tempfile.mkdtemp(dir=work), "project")))


def measure(work, host, clones, options):
    os.chdir(work)
    old, new = publish(work, host, OLD), publish(work, host, NEW)
    os.chdir(
        write(
            work / "project",
            {OVERRIDES: "atmosphere_image_overrides:\n  nova_api: nova:1\n", "inventory/hosts": "ctl1\n"},
        )
    )
    patchkit("init", old, "--only", *SERVICES, "--registry", f"{host}/ops")
    share_library(clones)
    tried = add_fixes(clones, options.seed)
    patchkit("build", "--push", OLD)
    patchkit("override", "--tag", OLD, "--inventory", "inventory")
    before = carried()

    fresh_copy(work)
    listed, stuck, runs = listed_for_review(new), unsettled(), []
    for run in range(options.runs):
        fresh_copy(work)
        cold()
        runs.append(upgrade(new, stuck, show=run == 0))
    after = carried()
    dropped = {key: text for key, text in before.items() if key not in after and key not in stuck}
    check_dropped(clones, dropped)
    check_deployed(work)

    merged = sum(text != before[key] for key, text in after.items())
    print(f"\n{len(before)} fixes of {tried} tried: {dict(Counter(package for package, _ in before))}")
    print(f"dropped {len(dropped)}, kept {len(after) - merged}, merged {merged}, unsettled {len(stuck)}")
    print(f"listed as needing a person: {len(listed)}")
    for name, times in zip(("bump-check", "build", "override"), zip(*runs, strict=True), strict=True):
        print(f"{name:12}{statistics.median(times):6.1f} s")
    print(f"{'all three':12}{statistics.median(map(sum, runs)):6.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs=len(VERSIONS), type=Path, metavar="CLONE", help=", ".join(VERSIONS))
    parser.add_argument("--seed", type=int, default=1, help="picks the fixes")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    clones = {package: clone.absolute() for package, clone in zip(VERSIONS, options.clones, strict=True)}
    with tempfile.TemporaryDirectory() as work, servers.registry(Path(work, "registry")) as host:
        os.environ["XDG_CACHE_HOME"] = f"{work}/cache"
        measure(Path(work), host, clones, options)


if __name__ == "__main__":
    main()
