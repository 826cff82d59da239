"""Each case is also run by Python, which says whether it really fails."""

import subprocess
import sys

import pytest

import neutron_patchkit as kit
from neutron_patchkit.syntax.faults import BrokenCode
from tests.support import diff, project, write

BASE = """\
import abc
class Base(abc.ABC):
    def __init__(self, size=0): self.size = size
    def old(self, a, b=1): pass
    @classmethod
    def make(cls, a): pass
    @staticmethod
    def plain(a): pass
class Open:
    def __getattr__(self, name): return print
def helper(a, *, b=1): pass
def logged(function):
    return lambda *args, **options: function(*args, **options)
def eats(function):
    return lambda *args, retries=0, **options: function(*args, **options)
def fills(function):
    return lambda: function(1)
def equips(cls):
    cls.extra = print
    return cls
"""
TREE = {
    "lib/__init__.py": "",
    "lib/base.py": BASE,
    "lib/consts.py": "OLD = 1\n",
    "lib/star.py": "from lib.consts import *\n",
    "lib/lazy.py": "def __getattr__(name): return 1\n",
    "lib/made.py": "globals().update({'A' + 'B': 1})\n",
    "lib/space/inner.py": "",
    "pkg/__init__.py": "",
    "pkg/objects/__init__.py": "",
    "pkg/register.py": "from pkg import objects\nfor name in ['Vol' + 'ume']: setattr(objects, name, 1)\n",
    "pkg/main.py": "from lib import base, consts\n",
}


def method(body, bases="base.Base", more="", runs="A"):
    return f"class A({bases}):\n    def run(self):\n        {body}\n{more}{runs}().run()\n"


ADDITIONS = {
    "idlutils.wait()": "global lib idlutils",
    "def f():\n    consts = consts\nf()": "global lib consts",
    "consts.NEW": "attribute lib.consts NEW",
    "x = f'{consts.NEW}'": "attribute lib.consts NEW",
    "def f(a: consts.NEW): pass": "attribute lib.consts NEW",
    "if not consts: pass\nelif consts.NEW: pass": "attribute lib.consts NEW",
    "from lib.consts import (OLD,\n    NEW)": "attribute lib.consts NEW",
    "x = 1; from lib.consts import NEW": "attribute lib.consts NEW",
    "if not consts: pass\nelse: import lib.newer": "module lib.newer newer",
    "try: x = 1; from lib import newer\nexcept ImportError: pass": "",
    "import typing\nif typing.TYPE_CHECKING: from lib import newer": "",
    "from lib import newer": "attribute lib newer",
    "from . import newer": "attribute pkg newer",
    "from lib.space import newer": "attribute lib.space newer",
    "from lib.star import NEW": "attribute lib.star NEW",
    "import lib.newer.deep": "module lib.newer newer",
    "import lib.consts\nlib.consts.NEW": "attribute lib.consts NEW",
    "def f():\n    from lib import consts as c\n    c.NEW\nf()": "attribute lib.consts NEW",
    "try: pass\nexcept ImportError: pass\nconsts.NEW": "attribute lib.consts NEW",
    "try:\n    consts.NEW\nexcept KeyError:\n    pass": "attribute lib.consts NEW",
    "base.Base.new": "member lib.base new",
    method("self.new()"): "member pkg.main new",
    method("return self.cache"): "member pkg.main cache",
    method("super().run()"): "member pkg.main run",
    method("self.old(1, c=2)"): "keyword lib.base c",
    method("self.old()"): "argument lib.base a",
    method("self.old(1, 2, 3)"): "argument lib.base old",
    method("self.old(1, a=1)"): "argument lib.base a",
    method("super().__init__(colour=1)"): "keyword lib.base colour",
    "base.Base(colour=1)": "keyword lib.base colour",
    "base.helper(1, c=2)": "keyword lib.base c",
    "@base.logged\ndef f(): pass\nf(c=1)": "keyword pkg.main c",
    "consts.OLD; base.helper(1, b=2); base.helper(*[1]); base.helper(**{'a': 1}); consts.__file__": "",
    "base.Base.make(1); base.Base.plain(1); base.Base.old(None, 1); base.Base(size=1); base.Base.mro()": "",
    "from lib.star import OLD\nfrom lib.space import inner": "",
    "from lib.lazy import ANY\nfrom lib.made import AB": "",
    "from pkg import objects, register\nobjects.Volume": "",
    "consts.NEW = 1\nconsts.NEW": "",
    "def f(consts): return consts.real\nf(1); [consts.real for consts in [1]]; lambda base: base.x": "",
    "def f():\n    for consts in [1]:\n        consts.real\nf()": "",
    "try:\n    from lib import newer\nexcept ImportError:\n    newer = None": "",
    "try:\n    consts.NEW\nexcept AttributeError:\n    pass": "",
    "try:\n    unicode\nexcept NameError:\n    pass": "",
    "if hasattr(consts, 'NEW'):\n    consts.NEW": "",
    "import typing\nif typing.TYPE_CHECKING:\n    from lib import newer": "",
    "def f(a: 'Later'):\n    b: Other = 1\nf(1)": "",
    "def f():\n    import absent.deep\n    absent.deep.x(y=1)": "",
    "import gettext as i18n\ni18n.install('pkg')\n_('text')": "",
    "import builtins\nbuiltins.shout = print\nshout()": "",
    "@base.eats\ndef f(): pass\nf(retries=1)\n@base.fills\ndef g(a): pass\ng()": "",
    "import dataclasses\n@dataclasses.dataclass\nclass A(base.Base):\n    x: int\nA(x=1).x": "",
    method("self.old(1, b=2); self.size; self.make(1); self.plain(1); super().old(1); self.__class__"): "",
    method("self.new()", "base.Open"): "",
    method("self.keys()", "dict"): "",
    method("self.is_alive()", "__import__('threading').Thread"): "",
    method("setattr(self, 'n' + 'ew', print); self.new()"): "",
    method("self.a, self.b = 1, 2; self.b"): "",
    "@base.equips\n" + method("self.extra()"): "",
    method("self.old(1)", "", "class B(A, base.Base): pass\n", "B"): "",
    method("super().old(1)", "", "class B(A, base.Base): pass\n", "B"): "",
    method("self.old(c=1)", more="class B(A):\n    def old(self, c): pass\n", runs="B"): "",
    "class PortMixin:\n    def run(self): self.provided()": "",
}


def outcome(tree, changes, **package):
    """Return the faults found, having made sure that Python agrees."""
    project({"x.patch": "".join(diff(tree.get(path), new, path) for path, new in changes.items())})
    try:
        kit.plan(kit.load_series("patches", kit.Package("pkg", **package)), write("tree", tree))
        faults = []
    except BrokenCode as broken:
        faults = broken.problems
    result = write(write("result", tree), changes)
    ran = subprocess.run([sys.executable, "-Sc", "import pkg.main"], cwd=result, capture_output=True)
    assert bool(ran.returncode) == bool(faults), (ran.stderr, faults)
    return faults


@pytest.mark.parametrize(("code", "expected"), ADDITIONS.items())
def test_what_a_patch_adds(code, expected):
    if sys.version_info >= (3, 14) and "a: consts" in code:
        pytest.skip("annotations are evaluated late")
    faults = outcome(TREE, {"pkg/main.py": f"{TREE['pkg/main.py']}{code}\n"})
    expected = expected.replace("global lib", "global pkg.main")
    assert [f"{fault.kind} {fault.module} {fault.name}" for fault in faults] == [expected] * bool(expected)


TOOLS = """\
import os
from lib import base
LIMIT = 1
def f(a, b=1):
    pass
class Tool(base.Base):
    def __init__(self):
        self.cache = {}
    def use(self):
        pass
"""
USER = """\
from pkg import tools
from pkg.tools import f as g
class Mine(tools.Tool):
    def run(self):
        self.use(); self.cache; self.old(1)
tools.LIMIT; tools.os; g(1, b=2); Mine().run(); tools.Tool()
"""


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("LIMIT = 1\n", "", "LIMIT"),
        ("import os\n", "", "os"),
        ("def f(a, b=1)", "def f(a)", "b"),
        ("def f(a, b=1)", "def f(a, c, b=1)", "c"),
        ("def use(", "def utilise(", "use"),
        ("self.cache = {}", "pass", "cache"),
        ("Tool(base.Base)", "Tool", "old"),
        ("__init__(self)", "__init__(self, size)", "size"),
        (TOOLS, None, "tools"),
        ("def f(a, b=1)", "def f(a, b=1, c=2)", None),
        ("LIMIT = 1", "from lib.consts import OLD as LIMIT", None),
    ],
)
def test_callers_of_what_a_patch_removes(old, new, name):
    tree = {**TREE, "pkg/tools.py": TOOLS, "pkg/main.py": USER}
    faults = outcome(tree, {"pkg/tools.py": None if new is None else TOOLS.replace(old, new)})
    assert {(fault.path, fault.name) for fault in faults} == ({("pkg/main.py", name)} if name else set())


def test_a_removed_method_is_missed_although_another_class_has_its_like():
    first = "class A:\n    x = 1\n\n    def stop(self):\n        pass\n\n"
    other = "class B:\n    x = 1\n\n    def stop(self):\n        print()\n"
    tree = {**TREE, "pkg/tools.py": first + other, "pkg/main.py": "from pkg import e\ne.E().run()\n"}
    body = "    def run(self):\n        self.stop()\n"
    for above, name in ["bc", "cd", "de"]:
        header = f"class {name.upper()}({above}.{above.upper()}):"
        tree[f"pkg/{name}.py"] = f"from pkg import {above}\n{header}\n{body}"
    tree["pkg/b.py"] = f"from pkg.tools import A as Root\nclass B(Root):\n{body}"
    faults = outcome(tree, {"pkg/tools.py": "class A:\n    x = 1\n\n" + other})
    assert [fault.path for fault in faults] == [f"pkg/{name}.py" for name in "bcde"]


def test_callers_in_a_distribution_that_requires_the_package():
    tree = {**TREE, "pkg/tools.py": TOOLS, "pkg/main.py": "import app\n", "app/__init__.py": USER}
    tree |= {"app-1.dist-info/METADATA": "Name: app\nRequires-Dist: pkg>=1\n", "pkg-1.dist-info/METADATA": ""}
    (fault,) = outcome(tree, {"pkg/tools.py": TOOLS.replace("LIMIT", "MOST")})
    assert str(fault) == "app/__init__.py:6: pkg.tools has no LIMIT"


def test_a_fault_that_was_there_is_not_the_patchs_even_in_a_renamed_file():
    old = "from lib import consts\ndef f():\n    consts.GONE, gone\n"
    new = old + "def g():\n    return gone, consts.GONE\n"
    assert not outcome({**TREE, "pkg/a.py": old}, {"pkg/a.py": new})
    assert not outcome({**TREE, "pkg/a.py": old}, {"pkg/a.py": None, "pkg/b.py": new})


def test_cycles_of_imports_and_bases_end():
    tree = {**TREE, "lib/a.py": "from lib.b import *\nfrom lib.b import x, B\nclass A(B, B): pass\n"}
    tree["lib/b.py"] = "from lib.a import *\nfrom lib.a import x, A\nclass B(A, A): pass\n"
    assert not outcome(tree, {"pkg/other.py": "from lib import a\na.x.y; a.z; a.A.w\n"})
