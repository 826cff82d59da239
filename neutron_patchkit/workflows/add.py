"""Adding a patch to the end of the series."""

import email
import email.policy
import os
import re
from dataclasses import replace
from pathlib import Path

from ..backport import sources
from ..backport.carry import Conflict, carry, tidy
from ..backport.routing import uses_of
from ..errors import PatchkitError, Refusal, own_errors
from ..fs.files import StrPath
from ..patch.apply import apply_patch, apply_series, unshippable
from ..patch.listing import with_patch
from ..patch.model import Patch, Series, encode
from ..patch.problems import ApplyError
from ..patch.series import SeriesLine, parse_patch
from ..project.dropping import Dropping
from ..project.editing import Editor, editing
from ..project.judging import files_for, still_needed, verdicts_on
from ..project.targets import Subject
from ..shipping.plan import plan_copy
from ..trees import Tree, TreeLike
from ..trees.base import Installed
from ..urls import redact
from ..verdict.series import judge_series
from .edited import Edited

_NAME_LENGTH = 57  # where git format-patch cuts a subject


@own_errors()
def add_patch(
    series: Subject,
    source: StrPath,
    tree: TreeLike | None = None,
    *,
    upstream: StrPath | None = None,
    name: str = "",
    message: str = "",
    exact: bool = False,
    dry_run: bool = False,
) -> Edited:
    """Add an upstream commit or Change-Id, a patch file, a URL, or the edits in a copy of the package.

    It must apply to `tree` after the rest of the series, and is merged if it does not.
    With `exact`, a commit is taken even if it has a backport nearer the base.
    """
    with editing(series) as editor:
        return _add(editor, source, tree, upstream, name, message, exact, dry_run)


def _add(
    editor: Editor,
    source: StrPath,
    spec: TreeLike | None,
    upstream: StrPath | None,
    name: str,
    message: str,
    exact: bool,
    dry_run: bool,
) -> Edited:
    uses = uses_of(os.fspath(source), editor.targets(spec), upstream)
    refusals = []
    # An image whose base has the change is passed over, as long as another needs it.
    for series, tree in uses:
        try:
            return _add_for(series, tree, uses, editor, source, upstream, name, message, exact, dry_run)
        except _AlreadyThere as refusal:
            refusals.append(refusal)
    raise refusals[0]


class _AlreadyThere(Refusal):
    """The base has the change."""


def _add_for(
    series: Series,
    tree: Tree,
    uses: list[tuple[Series, Tree]],
    editor: Editor,
    source: StrPath,
    upstream: StrPath | None,
    name: str,
    message: str,
    exact: bool,
    dry_run: bool,
) -> Edited:
    copies = tree.open(series.package)
    found = _fetch(os.fspath(source), series, copies[0], upstream or series.package.upstream, message, exact)
    if found is None:
        return Edited("", "The copy has no edits that the series lacks.")
    patch = parse_patch(found.data, SeriesLine(""), Path(redact(os.fspath(source))), series.package)
    name = _file_name(name, found.filename, patch)
    patch = patch._replace(name=name, path=series.folder / name)
    extended = replace(series, patches=(*series.patches, patch))
    state, problems = apply_series(still_needed(series, tree)[0], files_for(extended, copies[0]))
    # Equal lines in another place are another change.
    is_missing = judge_series(replace(series, patches=(patch,)), state)[0].verdict == "needed"
    for other in series.patches:
        if (patch.sha256 == other.sha256 or not is_missing) and _is_same_change(patch, other):
            return Edited("", f"The series already has this change, as {other.name}.")
        if (
            len(patch.commits) == 1
            and patch.is_reversed == other.is_reversed
            and _names(patch) & _names(other)
        ):
            hint = f"to replace it, first run `patchkit drop {other.name}`"
            raise Refusal(f"the series has another revision of this change, {other.name}", hint=hint)
    if name in [other.name for other in series.patches] or (
        patch.path.exists() and patch.path.read_bytes() != found.data
    ):
        raise PatchkitError("another patch has this name", where=patch.path, hint="choose one with --name")
    if outside := list(unshippable(patch, series.package)):
        raise ApplyError(outside, tree.name)
    if problems:
        raise ApplyError(problems, f"{tree.name}, before {name} is added")
    if judge_series(replace(series, patches=(patch,)), state)[0].verdict == "contained":
        raise _AlreadyThere(f"the base already has {name}", where=tree.name, hint="there is nothing to carry")
    data, folders, notes = found.data, list[Path](), [*found.notes, *patch.notes]
    failing = [problem.patch_line for problem in apply_patch(patch, dict(state))]
    if failing:
        earlier = "".join(f"\n  {line}" for line in found.depends_on(patch.commits[0], failing))
        earlier = earlier and f"it depends on earlier commits that the base lacks:{earlier}"
        try:
            data, folders, left_out = carry(patch, state, found.ancestor, dry_run=dry_run)
        except Conflict as conflict:
            conflict.message += earlier and f"\n{earlier}"
            conflict.hint += earlier and "\nor add those commits first, in the order shown"
            raise
        if not data:
            raise Refusal(f"merging {name} changes nothing, so the base seems to have it", where=tree.name)
        notes += filter(
            None,
            ["the patch did not apply as it was, so it was adapted by a three-way merge", *left_out, earlier],
        )
        extended = replace(
            series, patches=(*series.patches, parse_patch(data, SeriesLine(name), patch.path, series.package))
        )
    for user, base in uses:
        _refuse_unless_it_builds(replace(extended, image=user.image), base)
    diff = editor.save({patch.path: data, **with_patch(series, name)}, dry_run=dry_run)
    if not dry_run:
        tidy(folders)
    next_step = f"{name} applies to the base. A check for it would go in {patch.check_file}."
    return Edited(diff, next_step, (*notes,), (name,), adapted=bool(failing))


def _refuse_unless_it_builds(series: Series, tree: Tree) -> None:
    copies = tree.open(series.package)
    is_shared = bool(Dropping([series]).other_users(series))
    verdicts = verdicts_on(series, copies, series.package.upstream, []) if is_shared else ()
    spent = [patch.name for patch in verdicts if patch.verdict == "contained"]
    needed = replace(series, patches=tuple(patch for patch in series.patches if patch.name not in spent))
    for copy in copies:
        plan_copy(needed, copy)


def _fetch(
    source: str, series: Series, copy: Installed, upstream: StrPath, message: str, exact: bool
) -> sources.Source | None:
    if os.path.isdir(source):
        return sources.from_edited_copy(Path(source), series, copy, message)
    if sources.names_a_commit(source):
        return sources.from_upstream(source, upstream, series, copy, exact=exact)
    return sources.from_file_or_url(source)


def _file_name(chosen: str, offered: str, patch: Patch) -> str:
    usable = r"\w[\w.+-]{0,200}"
    if chosen and not re.fullmatch(usable, chosen):
        raise PatchkitError(
            f"{chosen!r} will not do as a patch's name", hint="use letters, digits, dots and dashes"
        )
    if chosen or re.fullmatch(rf"{usable}\.(patch|diff)", offered):
        name = chosen or offered
        return name if name.endswith((".patch", ".diff")) else f"{name}.patch"
    headers = email.message_from_bytes(encode(patch.commits[0].message[:4096]), policy=email.policy.default)
    subject = re.sub(
        r"^\[PATCH.*?\]", "", str(headers["Subject"] or headers["Description"] or Path(offered).stem)
    )
    return (
        "-".join(re.findall(r"\w+", subject, re.A))[:_NAME_LENGTH].rstrip("-") or patch.sha256[:10]
    ) + ".patch"


def _names(patch: Patch) -> set[str]:
    return {name[:10] for commit in patch.commits for name in commit.upstream_ids + commit.change_ids}


def _is_same_change(patch: Patch, other: Patch) -> bool:
    """Whether both change the same lines, under one name. A shared hash is not enough: one may be edited."""

    def lines(of: Patch) -> list[tuple[str, list[str], list[str]]]:
        diffs = [diff for commit in of.commits for diff in commit.diffs]
        return [(diff.path, hunk.without(" +"), hunk.without(" -")) for diff in diffs for hunk in diff.hunks]

    if patch.sha256 == other.sha256:
        return patch.is_reversed == other.is_reversed
    is_related = patch.name == other.name or bool(_names(patch) & _names(other))
    return is_related and bool(lines(patch)) and lines(patch) == lines(other)
