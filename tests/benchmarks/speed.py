"""Every command, beside its fastest peer. The images need root, debootstrap, umoci, crane and buildah."""

import argparse
import compileall
import itertools
import json
import os
import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import neutron_patchkit as kit
from tests.support import FIX, NEW, PACKAGE, ROOT, diff, real_base, servers, sh, venv, wheel, write
from tests.support.images import SITE, layout, push, skopeo, venv_layer

from .replay import export_series
from .slow_link import slow_link
from .timing import PATCHKIT, cold, command, fresh_runner, peak_megabytes, race, shell

OURS = ("--patches", ROOT / "patches", "--package", "neutron")
HAPROXY = ROOT / "patches/haproxy-nbthread-2.patch"
FILE = "neutron/common/metadata.py"
EPOCHS = itertools.count(1_700_000_000)


def folders(options):
    count = export_series(options.clone, options.range, options.package)
    ours = ("--patches", "patches", "--package", options.package)

    def fresh():
        shutil.rmtree("work", ignore_errors=True)
        Path("out.tar").unlink(missing_ok=True)
        sh("cp", "-al", "tree", "work")

    def library():
        kit.write_overlay(kit.plan(kit.load_series("patches", options.package), "tree"), "out.tar")

    contestants = {
        "patchkit overlay": command(PATCHKIT, "overlay", "tree", *ours, "-o", "out.tar"),
        "quilt push -a": shell("cd work; QUILT_PATCHES=../patches quilt --quiltrc=- push -aq --fuzz=0"),
        "git apply": shell("cd work; git apply ../patches/*.patch"),
        "the library": library,
        "a patch loop": shell("cd work; for p in ../patches/*.patch; do patch -s -p1 -F0 -i $p; done"),
    }
    entries = {name: (fresh, work) for name, work in contestants.items()}
    first = (lambda: (fresh(), cold()), contestants["patchkit overlay"])
    race(f"{count} patches onto a folder", {"patchkit overlay, the first time": first, **entries})
    race(
        f"Verdicts on those {count} patches",
        {
            "patchkit bump-check, all needed": command(PATCHKIT, "bump-check", "tree", *ours, ok=(0, 1)),
            "patchkit bump-check, all contained": command(PATCHKIT, "bump-check", "work", *ours, ok=(1,)),
            "a git apply -R loop": shell(
                "cd work; for p in ../patches/*.patch; do git apply -R --check $p || :; done"
            ),
        },
        runs=3,
    )
    write(".", {"one/fix.patch": FIX, **{f"small/{path}": text for path, text in PACKAGE.items()}})
    uses = "import argparse, dataclasses, hashlib, pathlib, shutil, signal, typing, unidiff"
    race(
        "One patch onto a folder",
        {
            "patchkit overlay": command(
                PATCHKIT, "overlay", "small", "--patches", "one", "--package", "pkg", "-o", "o"
            ),
            "an interpreter that only imports": command(sys.executable, "-c", uses),
            "the library": lambda: kit.write_overlay(kit.plan(kit.load_series("one", "pkg"), "small"), "o"),
        },
        runs=25,
    )


def releases(options):
    def table():
        return kit.releases(kit.load_series(ROOT / "patches", "neutron"), since="25.0.0")

    versions = " ".join(row.version for row in table().releases)
    fetch = f"{sys.executable} -m pip download -q --no-deps --no-cache-dir --ignore-requires-python"
    fetch += " -d $v neutron==$v"
    check = f"{sys.executable} -m zipfile -e $v/*.whl $v; git -C $v apply -R --check {HAPROXY} || :"
    check = (
        f"(cd $v; unzip -q *.whl {FILE}; git apply -R --check {HAPROXY} || :)"
        if shutil.which("unzip")
        else check
    )
    run = command(PATCHKIT, "releases", "--since", "25.0.0", *OURS)
    peer = shell(f"rm -rf wheels; mkdir wheels; cd wheels; for v in {versions}; do {fetch}; {check}; done")
    contestants = {
        "patchkit releases, cold": (cold, run),
        "patchkit releases, warm": run,
        "the library, warm": table,
    }
    race(
        f"One patch against {len(versions.split())} releases",
        contestants | {"pip download and git apply": peer},
        runs=3,
    )

    def received():
        return sum(
            int(line.split()[1])
            for line in Path("/proc/net/dev").read_text().splitlines()[2:]
            if "lo:" not in line
        )

    cold()
    before = received()
    run()
    whole = sum(path.stat().st_size for path in Path("wheels").glob("*/*.whl"))
    print(f"  received {(received() - before) / 1e6:.1f} MB cold; the wheels are {whole / 1e6:.0f} MB")


def crane_pipeline(base, layer, member, patch, destination):
    return f"""rm -rf x; mkdir x; cd x
        crane blob {base.partition("@")[0].rpartition(":")[0]}@{layer} | tar xz --occurrence=1 {member}
        patch -s -d {SITE} -p1 -F0 -i {patch}; tar cf l.tar var
        crane append -b {base} -f l.tar -t {destination}; cd ..
        """


def manifest_of(image):
    repository, digest = image.partition("@")[0].rpartition(":")[0], image.partition("@")[2]
    return json.loads(skopeo("inspect", "--raw", "--tls-verify=false", f"docker://{repository}@{digest}"))


def cold_and_fresh(*arguments, **options):
    def run():
        # Another time gives another layer, so that each run has something to upload, as crane's has.
        environment = {**os.environ, "SOURCE_DATE_EPOCH": str(next(EPOCHS))}
        command(PATCHKIT, *arguments, env=environment, **options)()

    return {"patchkit build, cold": (cold, run), "patchkit build, a fresh runner": (fresh_runner, run)}


def race_one_image(title, base, runs=7):
    host, top = base.partition("/")[0], manifest_of(base)["layers"][-1]
    arguments = ("build", base, *OURS, "-t", f"{host}/ours:1")
    library = partial(kit.build_image, kit.load_series(ROOT / "patches", "neutron"), base, f"{host}/ours:1")
    crane = crane_pipeline(base, top["digest"], f"./{SITE}/{FILE}", HAPROXY, f"{host}/crane:1")
    race(
        f"One patch onto a layer of {top['size'] / 1e6:.0f} MB, registry to registry ({title})",
        {
            "crane blob | tar, patch, crane append": shell(crane),
            **cold_and_fresh(*arguments),
            "the library, already pushed": library,
        },
        runs,
    )


def five_images(options, runs=3):
    """Each platform of each image has its own layer of 8 MB, with the package in the middle."""
    rng, settings, loop = random.Random(0), "", ""

    def padding(folder):
        return {f"{SITE}/{folder}/{n}": rng.randbytes(8192) * 2 for n in range(500)}

    write("five", {"patches/pkg/fix.patch": FIX})
    patch = Path("five/patches/pkg/fix.patch").absolute()
    with servers.registry(Path("registry").absolute()) as host, slow_link(host) as far:
        for name in ("one", "two", "three", "four", "five"):
            layers = {each: [padding("a") | venv_layer() | padding("z")] for each in ("amd64", "arm64")}
            near = push(layout(f"five-{name}", platforms=layers), f"{host}/{name}:base")
            settings += f'[tool.neutron-patchkit.images.{name}]\nbase = "{near.replace(host, far)}"\n'
            settings += f'repository = "{far}/ours/{name}"\npackages = ["pkg"]\n'
            index = f"crane index append -t {far}/crane/{name}:1"
            for number, child in enumerate(manifest_of(near)["manifests"]):
                base, built = f"{name}:base@{child['digest']}", f"{far}/crane/{name}:1-{number}"
                layer = manifest_of(f"{host}/{base}")["layers"][-1]["digest"]
                loop += crane_pipeline(f"{far}/{base}", layer, f"{SITE}/pkg/conf.py", patch, built)
                index += f" -m {built}"
            loop += f"{index}\n"
        settings += '[tool.neutron-patchkit.packages.pkg]\npatches = "patches/pkg"\n'
        write("five", {"pyproject.toml": settings})
        race(
            "Five images of two platforms, at 100 Mbit/s and 30 ms",
            {
                "a loop of the crane pipeline": shell(loop),
                **cold_and_fresh("build", "--push", "1", cwd="five"),
            },
            runs,
        )


def images(options):
    with servers.registry(Path("registry").absolute()) as host, slow_link(host) as far:
        for order in ("name", "none"):
            base = push(real_base.make(Path(f"base-{order}").absolute(), sort=order), f"{host}/{order}:base")
            race_one_image(f"tar order: {order}", base)
            race_one_image(f"tar order: {order}, at 100 Mbit/s and 30 ms", base.replace(host, far), runs=3)
        arguments = ("build", base, *map(str, OURS), "-t", f"{host}/ours:1")
        stages = f"FROM {base} AS work\nUSER 0\n"
        stages += f"RUN sed -i '/maxconn     1024/a\\    nbthread    2' /{SITE}/{FILE}\n"
        write(
            "context",
            {"Containerfile": f"{stages}FROM {base}\nCOPY --from=work /{SITE}/{FILE} /{SITE}/{FILE}\n"},
        )
        buildah = "buildah --root $PWD/graph --runroot $PWD/run --storage-driver overlay"
        build = f"{buildah} build -q --isolation chroot --tls-verify=false -t {host}/buildah:1 context"
        build += f"; {buildah} push -q --tls-verify=false {host}/buildah:1"
        contestants = {"patchkit build, cold": (cold, command(PATCHKIT, *arguments))}
        race(
            "The same with buildah",
            contestants | {"buildah, cold": (shell(f"{buildah} rmi -af"), shell(build))},
            runs=3,
        )
        shell(f"{buildah} rmi -af; umount graph/overlay || :")()
        cold()
        print(f"  peak memory of a cold build: {peak_megabytes(*arguments)} MB")


def scaling(options):
    def patches(count, lines):
        name, text = f"s{count}-{lines}", "".join(f"value_{n} = compute({n})\n" for n in range(lines))
        for n in range(count):
            write(
                name,
                {
                    f"pkg/m{n}.py": "import os\n" + text,
                    f"fixed/pkg/m{n}.py": "import os\n" + text.replace("(50)", "(0)"),
                },
            )
            write(
                name,
                {
                    f"patches/{n:04}.patch": diff(
                        text[:3000], text[:3000].replace("(50)", "(0)"), f"pkg/m{n}.py"
                    )
                },
            )
        return lambda: (
            kit.plan(series := kit.load_series(f"{name}/patches", "pkg"), name),
            kit.bump_check(series, f"{name}/fixed"),
        )

    race(
        "Ten times the patches (plan and verdicts)",
        {"100": patches(100, 200), "1,000": patches(1000, 200)},
        runs=3,
    )
    race(
        "Ten times the file length",
        {"10,000 lines": patches(1, 10_000), "100,000": patches(1, 100_000)},
        runs=3,
    )
    write("one", {"fix.patch": FIX})
    ours, rng, builds = ("--patches", "one", "--package", "pkg"), random.Random(0), {}
    for size in (50, 500):
        padding = {f"usr/share/{n % 99}/{n}": rng.randbytes(8192) * 2 for n in range(size * 64)}
        builds[f"{size} MB"] = ("overlay", layout(f"layer{size}", venv_layer() | padding), *ours, "-o", "o")
    race(
        "Ten times the layer, cold",
        {name: (cold, command(PATCHKIT, *words)) for name, words in builds.items()},
        runs=3,
    )
    print(
        "  peak memory:", ", ".join(f"{(cold(), peak_megabytes(*words))[1]} MB" for words in builds.values())
    )
    with servers.Index() as index:
        index.files = {f"pkg-{n}.0-py3-none-any.whl": wheel(PACKAGE, f"{n}.0") for n in range(100, 300)}
        environment = {
            **os.environ,
            "PIP_INDEX_URL": f"http://{index.host}/simple",
            "PIP_CONFIG_FILE": os.devnull,
        }
        runs = {
            f"{300 - n}": (cold, command(PATCHKIT, "releases", "--since", n, *ours, env=environment))
            for n in (280, 100)
        }
        race("Ten times the releases, cold", runs, runs=3)


def write_one_file(folder, count):
    """Write a module as old/, new/ and moved/, and a fix of each function as patches/ and hunks/."""

    def function(n, limit=1, scale=2):
        body = f"    size = measure(item, {n}) * {scale}\n    note(size, {n})\n    mark(item, {n})\n"
        body += f"    if size > limit(item, {limit}):\n        return {n}\n    return size\n"
        return f"def step_{n}(item):\n{body}\n\n"

    head = "from os import abort as measure, abort as note, abort as mark, abort as limit\n\n\n"
    old, new, moved = (
        head + "".join(function(n, *how) for n in range(count)) + "END = 1\n" for how in ((), (3,), (1, 5))
    )
    hunks = [
        f"@@ -{5 + 9 * n},7 +{5 + 9 * n},7 @@\n" + diff(function(n), function(n, 3)).split("@@\n")[1]
        for n in range(count)
    ]
    top = "--- a/pkg/m.py\n+++ b/pkg/m.py\n"
    files = {f"patches/{n:04}.patch": top + hunk for n, hunk in enumerate(hunks)}
    trees = {"old/pkg/m.py": old, "new/pkg/m.py": new, "moved/pkg/m.py": moved, "new/pkg/other.py": ""}
    write(folder, {**files, **trees, "hunks/all.patch": top + "".join(hunks)})


def one_file(options):
    for series in ("patches", "hunks"):
        for words in (("bump-check", "old"), ("bump-check", "new"), ("refresh", "old"), ("refresh", "moved")):
            runs = {
                str(count): (
                    lambda count=count: (cold(), write_one_file(f"f{count}", count)),
                    command(
                        PATCHKIT, *words, "--patches", series, "--package", "pkg", cwd=f"f{count}", ok=(0, 1)
                    ),
                )
                for count in (100, 1000)
            }
            race(f"Ten times the {series} on one file: {' '.join(words)}", runs, runs=1)


def other_commands(options):
    ours, (host, _) = ("--patches", "kept", "--package", "pkg"), venv(PACKAGE)
    image = "registry.example/ours/neutron:1@sha256:" + "0" * 64
    policy = (
        "kind: PolicyException\nspec:\n  podSecurity:\n" + "  - images:\n    - registry.example/base:*\n" * 9
    )
    files = {
        "fix.patch": FIX,
        "kept/series": "",
        "e.yaml": policy,
        "inventory/group_vars/all/all.yml": "a: 1\n" * 500,
    }
    reset = partial(
        write,
        ".",
        {**files, "new/pkg/conf.py": NEW.replace("global", "globals").replace("    nbthread 2\n", "")},
    )
    run = partial(command, PATCHKIT)
    race(
        "The other commands, on small inputs",
        {
            "add": (reset, run("add", "fix.patch", host, *ours)),
            "apply": run("apply", host, *ours),
            "status": run("status", host, *ours),
            "smoke": run("smoke", host, *ours),
            "rollback": run("rollback", host, "--package", "pkg"),
            "refresh, with a merge": run("refresh", "new", *ours),
            "drop": run("drop", "fix", *ours),
            "override": run("override", image, "--inventory", "inventory"),
            "kyverno": run("kyverno", "e.yaml", "--base", "registry.example/base:1", "--repository", image),
        },
    )


def main():
    parts = {
        part.__name__: part
        for part in (folders, releases, images, five_images, scaling, one_file, other_commands)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("--package", default="neutron")
    parser.add_argument("--range", default="25.0.0..25.2.2")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "neutron_patchkit", quiet=1)
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ |= {"XDG_CACHE_HOME": f"{folder}/cache", "XDG_STATE_HOME": f"{folder}/state"}
            parts[name](options)


if __name__ == "__main__":
    main()
