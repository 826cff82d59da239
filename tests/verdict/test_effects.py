"""Generated functions, fixes and bases are run: where a base is `contained`, the fix shows in its run."""

import itertools
import os
import random
from collections import Counter
from contextlib import contextmanager, suppress
from copy import deepcopy

import pytest

from tests.support import diff
from tests.verdict.test_rules import verdict

ROUNDS = int(os.environ.get("EFFECT_ROUNDS", "150"))
"""Raise it for a longer search."""
BASES_EACH = 8
FLAGS = ("a", "b", "c")
HEADERS = (*(f"if {flag}:" for flag in FLAGS), "if not a:", "with lock:", "for _ in range(2):")


class Maker:
    """Makes a function's body, as a list of statements and of (header, block, else block)."""

    def __init__(self, rng):
        self.rng, self.numbers = rng, itertools.count()

    def step(self):
        return f"step_{next(self.numbers)}()"

    def block(self, size, depth=0):
        return [
            (self.rng.choice(HEADERS), self.block(self.rng.randint(1, 3), depth + 1), [])
            if depth < 2 and self.rng.random() < 0.25
            else self.step()
            for _ in range(size)
        ]

    def spot(self, body, *, taken=False):
        """Return a block and an index in it: of a statement if `taken`, or else to insert at."""
        return self.rng.choice(
            [(block, at) for block in blocks(body) for at in range(len(block) + (not taken))]
        )

    def insert(self, body, statement):
        block, at = self.spot(body)
        block.insert(at, statement)

    def fix(self, body):
        """Return the body with a fix, and the steps whose runs the fix decides."""
        body = deepcopy(body)
        block, at = self.spot(body, taken=True)
        moved, kind = block[at], self.rng.choice(["add", "edit", "remove", "guard", "move", "raise", "set"])
        if kind == "add":
            block.insert(at, "fix()")
        elif kind == "raise":
            block.insert(at, ("if b:", ["fix()", "raise Stop"], []))
        elif kind == "set":
            block.insert(at, "limit = 2")
        elif kind == "edit":
            block[at] = "fix()"
        elif kind == "guard":
            block[at] = (self.rng.choice(HEADERS), [moved], [])
        else:
            del block[at]
            if kind == "move":
                self.insert(body, moved)
        if kind in ("add", "raise", "set"):
            return body, {"use" if kind == "set" else "fix"}
        return body, {"fix", *steps_in([moved])}

    def drift(self, body, old):
        """Change the body in place, as upstream might have."""
        kinds = ["add", "jump", "set", "revive"]
        kinds += ["remove", "move", "wrap", "unwrap", "else", "retest"] * bool(body)
        kind = self.rng.choice(kinds)
        if kind == "add":
            self.insert(body, self.step())
        elif kind == "jump":
            jump = self.rng.choice(["return", "raise Stop"])
            self.insert(body, self.rng.choice([jump, (self.rng.choice(HEADERS), [jump], [])]))
        elif kind == "set":
            self.insert(body, self.rng.choice(["limit = 64", "limit += 1", "a = False", "b = not b"]))
        elif kind == "revive":
            self.insert(body, self.rng.choice(sorted(steps_in(old))) + "()")
        else:
            block, at = self.spot(body, taken=True)
            statement = block.pop(at)
            if kind == "move":
                self.insert(body, statement)
            elif kind == "wrap":
                block.insert(at, (self.rng.choice(HEADERS), [statement], []))
            elif kind == "else":
                block.insert(at, ("if c:", [self.step()], [statement]))
            elif kind == "unwrap" and not isinstance(statement, str):
                block[at:at] = statement[1]
            elif kind == "retest" and not isinstance(statement, str):
                block.insert(at, (self.rng.choice(HEADERS[:4]), *statement[1:]))


def blocks(body):
    yield body
    for statement in body:
        if not isinstance(statement, str):
            yield from blocks(statement[1])
            if statement[2]:
                yield from blocks(statement[2])


def steps_in(body):
    return {each[:-2] for block in blocks(body) for each in block if isinstance(each, str) and "step" in each}


def lines(body, margin):
    for statement in body or ["pass"]:
        if isinstance(statement, str):
            yield margin + statement
            continue
        header, block, otherwise = statement
        yield from (margin + header, *lines(block, margin + "    "))
        if otherwise:
            yield from (margin + "else:", *lines(otherwise, margin + "    "))


def source(body):
    code = ["def f(a, b, c):", "    limit = 64", *lines(body, "    "), "    use(limit)"]
    return "".join(f"{line}\n" for line in [*code, "", "", "def other():", "    pass"])


class Stop(Exception):
    pass


class Recorder(dict):
    """Globals in which every function notes its call, its arguments and whether the lock is held."""

    def __init__(self):
        self.trace, self.depth = [], 0

    def __missing__(self, name):
        if name == "lock":
            return self.holding()
        known = {"Stop": Stop, "range": range}
        return known.get(name) or (lambda *values: self.trace.append((name, values, self.depth > 0)))

    @contextmanager
    def holding(self):
        self.depth += 1
        yield
        self.depth -= 1


def runs(text):
    """Yield the calls of each run, for all arguments."""
    code = compile(text, "generated", "exec")
    for flags in itertools.product([False, True], repeat=len(FLAGS)):
        recorder = Recorder()
        exec(code, recorder)
        with suppress(Stop):
            recorder["f"](*flags)
        yield recorder.trace


def effect(trace, decided, other):
    """Return the calls that the fix decides, each with the earlier calls that both runs make as often."""
    ours, theirs = (Counter(name for name, *_ in each) for each in (trace, other))
    steady = {name for name in ours if ours[name] == theirs[name]}
    return [
        (call, {name for name, *_ in trace[:at]} & steady)
        for at, call in enumerate(trace)
        if call[0] in decided
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_contained_fix_shows_in_the_run(seed):
    rng, seen = random.Random(seed), Counter()
    for _ in range(ROUNDS):
        maker = Maker(rng)
        old = maker.block(rng.randint(2, 9))
        new, decided = maker.fix(old)
        if source(new) == source(old):
            continue
        for _ in range(BASES_EACH):
            base = deepcopy(rng.choice([new, new, new, old]))
            for _ in range(rng.randint(1, 3)):
                maker.drift(base, old)
            texts = [source(body) for body in (old, new, base)]
            pairs = list(zip(runs(texts[1]), runs(texts[2]), strict=True))
            shows = all(
                effect(ours, decided, theirs) == effect(theirs, decided, ours) for ours, theirs in pairs
            )
            is_contained = verdict(*texts, has_ancestor=True) == "contained"
            assert shows or not is_contained, f"{diff(*texts[:2], context=99)}{diff(*texts[1:], context=99)}"
            seen[shows, is_contained] += 1
    assert seen[True, True] > ROUNDS / 2 and seen[False, False] > ROUNDS, seen
