"""Merges that git gives up on."""

import pytest

from neutron_patchkit.syntax.merge import merge_module


def function(*lines):
    return "def f(a):\n" + "".join(f"    {line}\n" for line in lines)


def method(name, body="self.run(port, timeout)"):
    return f"\n    def {name}(self, port, timeout):\n        self.log(port)\n        {body}\n"


CLASS = "class A:" + method("a")
MERGES = {
    "changes that touch": (
        function("x = 1", "return 64"),
        function("x = 1", "return 2"),
        function("x = 20", "return 64"),
        function("x = 20", "return 2"),
    ),
    "two additions to a class": (
        CLASS,
        CLASS + method("b"),
        CLASS + method("c"),
        CLASS + method("b") + method("c"),
    ),
    "two additions to a dictionary": (
        "D = {1: 1}\n",
        "D = {1: 1, 2: 2}\n",
        "D = {1: 1, 3: 3}\n",
        "D = {1: 1, 3: 3, 2: 2}\n",
    ),
    "two additions to an import": (
        "from m import (a, b)\n",
        "from m import (a, b, c)\n",
        "from m import (a, b, d)\n",
        "from m import (a, b, d, c)\n",
    ),
    "an item after one that the base lacks": ("L = [a, b]\n", "L = [a, b, c]\n", "L = [a]\n", "L = [a, c]\n"),
    "a word at the start": (
        function("go(a)"),
        function("return go(a)"),
        function("go(b)"),
        function("return go(b)"),
    ),
    "a line that the base has elsewhere": (
        function("first(a)", "second(a)", "third(a)"),
        function("first(a)", "flush()", "second(a)", "third(a)"),
        function("first(a)", "second(a)", "third(a)", "flush()"),
        function("first(a)", "flush()", "second(a)", "third(a)", "flush()"),
    ),
    "brackets that only wrap": (
        "x = (a or\n     b or c)\n",
        "x = (a or\n     b or c or d)\n",
        "x = z or b or c\n",
        "x = z or b or c or d\n",
    ),
    "options that look alike": (
        "O = [Opt('a', help=h, default=d)]\n",
        "O = [Opt('a', help=h, default=d), Opt('c', help=h, default=d)]\n",
        "O = [Opt('b', help=h, default=d)]\n",
        "O = [Opt('b', help=h, default=d), Opt('c', help=h, default=d)]\n",
    ),
    "re-wrapped": (
        function("call(a, b, c)"),
        function("call(a, b, d)"),
        function("call(z,", "     a, b,", "     c)"),
        function("call(z,", "     a, b, d)"),
    ),
    "re-indented by the base": (
        function("start(a)", "stop(a)"),
        function("start(a)", "check(a)", "stop(a)"),
        function("with lock:", "    start(a)", "    stop(a)"),
        function("with lock:", "    start(a)", "    check(a)", "    stop(a)"),
    ),
    "re-indented by the patch": (
        function("start(a, b)", "stop(a)"),
        function("with lock:", "    start(a, b)", "    stop(a)"),
        function("start(a, c)", "own()", "stop(a)"),
        function("with lock:", "    start(a, c)", "    own()", "    stop(a)"),
    ),
    "a method in another class": (
        CLASS + "class B:\n    pass\n",
        CLASS.replace("run(", "try_run(") + "class B:\n    pass\n",
        "class A:\n    x = 1\nclass B:" + method("a"),
        "class A:\n    x = 1\nclass B:" + method("a", "self.try_run(port, timeout)"),
    ),
    "a method under another name": (
        CLASS,
        CLASS.replace("run(", "try_run("),
        "class A:" + method("_a"),
        "class A:" + method("_a", "self.try_run(port, timeout)"),
    ),
    "code that the patch moves keeps the base's form": (
        function("save(a, project)"),
        function("g(a)") + "def g(a):\n    save(a, project)\n",
        function("save(a, tenant)"),
        function("g(a)") + "def g(a):\n    save(a, tenant)\n",
    ),
    "an import that the fix needs": (
        "import os\nimport re\n" + function("return os.sep") + "X = re.M\n",
        "import os\nimport re\n" + function("return os.sep + re.escape(a)") + "X = re.M\n",
        "import os\n" + function("return os.sep"),
        "import os\nimport re\n" + function("return os.sep + re.escape(a)"),
    ),
    "an import that the base still uses": (
        "import os\n" + function("return os.sep"),
        function("return a.sep"),
        "import os\n" + function("return os.sep") + "X = os.name\n",
        "import os\n" + function("return a.sep") + "X = os.name\n",
    ),
    "lines of a template": (
        'T = """\na 1\nb 2\n"""\n',
        'T = """\na 1\nb 2\nc 3\n"""\n',
        'T = """\na 9\nb 2\n"""\n',
        'T = """\na 9\nb 2\nc 3\n"""\n',
    ),
}
CLASHES = {
    "one value": ("x = 1\n", "x = 2\n", "x = 3\n"),
    "one version": ("V = '1.1'\n", "V = '1.2'\n", "V = '2.1'\n"),
    "one keyword": ("f(a)\n", "f(a, b=1)\n", "f(a, b=2)\n"),
    "one condition": (
        function("if a:", "    x"),
        function("if a and b:", "    x"),
        function("if a or c:", "    x"),
    ),
    "one new method": (CLASS, CLASS + method("b"), CLASS + method("b", "pass")),
    "a statement that the base lacks": (
        function("run(a, b)"),
        function("run(a, b, c)"),
        function("other = 1"),
    ),
    "a function that the base lacks": (function("run(a)"), function("run(a, c)"), "X = 1\n"),
    "a branch that the base lacks": (
        function("go()", "if a:", "    one()"),
        function("go()", "if a:", "    one()", "    two = 2"),
        function("go()"),
    ),
}


@pytest.mark.parametrize("case", MERGES)
def test_merges(case):
    old, new, base, merged = MERGES[case]
    assert merge_module(old, new, base) == merged


@pytest.mark.parametrize("case", MERGES)
def test_a_side_that_changed_nothing_gives_the_other(case):
    old, new, base, _ = MERGES[case]
    assert (merge_module(old, new, old), merge_module(old, old, base)) == (new, base)


@pytest.mark.parametrize("case", CLASHES)
def test_both_sides_changing_the_same_thing_needs_a_person(case):
    assert merge_module(*CLASHES[case]) is None
