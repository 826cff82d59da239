"""Running the series' checks inside an image, or behind a command prefix."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ..checks.asking import ask
from ..checks.engines import ask_image
from ..checks.running import Check, run_checks
from ..documents import Json
from ..errors import PatchkitError, own_errors
from ..host.installation import Installation
from ..patch.model import Series
from ..project.model import Project
from ..project.needed import as_built
from ..project.targets import SeriesLike, listed
from ..project.vendor_fixes import fixed_note, without_vendor_fixes
from .each import Each, gathered

_MACHINES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "ppc64le": "ppc64le",
    "s390x": "s390x",
    "riscv64": "riscv64",
    "arm": "arm",
    "386": "i686",
}


@dataclass(frozen=True)
class Smoke:
    target: str
    checks: tuple[Check, ...]
    ok: bool
    notes: tuple[str, ...] = ()


@own_errors()
def smoke(
    series: SeriesLike,
    image: str = "",
    *,
    run: str | Sequence[str] = (),
    platform: str = "",
    python: str = "python3",
) -> Smoke:
    """`image` may also be `python:INTERPRETER`, on this host. `run` is put before `python` instead."""
    if bool(image) == bool(run):
        raise PatchkitError("give either an image or --run 'PREFIX'")
    system, architecture, *_ = f"{platform}/".split("/")
    if platform and (system != "linux" or architecture not in _MACHINES):
        raise PatchkitError(
            f"unknown platform {platform}", hint=f"give linux/ and one of {', '.join(_MACHINES)}"
        )
    asker: Callable[[Json], Json] = partial(ask_image, image, platform, python)
    notes: list[str] = []
    is_fixed = False
    if run:
        try:
            prefix = shlex.split(run) if isinstance(run, str) else list(run)
        except ValueError as error:
            raise PatchkitError(f"cannot read the prefix: {error}") from None
        asker, image = partial(ask, [*prefix, python]), f"{python} behind {(prefix or ['nothing'])[0]}"
    elif image.startswith("python:") and "/" in image:
        asker = partial(ask, [image.removeprefix("python:")])
        fixes = [_vendor_fixes(each, image) for each in listed(series)]
        notes = [note for note, _ in fixes if note]
        is_fixed = all(is_whole for _, is_whole in fixes)
    # A package that came with every fix need not have our lines.
    checks, machine = run_checks(listed(series), asker, expected={} if is_fixed else None, imports=True)
    # An engine that has only another platform's image runs that one, with a mere warning.
    if platform:
        checks.insert(
            0, Check(f"it runs as {platform}", machine.startswith(_MACHINES[architecture]), machine)
        )
    return Smoke(image, (*checks,), all(check.passed for check in checks), (*notes,))


def _vendor_fixes(series: Series, tree: str) -> tuple[str, bool]:
    """Return a note on the fixes that this host's package came with, and whether those are all."""
    try:
        site = Installation.open(series.package, tree)
        rest, fixed = without_vendor_fixes(series, site)
    except (PatchkitError, OSError):
        return "", False  # the checks decide, and need neither the journal nor a plain folder
    return (fixed_note(site, fixed), not rest.patches) if fixed else ("", False)


@own_errors()
def smoke_project(project: Project, tag: str, *, platform: str = "", python: str = "python3") -> Each[Smoke]:
    """Test `repository:tag` of each image that needs a patch."""
    results = {}
    for image in project.select().images:
        if not image.repository:
            raise PatchkitError(f"the image {image.name} has no `repository`", where=project.path or "")
        every = as_built(image)
        if any(each.patches for each in every):
            results[image.name] = smoke(every, f"{image.repository}:{tag}", platform=platform, python=python)
    return gathered(results)
