"""Each rule of the proof: a base that it refuses, beside the patch's own result, which is proved."""

import re
from functools import cache
from pathlib import Path
from textwrap import indent

import pytest

from neutron_patchkit.patch.model import File, Package
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.verdict.commit import judge_commit
from tests.support import PACKAGE, diff, project, write


@cache
def commit_of(old, new):
    return parse_patch(diff(old, new).encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits[0]


def verdict(old, new, base, *, has_ancestor):
    commit = commit_of(old, new)
    ancestor = {"pkg/conf.py": File(old.encode())} if has_ancestor else None
    return judge_commit(commit, {"pkg/conf.py": File(base.encode())}, lambda: ancestor).verdict


STEPS = "".join(f"    step_{number}(port)\n" for number in range(8))
OLD = f"import os\n\n\ndef plug(port):\n{STEPS}    limit = 64\n"
OLD += f"{STEPS.replace('step', 'then')}    return limit\n"
NEW = OLD.replace("limit = 64", "limit = 2")
IMPORTED = NEW.replace("import os\n", "import os\nimport sys\n").replace("limit = 2", "limit = sys.maxsize")
HEADED = "import abc\nimport csv\n{}import time\nimport uuid\n"
MATCH = "def f(v):\n    match v:\n        case x:\n            return x\n"
CALL = "def f():\n    notify(port, DOWN, UP, None)\n"


def early(line):
    return NEW.replace("    step_1(", f"{line}\n    step_1(")


SEND = "if rest is not None:\n    send('REST', rest)\n"
REPLY = "reply = send(command)\n# {}\nif reply[0] == '2':\n    reply = read()\n"
TWINS = "def f():\n    if passive:\n        try:\n" + indent(SEND + REPLY.format("Early."), " " * 12)
TWINS += "        except Gone:\n            close()\n            raise\n"
TWINS += "    else:\n        with listen() as sock:\n"
ACTIVE = indent(REPLY.format("See above."), " " * 12)

REFUSED = {
    "only a twin in another branch": (
        TWINS + ACTIVE,
        TWINS + indent(SEND, " " * 12) + ACTIVE,
        TWINS + "            pass\n" + ACTIVE,
    ),
    "only in a string": (OLD, NEW, f"HELP = '''\n{NEW}'''\n"),
    "a group for a tuple": (MATCH, MATCH.replace("case x", "case (x,)"), MATCH.replace("case x", "case (x)")),
    "after a return": (OLD, NEW, early("    return 64")),
    "after a raise": (OLD, NEW, early("    raise Gone()")),
    "after an exit": (OLD, NEW, early("    sys.exit(1)")),
    "after branches that all leave": (
        OLD,
        NEW,
        early("    if port:\n        return 1\n    else:\n        return 2"),
    ),
    "after a block that leaves": (OLD, NEW, early("    with lock:\n        return 1")),
    "after a return on one line": (OLD, NEW, early("    if True: return 1")),
    "defined again": (OLD, NEW, NEW + "\n\ndef plug(port):\n    return 64\n"),
    "replaced by an assignment": (OLD, NEW, NEW + "\n\nplug = legacy_plug\n"),
    "replaced by an import": (OLD, NEW, NEW + "\n\nfrom legacy import plug\n"),
    "assigned again": (OLD, NEW, NEW.replace("    return", "    limit = 64\n    return")),
    "an import below its use": (OLD, IMPORTED, IMPORTED.replace("import sys\n", "") + "\n\nimport sys\n"),
    "an import far below its place": (
        HEADED.format("") + OLD,
        HEADED.format("import sys\n") + IMPORTED.replace("import sys\n", ""),
        HEADED.format("") + IMPORTED.replace("import sys\n", "") + "import sys\n",
    ),
    "arguments in their old order": (CALL, CALL.replace("DOWN, UP", "UP, DOWN"), CALL),
    "a key given again": ("D = {\n 'a': 1,\n}\n", "D = {\n 'a': 2,\n}\n", "D = {\n 'a': 2,\n 'a': 1,\n}\n"),
}
MAY_BE_ITS_OWN = {
    "after a return under a condition": early("    if not port:\n        return 0"),
    "wrapped by a later assignment": NEW + "\n\nplug = cached(plug)\n",
    "assigned again after a use": NEW.replace(
        "    return limit", "    use(limit)\n    limit = 0\n    return limit"
    ),
}


@pytest.mark.parametrize("has_ancestor", [False, True])
@pytest.mark.parametrize("case", REFUSED)
def test_refused(case, has_ancestor):
    old, new, base = REFUSED[case]
    assert verdict(old, new, new, has_ancestor=has_ancestor) == "contained"
    assert verdict(old, new, base, has_ancestor=has_ancestor) != "contained"


@pytest.mark.parametrize("case", MAY_BE_ITS_OWN)
def test_a_jump_or_assignment_is_a_doubt_once_the_old_file_shows_that_the_base_added_it(case):
    assert verdict(OLD, NEW, MAY_BE_ITS_OWN[case], has_ancestor=False) == "contained"
    assert verdict(OLD, NEW, MAY_BE_ITS_OWN[case], has_ancestor=True) == "likely-contained"


def function(body):
    """`|` ends a line, and `>` indents it."""
    return "def f(port):\n" + indent(module(f"begin(port, 1)|{body}|finish(port, 2)"), "    ")


def module(body):
    return re.sub(r"(?m)^>+", lambda found: "    " * len(found[0]), body.replace("|", "\n")) + "\n"


SHAPES = {
    # The old code, the new, a base that has the change, and bases that lack it.
    "an added argument": (
        function,
        "go(a, b)",
        "go(a, b, c=1)",
        "go(a, z, b, c=1)",
        "go(a, b, c=2)",
        "go(a, z)",
        "to(a, b, c=1)",
        "go(a, b, c=1).x",
        "go[a, b, c]",
    ),
    "a dropped argument": (function, "go(a, b, c=1)", "go(a, b)", "go(a, b, z)", "go(a, b, c=2)"),
    "keywords in any order": (
        function,
        "go(a=1, b=2, c=3)",
        "go(a=1, b=2, c=4)",
        "go(b=2, a=1, c=4)",
        "go(b=2, a=1, c=3)",
    ),
    "a dropped neighbour": (function, "go(a, b, c=3)", "go(a, b, c=4)", "go(a, c=4)", "go(b, a, c=4)"),
    "a nested argument": (
        function,
        "go(a, to(b, 1), c)",
        "go(a, to(b, 2), c)",
        "go(a, to(b, 2, z), y)",
        "go(a, to(b, 3), c)",
    ),
    "an untouched bracket": (function, "go(a).to(b)", "go(a).to(b, c)", "go(z).to(b, c)", "go(z).to(b, d)"),
    "a line of text": (
        function,
        "t = '\\na\\nb\\nc\\nd\\ne'",
        "t = '\\na\\nB\\nc\\nd\\ne'",
        "t = '\\na\\nB\\nc\\nd\\nE'",
        "t = '\\na\\nB\\nc\\na\\nb\\nc\\n'",
        "t = '\\na\\nX\\nc\\nd\\ne'",
        "t = other",
    ),
    "a wrapper": (
        function,
        "pass",
        "check(port, 3)",
        "with lock:|>check(port, 3)",
        "if lax:|>check(port, 3)",
        "try:|>go()|except E:|>check(port, 3)",
    ),
    "a new guard": (
        function,
        "go(port, 3)",
        "if ok(port):|>go(port, 3)",
        "if ok(port):|>log()|>go(port, 3)",
        "if ok(port):|>log()|go(port, 3)",
    ),
    "a bypass": (
        function,
        "pass",
        "if bad(port):|>raise Bad()",
        "if bad(port):|>log()|>raise Bad()",
        "if bad(port):|>if lax:|>>return|>raise Bad()",
    ),
    "another branch": (
        function,
        "if a:|>go(1)|else:|>to(2)",
        "if a:|>go(1)|else:|>to(2)|>check(port)",
        "if a:|>go(3)|else:|>to(2)|>check(port)",
        "if a:|>go(1)|>check(port)|else:|>to(2)",
        "if a:|>go(1)|elif True:|>pass|else:|>to(2)|>check(port)",
    ),
    "an order": (
        function,
        "destroy(port, 3)",
        "check(port, 4, 5, 6)|destroy(port, 3)",
        "check(port, 4, 5, 6)|log()|destroy(port, 3)",
        "destroy(port, 3, 1)|check(port, 4, 5, 6)",
    ),
    "a removal": (
        function,
        "a = 1|allow(port, 3)",
        "a = 1",
        "a = 1|log()",
        "a = 1|allow(port, 3, 4)",
        "allow(port, 3)|a = 1",
    ),
    "a short removal": (
        function,
        "if a:|>go(1)|>return",
        "if a:|>go(1)",
        "if a:|>go(1)|>log()",
        "if a:|>go(1)|>log()|>return",
    ),
    "the old form too": (
        function,
        "go(port, 3)",
        "go(port, 4)",
        "go(port, 4)|log()",
        "go(port, 4)|go(port,  3)",
    ),
    "a loop that ends": (
        function,
        "pass",
        "go(port)",
        "while True:|>if a:|>>break|go(port)",
        "while True:|>a()|go(port)",
    ),
    "a loop's else": (
        function,
        "pass",
        "go(port)",
        "for a in b:|>break|else:|>return|go(port)",
        "for a in b:|>a()|else:|>return|go(port)",
    ),
    "a loop that may end": (
        function,
        "pass",
        "go(port)",
        "while a:|>a()|assert a|exit_code()|go(port)",
        "assert a and 0|go(port)",
        "if a or 1:|>return|go(port)",
        "if not 0:|>return|go(port)",
    ),
    "a caught error": (
        function,
        "pass",
        "go(port)",
        "try:|>return a()|except E:|>pass|if not a: return|go(port)",
        "try:|>return a()|except E:|>raise|go(port)",
    ),
    "a jump that is meant": (
        function,
        "pass",
        "return|go(port)",
        "log()|return|go(port)",
        "raise E|return|go(port)",
    ),
    "a local override": (
        function,
        "pass",
        "n = 2",
        "n = 2|if a:|>n = 3",
        "n = 2|if a:|>n = 3|else:|>n = 4",
        "n = 2|del n",
        "n = 2|for n in a:|>pass",
        "n = 2|import n",
        "n = 2|(n := 3)",
    ),
    "an override after a use": (
        function,
        "pass",
        "n = 2",
        "n = 2|with a:|>use(n)|>n = 3",
        "n = 2|with a:|>n = 3",
    ),
    "the same again": (function, "pass", "n = 2", "n = 2|log()|n = 2", "n = 2|log()|n = 3"),
    "a branch that leaves": (
        function,
        "if a:|>return",
        "if a:|>s.n = 2|>return",
        "if a:|>s.n = 2|>return|s.n = 3",
        "if a:|>s.n = 2|>s.n = 3|>return",
    ),
    "a setting": (
        module,
        "A = 1|N = 1|B = 2",
        "A = 1|N = 2|B = 2",
        "A = 1|N = 2|B = 2|N += 1",
        "A = 1|N = 2|B = 2|if a:|>N = 1 + 0",
        "A = 1|N = 2|B = 2|use(N)|N = 3",
    ),
    "a class's setting": (
        module,
        "class C:|>a = go(1)|>n = 1",
        "class C:|>a = go(1)|>n = 2",
        "class C:|>a = go(1)|>n = 2|use(C.n)",
        "class C:|>a = go(1)|>n = 2|C.n = 1",
    ),
    "a removed function": (
        module,
        "A = go(1)|def f(): pass|B = go(2)",
        "A = go(3)|B = go(2)",
        "A = go(3)|B = go(2)|def g(): pass",
        "A = go(3)|B = go(2)|def f(): return 1",
    ),
    "a removed import": (
        module,
        "import a|import b|N = go(b.n)",
        "import a|N = go(a.n)",
        "import a|import b|N = go(a.n)|M = b.m",
        "import a|import b|N = go(a.n)",
    ),
    "another source": (
        module,
        "from a import n|N = go(n)",
        "from b import n|N = go(n)",
        "from b import m, n|N = go(n)",
        "from c import n|N = go(n)",
        "from b import n|from a import n|N = go(n)",
        "from .b import n|N = go(n)",
    ),
    "an import for its effect": (
        module,
        "import a|N = go(1)",
        "import a|import b|N = go(2)",
        "import b|import a|N = go(2)",
        "import a|N = go(2)",
        "import a|if TYPE_CHECKING:|>import b|N = go(2)",
    ),
    "a dead branch": (function, "pass", "if a:|>go(port)", "if a:|>go(port)|log()", "if a and 0:|>go(port)"),
    "a branch for types": (
        module,
        "import a|N = go(1)",
        "import a|N = go(2)",
        "import a|if not TYPE_CHECKING:|>M = 1|N = go(2)",
        "import a|if not TYPE_CHECKING:|>raise E|N = go(2)",
    ),
    "tests that may fail": (
        function,
        "pass",
        "go(port)",
        "if a or b:|>return|if -0:|>return|go(port)",
        "if 1 or b:|>return|go(port)",
    ),
    "another bracket": (function, "n = go(a, b)", "n = go(a, c)", "n = go(a, c, z)", "n = go[a, c]"),
    "a deleted name": (function, "pass", "del s.n", "del s.n|log()", "del s.n|s.n = 1"),
    "a name in a nested function": (
        module,
        "A = go(1)|N = 1",
        "A = go(1)|N = 2",
        "A = go(1)|N = 2|def g():|>N = 3",
        "A = go(1)|N = 2|from a.b import N",
    ),
    "a jump on one way only": (
        function,
        "pass",
        "n = 2",
        "n = 2|if a:|>return|use(n)|n = 3",
        "n = 2|if a:|>return|n = 3",
    ),
    "a fallback": (
        module,
        "try:|>N = go(1)|except E:|>pass",
        "try:|>N = go(2)|except E:|>pass",
        "try:|>N = go(2)|except E:|>N = None",
        "try:|>N = go(2)|except E:|>pass|N = None",
    ),
    "a setter": (
        module,
        "class C:|>@property|>def n(s):|>>return go(1)",
        "class C:|>@property|>def n(s):|>>return go(2)",
        "class C:|>@property|>def n(s):|>>return go(2)|>@n.setter|>def n(s, v):|>>pass",
        "class C:|>@property|>def n(s):|>>return go(2)|>@other|>def n(s, v):|>>pass",
    ),
    "an import made twice": (
        module,
        "import a|N = go(1)",
        "import a|import b|N = go(b)",
        "import a|M = 'b'|import b|N = go(b)|import b",
        "import a|if c:|>import b|N = go(b)|import b",
    ),
    "an import's alias": (
        module,
        "import a|N = go(1)",
        "import a|import b as c|N = go(c)",
        "import b as c|import a|N = go(c)",
        "import a|import b|N = go(c)",
    ),
    "a reworded docstring": (function, "pass", "'Old.'|go(port)", "'New.'|go(port)", "'Old.'|to(port)"),
    "a removal that is overridden": (
        module,
        "def f():|>go(1)|>allow(a, b)|>go(2)",
        "def f():|>go(1)|>go(2)",
        "def f():|>go(1)|>go(2)|g = f",
        "def f():|>go(1)|>go(2)|f = g",
    ),
    "a line taken out of a block": (
        function,
        "if a:|>go(1)|>check(port)",
        "if a:|>go(1)|check(port)",
        "if a:|>go(3)|check(port)",
        "if a:|>go(3)|>check(port)",
    ),
    "a line left in a new block": (
        function,
        "if a:|>go(1)|>check(port)",
        "if a:|>go(1)|else:|>check(port)",
        "if a:|>go(3)|else:|>check(port)",
        "if a:|>go(1)|>check(port)|else:|>pass",
    ),
    "a short line elsewhere": (
        function,
        "if a:|>go(1)|>return|to(port, 5)",
        "if a:|>go(1)|to(port, 5)",
        "if a:|>go(1)|to(port, 5)|if b:|>return",
        "if a:|>go(1)|>return 1|to(port, 5)",
    ),
    "a jump below the fix": (
        function,
        "pass",
        "if bad(port):|>go(port)",
        "if bad(port):|>go(port)|>return",
        "if bad(port):|>if a:|>>return|>go(port)",
    ),
    "a jump of the patch's own": (
        function,
        "pass",
        "if bad(port):|>if a:|>>return|>go(port)",
        "if bad(port):|>if a:|>>return|>log()|>go(port)",
    ),
    "a jump in an old branch": (
        function,
        "if a:|>go(1)",
        "if a:|>go(1)|>check(port)",
        "if a:|>go(1)|>if b:|>>return|>check(port)",
    ),
    "a removal in one of two twins": (
        module,
        "def f():|>go(a, 1)|>allow(a, b)|>go(a, 2)",
        "def f():|>go(a, 1)|>go(a, 2)",
        "def g():|>go(a, 1)|>allow(a, c)|def f():|>go(a, 1)|>go(a, 2)",
        "def g():|>go(a, 1)|>go(a, 2)|def f():|>go(a, 1)|>log()|>allow(a, b)|>go(a, 2)",
    ),
    "a removal whose function is gone": (
        module,
        "def f():|>go(a, 1)|>allow(a, b)|>go(a, 2)",
        "def f():|>go(a, 1)|>go(a, 2)",
        "def f():|>go(a, 1)|>go(a, 2)|N = 1",
        "def f(z):|>return other.thing",
        "N = 1",
    ),
    "a renamed function": (
        module,
        "def f():|>go(a, 1)|>to(b, c, 2)|>do(d, e, 3)|>run(x)",
        "def f():|>go(a, 1)|>to(b, c, 2)|>do(d, e, 3)|>run(x, 1)",
        "def g():|>go(a, 1)|>to(b, c, 2)|>do(d, e, 3)|>run(x, 1)",
        "def g():|>go(a, 1)|>to(b, c, 2)|>do(d, e, 3)|>run(x)",
    ),
    "a local import": (
        function,
        "go(a)",
        "import b|go(b)",
        "import b|log()|go(b)",
        "go(b)|import b",
        "if a:|>import b|go(b)",
    ),
    "an import from elsewhere": (
        module,
        "import a|import c|from a import n|N = go(n)",
        "import a|import c|from b import n|N = go(n)",
        "import a|from b import n|N = go(n)",
        "import a|import c|from b import n|from a import n|N = go(n)",
    ),
    "an unused import": (
        module,
        "import a|N = go(1)",
        "import a|import b|N = go(b, 1)|M = 2",
        "import a|import b|N = go(b, 1)|M = 2|L = 3",
        "import a|N = go(b, 1)|M = 2",
    ),
    "a clause of another test": (
        function,
        "if a:|>go(1)|else:|>to(2)",
        "if a:|>go(1)|else:|>to(2)|>check(port)",
        "if a:|>go(2)|else:|>to(2)|>check(port)",
        "if a:|>go(1)|if b:|>pass|else:|>to(2)|>check(port)",
    ),
    "a far statement that moved": (
        function,
        "open_all(n, m)|a()|b()|c()|d()|go(1)",
        "open_all(n, m)|a()|b()|c()|d()|go(1)|use(k)",
        "a()|b()|c()|d()|go(1)|use(k)|open_all(n, m)",
    ),
    "a dead loop": (function, "go(1)", "go(2)", "go(2)|log()", "while 0:|>go(2)"),
    "a table": (
        module,
        "D = {|>'a': 1,|>'b': 1,|}",
        "D = {|>'a': 2,|>'b': 1,|}",
        "D = {|>'a': 2,|>'b': 1,|>**c,|>**d,|}",
        "D = {|>'a': 2,|>'b': 1,|>'a': 3,|}",
    ),
}
SAME_CODE = {
    "another branch",
    "a class's setting",
    "a removed function",
    "a reworded docstring",
    "a removal that is overridden",
    "a removal in one of two twins",
    "a removal whose function is gone",
    "an unused import",
    "a clause of another test",
}
"""The shapes whose first base is proved. The others have the change in a form that is only like it."""
TOO_SHORT = {"a dropped argument", "a nested argument", "another bracket", "an import for its effect"}
"""In these, too little is left even to be like it."""


@pytest.mark.parametrize("has_ancestor", [False, True])
@pytest.mark.parametrize("case", SHAPES)
def test_shape(case, has_ancestor):
    spell, *bodies = SHAPES[case]
    old, new, reworked, *lacking = (
        spell(body).replace("    begin(port, 1)\n    pass\n", "    begin(port, 1)\n") for body in bodies
    )
    assert verdict(old, new, new, has_ancestor=has_ancestor) == "contained"
    assert "contained" not in [verdict(old, new, base, has_ancestor=has_ancestor) for base in lacking]
    if has_ancestor:
        expected = (
            "contained" if case in SAME_CODE else "conflict" if case in TOO_SHORT else "likely-contained"
        )
        assert verdict(old, new, reworked, has_ancestor=True) == expected


def test_the_old_file_shows_what_the_hunk_cannot():
    old, new = (function(f"a()|b()|c()|d()|go({n})|a()|b()|c()") for n in (1, 2))
    assert (
        verdict(old, new, new.replace("    a()", "    if lax:\n        pass\n    a()", 1), has_ancestor=True)
        == "contained"
    )
    old, new = (text.replace("    begin", "    return\n    begin") for text in (old, new))
    assert verdict(old, new, new + "N = 1\n", has_ancestor=True) == "contained"
    assert verdict(old, new, new + "N = 1\n", has_ancestor=False) == "ambiguous"


@pytest.mark.parametrize("ancestor", [b"N = 1\n", b""])
def test_an_old_file_that_does_not_fit_is_left_aside(ancestor):
    base, old = {"pkg/conf.py": File(NEW.encode() + b"N = 1\n")}, {"pkg/conf.py": File(ancestor)}
    assert judge_commit(commit_of(OLD, NEW), base, lambda: old).verdict == "contained"


@pytest.mark.parametrize(("line", "is_text"), [("run it now", True), ("run(it)", False)])
def test_a_hunk_inside_a_string_must_show_that_it_is_text(line, is_text):
    old, new = (
        module(f"T = '''|a(1)|b(2)|{line}|c(3)|go({n})|d(4)|e(5)|f(6)|g(7)|'''|N = 1") for n in (1, 2)
    )
    assert verdict(old, new, new + "A = 1\nB = 2\n", has_ancestor=True) == "contained"
    assert (verdict(old, new, new + "A = 1\nB = 2\n", has_ancestor=False) == "contained") == is_text


def reverses(hunk, base, heading=""):
    """Tell whether the hunk alone is proved. Its lines start with their signs."""
    lines = module(hunk).splitlines(True)
    old, new = (sum(line[0] != sign for line in lines) for sign in "+-")
    patch = f"--- a/pkg/c.py\n+++ b/pkg/c.py\n@@ -2,{old} +2,{new} @@ {heading}\n{''.join(lines)}"
    commit = parse_patch(patch.encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits[0]
    return judge_commit(commit, {"pkg/c.py": File(module(base).encode())}).verdict == "contained"


FIX, FIXED = " a(1)| b(2)|+fix(3)| c(4)| d(5)", "a(1)|b(2)|fix(3)|c(4)|d(5)"
INNER, FAR = "     a(1)|+    fix(3)|     c(4)", "|z" * 12
METHOD = "         a(1)|+    def g(self):|+        fix(3)|     c(4)"
CLASS = "|>def f(self):|>>a(1)|>def g(self):|>>fix(3)|>c(4)"
PLACES = {
    "exact": (FIX, f"z|{FIXED}", "", True),
    "nowhere": (FIX, "z", "", False),
    "with lines between": (FIX, "z|a(1)|z|b(2)|fix(3)|z|c(4)", "", False),
    "without context": (FIX, "z|fix(3)|z", "", False),
    "a hunk that has no context": ("+fix(3)", "z|fix(3)|z", "", False),
    "context that tells nothing": (" x|+fix(3)| y", "z|x|fix(3)|z", "", False),
    "exact with such context": (" x|+fix(3)| y", "z|x|fix(3)|y", "", True),
    "the patch applies elsewhere": (" x|+fix(3)| y", f"x|fix(3)|y{FAR}|x|y", "", False),
    "a rival as good": (FIX, f"a(1)|b(2)|fix(3){FAR}|a(1)|b(2)", "", False),
    "a weaker rival": (FIX, f"a(1)|b(2)|z|c(4){FAR}|{FIXED}", "", False),
    "a much weaker rival": (FIX, f"a(1){FAR}|{FIXED}", "", True),
    "a twin that has the fix too": (FIX, f"z|{FIXED}{FAR}|{FIXED}", "", True),
    "a rival that keeps a removed line": (
        " a(1)|-bad(2)| c(4)",
        f"a(1)|c(4){FAR}|a(1)|bad(3)|c(4)",
        "",
        False,
    ),
    "context out of order": (FIX, "b(2)|fix(3)|c(4)|a(1)|d(5)", "", False),
    "context far off in one table": (
        "  a(1),|+ fix(3),|  c(4),|  d(5),",
        f"T = [| fix(3),| c(4),| d(5),{FAR}| a(1),|]",
        "",
        False,
    ),
    "under its heading": (INNER, "def f(more):|>a(1)|>fix(3)|>c(4)", "def f():", True),
    "under its heading, beside a rival": (
        INNER,
        "def f():|>a(1)|>fix(3)|>c(4)|def g():|>a(1)",
        "def f():",
        True,
    ),
    "under another heading": (INNER, f"def f():|>z{FAR}|def g():|>a(1)|>fix(3)|>c(4)", "def f():", False),
    "under a heading that is gone": (INNER, "def g():|>a(1)|>fix(3)|>c(4)", "def f():", False),
    "past its heading's end": (FIX, f"def f():|>z{FAR}|{FIXED}", "def f():", True),
    "a function in place of another": (
        " a(1)|-def f():|+def g():|+    fix(3)| c(4)",
        f"z{FAR}|def g():|>fix(3)",
        "",
        False,
    ),
    "a method in its class": (METHOD, f"class C:{CLASS}", "class C:", True),
    "a method in another class": (METHOD, f"class C:|>z|class D:{CLASS}", "class C:", False),
}


@pytest.mark.parametrize("case", PLACES)
def test_a_hunk_alone_must_reverse_in_its_own_place(case):
    *arguments, expected = PLACES[case]
    assert reverses(*arguments) == expected


def verdicts(patchkit):
    return [
        patch["verdict"] for patch in patchkit("bump-check", "tree", "--json", expect=None).json["patches"]
    ]


@pytest.mark.parametrize(("others", "expected"), [({}, "contained"), ({"pkg/far/away.py": OLD}, "ambiguous")])
def test_a_deleted_file_must_not_live_on(others, expected, patchkit):
    project({"fix.patch": diff(OLD, None, "pkg/gone.py")})
    write("tree", {**PACKAGE, **others})
    assert verdicts(patchkit) == [expected]


def test_stacked_fixes_are_proved_where_the_later_one_comes_off(patchkit):
    steps = [f"import os\nHIDE = {value}\n# Longest wait.\nWAIT = 9\n" for value in ("one", "two", "three")]
    project({"1.patch": diff(steps[0], steps[1]), "2.patch": diff(steps[1], steps[2])})
    write("tree", {**PACKAGE, "pkg/conf.py": steps[2]})
    assert verdicts(patchkit) == ["contained", "contained"]
    write("tree", {"pkg/conf.py": steps[2].replace("Longest wait", "In seconds")})
    assert verdicts(patchkit) == ["conflict", "likely-contained"]


def test_a_news_fragment_need_not_be_there(patchkit):
    project({"fix.patch": diff(OLD, NEW) + diff(None, "Fewer.\n", "pkg/newsfragments/12.bugfix")})
    write("tree", {**PACKAGE, "pkg/conf.py": NEW})
    assert verdicts(patchkit) == ["contained"]
