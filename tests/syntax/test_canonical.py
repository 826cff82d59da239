import importlib
import inspect

import pytest

from neutron_patchkit.syntax.canonical import canonical


def form(scope):
    """Return every line of the scope and of those in it, with where it starts."""
    return [
        (line.key, scope.number(index), form(scope.inside(index)) if line.defines else None)
        for index, line in enumerate(scope.lines)
    ]


def keys(source):
    def without_numbers(lines):
        return [(key, inner and without_numbers(inner)) for key, _, inner in lines]

    return without_numbers(form(canonical(source.encode())))


TRAPS = [
    'T = """\n\ndef quoted():\n    pass\n"""\n',
    'class A:\n    T = """\n\n    def quoted(self):\n        pass\n"""\n',
    "class A:\n  def f(self):\n    a()\n\n    def inner(): b()\n",
    "class A:\n\n    def f(self): a()\nif b:\n\n    def g(): c()\n",
    "@first\n\n@second\ndef f():\n    a()\n\n    def inner(): b()\n",
    "x = (a\n\n@ b)\n",
]
MODULES = ["argparse", "tarfile", "asyncio.base_events", "typing"]


@pytest.mark.parametrize("name", [*MODULES, *range(len(TRAPS))])
def test_parsing_piece_by_piece_gives_what_the_whole_does(name):
    source = TRAPS[name] if isinstance(name, int) else inspect.getsource(importlib.import_module(name))
    with_no_cut = source.replace("\n\n", "\n \n")
    pieces, whole = (form(canonical(text.encode())) for text in (source, with_no_cut))
    assert pieces and repr(pieces).replace("\\\\n ", "\\\\n") == repr(whole).replace("\\\\n ", "\\\\n")


@pytest.mark.parametrize(
    "spelling",
    [
        '\ufeffdef f(a):\r\n\t"""Why."""\r\n\tif (a):  # note\r\n\t\tpass\r\n\t\tgo("x",)\r\n',
        "# coding: latin-1\ndef f(\n    a,\n):\n    if a: go('x')\n",
    ],
)
def test_layout_is_gone(spelling):
    assert keys(spelling) == keys("def f(a):\n    if a:\n        go('x')\n")


def test_code_that_runs_otherwise_has_other_lines():
    sources = [
        "if a:\n    x()\n    y()\n",
        "if a:\n    x()\nif a:\n    y()\n",
        "if a:\n    x()\ny()\n",
        "if a:\n    x()\nelse:\n    y()\n",
        "try:\n    x()\nfinally:\n    y()\n",
        "try:\n    x()\nexcept A:\n    y()\n",
        "try:\n    x()\nexcept A:\n    pass\nelse:\n    y()\n",
        "T = [a]\n",
        "T = (a,)\n",
        "T = (a)\n",
        "def f(): pass\n",
        "async def f(): pass\n",
    ]
    assert len({repr(keys(source)) for source in sources}) == len(sources)
