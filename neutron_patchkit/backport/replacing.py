"""Putting a new revision in the place of a patch of the series."""

import re
from pathlib import Path

from ..errors import PatchkitError, Refusal
from ..patch.model import Package, Patch, Series, decode, encode
from ..patch.series import SeriesLine, parse_patch
from ..project.model import Project
from ..project.targets import Target
from .duplicates import before, patch_named, replaced_by
from .fitting import AlreadyInSeries, Fitted, fit
from .options import AddOptions
from .sources import Source


def fit_in_place(source: Source, series: Series, target: Target, options: AddOptions) -> Fitted:
    """Return the source under the name and options of the patch that it replaces, fitted to that place."""
    if options.name:
        old = patch_named(options.name, series)
    else:
        new = parse_patch(source.data, SeriesLine(source.filename), Path(source.where), series.package)
        old = replaced_by(new, series)
    _refuse_if_it_serves_another_package(old, series, target.settings)
    source = source._replace(data=_at_strip_of(old, source, series.package))
    fitted = fit(source, before(old, series), target, options, in_place_of=old)
    if fitted.patch.sha256 == old.sha256:
        raise AlreadyInSeries(f"The series already has this change, as {old.name}.")
    return fitted._replace(series=fitted.onto(series), is_replacement=True)


def _refuse_if_it_serves_another_package(old: Patch, series: Series, settings: Project) -> None:
    """Refuse to replace a patch that another package uses too.

    Only one package's part is fitted, so another's would be lost or go unchecked.
    """
    folders = {
        part for commit in old.commits for diff in commit.outside for part in diff.path.split("/")[:-1]
    }
    packages = {
        each.package.name for each in settings.carries if each.folder.resolve() == series.folder.resolve()
    }
    if others := sorted(folders & packages - {series.package.name}):
        raise Refusal(f"{old.name} also patches {others[0]}", hint="split it into one patch for each package")


def _at_strip_of(old: Patch, source: Source, package: Package) -> bytes:
    """Return the source with paths that suit the old patch's -pN. Git's a/ and b/ suit -p1."""

    def read(data: bytes, strip: int) -> Patch:
        return parse_patch(data, SeriesLine("", strip), Path(source.where), package)

    text = decode(source.data)
    root = re.escape(old.commits[0].source_root + package.name)
    if old.strip == 1 or not re.search(rf"^(?:--- a|\+\+\+ b)/{root}/", text, re.M):
        return source.data
    patch = read(source.data, 1)

    def with_new_prefixes(line: re.Match[str]) -> str:
        return re.sub(r'(?<=[ "])[ab]/', lambda prefix: prefix[0] * old.strip, line[0])

    for diff in (diff for commit in patch.commits for diff in commit.diffs + commit.outside):
        header = diff.text.partition("\n@@")[0]
        text = text.replace(
            header, re.sub(r"(?m)^(?:diff --git|---|\+\+\+) .*", with_new_prefixes, header), 1
        )
    if read(encode(text), old.strip).paths != patch.paths:
        hint = "take that option off its line in the series"
        raise PatchkitError(
            f"cannot be written for the -p{old.strip} of {old.name}", where=source.where, hint=hint
        )
    return encode(text)
