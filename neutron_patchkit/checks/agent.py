"""Runs inside the patched interpreter: Python 3.8 or later, with the standard library only."""

from __future__ import annotations

import base64
import importlib
import importlib.machinery
import importlib.util
import json
import os
import signal
import sys
import traceback
import types
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Callable

SECONDS_PER_CHECK = 180


def locate(package: str) -> list[str]:
    spec = importlib.util.find_spec(package)
    return list(spec.submodule_search_locations or [str(spec.origin)]) if spec else []


def isolated(work: Callable[[], Any]) -> dict[str, Any]:
    """Run in a child, so that one check's imports, namespaces or crash cannot affect the next."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.setpgid(0, 0)
            os.dup2(2, 1)
            signal.alarm(SECONDS_PER_CHECK)
            try:
                outcome = {"passed": True, "value": work()}
            except BaseException as error:
                reason = "".join(traceback.format_exception_only(type(error), error)).strip()
                outcome = {"passed": False, "value": reason.replace("AssertionError: ", "", 1)}
            with os.fdopen(writer, "w") as stream:
                stream.write(json.dumps(outcome, default=str) + "\n")
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as stream:
        line = stream.readline()
    with suppress(OSError):  # what it started would hold our pipes open
        os.killpg(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    died = {"passed": False, "value": f"it timed out or crashed (wait status {status})"}
    return dict(json.loads(line)) if line else died


def find_module(name: str) -> Any:
    """Return the spec that `import` would use, without running the packages above the module."""
    parent = name.rpartition(".")[0]
    if not parent or parent in sys.modules:
        return importlib.util.find_spec(name)
    above = find_module(parent)
    folders = above and above.submodule_search_locations
    if not folders:
        return None
    sys.modules[parent] = types.ModuleType(parent)
    sys.modules[parent].__path__ = list(folders)
    return importlib.util.find_spec(name)


def as_loaded(package: str, paths: list[str]) -> dict[str, Any]:
    """Return each file as Python would find it."""
    module = importlib.import_module(package)
    folder = next(iter(getattr(module, "__path__", ())), None) or str(module.__file__)
    found = {}
    for path in paths:
        parts = path[:-3].split("/")
        place, spec = os.path.join(os.path.dirname(folder), path), None
        if path.endswith(".py") and all(part.isidentifier() for part in parts):
            spec = find_module(".".join(parts[:-1] if parts[-1] == "__init__" else parts))
            # After a module has become a package, or the reverse, its old file is simply gone.
            if spec and spec.has_location and (os.path.exists(place) or not spec.origin.endswith(".py")):
                place = spec.origin
        if os.path.isfile(place):
            with open(place, "rb") as stream:
                data = stream.read()
            if place.endswith(".py") and "/tests/" not in path:
                code = compile(data, place, "exec", dont_inherit=True)
                if spec and spec.origin == place and spec.loader.get_code(spec.name) != code:
                    raise AssertionError(f"Python would run stale bytecode in place of {place}")
            found[path] = [base64.b64encode(data).decode(), os.stat(place).st_mode & 0o7777]
    above = {"/".join(path.split("/")[:depth]) for path in paths for depth in range(path.count("/") + 1)}
    places = {name: os.path.join(os.path.dirname(folder), name) for name in above}
    listings = {name: os.listdir(place) for name, place in places.items() if os.path.isdir(place)}
    return {"folder": folder, "files": found, "listings": listings}


class Originals:
    """Finds and loads modules as they were before the series. None marks one that was not there."""

    def __init__(self, sources: dict[str, str | None]) -> None:
        self.sources = sources

    def find_spec(self, name: str, folders: Any = None, target: Any = None) -> Any:
        if name not in self.sources:
            return None
        if self.sources[name] is None:
            raise ModuleNotFoundError(f"{name} is new", name=name)
        spec: Any = importlib.machinery.PathFinder.find_spec(name, folders)
        spec = spec or importlib.machinery.ModuleSpec(name, None)
        spec.loader = self
        return spec

    def create_module(self, spec: Any) -> None:
        """Leave it to Python."""

    def exec_module(self, module: types.ModuleType) -> None:
        source = base64.b64decode(self.sources[module.__name__] or "")
        exec(compile(source, module.__name__, "exec", dont_inherit=True), vars(module))


def import_failure(name: str, originals: dict[str, str | None]) -> dict[str, Any] | None:
    """Import a module, and return why that fails, if it does."""
    sys.meta_path.insert(0, Originals(originals))
    try:
        importlib.import_module(name)
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[:1] != "<"]
        return {
            "place": f"{frames[-1].filename}:{frames[-1].lineno}",
            "error": f"{type(error).__name__}: {error}",
            # A subclass of AttributeError is a library's own, such as oslo.config's for an unknown option.
            "is_name": isinstance(error, (NameError, ImportError))
            or type(error) in (AttributeError, TypeError),
        }
    return None


def list_entry_points() -> list[tuple[str, str, str]]:
    from importlib.metadata import distributions

    return [(each.group, each.name, each.value) for found in distributions() for each in found.entry_points]


def load_entry_point(target: str) -> None:
    from importlib.metadata import EntryPoint

    EntryPoint("", target, "").load()


def load(name: str, source: str) -> dict[str, Any]:
    module = types.ModuleType("patchkit_check")
    sys.modules[module.__name__] = module
    # optimize=0 keeps the asserts even under PYTHONOPTIMIZE.
    exec(compile(base64.b64decode(source), name, "exec", dont_inherit=True, optimize=0), vars(module))
    return vars(module)


def list_checks(name: str, source: str, container: str) -> dict[str, bool]:
    """Return the checks for a live container, or else for a build, and whether each applies here."""
    names = load(name, source)
    found = [
        key
        for key, value in names.items()
        if callable(value) and getattr(value, "__module__", "") != "subprocess"  # as check_output is
    ]
    if not any(key.startswith(("check_", "verify_")) for key in found):
        raise AssertionError("it defines no check_* or verify_* function")
    patterns = names.get("VERIFY_IN", ["*"])
    if not isinstance(patterns, (list, tuple)) or not all(isinstance(each, str) for each in patterns):
        raise AssertionError("VERIFY_IN must be a list of container names")
    applies = not container or any(fnmatchcase(container, each) for each in patterns)
    return {key: applies for key in found if key.startswith("verify_" if container else "check_")}


def run_check(name: str, source: str, function: str) -> Any:
    result = load(name, source)[function]()
    if result is False or not isinstance(result, (str, bool, type(None))):
        raise AssertionError(
            f"it returned {result!r}; a check raises on failure, and may return a line of text"
        )
    return result


def run_checks(name: str, source: str, container: str) -> list[dict[str, Any]]:
    listed = isolated(partial(list_checks, name, source, container))
    if not listed["passed"]:
        return [{"name": name, **listed}]
    skipped = {"passed": True, "skipped": True, "value": None}
    return [
        {
            "name": f"{name}: {each}",
            **(isolated(partial(run_check, name, source, each)) if applies else skipped),
        }
        for each, applies in listed["value"].items()
    ]


def main(text: str, mark: str) -> None:
    request = json.loads(text)
    if "locate" in request:
        answer: dict[str, Any] = {"folders": locate(request["locate"])}
    elif "entry_points" in request:
        loaded = [isolated(partial(load_entry_point, target)) for target in request["entry_points"]]
        answer = {"listed": list_entry_points(), "loaded": loaded}
    elif "imports" in request:
        originals = request["originals"]
        answer = {name: isolated(partial(import_failure, name, originals)) for name in request["imports"]}
    else:
        answer = {
            "machine": os.uname().machine,
            "packages": {
                name: isolated(partial(as_loaded, name, paths)) for name, paths in request["packages"].items()
            },
            "checks": [
                row
                for name, source in request["checks"]
                for row in run_checks(name, source, request["container"])
            ],
        }
    print("\n" + mark + json.dumps(answer))
