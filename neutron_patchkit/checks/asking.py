"""Questions for another Python, which may be old, in a container, and without patchkit."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..documents import Json, parse_json
from ..errors import PatchkitError
from ..runtime import process

_MARK = "patchkit-answer:"
_PATIENCE = 900
# The working folder could hide the installed package, and services do not import from it.
_LEAVE_FOLDER = "import sys; sys.path[:] = filter(None, sys.path)"


class NoAnswer(PatchkitError):
    """The interpreter did not start, or died."""


def ask(python: Sequence[str], request: Json) -> Json:
    """Send agent.py and the request to `python` on its standard input, so that nothing need be installed."""
    agent = Path(__file__).with_name("agent.py").read_text(encoding="utf-8")
    script = f"{_LEAVE_FOLDER}\nexec({agent!r})\nmain({json.dumps(request)!r}, {_MARK!r})\n"
    done = process.run([*python, "-B", "-"], stdin=script, timeout=_PATIENCE, check=False)
    _, found, answer = done.stdout.rpartition(_MARK)
    if not found or done.returncode:
        hint = "it must start Python 3.8 or later and pass its standard input on, as `kubectl exec -i` does"
        raise NoAnswer(f"{python[0]} gave no answer: {process.last_words(done)}", hint=hint)
    return parse_json(answer.partition("\n")[0], python[0], dict)
