"""The image lists of Kyverno's PolicyExceptions."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from yaml import Node, SequenceNode

from ..errors import PatchkitError
from ..fs.edits import splice
from ..oci.reference import Reference
from .charts import homes_of
from .footprint import Footprint
from .yamltext import Splice, YamlText, child, items, scalar, text_of

KIND = "PolicyException"
_NAME_ENDINGS = ("", "-0", "-default", "-default-x2x2x", "-5d5d5d5d5-x2x2x")


class ImageList(NamedTuple):
    """The `images` of one control."""

    exception: Node
    control: str
    node: SequenceNode

    @property
    def patterns(self) -> list[str]:
        return [text_of(each) for each in self.node.value]


class Need(NamedTuple):
    """What one list lacks for an image, and what it should no longer have."""

    images: ImageList
    place: str
    model: Node | None
    """The entry that is there for the base. None if the list is not for this image."""
    missing: tuple[str, ...]
    stale: tuple[str, ...]


def _matches(text: str, pattern: str) -> bool:
    """Tell whether the pattern matches. Kyverno knows only * and ?, and matches the raw string."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def _allows_every_tag(repository: str, pattern: str) -> bool:
    return all(
        _matches(f"{repository}:{tag}@sha256:{digit * 64}", pattern)
        for tag, digit in (("a", "0"), ("zz9", "f"))
    )


def _repository_in(pattern: str) -> str:
    return re.sub(r"[:@][^/]*$", "", pattern).removesuffix("*")


def _names(base: Reference, pattern: str) -> bool:
    """Tell whether it names the base's repository, Atmosphere's other registry, or a mirror of either."""
    return f"/{_repository_in(pattern)}".endswith(tuple(f"/{home}" for home in homes_of(base)))


def _was_for(base: Reference, pattern: str) -> bool:
    """Tell whether it allows the base under another tag or name."""
    return _names(base, pattern) or any(_matches(f"{home}:{base.tag}", pattern) for home in homes_of(base))


def exceptions_in(source: YamlText) -> list[Node]:
    resources = (
        each for document in source.documents for each in items(child(document, "items")) or [document]
    )
    return [each for each in resources if text_of(child(each, "kind")) == KIND]


def _lists(source: YamlText) -> Iterator[ImageList]:
    for exception in exceptions_in(source):
        for control in items(child(exception, "spec", "podSecurity")):
            if isinstance(images := child(control, "images"), SequenceNode):
                yield ImageList(exception, text_of(child(control, "controlName")), images)
            elif images and text_of(images):
                raise PatchkitError("`images` must be a list", where=source.place(images))


def _covers(exception: Node, workloads: set[str]) -> bool:
    """Tell whether an exception's `match` can take in one of these workloads."""
    match = child(exception, "spec", "match")
    either = [_selects(child(each, "resources"), workloads) for each in items(child(match, "any"))]
    every = [_selects(child(each, "resources"), workloads) for each in [match, *items(child(match, "all"))]]
    return any(either or [True]) and all(every)


def _selects(resources: Node | None, workloads: set[str]) -> bool:
    names = [text_of(each) for each in (*items(child(resources, "names")), child(resources, "name")) if each]
    applications, components = (_label(resources, name) for name in ("application", "component"))
    labelled = [
        pattern.replace("_", "-")
        for application in applications or ["*"]
        for component in components
        for pattern in (f"{application}-{component}", component)
        if pattern != component or component.startswith(f"{application}-")
    ]
    labelled = labelled or [pattern for each in applications for pattern in (each, f"{each}-*")]
    return all(
        any(_can_name(workload, pattern) for workload in workloads for pattern in patterns)
        for patterns in (names, labelled)
        if patterns
    )


def _label(resources: Node | None, name: str) -> list[str]:
    """Return the values that the selector allows for a label. Empty if it allows any."""
    if value := text_of(child(resources, "selector", "matchLabels", name)):
        return [value]
    return [
        text_of(each)
        for rule in items(child(resources, "selector", "matchExpressions"))
        if (text_of(child(rule, "key")), text_of(child(rule, "operator"))) == (name, "In")
        for each in items(child(rule, "values"))
    ]


def _can_name(workload: str, pattern: str) -> bool:
    """Tell whether the pattern could name this workload or its pods.

    Charts add a host or `default` to a workload's name, and controllers add more to a pod's.
    """
    return pattern.startswith(f"{workload}-") or any(
        _matches(workload + end, pattern) for end in _NAME_ENDINGS
    )


def needs(source: YamlText, image: Footprint, base: Reference) -> Iterator[Need]:
    """Yield each list that is for this image, or that still allows a build of it that is not needed."""
    ours, workloads = image.repository, image.workloads
    for images in _lists(source):
        nodes = dict(zip(images.patterns, images.node.value, strict=True))
        for_base = [pattern for pattern in nodes if _matches(str(base), pattern)]
        meant = for_base or [pattern for pattern in nodes if _was_for(base, pattern)]
        missing, stale, model = [], [], None
        if meant and _covers(images.exception, workloads):
            model = nodes[meant[-1]]
            if not for_base:
                missing.append(f"{base.repository}{':' if base.tag else '@'}*")
            if image.is_patched and not any(_allows_every_tag(ours, pattern) for pattern in nodes):
                missing.append(f"{ours}:*")
        if not image.is_patched:
            stale = [
                pattern for pattern in nodes if _repository_in(pattern) == ours and pattern not in for_base
            ]
        if model or stale:
            yield Need(images, source.place(images.node), model, (*dict.fromkeys(missing),), (*stale,))


def passed_over(source: YamlText, image: Footprint, base: Reference) -> Iterator[str]:
    """Yield the place of each exception that names the base, but is for other workloads than the image's."""
    named = (each.exception for each in _lists(source) if any(_names(base, p) for p in each.patterns))
    yield from (source.place(each) for each in dict.fromkeys(named) if not _covers(each, image.workloads))


def mended(source: YamlText, found: list[Need]) -> YamlText:
    """Return the text with these needs met. It is read again after each step, and must say what was meant."""
    steps = {
        (need.images.node, need.missing, need.stale): need for need in found if need.missing or need.stale
    }
    positions = {each.node: number for number, each in enumerate(_lists(source))}
    for need in steps.values():
        number = positions[need.images.node]
        if need.missing:
            source = _edited(source, number, need, need.missing, "")
        for pattern in (each for each in need.images.patterns if each in need.stale):
            source = _edited(source, number, need, (), pattern)
    return source


def _edited(source: YamlText, number: int, need: Need, added: tuple[str, ...], removed: str) -> YamlText:
    before = list(_lists(source))
    images, wanted = before[number].node, [*before[number].patterns, *added]
    if removed:
        change = _without(source, images, wanted.index(removed))
        wanted.remove(removed)
    else:
        change = _append(source, images, images.value[wanted.index(text_of(need.model))], added)
    hint = f"remove {removed} by hand" if removed else f"add {' and '.join(added)} by hand"
    if not wanted:
        message = f"{need.images.control} allows nothing but {removed}"
        raise PatchkitError(message, where=need.place, hint="remove that control by hand")
    unsafe = PatchkitError("cannot edit this form of YAML safely", where=need.place, hint=hint)
    try:
        result = YamlText(source.path, splice(source.text, [change]))
    except PatchkitError:
        raise unsafe from None
    expected = [sorted(wanted if each.node is images else each.patterns) for each in before]
    if [sorted(each.patterns) for each in _lists(result)] != expected:
        raise unsafe
    return result


def _append(source: YamlText, images: SequenceNode, like: Node, patterns: tuple[str, ...]) -> Splice:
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


def _without(source: YamlText, images: SequenceNode, index: int) -> Splice:
    """Return the splice that removes one image from the list."""
    text, entry = source.text, images.value[index]
    start, end = entry.start_mark.index, entry.end_mark.index
    if not images.flow_style:
        return source.without_lines(start, len(text[:end].rstrip()))
    if text.endswith(", ", 0, start):
        return start - len(", "), end, ""
    comma = re.compile(r"\s*, ?").match(text, end)
    return start, comma.end() if comma else end, ""
