"""The command line: arguments in, text or JSON out, and exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import PatchkitError, Refusal
from ..runtime import progress
from . import arguments, terminal


def main(argv: Sequence[str] | None = None) -> int:
    """0: done, or nothing to do. 1: the answer is no. 2: there is no answer."""
    # A run is short and makes few cycles. Looking for them, also at exit, is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    options = arguments.parse(sys.argv[1:] if argv is None else argv)
    progress.visible = sys.stderr.isatty()
    with suppress(ValueError):  # only the main thread may
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(options)
    except KeyboardInterrupt:
        terminal.complain("interrupted")
        return 130
    except OSError as error:  # standard output is a closed pipe or a full disk
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            terminal.complain(f"error: {error.strerror}")
        return 2


def _run(options: Any) -> int:
    from . import commands

    try:
        result = getattr(commands, options.command.replace("-", "_"))(options)
    except PatchkitError as error:
        terminal.complain(f"error: {error}", *(f"hint: {line}" for line in error.hint.splitlines()))
        if options.json:
            details = {"problems": getattr(error, "problems", ())}
            terminal.show_json(
                {"ok": False, "error": error.message, "where": error.where, "hint": error.hint, **details}
            )
        return 1 if isinstance(error, Refusal) else 2
    terminal.complain(*(f"note: {note}" for note in getattr(result, "notes", ())))
    if options.json:
        terminal.show_json(result)
    elif getattr(options, "format", "") == "markdown":
        from . import markdown

        terminal.show(markdown.render(result))
    else:
        from . import text

        terminal.show(text.render(result, dry_run=getattr(options, "dry_run", False)))
    return 0 if getattr(result, "ok", True) else 1
