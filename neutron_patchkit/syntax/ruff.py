"""Syntax errors and undefined globals, as ruff finds them. It knows every Python's grammar and builtins."""

import os
import threading
from collections.abc import Mapping
from importlib.util import decode_source
from pathlib import Path

from ..documents import parse_json
from ..errors import PatchkitError
from ..fs import cache
from ..patch.model import File, Files
from ..runtime import process
from .faults import Fault, module_name

_MINORS = range(7, 16)
"""The Pythons that ruff knows."""
_COMPILE_ERRORS = "F404,F406,F407,F621,F622,F701,F702,F704,F706,F707,PLE0115,PLE0117,PLE0118,PLE1700,PLE2514"
_UNDEFINED = ("F821", "F823")
_FINDING = threading.Lock()


def new_faults(
    old: Mapping[str, File | None], new: Mapping[str, File | None], minor: int | None
) -> list[Fault]:
    """Return the syntax errors and undefined globals, under Python 3.`minor`, that `old` did not have.

    None marks a file that is not there. A new module may be a deleted one under another name.
    """
    found = _faults({path: file for path, file in new.items() if file}, minor, spares_data=True)
    deleted = [path for path, file in new.items() if not file]
    origins = {fault.path: [fault.path] if old.get(fault.path) else deleted for fault in found}
    before = _faults(
        {path: file for paths in origins.values() for path in paths if (file := old.get(path))}, minor
    )
    known = {(fault.path, fault.name) for fault in before}
    fresh: dict[tuple[str, str], Fault] = {}
    # One syntax error drags others after it.
    for fault in sorted(found):
        sources = origins[fault.path] if fault.name else [fault.path]
        if (fault.path, "") not in known and not any((path, fault.name) in known for path in sources):
            fresh.setdefault((fault.path, fault.name and f"{fault.name} {fault.line}"), fault)
    return list(fresh.values())


def _faults(files: Files, minor: int | None, *, spares_data: bool = False) -> list[Fault]:
    paths, faults, texts = [path for path in files if path.endswith(".py")], [], {}
    if not paths:
        return []
    target = _MINORS[-1] if minor is None else min(max(minor, _MINORS[0]), _MINORS[-1])
    with cache.scratch_folder() as folder:
        for number, path in enumerate(paths):
            try:
                texts[path] = decode_source(files[path].data)
                (folder / f"{number}.py").write_bytes(texts[path].encode())
            except (SyntaxError, UnicodeError, LookupError) as error:
                faults.append(Fault(path, 1, f"not in its declared encoding ({type(error).__name__})"))
        options = ("--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa", "--exit-zero")
        command = (
            "check",
            *options,
            f"--select={_COMPILE_ERRORS},{','.join(_UNDEFINED)}",
            f"--target-version=py3{target}",
        )
        done = process.run([program(), *command, "--output-format=json", str(folder)], check=False)
    if done.returncode:
        raise PatchkitError(f"ruff failed: {process.last_words(done)}")
    lines = {path: text.split("\n") for path, text in texts.items()}
    spared = {path for path, text in texts.items() if spares_data and _is_data(text)}
    for row in parse_json(done.stdout, "ruff", list):
        path = paths[int(os.path.basename(row["filename"]).removesuffix(".py"))]
        line, start, end = row["location"]["row"], row["location"]["column"], row["end_location"]["column"]
        if row["code"] not in _UNDEFINED:
            faults.append(Fault(path, line, row["message"]))
            continue
        text = lines[path][line - 1]
        name = text[start - 1 : end - 1]
        if path in spared and name == text:
            continue
        # Ruff sees the file under a number, and so does not know a package's own global.
        if name.isidentifier() and (name != "__path__" or not path.endswith("/__init__.py")):
            faults.append(Fault(path, line, f"{name} is not defined", "global", name, module_name(path)))
    return faults


def _is_data(text: str) -> bool:
    """Tell whether a file calls, defines and imports nothing, so that a word on its own line is just text."""
    return "(" not in text and "import" not in text and "class" not in text


def release() -> str:
    """Return what identifies this ruff. It stays the same when a CI runner installs ruff afresh."""
    import ruff

    # importlib.metadata takes longer to import than a remembered answer takes to find.
    folders = sorted(path.name for path in Path(ruff.__file__).parents[1].glob("ruff-*.dist-info"))
    return f"{folders} {os.path.getsize(program())}"


def program() -> str:
    """Return the path of ruff."""
    import ruff

    # Before Python 3.12, sysconfig answers None to one thread while another loads it.
    with _FINDING:
        return str(ruff.find_ruff_bin())
