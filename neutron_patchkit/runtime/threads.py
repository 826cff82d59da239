"""Work that overlaps. The threads are daemons, so Ctrl-C never waits for a stalled transfer."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import Queue
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int = 8) -> list[R]:
    """Map `work` over the items in threads. A failure starts no more, and the earliest item's is raised."""
    pending = list(enumerate(items))[::-1]
    if len(pending) < 2:
        return [work(item) for _, item in pending]
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}
    lock = threading.Lock()

    def worker() -> None:
        while True:
            with lock:
                if errors or not pending:
                    return
                index, item = pending.pop()
            try:
                results[index] = work(item)
            except Exception as error:
                errors[index] = error

    workers = [threading.Thread(target=worker, daemon=True) for _ in pending[:threads]]
    for thread in workers:
        thread.start()
    for thread in workers:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in sorted(results)]


@contextmanager
def ahead(chunks: Iterator[bytes]) -> Iterator[Iterator[bytes]]:
    """Produce the chunks in another thread, a few ahead of the reader."""
    queue: Queue[bytes | Exception | None] = Queue(4)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for chunk in chunks:
                queue.put(chunk)
                if abandoned.is_set():
                    return
            queue.put(None)
        except Exception as error:
            queue.put(error)

    def consume() -> Iterator[bytes]:
        while not abandoned.is_set() and (item := queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    threading.Thread(target=produce, daemon=True).start()
    try:
        yield consume()
    finally:
        abandoned.set()
        while not queue.empty():
            queue.get()
        queue.put(None)  # wakes a reader in another thread
