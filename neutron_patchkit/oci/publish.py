"""Writing one build to several destinations, so that a failure at any of them moves no tag."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ..errors import PatchkitError, Refusal
from .append import Addition, Assembled, assemble
from .reference import LocalReference, Reference

Destination = Reference | LocalReference


def refuse_other_digest(
    additions: list[Addition], destinations: Sequence[Destination], epoch: int | None, expect: Sequence[str]
) -> None:
    """Fail unless a destination would get one of the expected digests."""
    digests = [built.root.descriptor.digest for built in _assembled(additions, destinations, epoch).values()]
    if not set(digests) & set(expect):
        raise Refusal(
            f"the build has the digest {digests[0]}, not {' or '.join(map(repr, expect))}",
            where=destinations[0],
            hint="its inputs have changed",
        )


def _assembled(
    additions: list[Addition], destinations: Sequence[Destination], epoch: int | None
) -> dict[bool, Assembled]:
    """Return the build for each kind of destination, by whether that is on disk."""
    kinds = dict.fromkeys(isinstance(destination, LocalReference) for destination in destinations)
    return {is_local: assemble(additions, epoch, as_oci=is_local) for is_local in kinds}


def publish(
    additions: list[Addition], destinations: Sequence[Destination], epoch: int | None, *, tag: bool
) -> list[Destination]:
    """Write the image to its destinations, and return each with the digest that it now holds."""
    builds = _assembled(additions, destinations, epoch)
    written = [
        name._replace(digest=builds[isinstance(name, LocalReference)].root.descriptor.digest)
        for name in destinations
    ]
    places: dict[Path, list[LocalReference]] = defaultdict(list)
    for name in destinations:
        if isinstance(name, LocalReference):
            places[name.path.resolve()].append(name)
    for path, names in places.items():
        if len({name.transport for name in names}) > 1:
            raise PatchkitError("is named as two kinds of destination", where=path)
    if places and not tag:
        raise PatchkitError("only a registry takes an image without its tag", hint="leave out --no-tag")
    with ExitStack() as undo:
        with ExitStack() as local:
            for names in places.values():
                from .export import writing

                local.enter_context(writing(builds[True], names))
            if False in builds:
                _push(
                    builds[False], [name for name in destinations if isinstance(name, Reference)], tag, undo
                )
        undo.pop_all()
    return written


def _push(built: Assembled, names: list[Reference], tag: bool, undo: ExitStack) -> None:
    from .push import Uploader

    repositories: dict[str, Uploader] = {}
    for name in names:
        if name.repository not in repositories:
            neighbours = (
                done.reference for done in repositories.values() if done.reference.host == name.host
            )
            repositories[name.repository] = Uploader(name, built, next(neighbours, None))
            repositories[name.repository].upload()
    for name in names if tag else []:
        repositories[name.repository].tag(name.tag, undo)
