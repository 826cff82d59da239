"""Every error that the library raises. Each says what is wrong, where, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class PatchkitError(Exception):
    """There is no answer: the input, the usage or the environment is at fault."""

    def __init__(self, message: str, *, where: object = "", hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.where = str(where)
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class TransientError(PatchkitError):
    """A transfer failed in a way that another attempt may mend."""

    retry_after = 0.0


class DamagedError(PatchkitError):
    """An archive or compressed stream cannot be read."""


class NoPackageError(PatchkitError):
    """A tree lacks the package that was asked for."""


class Refusal(PatchkitError):
    """The input was understood and the answer is no."""


@contextmanager
def own_errors() -> Iterator[None]:
    """Let callers of a public function catch one type, also when a disk is full or a file unreadable."""
    try:
        yield
    except OSError as error:
        raise PatchkitError(error.strerror or str(error), where=error.filename or "") from error
