"""Timing contestants in turn, so that a busy moment hits them all."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

PATCHKIT = str(Path(sys.executable).with_name("patchkit"))


def command(*words, ok=(0,), **options):
    def run():
        done = subprocess.run([str(word) for word in words], capture_output=True, **options)
        assert done.returncode in ok, (words, done.stdout[-2000:], done.stderr[-2000:])

    return run


def shell(script):
    return command("bash", "-ec", script)


def cold():
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)


def fresh_runner():
    """Leave only what the pipelines carry from job to job."""
    for folder in Path(os.environ["XDG_CACHE_HOME"]).glob("neutron-patchkit/*"):
        if folder.name != "notes":
            shutil.rmtree(folder)


def race(title, contestants, runs=7):
    """Print each median, and its ratio to the first. A contestant is a function, or (set-up, function)."""
    times = {name: [] for name in contestants}
    for _ in range(runs):
        for name, entry in contestants.items():
            prepare, work = entry if isinstance(entry, tuple) else (lambda: None, entry)
            prepare()
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(values) for name, values in times.items()}
    first = next(iter(medians.values()))
    print(f"\n{title}")
    for name, median in medians.items():
        print(f"  {name:44}{median * 1000:9.0f} ms {median / first:7.2f}x", flush=True)


def peak_megabytes(*arguments):
    """Measured by the command itself: a child's ru_maxrss starts at its parent's."""
    script = "import sys; from neutron_patchkit.cli import main; main(sys.argv[1:]); "
    script += "print(open('/proc/self/status').read())"
    status = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    ).stdout
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024
