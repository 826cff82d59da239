"""Bases that have the fix's lines, or lack its old ones, and still lack the fix."""

from textwrap import indent

import pytest

from tests.support import PACKAGE, diff, project, write
from tests.verdict.test_rules import module, verdict


def function(name, body):
    return f"def {name}(self, ctx, port):\n{indent(module(body), '    ')}\n\n"


def between(body, name="f"):
    return function(
        name, f"name = self.lookup(port)|self.log('start', name)|{body}|self.count(name)|return name"
    )


QOS, FLUSH, PLUG = "self.set_qos(ctx, port)", "self.flush_routes(ctx, port)", "self.plug(port)"
WIDE, NARROW = "except Exception:|>raise", "except NotFound:|>LOG.info('gone %s', port)"
GUARDED = "policy.enforce(ctx, port)|self.db.delete(ctx, port)"
URL = 'return f"{{port.split("#")[0]}}/{}"'.format
FILLER = "".join(function(name, "pass") for name in "ab")
FAR = "|".join(f"step_{number}()" for number in range(5))
ITEMS = "|".join(f"a.N{number}," for number in range(5))
RULES = "".join(f"    Rule(\n        name='{name}',\n        check={{0}},\n    ),\n" for name in "abc")

CASES = {
    "a statement moves into a branch that the base lacks": (
        between(f"{QOS}|if not port.parent:|>self.tag(port)"),
        between(f"if not port.parent:|>{QOS}|>self.tag(port)"),
        between(QOS),
    ),
    "a statement moves into a lock that the base spells otherwise": (
        between(f"with self._lock:|>{PLUG}|self.commit(ctx)"),
        between(f"with self._lock:|>{PLUG}|>self.commit(ctx)"),
        between(f"with lockutils.lock('ports'):|>{PLUG}|self.commit(ctx)"),
    ),
    "decorators are swapped": tuple(
        decorators + between(PLUG)
        for decorators in ("@writer\n@retry\n", "@retry\n@writer\n", "@writer\n@retry\n")
    ),
    "the added handler is behind a wider one": (
        between(f"try:|>{PLUG}|{WIDE}"),
        between(f"try:|>{PLUG}|{NARROW}|{WIDE}"),
        between(f"try:|>{PLUG}|{WIDE}|{NARROW}"),
    ),
    "a new handler swallows the fix's error": (
        between(f"try:|>a()|>b()|{WIDE}"),
        between(f"try:|>a()|>check(port)|>b()|{WIDE}"),
        between(f"try:|>a()|>check(port)|>b()|except Denied:|>pass|{WIDE}"),
    ),
    "the monkey patch is below the imports": (
        module("import eventlet||import socket|import ssl||X = 1"),
        module("import eventlet|eventlet.monkey_patch()||import socket|import ssl||X = 1"),
        module("import eventlet||import socket|import ssl|eventlet.monkey_patch()||X = 1"),
    ),
    "imports are put in another order": (
        module("import a|import b|X = 1"),
        module("import b|import a|X = 2"),
        module("import a|import b|X = 2"),
    ),
    "a removed statement lives on in a helper": (
        between(f"{FLUSH}|{PLUG}"),
        between(PLUG),
        between("rewire(self, ctx, name)") + function("rewire", f"{FLUSH}|{PLUG}"),
    ),
    "a replaced statement lives on in a helper that is called far below": (
        between(f"{FLUSH}|{FAR}"),
        between(f"{PLUG}|{FAR}"),
        between(f"{PLUG}|{FAR}|rewire(self, ctx, port)") + function("rewire", FLUSH),
    ),
    "a removed item is respelled": (
        module("ROLES = ['admin', 'member']|X = 1"),
        module("ROLES = ['admin']|X = 1"),
        module("ROLES = ['admin', const.MEMBER]|X = 1"),
    ),
    "a removed rule is still there, in an older form": (
        f"rules = [\n{RULES.format('NEW')}]\n",
        f"rules = [\n{RULES.format('NEW')}]\n".replace(
            "    Rule(\n        name='b',\n        check=NEW,\n    ),\n", ""
        ),
        f"rules = [\n{RULES.format('OLD')}]\n",
    ),
    "the function moved away, and its twin always had the line": (
        between("self.db.delete(ctx, port)", "v4") + between(GUARDED, "v6"),
        between(GUARDED, "v4") + between(GUARDED, "v6"),
        "from pkg.v4 import v4\n\n\n" + between(GUARDED, "v6"),
    ),
    "the table is quoted out, and its import is there": (
        module(f"import a|{FAR}|{FAR}|T = [|{ITEMS}|{ITEMS}|]"),
        module(f"import a, b|{FAR}|{FAR}|T = [|{ITEMS}|b.X,|{ITEMS}|]"),
        module(f"import a, b|{FAR}|{FAR}|'''|T = [|{ITEMS}|b.X,|{ITEMS}|]|'''"),
    ),
    "the table is set again": (
        module(f"T = [|{ITEMS}|{ITEMS}|]"),
        module(f"T = [|{ITEMS}|b.X,|{ITEMS}|]"),
        module(f"T = [|{ITEMS}|b.X,|{ITEMS}|]|T = None"),
    ),
    "the statement is quoted out": tuple(
        function("f", f"{quote}go(|{ITEMS}|{item}{ITEMS}|)|{quote}done()")
        for item, quote in (("", ""), ("safe,|", ""), ("safe,|", "'''|"))
    ),
    "a change follows nested quotes in an f-string": tuple(
        function("url", URL(version)) + FILLER + function("wait", f"return ctx.get('timeout', {seconds})")
        for version, seconds in (("v2", 10), ("v3", 60), ("v2", 60))
    ),
    "a definition is moved and another statement changed": (
        module("@route('/')|def a(): pass|@route('/x')|def b(): pass|X = 1"),
        module("@route('/x')|def b(): pass|@route('/')|def a(): pass|X = 2"),
        module("@route('/')|def a(): pass|@route('/x')|def b(): pass|X = 2"),
    ),
}


@pytest.mark.parametrize("has_ancestor", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_it_is_not_contained(case, has_ancestor):
    old, new, base = CASES[case]
    assert verdict(old, new, new, has_ancestor=True) == "contained"
    assert verdict(old, new, base, has_ancestor=has_ancestor) != "contained"


def method(name, body):
    return indent(function(name, body), "    ")


DENY = "if not admin:|>raise Forbidden()"
AROUND = f"{FAR}|{{}}|{FAR.replace('step', 'then')}".format
FAR_FROM_THE_HUNKS = {
    "the other of two definitions was removed": (
        function("check", "a()") + FILLER + function("check", "b()"),
        function("check", "a()") + FILLER,
        function("check", "b()") + FILLER,
    ),
    "the removed call moved into a helper that was called already": (
        function("prepare", "a()") + between(f"prepare()|{FLUSH}"),
        function("prepare", "a()") + between("prepare()"),
        function("prepare", f"a()|{FLUSH}") + between("prepare()"),
    ),
    "the removed method moved to a parent": (
        f"class M:\n    x = 1\nclass P(M):\n{method('a', FAR)}{method('allowed', 'return 1')}",
        f"class M:\n    x = 1\nclass P(M):\n{method('a', FAR)}",
        f"class M:\n{method('allowed', 'return 1')}class P(M):\n{method('a', FAR)}",
    ),
    "a subclass has the old code": (
        f"class P:\n{method('f', AROUND(FLUSH))}",
        f"class P:\n{method('f', AROUND(PLUG))}",
        f"class P:\n{method('f', AROUND(PLUG))}class Q(P):\n{method('f', FLUSH)}",
    ),
    "what is taken out is put back": (
        between(AROUND("pass")),
        between(AROUND("headers.pop(TOKEN)")),
        between(AROUND("headers.pop(TOKEN)") + "|headers.update(ctx.headers)"),
    ),
    "the base lacks an import that the fix needs": (
        "import db\n" + between(AROUND(PLUG)),
        "import db\n" + between(AROUND("db.lock()")),
        "import os\n" + between(AROUND("db.lock()")),
    ),
    "the guard is fed a constant": (
        between("admin = ctx.is_admin|" + AROUND("pass")),
        between("admin = ctx.is_admin|" + AROUND(DENY)),
        between("admin = True|" + AROUND(DENY)),
    ),
    "a return comes between the value and its use": (
        between(AROUND("name = 1")),
        between(AROUND("name = 2")),
        between(AROUND("name = 2") + "|if port:|>return"),
    ),
}


@pytest.mark.parametrize("case", FAR_FROM_THE_HUNKS)
def test_the_old_file_shows_that_it_is_not_contained(case):
    old, new, base = FAR_FROM_THE_HUNKS[case]
    assert verdict(old, new, new, has_ancestor=True) == "contained"
    assert verdict(old, new, base, has_ancestor=True) != "contained"


def test_a_twin_is_no_proof_while_the_method_is_there_with_other_arguments():
    steps = "z()|a(ctx)|b(ctx)|c(ctx)|{}d(ctx)|e(ctx)|f(ctx)|return 1".format
    twin = method("v6", steps("enforce(ctx)|"))
    old, new = (f"class P:\n{method('v4', steps(line))}{twin}" for line in ("", "enforce(ctx)|"))
    base = f"class P:\n{method('v4', steps('').replace('ctx', 'context'))}{twin}"
    assert verdict(old, new, base, has_ancestor=False) != "contained"


def judged(patchkit, old, new, base, path="pkg/m.py"):
    project({"fix.patch": diff(old, new, path)}, base=write("old", {**PACKAGE, path: old}))
    run = patchkit("bump-check", write("new", {**PACKAGE, path: base}), "--json", expect=None)
    return run.json["patches"][0]["verdict"]


def test_a_line_in_another_section_proves_nothing(patchkit):
    old = module("[api]|workers = 4|port = 1||[rpc]|workers = 4|tls = on|port = 1")
    new = old.replace("4\nport", "4\ntls = on\nport")
    assert judged(patchkit, old, new, f"{new}[db]\n", "pkg/a.ini") == "contained"
    assert judged(patchkit, old, new, old.replace("4", "8", 1), "pkg/a.ini") != "contained"


def test_a_section_that_always_had_the_whole_new_text_proves_nothing(patchkit):
    section = "[{}]|a = 1|b = 2|c = 3|{}d = 4|e = 5|f = 6".format
    twin = module(section("rpc", "tls = on|"))
    old, new = (module(section("api", line)) + twin for line in ("", "tls = on|"))
    assert judged(patchkit, old, new, twin, "pkg/a.ini") != "contained"


@pytest.mark.parametrize(
    ("removed", "added", "later"), [("sh: root|", "", "sh: root"), ("tls = off|", "tls = on|", "tls = no")]
)
def test_a_setting_must_not_come_again_further_down(removed, added, later, patchkit):
    old, new = (module(f"a = 1|b = 2|c = 3|{line}d = 4|e = 5|f = 6|g = 7") for line in (removed, added))
    assert judged(patchkit, old, new, f"{new}h = 8\n", "pkg/a.ini") == "contained"
    assert judged(patchkit, old, new, f"{new}{later}\n", "pkg/a.ini") != "contained"


def test_a_deleted_module_must_not_have_become_a_package(patchkit):
    project({"fix.patch": diff(between(PLUG), None, "pkg/m.py")})
    write("new", {**PACKAGE, "pkg/m/__init__.py": "from .a import *\n"})
    assert patchkit("bump-check", "new", "--json", expect=1).json["patches"][0]["verdict"] == "ambiguous"


def test_a_review_shows_the_patchs_own_line_under_a_new_header(patchkit):
    old, new = (function("f", f"{FAR}|{AROUND(f'return {limit}')}") for limit in (64, 2))
    base = function(
        "f", "with lock:|" + "|".join(f">{line}" for line in f"{FAR}|{AROUND('return 64')}".split("|"))
    )
    judged(patchkit, old, new, base)
    lines = [
        line.strip() for line in patchkit("bump-check", "new", expect=1).out.splitlines() if " | " in line
    ]
    assert lines == ["patch | return 2", "base  |     return 64", "base  | with lock:"]


def test_source_that_cannot_be_parsed_is_proved_only_by_equal_bytes(patchkit):
    old, new = (module(f"print 'old'|{FAR}|limit = {limit}|{FAR}") for limit in (64, 2))
    assert judged(patchkit, old, new, new) == "contained"
    assert judged(patchkit, old, new, "import os\n" + new) == "likely-contained"


@pytest.mark.parametrize(
    ("deep", "expected"),
    [
        ("if s == 0:|>return 0" + "".join(f"|elif s == {n}:|>return 1" for n in range(1, 300)), "contained"),
        ("t = " + " + ".join(["s"] * 20_000), "likely-contained"),
        ("t = s" + ".next()" * 600, "likely-contained"),
        ("t = " + "(" * 300 + "s" + ")" * 300, "likely-contained"),
    ],
    ids=["branches", "sum", "calls", "brackets"],
)
def test_deep_code_gets_a_verdict(deep, expected, patchkit):
    old, new = (function("f", f"{deep}|{FAR}|s.{name}()") for name in "xy")
    assert judged(patchkit, old, new, new + "X = 1\n") == expected


def test_a_review_shows_each_function_once_and_names_the_file_that_conflicts(patchkit):
    old = between(f"{FLUSH}|{FAR}|{FAR}|{QOS}")
    new = old.replace(FLUSH, "self.flush(ctx)").replace(QOS, "self.qos(ctx)")
    others = {f"pkg/{name}.py": "limit = 64\n" for name in "abc"}
    patch = "".join(diff(text, "limit = 2\n", path) for path, text in others.items()) + diff(
        old, new, "pkg/m.py"
    )
    write("new", {**PACKAGE, **others, "pkg/m.py": old.replace("(ctx, port)\n", "(context, port)\n")})
    for base in ("", write("old", {**PACKAGE, **others, "pkg/m.py": old})):
        project({"fix.patch": patch}, base=base)
        lines = patchkit("bump-check", "new", expect=1).out.splitlines()
        places = [line.strip() for line in lines if line.startswith("    pkg/")]
        assert len(places) == 2 and places[0].startswith("pkg/m.py:4: ") and " f" in places[0]
        assert places[1] == "pkg/a.py, pkg/b.py, pkg/c.py: the base lacks the change"
        assert any(line.endswith("self.flush_routes(context, port)") for line in lines)
