"""Writing to the terminal. Text from a patch or an image must not be able to steer it."""

import dataclasses
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _write(lines: Iterable[str], stream: TextIO) -> None:
    text = "".join(f"{line}\n" for line in lines).replace("\r\n", "\n")
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    stream.write(
        text.encode(stream.encoding or "utf-8", "backslashreplace").decode(stream.encoding or "utf-8")
    )
    stream.flush()


def show(lines: Iterable[str]) -> None:
    _write(lines, sys.stdout)


def complain(*lines: str) -> None:
    _write(lines, sys.stderr)


def show_json(result: object) -> None:
    import json

    def plain(value: Any) -> object:
        return vars(value) if dataclasses.is_dataclass(value) else str(value)

    show([json.dumps(result, default=plain, indent=2)])
