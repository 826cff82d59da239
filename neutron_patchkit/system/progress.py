"""Progress bars. They are off until the command line turns them on, so the library prints nothing."""

from collections.abc import Callable, Iterator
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
