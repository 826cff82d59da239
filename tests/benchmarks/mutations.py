"""Force each condition of the prover to true and to false, and list those that no test notices.

A forked child swaps one function's code and runs the quick tests, the latest killers first.
"""

import argparse
import ast
import functools
import gc
import importlib
import inspect
import itertools
import os
import random
import signal
from collections import Counter
from pathlib import Path
from types import CodeType, FunctionType

TESTS = ["tests.verdict.test_rules", "tests.verdict.test_edges", "tests.verdict.test_shapes"]
CACHE = type(functools.cache(int))
SECONDS = 10
SURVIVED, HUNG = 255, 254


def cases():
    """Yield each test that needs no fixture, with each set of its parameters."""
    for module in map(importlib.import_module, TESTS):
        for test in (value for name, value in vars(module).items() if name.startswith("test_")):
            axes = [
                [
                    dict(zip(names, row, strict=True)) if isinstance(names, tuple) else {names: row}
                    for row in rows
                ]
                for names, rows in (mark.args for mark in getattr(test, "pytestmark", []))
            ]
            for parts in itertools.product(*axes):
                arguments = {name: value for part in parts for name, value in part.items()}
                if arguments.keys() == inspect.signature(test).parameters.keys():
                    yield test, arguments


def conditions(tree):
    """Yield each test, operand of `and` or `or`, and returned comparison, with the values to force."""
    for node in ast.walk(tree):
        if isinstance(node, ast.BoolOp):
            yield from ((operand, isinstance(node.op, ast.And)) for operand in node.values)
        tests = [node.test] if isinstance(node, ast.If | ast.IfExp) else getattr(node, "ifs", [])
        if isinstance(node, ast.Return) and isinstance(node.value, ast.Compare | ast.BoolOp | ast.UnaryOp):
            tests = [node.value]
        yield from itertools.product(tests, (True, False))


def codes(code):
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        yield inner
        yield from codes(inner)


def mutate(module, condition, value):
    """Give the module's living functions the code in which the condition has this value."""
    tree = ast.parse(inspect.getsource(module))
    target = ast.dump(condition, include_attributes=True)

    class Force(ast.NodeTransformer):
        def visit(self, node):
            if (
                getattr(node, "lineno", 0) != condition.lineno
                or ast.dump(node, include_attributes=True) != target
            ):
                return self.generic_visit(node)
            # The condition still runs, as it may bind a name.
            return ast.Subscript(
                ast.Tuple([node, ast.Constant(value)], ast.Load()), ast.Constant(1), ast.Load()
            )

    compiled = compile(ast.fix_missing_locations(Force().visit(tree)), module.__file__, "exec")
    mutated = {(code.co_name, code.co_firstlineno): code for code in codes(compiled)}
    # A mutant of the verdicts cannot change what `syntax` has cached.
    stale = module.__package__ if "verdict" in module.__name__ else "neutron_patchkit"
    for each in gc.get_objects():
        if type(each) is CACHE and each.__module__.startswith(stale):
            each.cache_clear()
        if isinstance(each, FunctionType) and each.__code__.co_filename == module.__file__:
            each.__code__ = mutated.get((each.__code__.co_name, each.__code__.co_firstlineno), each.__code__)


def killer(tests, *mutant):
    """Return the index of the first test that fails on the mutant, or SURVIVED."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return HUNG if status < 0 else status
    index = HUNG
    try:
        signal.alarm(SECONDS)
        if mutant:
            mutate(*mutant)
        for index, (test, arguments) in enumerate(tests):  # noqa: B007
            test(**arguments)
        index = SURVIVED
    finally:
        os._exit(index if index == SURVIVED else min(index, HUNG))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules-only", action="store_true", help="leave out the slower tests of shapes")
    options = parser.parse_args()
    tests = [case for case in cases() if not options.rules_only or case[0].__module__ != TESTS[-1]]
    for test, arguments in tests:
        test(**arguments)
    gc.disable()
    modules = [importlib.import_module(".".join(path.with_suffix("").parts)) for path in options.files]
    mutants = [
        (module, *each) for module in modules for each in conditions(ast.parse(inspect.getsource(module)))
    ]
    random.Random(options.seed).shuffle(mutants)
    counts = Counter()
    for module, condition, value in mutants[: options.sample]:
        index = killer(tests, module, condition, value)
        counts["survived" if index == SURVIVED else "killed"] += 1
        if index == SURVIVED:
            print(
                f"{Path(module.__file__).name}:{condition.lineno} {value}: {ast.unparse(condition)[:70]}",
                flush=True,
            )
        elif index != HUNG:
            tests.insert(0, tests.pop(index))
    print(dict(counts), "of", len(mutants))


if __name__ == "__main__":
    main()
