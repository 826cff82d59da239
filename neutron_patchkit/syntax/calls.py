"""Whether a call fits a function's parameters."""

import ast
from typing import NamedTuple

from .faults import Kind


class Misfit(NamedTuple):
    kind: Kind
    name: str
    complaint: str


def misfit(call: ast.Call, taken: ast.arguments, implied: int) -> Misfit | None:
    """Return why the call raises TypeError, if it must. `implied` is 1 where Python passes `self`."""
    positional = [each.arg for each in (*taken.posonlyargs, *taken.args)]
    keywords = [each.arg for each in call.keywords if each.arg]
    named = {each.arg for each in (*taken.args, *taken.kwonlyargs)}
    for keyword in keywords:
        if keyword not in named and not taken.kwarg:
            return Misfit("keyword", keyword, f"takes no argument {keyword}")
    given = implied + sum(not isinstance(each, ast.Starred) for each in call.args)
    if given > len(positional) and not taken.vararg:
        most = max(len(positional) - implied, 0)
        return Misfit("argument", "", f"takes at most {most} by position, and is given {given - implied}")
    for keyword in keywords:
        if keyword in positional[len(taken.posonlyargs) : given]:
            return Misfit("argument", keyword, f"is given {keyword} twice")
    if given - implied == len(call.args) and len(keywords) == len(call.keywords):
        for name in _required(taken):
            if name not in positional[:given] and name not in keywords:
                return Misfit("argument", name, f"needs the argument {name}")
    return None


def _required(taken: ast.arguments) -> list[str]:
    positional = [*taken.posonlyargs, *taken.args]
    by_keyword = [each for each, value in zip(taken.kwonlyargs, taken.kw_defaults, strict=True) if not value]
    return [each.arg for each in positional[: len(positional) - len(taken.defaults)] + by_keyword]


def is_narrower(old: ast.arguments, new: ast.arguments) -> bool:
    """Tell whether some call that fits the old parameters may not fit the new ones."""
    return (
        [each.arg for each in old.args] != [each.arg for each in new.args[: len(old.args)]]
        or len(old.posonlyargs) != len(new.posonlyargs)
        or not {each.arg for each in old.kwonlyargs} <= {each.arg for each in (*new.args, *new.kwonlyargs)}
        or not set(_required(new)) <= set(_required(old))
        or bool(old.vararg and not new.vararg)
        or bool(old.kwarg and not new.kwarg)
    )
