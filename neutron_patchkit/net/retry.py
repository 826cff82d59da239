"""Trying again, a bounded number of times."""

import time
from collections.abc import Callable
from typing import TypeVar

from ..errors import TransientError

T = TypeVar("T")
ATTEMPTS = 4
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30.0


def retrying(attempt: Callable[[], T]) -> T:
    for failures in range(ATTEMPTS - 1):
        try:
            return attempt()
        except TransientError as error:
            time.sleep(min(max(error.retry_after, FIRST_PAUSE * 2**failures), LONGEST_PAUSE))
    return attempt()
