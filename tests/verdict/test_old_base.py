"""The settings' base gives the proof the whole files that a patch was made for."""

import shutil

import neutron_patchkit as kit
from tests.support import PACKAGE, diff, project, write


def module(limit, before, after):
    above, below = ("".join(f"    {word}_{n}(port)\n" for n in range(4)) for word in (before, after))
    return f"def plug(port):\n    start(port)\n{above}    port.limit = {limit}\n{below}    finish(port)\n"


def test_a_fix_whose_context_was_rewritten_is_proved_by_the_old_base():
    old = module(64, "open", "close")
    write("old", {**PACKAGE, "pkg/conf.py": old})
    write("new", {**PACKAGE, "pkg/conf.py": module(2, "begin", "end")})
    project({"fix.patch": diff(old, module(2, "open", "close"))}, base="old")
    assert kit.bump_check(kit.load_settings(), "new").patches[0].verdict == "contained"
    shutil.rmtree("old")
    assert kit.bump_check(kit.load_settings(), "new").patches[0].action == "review"
