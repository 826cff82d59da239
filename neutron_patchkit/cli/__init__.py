"""The command line: arguments in, text or JSON out, and exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from ..errors import PatchkitError, Refusal
from ..runtime import progress
from . import arguments, terminal
from .command import Command, O, R


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code.

    0: done, or nothing to do. 1: the answer is no. 2: there is no answer.
    """
    # A run is short and makes few cycles. Looking for them, also at exit, is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    argv = sys.argv[1:] if argv is None else argv
    if not argv or argv[0] not in arguments.COMMANDS:
        arguments.answer_without_command(argv)
    command = arguments.COMMANDS[argv[0]]
    options = arguments.parse(command, argv[1:])
    progress.visible = sys.stderr.isatty()
    with suppress(ValueError):  # only the main thread may
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(command, options)
    except KeyboardInterrupt:
        terminal.complain("interrupted")
        return 130
    except OSError as error:  # standard output is a closed pipe or a full disk
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            terminal.complain(f"error: {error.strerror}")
        return 2


def _run(command: Command[O, R], options: O) -> int:
    try:
        result = command.run(options)
    except PatchkitError as error:
        terminal.complain(f"error: {error}", *(f"hint: {line}" for line in error.hint.splitlines()))
        if options.json:
            details = {"problems": getattr(error, "problems", ())}
            terminal.show_json(
                {"ok": False, "error": error.message, "where": error.where, "hint": error.hint, **details}
            )
        return 1 if isinstance(error, Refusal) else 2
    terminal.complain(*(f"note: {note}" for note in result.notes))
    if options.json:
        terminal.show_json(result)
    elif command.markdown and options.format == "markdown":
        terminal.show(command.markdown(result))
    else:
        dry_run = ["That is what would happen. This was a dry run, and nothing was changed."]
        terminal.show([*command.text(result), *dry_run * options.dry_run])
    return 0 if result.ok else 1
