"""Seeded comparisons with git, GNU patch and quilt."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

import neutron_patchkit as kit
from tests.support import Repo, need, sh, snapshot, write

LINES = [
    b"a\n",
    b"b\n",
    b"\n",
    b"    pass\n",
    b"-- \n",
    b"--- x\n",
    b"+++ y\n",
    b"@@ -1 +1 @@\n",
    b"\xe9\xff\n",
    b"c\r\n",
]
LINES += [b"From here\n", b"\\ slash\n", b"\x0c\n", b"def f():\n", b"diff --git a b\n", b"\t\n", b"x\ry\n"]
NAMES = ["pkg/a.in", "pkg/b c.in", "pkg/sub/d.txt", "pkg/\u00e9.in", 'pkg/q"t.in', "pkg/sub/deep/e.in"]


def line(rng):
    return rng.choice(LINES) if rng.random() < 0.6 else b"line %d\n" % rng.randrange(1000)


def edited(rng, data, edits=3):
    lines = data.splitlines(True)
    for _ in range(rng.randint(1, edits)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 2)] = [line(rng) for _ in range(rng.randint(0, 3))]
    text = b"".join(lines)
    return text.removesuffix(b"\n") if rng.random() < 0.1 else text


def result_of(tree="tree"):
    changes = kit.plan(kit.load_series("patches", "pkg"), tree)
    files = snapshot(tree) | {path: file and file.data for path, file in changes.files.items()}
    return {path: data for path, data in files.items() if data is not None}, changes


@pytest.mark.parametrize("seed", range(12))
def test_a_history_replays_to_gits_bytes(seed):
    rng = random.Random(seed)
    start = {name: b"".join(line(rng) for _ in range(rng.randint(0, 40))) for name in NAMES[:4]}
    repo = Repo("repo", {"pkg/__init__.py": "", **start})
    shutil.copytree("repo/pkg", "tree/pkg")
    for number in range(12):
        files = snapshot("repo")
        change = {"pkg/__init__.py": f"version = {number}\n"}
        for name in rng.sample(NAMES, 2):
            free = [other for other in NAMES if other not in files and other not in change and other != name]
            action = rng.random()
            if name in files and action < 0.3 and free:
                change |= {free[0]: edited(rng, files[name], 1), name: None if action < 0.2 else files[name]}
            elif name in files and action < 0.4:
                change[name] = None
            elif name in files and action < 0.5:
                (repo.path / name).chmod(0o755)
            else:
                change[name] = edited(rng, files.get(name, b""))
        repo.commit(change, "Change\n\n--- a/quoted\n+++ b/quoted\n@@ -1 +1 @@\n-x\n+y")
    options = rng.choice(
        [["-M"], ["-C", "--find-copies-harder"], ["--no-renames", "-U1"], ["-U0"], ["--attach"]]
    )
    repo.git("format-patch", *options, "-12", "-o", Path("patches").absolute())
    files, changes = result_of()
    assert files == snapshot("repo")
    assert all(
        (repo.path / path).stat().st_mode & 0o100 == file.mode & 0o100
        for path, file in changes.written.items()
    )


@pytest.mark.parametrize("seed", range(6))
def test_whatever_we_apply_gnu_patch_applies_to_the_same_bytes(seed):
    need("patch", "diff")
    rng, applied = random.Random(seed), 0
    for _ in range(80):
        old = b"".join(line(rng) for _ in range(rng.randint(1, 30))) * rng.choice([1, 1, 2])
        write(".", {"a/pkg/f.in": old, "b/pkg/f.in": edited(rng, old), "tree/pkg/f.in": edited(rng, old, 2)})
        command = ["diff", f"-U{rng.randint(1, 3)}", "a/pkg/f.in", "b/pkg/f.in"]
        write("patches", {"x.patch": subprocess.run(command, capture_output=True).stdout})
        try:
            ours, _ = result_of()
        except kit.PatchkitError:
            continue
        applied += 1
        sh(
            "patch",
            "-p1",
            "--fuzz=0",
            "--binary",
            "--force",
            "--no-backup-if-mismatch",
            "-i",
            "../patches/x.patch",
            cwd="tree",
        )
        assert ours == snapshot("tree")
    assert applied > 15


def test_a_series_that_quilt_wrote_gives_quilts_bytes():
    need("quilt")
    write("tree", {"pkg/__init__.py": "", "pkg/a.py": "1\n2\n3\n", "pkg/gone.py": "x\n"})
    shutil.copytree("tree", "work")
    steps = [
        ("one.patch", "-p1", {"pkg/a.py": "1\n22\n3\n", "pkg/gone.py": None}),
        ("sub/two.diff", "-p0", {"pkg/n.py": "4"}),
    ]
    for name, level, files in steps:
        sh("quilt", "--quiltrc=-", "new", level, name, cwd="work")
        sh("quilt", "--quiltrc=-", "add", *files, cwd="work")
        write("work", files)
        sh("quilt", "--quiltrc=-", "refresh", cwd="work")
    shutil.move("work/patches", "patches")
    assert result_of()[0] == {f"pkg/{name}": data for name, data in snapshot("work/pkg").items()}
