"""Other programs, run without a shell."""

import shlex
import subprocess
from collections.abc import Sequence

from ..errors import PatchkitError


def run(
    command: Sequence[str], *, stdin: str = "", timeout: float = 120, check: bool = True
) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", errors="replace", timeout=timeout
        )
    except FileNotFoundError:
        raise PatchkitError(f"{command[0]} was not found", hint="install it, or add it to PATH") from None
    except subprocess.TimeoutExpired:
        raise PatchkitError(f"{command[0]} gave no answer in {timeout:g} s") from None
    if check and done.returncode:
        raise PatchkitError(f"`{shlex.join(command)}` failed: {last_words(done)}")
    return done


def last_words(done: subprocess.CompletedProcess[str]) -> str:
    lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
    return "\n".join(lines[-5:]) or f"exit status {done.returncode}"
