"""The checks that run inside a patched Python: the built-in ones, and those kept beside the patches."""

import base64
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .. import limits
from ..documents import Json
from ..fs import files
from ..patch.apply import apply_commit
from ..patch.entry_points import edits_of
from ..patch.model import File, Files, Series
from ..patch.scope import is_test, top_of
from ..patch.scoping import possible_paths, scoped
from ..syntax.faults import module_name
from ..verdict.series import judge_series
from .entry_points import entry_point_faults


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str = ""
    skipped: bool = False
    """Whether it is for other containers. It then counts as passed."""
    container: str = ""
    """Where it ran, if that is a sidecar or an init container."""


def run_checks(
    every: list[Series],
    ask: Callable[[Json], Json],
    *,
    container: str = "",
    expected: Mapping[str, File | None] | None = None,
    imports: bool = False,
) -> tuple[list[Check], str]:
    """Return the results, and the machine type that they ran on. `expected` gives the exact files, if known.

    In a live pod's `container`, the `verify_*` checks run in place of the `check_*` ones.
    `imports` also imports each touched module, which runs its code and so is not for a live service.
    """
    sources = [patch.check_file for series in every for patch in series.patches if patch.check_file.exists()]
    answer = ask(
        {
            "packages": {
                series.package.name: sorted({*possible_paths(series), *(expected or ())}) for series in every
            },
            "checks": [
                (path.name, base64.b64encode(files.read_bytes(path, limits.DOCUMENT_BYTES)).decode())
                for path in sources
            ],
            "container": container,
        }
    )
    every = [scoped(series, _Seen(answer["packages"][series.package.name])) for series in every]
    checks = [
        check
        for series in every
        for check in _built_in(series, answer["packages"][series.package.name], expected)
    ]
    if imports:
        checks += _imports(every, answer["packages"], ask)
    for series in every:
        if any(map(edits_of, series.patches)):
            faults = "; ".join(entry_point_faults(series, ask, loads=imports))
            checks.append(
                Check(f"the entry points of {series.package.name} are as patched", not faults, faults)
            )
    for row in answer["checks"]:
        detail = row["value"] if isinstance(row["value"], str) else ""
        checks.append(Check(row["name"], row["passed"], detail, row.get("skipped", False)))
    return checks, answer["machine"]


class _Seen:
    """The folders around a series' files, as the other Python listed them."""

    record = top_level = ()

    def __init__(self, outcome: dict[str, Any]) -> None:
        self._listings: dict[str, list[str]] = outcome["value"]["listings"] if outcome["passed"] else {}

    def listing(self, folder: str) -> list[str]:
        return self._listings.get(folder, [])

    def names(self) -> Iterator[str]:
        return iter(())


def _built_in(
    series: Series, outcome: dict[str, Any], expected: Mapping[str, File | None] | None
) -> Iterator[Check]:
    name = f"{series.package.name} imports, and the touched modules compile"
    if not outcome["passed"]:
        yield Check(name, False, outcome["value"])
        return
    yield Check(name, True, f"from {outcome['value']['folder']}")
    loaded = _loaded(outcome)
    if expected is None:
        faults = _unpatched(series, loaded)
    else:
        faults = [
            f"{path} is not as it was written" for path, file in expected.items() if loaded.get(path) != file
        ]
    yield Check(f"Python loads the patched files of {series.package.name}", not faults, "; ".join(faults))


def _loaded(outcome: dict[str, Any]) -> dict[str, File]:
    found = outcome["value"]["files"] if outcome["passed"] else {}
    return {path: File(base64.b64decode(data), mode) for path, (data, mode) in found.items()}


def _imports(every: list[Series], outcomes: Json, ask: Callable[[Json], Json]) -> Iterator[Check]:
    """Import the touched modules. One fails if it lacks a name, and did not fail alike without the series."""
    loaded = {path: file for each in every for path, file in _loaded(outcomes[each.package.name]).items()}
    touched = {path for series in every for path in series.paths}
    modules = sorted(module_name(path) for path in touched & loaded.keys() if _is_importable(path))
    if not modules:
        return
    failures = _import_failures(modules, {}, ask)
    suspects = [name for name, failure in failures.items() if failure.get("is_name")]
    before = _import_failures(suspects, _originals(every, loaded), ask) if suspects else {}
    for series in every:
        broken, unsettled = list[str](), list[str]()
        for name, failure in failures.items():
            if name.partition(".")[0] in map(top_of, series.paths):
                is_new = name in suspects and before.get(name, {}).get("error") != failure["error"]
                (broken if is_new else unsettled).append(f"{name} ({failure['place']}: {failure['error']})")
        detail = "; ".join(broken or (f"not importable on its own: {each}" for each in unsettled))
        yield Check(f"the touched modules of {series.package.name} find their names", not broken, detail)


def _is_importable(path: str) -> bool:
    """Tell whether the file is a module of the service. Importing `__main__` would start a program."""
    is_module = path.endswith(".py") and path.count(".") == 1
    return is_module and not path.endswith("/__main__.py") and not is_test(path)


def _import_failures(modules: list[str], originals: Json, ask: Callable[[Json], Json]) -> dict[str, Json]:
    answer = ask({"imports": modules, "originals": originals})
    return {
        name: row["value"] if row["passed"] else {"place": "import", "error": row["value"]}
        for name, row in answer.items()
        if row["value"]
    }


def _originals(every: list[Series], loaded: Files) -> dict[str, str | None]:
    """Return the touched modules with the series taken off again, by name. None marks a new one."""
    state = dict(loaded)
    for _, commit in (pair for series in every for pair in [*series.commits()][::-1]):
        for problem in apply_commit(commit.reversed(), state):
            state.pop(problem.path, None)  # with its original unknown, it has no excuse
    sources: dict[str, str | None] = {module_name(path): None for path in loaded if path.endswith(".py")}
    for path in (path for path in state if path.endswith(".py")):
        sources[module_name(path)] = base64.b64encode(state[path].data).decode()
    return sources


def _unpatched(series: Series, loaded: Files) -> list[str]:
    """Return what the loaded files lack of the series, which is taken off them to find out.

    A deletion can come off a file that never had it, so the verdict must agree. A patch that is proved
    to be contained need not come off: upstream may have laid the same code out differently.
    """
    state, faults, judgements = dict(loaded), [], judge_series(series, loaded)
    for patch, judgement in zip(series.patches[::-1], judgements[::-1], strict=True):
        problems = [
            problem for commit in patch.commits[::-1] for problem in apply_commit(commit.reversed(), state)
        ]
        is_unclear = all(
            problem.kind in ("both-ways", "several-places", "no-context") for problem in problems
        )
        is_there = judgement.verdict == "contained" or (is_unclear and judgement.verdict == "ambiguous")
        if problems and not is_there:
            faults.append(f"{problems[0].path} lacks {patch.name}")
    if not faults and series.patches and all(judgement.verdict == "needed" for judgement in judgements):
        faults.append("the series still applies, so it is not there")
    return faults[::-1]
