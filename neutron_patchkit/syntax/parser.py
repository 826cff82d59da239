"""Python's own parser, on other people's code."""

import ast
import threading
import warnings

UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
"""What `ast` raises on code that is broken, too new for this Python, or too deep."""

_FILENAME = "<patchkit>"
_ONE_AT_A_TIME = threading.Lock()  # some releases of 3.11 and 3.12 share the parser's depth between threads

# Other people's doubtful escapes are not ours to report.
warnings.filterwarnings("ignore", module=_FILENAME)


def parse(source: str) -> list[ast.stmt]:
    with _ONE_AT_A_TIME:
        return ast.parse(source, _FILENAME).body
