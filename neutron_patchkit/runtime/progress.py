"""Progress bars. They are off until the command line turns them on, so the library prints nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

visible = False


@contextmanager
def bar(label: str, total: int | None, unit: str = "B") -> Iterator[Callable[[int], object]]:
    if not visible:
        yield lambda amount: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=unit, unit_scale=unit == "B", leave=False, delay=0.3) as shown:
        yield shown.update


def counted(chunks: Iterable[bytes], label: str, total: int | None) -> Iterator[bytes]:
    with bar(label, total) as advance:
        for chunk in chunks:
            advance(len(chunk))
            yield chunk
