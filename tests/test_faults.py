"""The machine misbehaves, or the input is huge. Runs are real processes, with caps on memory and time."""

import gzip
import os
import resource
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from neutron_patchkit import limits
from neutron_patchkit.fs import cache, edits, files
from tests.support import FIX, NEW, OLD, PACKAGE, PATCHKIT, Repo, diff, project, snapshot, write
from tests.support.images import SITE, layout, push, tar, venv_layer
from tests.support.servers import Reply, wait_until


def start(*arguments, file_size=resource.RLIM_INFINITY, **environment):
    def caps():
        resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "preexec_fn": caps}
    return subprocess.Popen(
        [*PATCHKIT, *arguments], env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}, **options
    )


def finish(process, code):
    out, err = process.communicate(timeout=60)
    assert process.returncode == code and "Traceback" not in err, err
    return out + err


@pytest.fixture(autouse=True)
def series():
    project(base=write("tree", PACKAGE))


@pytest.mark.parametrize(
    "command",
    [
        "overlay -o out",
        "overlay -o out.tar",
        "build oci:i:base -t oci:out:x",
        "build oci:i:base -t oci-archive:out.tar",
    ],
)
def test_a_full_disk_leaves_nothing_half_written(command):
    layout("i")
    before = snapshot(".")
    assert "too large" in finish(start(*command.split(), file_size=100), 2)
    assert snapshot(".") == before


def test_edits_are_all_or_nothing(monkeypatch):
    before, replacing = snapshot(write(".", {"a": "1", "b": "2", "c": "3"})), files.replacing
    monkeypatch.setattr(
        files, "replacing", lambda path, **options: replacing(path / "x" if path.name == "c" else path)
    )
    with pytest.raises(OSError):
        edits.commit({Path("a"): b"x", Path("b"): None, Path("new/n"): b"", Path("c"): b"y"}, dry_run=False)
    assert snapshot(".") == before and not Path("new").exists()


def test_ctrl_c_ends_a_stalled_pull_at_once(repository, registry, proxy):
    base = push(layout("i"), f"{repository}/base:1").replace(registry, proxy.host)
    proxy.spoil(
        "blobs",
        lambda reply: (
            Reply(200, reply.body, cut_at=9, stall=120 * reply.body.startswith(b"\x1f"))
            if reply.body[0] == 31
            else reply
        ),
        times=9,
    )
    process = start("overlay", base, "-o", "out", PATCHKIT_TIMEOUT="120")
    wait_until(lambda: len(proxy.seen("blobs")) == 2)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in finish(process, 130) and not Path("out").exists()
    proxy.spoil("nothing", None)
    finish(start("overlay", base, "-o", "out"), 0)


def test_runs_can_share_the_cache(repository):
    base = push(layout("i", venv_layer({**PACKAGE, "pkg/big": os.urandom(8 << 20)})), f"{repository}/base:1")
    processes = [start("build", base, "-t", f"oci:out:{number}") for number in range(4)]
    assert len({finish(process, 0).partition("@")[2] for process in processes}) == 1
    assert Path("out/index.json").read_text().count("ref.name") == 4


def test_a_home_that_cannot_be_written_costs_only_the_cache(repository):
    base = push(layout("i"), f"{repository}/base:1")
    finish(start("overlay", base, "-o", "out", XDG_CACHE_HOME="", HOME="/proc/nowhere"), 0)
    assert Path("out/pkg/conf.py").read_text() == NEW


def test_missing_programs_are_named():
    repo = Repo("repo", PACKAGE)
    assert "git was not found" in finish(start("bump-check", repo.tree("master"), PATH="/nowhere"), 2)
    assert "git was not found" in finish(start("bump-check", "--upstream", "repo", PATH="/nowhere"), 0)
    assert "kubectl was not found" in finish(start("verify", PATH="/nowhere"), 2)


def grow(path, size=1 << 33):
    os.truncate(path, size)
    return "tree"


def zip_bomb():
    with zipfile.ZipFile("x.whl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("pkg/conf.py", bytes(limits.FILE_BYTES + 1))
    return "x.whl"


def layer_bomb():
    header = tarfile.TarInfo(f"{SITE}/bomb")
    header.size = 1 << 40
    return layout("i", header.tobuf(), pack=gzip.compress)


def nested_indexes():
    import hashlib
    import json

    image, index = layout("i"), json.loads(Path("i/index.json").read_text())
    for _ in range(limits.INDEX_NESTING + 1):
        data = json.dumps(index).encode()
        name = hashlib.sha256(data).hexdigest()
        write("i/blobs/sha256", {name: data})
        index["manifests"][0] |= {"digest": f"sha256:{name}", "size": len(data)}
    write("i", {"index.json": json.dumps(index)})
    return image


TOO_BIG = {
    "patch": lambda: grow("patches/fix.patch"),
    "series": lambda: grow("patches/series"),
    "file": lambda: grow("tree/pkg/conf.py"),
    "manifest": lambda: (layout("i"), grow("i/index.json"))[0],
    "wheel member": zip_bomb,
    "layer": layer_bomb,
    "path": lambda: layout("i", tar({"a/" * 3000 + "x": ""})),
    "nesting": nested_indexes,
}


@pytest.mark.parametrize("what", TOO_BIG)
def test_input_past_a_limit_is_refused(what):
    assert "limit" in finish(start("overlay", TOO_BIG[what](), "-o", "out"), 2)


@pytest.mark.parametrize("command", [["overlay", "-o", "out"], ["bump-check"]])
def test_a_large_file_of_equal_lines_does_not_blow_up(command):
    text = "x = 1\n" * 200_000
    project(
        {"x.patch": diff(text[:60], text[:30] + "y = 2\n" + text[:30]).replace("@@ -3,", "@@ -900000,")},
        base="tree",
    )
    write("tree", {"pkg/conf.py": text})
    assert "pkg/conf.py" in finish(start(*command), 1)


def test_the_cache_evicts_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 2500)
    paths = [cache.entry("blobs", name) for name in "abc"]
    for age, path in enumerate(paths):
        with cache.storing(path) as stream:
            stream.write(bytes(1000))
        os.utime(path, (age, age))
    assert [path.exists() for path in paths] == [False, True, True]


def test_a_plain_overlay_imports_nothing_slow():
    project({"fix.patch": FIX}, base=write("tree", {**PACKAGE, "pkg/conf.py": OLD}))
    imported = {
        line.split()[-1]
        for line in finish(start("overlay", "-o", "out", PYTHONPROFILEIMPORTTIME="1"), 0).splitlines()
    }
    assert "unidiff" in imported and not imported & {
        "git",
        "requests",
        "yaml",
        "pypi_simple",
        "tarfile",
        "tqdm",
    }
