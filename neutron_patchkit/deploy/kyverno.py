"""The image lists of a Kyverno PolicyException."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from yaml import Node, SequenceNode

from ..errors import PatchkitError
from ..fs.edits import splice
from ..oci.reference import Reference
from . import REPOSITORIES
from .yamltext import Splice, YamlText, child, items, scalar, text_of


class Gap(NamedTuple):
    control: str
    place: str
    pattern: str
    """What the list lacks."""
    is_base: bool


def _matches(image: str, pattern: str) -> bool:
    """Kyverno knows only * and ?, and matches the raw string."""
    return fnmatchcase(image, pattern.replace("[", "[[]"))


def _allows_every_tag(repository: str, pattern: str) -> bool:
    return all(
        _matches(f"{repository}:{tag}@sha256:{digit * 64}", pattern)
        for tag, digit in (("a", "0"), ("zz9", "f"))
    )


def _was_for(base: Reference, pattern: str) -> bool:
    """Whether it allows the base under another tag, in Atmosphere's other registry, or through a mirror."""
    name = re.sub(r"[:@][^/]*$", "", pattern).removesuffix("*")
    known = (base.repository, *REPOSITORIES)
    return any(f"/{name}".endswith(f"/{each}") or _matches(f"{each}:{base.tag}", pattern) for each in known)


def _lists(source: YamlText) -> Iterator[tuple[str, SequenceNode]]:
    resources = [
        each for document in source.documents for each in items(child(document, "items")) or [document]
    ]
    exceptions = [each for each in resources if text_of(child(each, "kind")) == "PolicyException"]
    if not exceptions:
        raise PatchkitError("holds no PolicyException", where=source.path)
    for control in (control for each in exceptions for control in items(child(each, "spec", "podSecurity"))):
        if isinstance(images := child(control, "images"), SequenceNode):
            yield text_of(child(control, "controlName")), images
        elif images and text_of(images):
            raise PatchkitError("`images` must be a list", where=source.place(images))


def allow(path: Path, base: Reference, ours: str, *, edit: bool) -> tuple[bytes, list[Gap], int]:
    """The edited file, what it lacked, and how many controls are there for the base."""
    source = YamlText(path)
    gaps, changes, relevant = _find_gaps(source, base, ours)
    if not relevant:
        hint = "is this the metadata agent's exception, and is the settings' base what you deploy?"
        raise PatchkitError(f"no control allows the base, {base.repository}", where=path, hint=hint)
    text = splice(source.text, changes if edit else ())
    if edit and changes and _find_gaps(YamlText(path, text), base, ours)[0]:
        raise PatchkitError("cannot edit this form of YAML safely", where=path, hint=f"add {ours}:* by hand")
    return text.encode(), gaps, relevant


def _find_gaps(source: YamlText, base: Reference, ours: str) -> tuple[list[Gap], set[Splice], int]:
    gaps, changes, relevant = [], set(), 0
    for control, images in _lists(source):
        patterns = {text_of(node): node for node in images.value}
        for_base = [node for pattern, node in patterns.items() if _matches(str(base), pattern)]
        meant = for_base or [node for pattern, node in patterns.items() if _was_for(base, pattern)]
        if not meant:
            continue
        relevant += 1
        missing = [] if for_base else [f"{base.repository}{':' if base.tag else '@'}*"]
        missing += [] if any(_allows_every_tag(ours, pattern) for pattern in patterns) else [f"{ours}:*"]
        gaps += [Gap(control, source.place(images), pattern, pattern != f"{ours}:*") for pattern in missing]
        if missing:
            changes.add(_append(source, images, meant[-1], list(dict.fromkeys(missing))))
    return gaps, changes, relevant


def _append(source: YamlText, images: SequenceNode, like: Node, patterns: list[str]) -> Splice:
    text, start = source.text, images.start_mark.index
    written = [scalar(pattern, like, in_flow=bool(images.flow_style)) for pattern in patterns]
    is_here = like.start_mark.index > start  # an alias has the position of its anchor
    if images.flow_style:
        at = like.end_mark.index if is_here else text.index("[", start) + 1
        return at, at, "".join(f", {each}" if is_here else f"{each}, " for each in written)
    dash = re.compile(r"^( *- +)", re.M).search(
        text, source.line_start(like.start_mark.index if is_here else start)
    )
    lead = dash[1] if dash else "- "
    last = len(text[: like.end_mark.index].rstrip()) if is_here else dash.end() if dash else start
    return source.line_after(last, source.newline.join(lead + each for each in written))
