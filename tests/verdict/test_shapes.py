"""Each way to spoil a fix, in several spellings, at each level, for each kind of patch."""

from itertools import product
from textwrap import indent

import pytest

from tests.verdict.test_rules import verdict

ABOVE, BELOW = "first = begin(port, 1)\nsecond = begin(port, 2)\n", "third = finish(port, 3)\n"
LEVELS = {
    "module": ("import os\n", ""),
    "class": ("class Agent:\n", "    "),
    "function": ("def plug(port):\n", "    "),
    "method": ("class Agent:\n    def plug(self, port):\n", "        "),
}
PATCHES = {
    "adds": ("", "limit = compute(port, 2)\n"),
    "edits": ("limit = compute(port, 64)\n", "limit = compute(port, 2)\n"),
    "string": ("limit = 'allow all'\n", "limit = 'deny all'\n"),
    "spaces": ("limit = 'a b'\n", "limit = 'a  b'\n"),
    "item": ("limit = [one, two]\n", "limit = [one]\n"),
    "deletes": ("limit = compute(port, 2)\nlimit.allow(port, 64)\n", "limit = compute(port, 2)\n"),
}
JUMPS = [
    "return",
    "raise Gone",
    "x = 1; return",
    "assert False",
    "assert 0, 'no'",
    "raise SystemExit",
    "exit()",
    "if 1:\n    return",
    "if not False:\n    return",
    "if 0:\n    pass\nelse:\n    return",
    "while 1:\n    pass",
    "try:\n    return\nfinally:\n    pass",
    "try:\n    pass\nfinally:\n    return",
    "with a: return",
    "if a: return\nelse: return",
    "try:\n    a()\nexcept E:\n    raise\nelse:\n    return",
    "if a:\n    return\nelif True:\n    return",
    "for a in b:\n    pass\nelse:\n    return",
    "match a:\n    case _:\n        return",
    "while True:\n    return",
]
OVERRIDES = [
    "limit = 64",
    "limit: int = 64",
    "a = limit = 64",
    "a, limit = b",
    "del limit",
    "import limit",
    "from a import b as limit",
    "import a.b as limit",
    "def limit(): pass",
    "class limit: pass",
    "(limit := 64)",
    "a = 1; limit = 64",
    "if True:\n    limit = 64",
    "with a:\n    limit = 64",
    "with a as limit:\n    pass",
    "try:\n    limit = 64\nfinally:\n    pass",
    "if a:\n    limit = 64\nelse:\n    limit = 65",
    "if 1: limit = 64",
    "for limit in (1, 2):\n    pass",
]
HEADERS = [
    "if False:",
    "if 0:",
    "while False:",
    "if other:",
    "def unused():",
    "class Unused:",
    "for _ in ():",
]


def spoiled(old, new):
    """Yield blocks that lack the effect of the change from `old` to `new`."""
    yield from (f"{ABOVE}{new}{line}\n{BELOW}" for line in OVERRIDES if new not in old)
    yield from (f"{jump}\n{ABOVE}{new}{BELOW}" for jump in JUMPS if new not in old)
    yield from (f"{header}\n{indent(ABOVE + new + BELOW, '    ')}" for header in HEADERS if new not in old)
    for prefix in ("", "r", "text = ", "text = f"):
        yield f'{prefix}"""\n{ABOVE}{new}{BELOW}"""\n{ABOVE}{old}{BELOW}'
    yield f"if a:\n{indent(ABOVE + new + BELOW, '    ')}else:\n{indent(ABOVE + old + BELOW, '    ')}"
    if old:
        yield ABOVE + new + old + BELOW
        yield ABOVE + new + BELOW + old
        yield ABOVE + old.replace("\n", "  # kept\n") + BELOW
        yield ABOVE + new + "if True:\n" + indent(old, "    ") + BELOW


@pytest.mark.parametrize("has_ancestor", [False, True])
@pytest.mark.parametrize(("level", "patch"), list(product(LEVELS, PATCHES)))
def test_no_spoiled_fix_is_contained(level, patch, has_ancestor):
    head, margin = LEVELS[level]
    old, new = (head + indent(ABOVE + side + BELOW, margin) for side in PATCHES[patch])
    assert verdict(old, new, "# Moved down.\n" * has_ancestor + new, has_ancestor=has_ancestor) == "contained"
    bases = [head + indent(block, margin) for block in spoiled(*PATCHES[patch])]
    bases += [new + old] * (patch != "adds") + [
        old + "\n\n" + new.replace("plug", "twin").replace("Agent", "Twin") * bool(margin)
    ]
    if margin:
        name = head.split()[1].partition("(")[0].rstrip(":")
        bases += [f"{new}{name} = legacy\n", f"{new}if a:\n{indent(old, '    ')}"]
    assert [base for base in bases if verdict(old, new, base, has_ancestor=has_ancestor) == "contained"] == []
