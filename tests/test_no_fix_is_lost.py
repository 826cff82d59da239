"""Whatever the order of commands, the base plus the series has every fix that was not dropped by name.

The test keeps its own list of the fixes that are owed. If `overlay` exits 0, the base with that overlay must
have each of them. If it does not, each must still be in the base or in a listed patch.
"""

import ast
import os
import re
import shutil
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import diff, project, snapshot, write
from tests.support.histories import (
    DELETION,
    FORMS,
    ONE_COMMIT_FORMS,
    SETTING,
    Upstream,
    fixes_in,
    fixes_in_patch,
    histories,
    pick,
    picks,
)

SEEDED = settings(
    max_examples=100,
    stateful_step_count=16,
    derandomize=True,
    database=None,
    phases=[Phase.generate],  # shrinking takes minutes; take this line out to get the shortest sequence
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
flags = st.booleans()
lengths = st.integers(1, 3)
forms = st.sampled_from([*FORMS])
with_patches = precondition(lambda self: self.series())


def modules(files):
    return {path: data.decode() for path, data in files.items() if path.endswith(".py")}


def read_layer(path):
    with tarfile.open(path) as layer:
        return {member.name: layer.extractfile(member).read() for member in layer if member.isfile()}


class Operator(RuleBasedStateMachine):
    """Someone who looks after one series while upstream moves on."""

    def __init__(self, patchkit, parent, done):
        super().__init__()
        self.patchkit, self.done = patchkit, done
        os.chdir(tempfile.mkdtemp(dir=parent))
        self.owed = {}  # each fix, and the patch that brought it
        self.names = (f"p{number}.patch" for number in range(1000))
        self.last_seen = self.shipped = None

    def run(self, *arguments):
        """Run a command, and return whether it exited 0."""
        result = self.patchkit(*arguments, expect=None)
        note(f"  $ patchkit {' '.join(map(str, arguments))}  # exit {result.code}")
        assert result.code in (0, 1, 2) and "Traceback" not in result.err, result.err
        self.done[arguments[0]] += result.code == 0
        return result.code == 0

    def series(self):
        lines = Path("patches/series").read_text().splitlines()
        return [line.split()[0] for line in lines if line.partition("#")[0].strip()]

    def carried(self):
        return {fix for name in self.series() for fix in fixes_in_patch(Path("patches", name).read_bytes())}

    def pin(self, number):
        self.base = number
        path, folder = Path("pyproject.toml"), self.upstream.install(number)
        path.write_text(re.sub('base = ".*?"', f'base = "{folder}"', path.read_text()))

    def ahead(self, steps):
        return min(self.base + steps, self.upstream.newest)

    def history_option(self, wanted):
        return ["--upstream", "upstream"] if wanted else []

    def base_with(self, overlay):
        files = {**self.upstream.releases[self.base], **modules(overlay)}
        for whiteout in [path for path in files if "/.wh." in path]:
            del files[whiteout], files[whiteout.replace("/.wh.", "/")]
        return files

    def assert_has(self, fixes, found, where):
        lost = set(fixes) - self.upstream.with_forebears(found)
        assert not lost, f"{sorted(lost)} not in {where}"

    def owe(self, fixes, name):
        self.owed = dict.fromkeys(fixes, name) | self.owed

    def add(self, source, fixes, *options):
        name = next(self.names)
        if not self.run("add", source, "--name", name, *options):
            return
        if name in self.series():
            self.owe(fixes, name)
        else:
            found = self.carried() | fixes_in(self.upstream.releases[self.base])
            self.assert_has(fixes, found, "the base or the series, though `add` saw nothing to add")

    @initialize(history=histories, form=forms, length=lengths)
    def start(self, history, form, length):
        self.upstream, self.base = Upstream(history), 0
        project({}, base=self.upstream.install(0))
        self.add_file(1, length, form, crlf=False, by_hand=False)

    @rule(steps=st.integers(1, 4), length=lengths, form=forms, crlf=flags, by_hand=flags)
    def add_file(self, steps, length, form, crlf, by_hand):
        numbers = self.upstream.run_of_fixes(self.ahead(steps), 1 if form in ONE_COMMIT_FORMS else length)
        text = FORMS[form](self.upstream.repo, numbers[0] - 1, numbers[-1])
        text = text.replace("\n", "\r\n") if crlf else text
        if by_hand:
            name = next(self.names)
            line = f"{name} -p0\n" if form == "svn diff" else f"{name}\n"
            write("patches", {name: text, "series": Path("patches/series").read_text() + line})
            self.owe(self.upstream.fixes_of(numbers), name)
        else:
            write(".", {"incoming": text})
            self.add("incoming", self.upstream.fixes_of(numbers))

    @rule(steps=st.integers(1, 4))
    def add_commit(self, steps):
        numbers = self.upstream.run_of_fixes(self.ahead(steps), 1)
        self.add(self.upstream.hashes[numbers[0]], self.upstream.fixes_of(numbers), "--upstream", "upstream")

    @precondition(lambda self: self.shipped)
    @rule(kind=st.sampled_from(["set", "insert", "create", "delete"]), index=picks)
    def add_edited_copy(self, kind, index):
        edited = self.upstream.changed(self.shipped, kind, index)
        shutil.rmtree("copy", ignore_errors=True)
        copy = self.upstream.install(self.base, "copy", edited)
        self.add(copy, fixes_in(edited) - fixes_in(self.shipped), "-m", "Our own fix")

    @with_patches
    @rule(which=picks, index=picks)
    def edit_a_value(self, which, index):
        """Change what a patch sets, and leave its index lines, diffstat and Change-Id as they were."""
        path = Path("patches", pick(self.series(), which))
        data = path.read_bytes()
        built_on = self.upstream.with_forebears(
            map(self.upstream.replaced.get, {*self.carried(), *self.owed})
        )
        editable = {found["value"] for found in re.finditer(rf"(?m)^\+ *{SETTING}", data.decode())}
        values = sorted(editable - built_on)
        if values:
            old = pick(values, index)
            new = self.upstream.new_value(old.partition("-")[0], replaces=self.upstream.replaced.get(old))
            path.write_bytes(data.replace(f'"{old}"'.encode(), f'"{new}"'.encode()))
            if self.owed.get(old) == path.name:
                del self.owed[old]
            self.owe([new], path.name)

    @precondition(lambda self: self.shipped and self.series())
    @rule(index=picks)
    def append_a_diff(self, index):
        """Put a fix of our own at the end of the last patch, below its diffstat and Change-Id."""
        path = Path("patches", self.series()[-1])
        data = path.read_bytes()
        if b"MIME-Version" in data or b"Index: " in data:
            return
        edited = self.upstream.changed(self.shipped, "set", index)
        text = "".join(diff(self.shipped[module], edited[module], module) for module in edited)
        path.write_bytes(data + text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode())
        self.owe(fixes_in(edited) - fixes_in(self.shipped), path.name)

    @rule(steps=st.integers(1, 3))
    def move_the_base(self, steps):
        self.pin(self.ahead(steps))

    @with_patches
    @rule(steps=st.integers(0, 3), with_history=flags)
    def refresh(self, steps, with_history):
        tree = [self.upstream.install(self.ahead(steps))] if steps else []
        self.run("refresh", *tree, *self.history_option(with_history))

    @with_patches
    @rule(steps=st.integers(0, 4), with_history=flags)
    def bump(self, steps, with_history):
        tree = [self.upstream.install(self.ahead(steps))] if steps else []
        self.run("bump-check", *tree, "--write", *self.history_option(with_history))
        self.base = int(re.search(r'base = "release-(\d+)"', Path("pyproject.toml").read_text())[1])

    @precondition(lambda self: self.shipped and self.series())
    @rule(with_history=flags)
    def bump_to_our_own_overlay(self, with_history):
        if self.run("overlay", "-o", "out"):
            self.run("bump-check", "out", "--write", *self.history_option(with_history))
            # An overlay is no release, so what will be shipped is still the base.
            self.pin(self.base)

    @with_patches
    @rule(which=picks, spelling=st.sampled_from(["{}.patch", "{}", "patches/{}.patch", "./patches/{}.patch"]))
    def drop(self, which, spelling):
        name = pick(self.series(), which)
        if self.run("drop", spelling.format(Path(name).stem)):
            assert name not in self.series(), f"`drop` exited 0 and left {name}"
            self.owed = {fix: patch for fix, patch in self.owed.items() if patch != name}

    @rule()
    def overlay(self):
        if self.run("overlay", "-o", "out"):
            assert self.base_with(snapshot("out")) == self.shipped, "the folder is not what the layer is"

    def ship(self):
        """Return the base's files with a fresh layer on top, or None if `overlay` refuses."""
        layer = Path("layer.tar")
        layer.unlink(missing_ok=True)
        if not self.run("overlay", "-o", layer):
            return None
        files = self.base_with(read_layer(layer) if layer.exists() else {})
        for text in files.values():
            ast.parse(text)
        return files

    @invariant()
    def no_fix_is_lost(self):
        seen = (self.base, snapshot("patches"))
        if seen != self.last_seen:
            self.last_seen, self.shipped = seen, self.ship()
        in_base, carried = fixes_in(self.upstream.releases[self.base]), self.carried()
        self.assert_has(self.owed, in_base | carried, "the base or the series")
        if self.shipped:
            self.assert_has(self.owed, fixes_in(self.shipped), "the base with the overlay")
            self.done["shipped a deletion" if DELETION in carried else "shipped a fix"] += bool(carried)
        # Once a fix has passed from the series to the base, it is upstream's to keep or to revert.
        for fix in self.owed.keys() & self.upstream.with_forebears(in_base) - carried:
            del self.owed[fix]
            self.done["left a fix to the base"] += 1


def test_no_sequence_of_commands_loses_a_fix(patchkit, tmp_path):
    done = Counter()
    run_state_machine_as_test(lambda: Operator(patchkit, tmp_path, done), settings=SEEDED)
    # A patchkit that refused everything would lose nothing.
    assert set(+done) >= {"add", "refresh", "bump-check", "drop", "shipped a fix", "left a fix to the base"}
