"""Pairs of bases on either side of one rule: the first has the fix, and the second does not."""

import pytest

from tests.verdict.test_rules import verdict


def function(*lines):
    return "def plug(port):\n" + "".join(f"    {line}\n" for line in lines)


STEPS = [f"step_{number}(driver_{number}, flavor_{number})" for number in range(8)]
A, B, C, *FAR = STEPS
WAIT = "wait_until_down(port, timeout, interval, retries)"
OPEN, FIX = "port.open(bridge, vlan, tag)", "port.flush(cache, table, chain)"
TEXT = 'TEXT = """{}"""\n'.format

# The module before the patch, after it, in a base that has the fix, and in one that does not.
EDGES = {
    "a dead branch that the patch did not mean": (
        function(A, "if READY:", f"    {B}", C),
        function(A, "if READY:", f"    {B}", f"    {FIX}", C),
        function(A, "if READY:", f"    {B}", f"    {FIX}", C, *FAR),
        function(A, "if READY and False:", f"    {B}", f"    {FIX}", C),
    ),
    "a neighbour changes sides": (
        function(A, B, C, *FAR),
        function(A, B, FIX, C, *FAR),
        function(A, B, FIX, C, *FAR[::-1]),
        function(A, C, FIX, B, *FAR),
    ),
    "a far statement on the same variable changes sides": (
        function(OPEN, *STEPS, "done()"),
        function(OPEN, *STEPS, FIX, "done()"),
        function(OPEN, *STEPS[1:], FIX, "done()", A),
        function(*STEPS, FIX, "done()", OPEN),
    ),
    "an untouched line leaves the new block": (
        function(A, "if port.up:", f"    {B}", f"    {C}", *FAR),
        function(A, "if port.up:", f"    {B}", "else:", f"    {C}", *FAR),
        function(A, "if port.up:", f"    {B}", "else:", f"    {C}", *FAR[1:]),
        function(A, "if port.up:", f"    {B}", f"    {C}", "else:", "    pass", *FAR),
    ),
    "a removed statement lives on, edited": (
        function(A, B, C, WAIT, *FAR),
        function(*STEPS),
        function(*STEPS, "log(port)"),
        function(*STEPS, WAIT.replace("retries", "retries, quiet")),
    ),
    "a removal at the top needs what is below it": (
        function(WAIT, A, B),
        function(A, B),
        function(A, B, C),
        function("other(port)"),
    ),
    "a removal at the end needs what is above it": (
        function(A, B, WAIT),
        function(A, B),
        function(C, A, B),
        function("other(port)"),
    ),
    "a value is built on, or replaced": (
        function(A, "limit = 64", *FAR, "return limit"),
        function(A, "limit = 2", *FAR, "return limit"),
        function(A, "limit = 2", *FAR, "limit += extra", "limit = cap(limit)", "return limit"),
        function(A, "limit = 2", *FAR, "limit = cap(extra)", "return limit"),
    ),
    "an import with an alias replaces the function": (
        function(A, B),
        function(A, FIX, B),
        function(A, FIX, B) + "\n\nimport legacy.plug\n",
        function(A, FIX, B) + "\n\nimport legacy.plug as plug\n",
    ),
    "the old lines of a text touch its opening quote": (
        TEXT("head\nglobal\n  threads 64\ndefaults\ntail\n"),
        TEXT("head\nglobal\n  threads 2\ndefaults\ntail\n"),
        TEXT("top\nhead\nglobal\n  threads 2\ndefaults\ntail\n"),
        TEXT("global\n  threads 64\ndefaults\nhead\nglobal\n  threads 2\ndefaults\ntail\n"),
    ),
}


@pytest.mark.parametrize("case", EDGES)
def test_edge(case):
    old, new, with_fix, without_fix = EDGES[case]
    is_same_code = case.startswith(("a dead branch", "a neighbour", "an import with an alias"))
    assert verdict(old, new, with_fix, has_ancestor=True) == (
        "contained" if is_same_code else "likely-contained"
    )
    assert verdict(old, new, without_fix, has_ancestor=True) != "contained"


# These bases have the fix in the hunk's own place, and differ only in lines that no hunk shows.
BEYOND_THE_HUNKS = ("a far statement", "the old lines of a text")


@pytest.mark.parametrize("case", [case for case in EDGES if not case.startswith(BEYOND_THE_HUNKS)])
def test_edge_from_the_hunks_alone(case):
    old, new, _, without_fix = EDGES[case]
    assert verdict(old, new, without_fix, has_ancestor=False) != "contained"


def test_a_place_is_not_stitched_from_a_twin_and_the_true_one():
    head = ["if reply.is_early:", "    reply = read(socket)", "if reply.is_bad:"]

    def module(*body):
        twin = [*head, "    raise Refused(reply)", "connect(passive_port)"]
        return function(*twin, *head, *body, "link = accept(socket)", "configure(link)", "return link")

    old, new = module("    legacy_step(state)"), module("    raise Refused(reply)")
    quoted = module("    r'''", "    raise Refused(reply)", "    '''")
    assert verdict(old, new, new, has_ancestor=False) == "contained"
    assert verdict(old, new, quoted, has_ancestor=False) != "contained"
