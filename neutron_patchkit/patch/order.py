"""Putting a file's diffs into commits that can be applied one after another."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from .mail import Mail
from .model import FileDiff

_SHORTEST_BLOB = 7


class Record(NamedTuple):
    mail: Mail
    diffs: list[FileDiff]


def oldest_first(records: list[Record]) -> Iterator[Record]:
    """Yield the records with each run of log output in the order of its history. Mails stay as written."""
    for is_logged, group in groupby(records, lambda record: record.mail.is_logged):
        run = list(group)
        if is_logged and len(run) > 1:
            first, last = _age(run[0].mail), _age(run[-1].mail)
            is_newest_first = first is not None and last is not None and first > last
            likely = run[::-1] if is_newest_first else run
            run = min(likely, likely[::-1], _chained(likely), key=_broken_links)
        yield from run


def _age(mail: Mail) -> float | None:
    """Return a number that grows with time: hg's revision number, or git's date."""
    from datetime import datetime
    from email.utils import parsedate_to_datetime

    if revision := re.match(r"changeset: +(\d{1,12}):", mail.message):
        return int(revision[1])
    for date in re.findall(r"^(?:Commit)?Date: +(.*)", mail.message, re.M)[-1:]:
        with suppress(ValueError):
            return datetime.strptime(date, "%a %b %d %H:%M:%S %Y %z").timestamp()
        with suppress(ValueError):
            return datetime.strptime(
                date.replace("T", " ").replace(" ", ""), "%Y-%m-%d%H:%M:%S%z"
            ).timestamp()
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(date).timestamp()
    return None


def _broken_links(records: list[Record]) -> int:
    """Count the diffs that do not start from what the commits before them left."""
    left: dict[str, str | None] = {}  # a blob, "" if it is unknown, or None for a file that is gone
    broken = 0
    for _, diffs in records:
        for diff in diffs:
            if diff.old_path in left:
                blob = left[diff.old_path]
                broken += blob is None or not (
                    blob.startswith(diff.old_blob) or diff.old_blob.startswith(blob)
                )
            if diff.new_path and diff.new_path != diff.old_path:
                broken += left.get(diff.new_path) is not None
        left |= {diff.old_path: None for diff in diffs if diff.old_path and not diff.is_copy}
        left |= {diff.new_path: diff.new_blob for diff in diffs if diff.new_path}
    return broken


def _chained(records: list[Record]) -> list[Record]:
    """Return the records with each after those that made its blobs, or unchanged if a revert loops."""
    from graphlib import CycleError, TopologicalSorter

    makers = {
        (diff.new_path, diff.new_blob[:_SHORTEST_BLOB]): number
        for number, record in enumerate(records)
        for diff in record.diffs
        if diff.new_path and diff.new_blob
    }
    needs = {
        number: {makers.get((diff.old_path or "", diff.old_blob[:_SHORTEST_BLOB]), number) for diff in diffs}
        - {number}
        for number, (_, diffs) in enumerate(records)
    }
    try:
        return [records[number] for number in TopologicalSorter(needs).static_order()]
    except CycleError:
        return records


def cut_at_repeats(diffs: list[FileDiff]) -> list[list[FileDiff]]:
    """Return the diffs in runs, none of which writes a file twice."""
    runs: list[list[FileDiff]] = [[]]
    written: dict[str, FileDiff] = {}
    for diff in diffs:
        if diff.path in written or _moves_result_of(diff, written.get(diff.old_path or "")):
            runs.append([])
            written = {}
        runs[-1].append(diff)
        written[diff.path] = diff
    return runs


def _moves_result_of(diff: FileDiff, earlier: FileDiff | None) -> bool:
    """Tell a later rename or copy from one in the same commit, which reads the file as it was before."""
    if earlier is None:
        return False
    if diff.old_blob and earlier.new_blob:
        return diff.old_blob[:_SHORTEST_BLOB] == earlier.new_blob[:_SHORTEST_BLOB]
    return diff.is_rename and earlier.old_path == earlier.new_path
