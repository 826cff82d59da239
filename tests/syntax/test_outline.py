"""The outline against Python's own parser, on the standard library."""

import ast
import importlib
import inspect
import sys

import pytest

from neutron_patchkit.syntax.outline import outline
from tests.support import sh

MODULES = [
    "argparse",
    "dataclasses",
    "tarfile",
    "tokenize",
    "traceback",
    "asyncio.tasks",
    "typing",
    "doctest",
]


@pytest.mark.parametrize("name", MODULES)
def test_statements_start_and_nest_as_ast_has_them(name):
    source = inspect.getsource(importlib.import_module(name))
    module, tree = outline(source), ast.parse(source)
    assert module.source() + module.lead == source
    statements = {each.line + 1: each for each in module.walk()}
    assert all(each.node for each in statements.values())
    lines = source.encode().split(b"\n")
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and not lines[node.lineno - 1][: node.col_offset].strip():
            assert node.lineno in statements
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            ours = statements[node.lineno]
            assert (ours.name, ours.line + len(ours.source().splitlines())) == (node.name, node.end_lineno)


@pytest.mark.parametrize("source", ["f(\n", "x)\n", "s = '''\n", "if a:\n    b\n  c\n", "s = 'a\n"])
def test_what_does_not_add_up_has_no_outline(source):
    assert outline(source) is None


def test_a_doubtful_escape_is_not_reported():
    script = r"from neutron_patchkit.syntax.outline import *; print(bool(parse_header('x = \'\\q\'')))"
    assert sh(sys.executable, "-W", "error", "-c", script) == "True\n"
