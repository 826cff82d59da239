"""A base that almost has a patch must never be called `contained`. The code is the standard library's."""

import ast
import importlib
import inspect
import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from neutron_patchkit.patch.model import File, Package
from neutron_patchkit.patch.series import SeriesLine, parse_patch
from neutron_patchkit.verdict.commit import judge_commit
from tests.support import diff

MODULES = ["argparse", "configparser", "ftplib", "tarfile", "smtplib", "shutil", "subprocess", "http.client"]
ROUNDS = int(os.environ.get("NEAR_MISS_ROUNDS", "30"))
"""Raise it for a longer search."""


def meaning(text):
    try:
        return ast.dump(ast.parse(text))
    except SyntaxError:
        return None


def near_misses(lines, start, end, statements, rng):
    """Ways to spoil the lines that a patch adds."""
    at = rng.choice([number for number in range(start, end) if lines[number].strip()])
    line = lines[at]
    indent = line[: len(line) - len(line.lstrip())]

    def with_line(new):
        return [*lines[:at], new, *lines[at + 1 :]]

    yield "missing", with_line("")
    yield "commented out", with_line(f"{indent}# {line.lstrip()}")
    yield "negated", with_line(re.sub(r"\b(if|return|while|=) ", r"\1 not ", line, count=1))
    yield "indented", [*lines[:start], *("    " + each for each in lines[start:end]), *lines[end:]]
    yield (
        "dedented",
        [*lines[:start], *(each.removeprefix("    ") for each in lines[start:end]), *lines[end:]],
    )
    yield "one line dedented", with_line(line.removeprefix("    "))
    yield "extended", with_line(line.rstrip() + " or None\n")
    if words := list(re.finditer(r"\w+", line)):
        word = rng.choice(words)
        yield "token", with_line(f"{line[: word.end()]}2{line[word.end() :]}")
    above, block, below = lines[:start], lines[start:end], lines[end:]
    margin = re.match(" *", block[0])[0]
    if "'''" not in "".join(block):
        yield "in a string", [*above, f"{margin}r'''\n", *block, f"{margin}'''\n", *below]
    if "'''" not in "".join(lines):
        yield "all in a string", ["OLD = r'''\n", *lines, "'''\n"]
    for jump in ("return None", "raise NotImplementedError"):
        yield "after a jump", [*above, f"{margin}{jump}\n", *block, *below]
    yield "never run", [*above, f"{margin}if False:\n", *("    " + each for each in block), *below]
    if target := re.match(r" *([\w.]+) = ", block[0]):
        yield "assigned again", [*above, *block, f"{margin}{target[1]} = object()\n", *below]
    yield (
        "defined again",
        [*lines, re.match(r"(?:@.*\n)*(?:class|def) \w+|", "".join(lines))[0] + "(): pass\n"],
    )
    own = next(function for function, node in statements if node.lineno == start + 1)
    homes = [
        node.lineno - 1
        for function, node in statements
        if function is not own and node.col_offset == len(re.match(" *", lines[start])[0])
    ]
    for home in rng.sample(homes, min(len(homes), 1)) + sorted(homes, key=lambda home: abs(home - start))[:1]:
        moved = [*lines[:start], *[""] * (end - start), *lines[end:]]
        moved[home:home] = lines[start:end]
        yield "moved to another function", moved


@pytest.mark.parametrize("module", MODULES)
@pytest.mark.parametrize("has_ancestor", [False, True])
def test_no_near_miss_is_contained(module, has_ancestor):
    rng, tried = random.Random(module), Counter()
    source = inspect.getsource(importlib.import_module(module))
    tops = [
        node
        for node in ast.parse(source).body
        if 25 < node.end_lineno - node.lineno < 900 and hasattr(node, "name")
    ]
    for _ in range(ROUNDS):
        top = rng.choice(tops)
        lines = source.splitlines(True)[top.lineno - 1 : top.end_lineno]
        fixed = "".join(lines)
        functions = [node for node in ast.walk(ast.parse(fixed)) if isinstance(node, ast.FunctionDef)]
        owners = {
            node: function for function in functions for node in ast.walk(function) if node is not function
        }
        statements = [
            (function, node)
            for node, function in owners.items()
            if isinstance(node, ast.Assign | ast.If | ast.Return | ast.Raise)
            and node.end_lineno - node.lineno < 8
        ]
        if not statements:
            continue
        node = rng.choice(statements)[1]
        start, end = node.lineno - 1, node.end_lineno
        replaced = [" " * node.col_offset + "legacy_step(state, 1)\n"] * rng.randint(0, 1)
        old = "".join(lines[:start] + replaced + lines[end:])
        patch, ancestor = diff(old, fixed), {"pkg/conf.py": File(old.encode())} if has_ancestor else None
        commit = parse_patch(patch.encode(), SeriesLine("x"), Path("x"), Package("pkg")).commits[0]

        def verdict(text, commit=commit, ancestor=ancestor):
            return judge_commit(commit, {"pkg/conf.py": File(text.encode())}, lambda: ancestor).verdict

        meant = meaning(fixed)
        tried["proved"] += verdict(fixed) == "contained"
        for kind, spoiled in near_misses(lines, start, end, statements, rng):
            if meaning("".join(spoiled)) not in (None, meant):
                tried[kind] += 1
                assert verdict("".join(spoiled)) != "contained", (
                    f"{kind}\n{patch}\n{diff(fixed, ''.join(spoiled))}"
                )
    assert tried["proved"] >= ROUNDS // 2 and tried.total() > 3 * ROUNDS
