"""One statement as tokens."""

import re
from functools import lru_cache
from typing import NamedTuple

from .outline import STRING

_SPACE = r"(?:\s|\\\r?\n|#[^\n]*|\ufeff)*"
_TOKEN = re.compile(
    rf"({_SPACE})([bBfFrRtTuU]{{0,2}}(?:{STRING})|\w+|->|(?:\*\*|//|<<|>>|[-+*/<>=!&|^%:@])=?|\S|\Z)", re.S
)


class Token(NamedTuple):
    space: str
    """The white space and comments before it."""
    text: str


def tokens_of(text: str, pattern: re.Pattern[str] = _TOKEN) -> list[Token]:
    """Return the tokens. The last is empty, and holds the space at the end."""
    found = [Token(*pair) for pair in pattern.findall(text)]
    return found[:-1] if len(found) > 1 and not found[-2].text else found


def word_of(text: str) -> str:
    """Return a token without its choice of quotes."""
    is_plain_string = text.endswith("'") and text.count("'") == 2 and '"' not in text
    return text.replace("'", '"') if is_plain_string else text


@lru_cache(maxsize=50_000)
def words_of(text: str) -> tuple[str, ...]:
    """Return the statement without its layout, comments and choice of quotes."""
    return tuple([word_of(word) if word[-1] == "'" else word for _, word in _TOKEN.findall(text) if word])


def is_string(word: str) -> bool:
    return len(word) > 1 and word[-1] in "\"'"


def shifted(text: str, by: int) -> str:
    """Return a statement or its comments, indented by this much more. Strings stay as they are."""
    if not by:
        return text

    def shift(found: re.Match[str]) -> str:
        return " " * max(len(found[0]) + by, 0)

    def moved(token: Token) -> str:
        return re.sub(r"(?<=\n) *(?=[^\s])", shift, token.space + token.text[:1]) + token.text[1:]

    return "".join(map(moved, tokens_of("\n" + text)))[1:]
