"""Syntax errors, as ruff finds them. It knows every Python's grammar, and is far quicker than `compile`."""

import os
import threading
from importlib.util import decode_source

from ..documents import parse_json
from ..errors import PatchkitError
from ..fs import cache
from ..patch.model import Files
from ..runtime import process
from .faults import Fault

_MINORS = range(7, 16)
"""The Pythons that ruff knows."""
_COMPILE_ERRORS = "F404,F406,F407,F621,F622,F701,F702,F704,F706,F707,PLE0115,PLE0117,PLE0118,PLE1700,PLE2514"
_FINDING = threading.Lock()


def new_faults(old: Files, new: Files, minor: int | None) -> list[Fault]:
    """The first fault of each module in `new`, under Python 3.`minor`, unless it was broken in `old` too."""
    found = _faults(new, minor)
    before = _faults({fault.path: old[fault.path] for fault in found if fault.path in old}, minor)
    fresh = [fault for fault in found if fault.path not in {other.path for other in before}]
    # One syntax error drags others after it.
    return sorted({fault.path: fault for fault in sorted(fresh, reverse=True)}.values())


def _faults(files: Files, minor: int | None) -> list[Fault]:
    paths, faults = [path for path in files if path.endswith(".py")], []
    if not paths:
        return []
    target = _MINORS[-1] if minor is None else min(max(minor, _MINORS[0]), _MINORS[-1])
    with cache.scratch_folder() as folder:
        for number, path in enumerate(paths):
            try:
                (folder / f"{number}.py").write_bytes(decode_source(files[path].data).encode())
            except (SyntaxError, UnicodeError, LookupError) as error:
                faults.append(Fault(path, 1, f"not in its declared encoding ({type(error).__name__})"))
        options = ("--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa", "--exit-zero")
        command = ("check", *options, f"--select={_COMPILE_ERRORS}", f"--target-version=py3{target}")
        done = process.run([_program(), *command, "--output-format=json", str(folder)], check=False)
    if done.returncode:
        raise PatchkitError(f"ruff failed: {process.last_words(done)}")
    for row in parse_json(done.stdout, "ruff", list):
        path = paths[int(os.path.basename(row["filename"]).removesuffix(".py"))]
        faults.append(Fault(path, row["location"]["row"], row["message"]))
    return faults


def _program() -> str:
    import ruff

    # Before Python 3.12, sysconfig answers None to one thread while another loads it.
    with _FINDING:
        return str(ruff.find_ruff_bin())
