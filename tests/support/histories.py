"""Generated upstream histories, and their commits in every form that a patch may take.

Each fix sets one variable to a string that no other fix uses, or deletes a module. So a test can tell which
fixes a file or a patch has by reading it, with no help from patchkit.
"""

import email
import hashlib
import re
from email.message import EmailMessage
from pathlib import Path

from hypothesis import strategies as st

from tests.support import Repo, sh, write

SETTING = r'(?P<name>\w+) = "(?P<value>(?P=name)-\d+)"'
OBSOLETE = "pkg/obsolete.py"
DELETION = f"{OBSOLETE} is gone"

# A pick is an index into whatever there is to pick from at the time.
picks = st.integers(0, 23)
changes = st.tuples(st.sampled_from(["set", "set", "set", "insert", "create", "delete"]), picks)
commits = st.tuples(st.lists(changes, min_size=1, max_size=2), st.sampled_from([False] * 5 + [True]))
histories = st.lists(commits, min_size=4, max_size=7)


def pick(choices, index):
    return choices[index % len(choices)]


def function(name):
    body = "".join(f'    {name}{n} = "{name}{n}-0"\n' for n in range(3))
    return f"def {name}():\n    found = []\n{body}    found.append({name}0)\n    return found\n"


def values_in(files):
    """Return the path of each value that these files set."""
    return {found["value"]: path for path in sorted(files) for found in re.finditer(SETTING, files[path])}


def fixes_in(files):
    """Return the fixes that these files have to the letter."""
    return {*values_in(files), *([] if OBSOLETE in files else [DELETION])}


def fixes_in_patch(data):
    """Return the fixes in a patch's changed lines, and in those that `refresh` has set aside as a quote."""
    if b"Content-Transfer-Encoding" in data:
        parts = email.message_from_bytes(data).walk()
        data += b"".join(part.get_payload(decode=True) or b"" for part in parts)
    data = data.replace(b"\n#| ", b"\n")
    added = {found["value"] for found in re.finditer(rf"(?m)^\+ *{SETTING}", data.decode())}
    return added | ({DELETION} if b"\n-OBSOLETE = True" in data else set())


class Upstream:
    """A repository whose commit N is tagged N.0, and is installed in the folder `release-N`."""

    def __init__(self, history):
        self.replaced = {}  # each value, and the one that it was written over
        self.releases = [
            {
                "pkg/__init__.py": "",
                "pkg/agent.py": "\n\n".join(map(function, ["start", "stop"])),
                "pkg/server.py": "\n\n".join(map(function, ["listen", "serve"])),
                OBSOLETE: "OBSOLETE = True\n",
            }
        ]
        self.messages, self.reverts = ["Start"], set()
        for edits, is_reverted in history:
            self._fix(edits)
            if is_reverted:
                self.reverts.add(len(self.releases))
                self._commit(self.releases[-2], f'Revert "Fix {len(self.releases) - 1}"')
        self.newest = len(self.releases) - 1
        self.repo = Repo("upstream")
        stream = "".join(map(self._as_fast_import, range(self.newest + 1)))
        sh("git", "-C", self.repo.path, "fast-import", "--quiet", input=stream.encode())
        self.hashes = self.repo.git("rev-list", "--reverse", "master").split()

    def _fix(self, edits):
        files = self.releases[-1]
        for kind, index in edits:
            files = self.changed(files, kind, index)
        self._commit(files, f"Fix {len(self.releases)}")

    def _commit(self, files, subject):
        change_id = hashlib.sha1(subject.encode()).hexdigest()
        self.releases.append(files)
        self.messages.append(f"{subject}\n\nChange-Id: I{change_id}\n")

    def _as_fast_import(self, number):
        def data(text):
            return f"data {len(text)}\n{text}\n"

        files = "".join(
            f"M 644 inline {path}\n{data(text)}" for path, text in sorted(self.releases[number].items())
        )
        return (
            f"commit refs/heads/master\nmark :{number + 1}\n"
            f"committer tests <tests@localhost> {1_700_000_000 + 60 * number} +0000\n"
            f"{data(self.messages[number])}deleteall\n{files}\n"
            f"reset refs/tags/{number}.0\nfrom :{number + 1}\n\n"
        )

    def new_value(self, name, replaces=None):
        value = f"{name}-{len(self.replaced) + 1}"
        self.replaced[value] = replaces
        return value

    def changed(self, files, kind, index):
        """Return the files with one more fix."""
        if kind == "delete" and OBSOLETE in files:
            return {path: text for path, text in files.items() if path != OBSOLETE}
        name = f"extra{len(self.replaced)}"
        if kind == "create":
            return {**files, f"pkg/{name}.py": f'{name} = "{self.new_value(name)}"\n'}
        old, path = pick([*values_in(files).items()], index)
        if kind == "insert":
            line = f'{name} = "{self.new_value(name)}"'
            return {**files, path: re.sub(rf'(?m)^( *).*"{old}"\n', rf"\g<0>\1{line}\n", files[path])}
        new = self.new_value(old.partition("-")[0], replaces=old)
        return {**files, path: files[path].replace(f'"{old}"', f'"{new}"')}

    def with_forebears(self, fixes):
        """Return these fixes and those that they were built on. A revert is built on nothing."""
        found = set()
        for fix in fixes:
            while fix:
                found.add(fix)
                fix = self.replaced.get(fix)
        return found

    def install(self, number, folder=None, files=None):
        metadata = {f"pkg-{number}.0.dist-info/METADATA": f"Name: pkg\nVersion: {number}.0\n"}
        folder = Path(folder or f"release-{number}")
        return folder if folder.exists() else write(folder, {**(files or self.releases[number]), **metadata})

    def run_of_fixes(self, start, length):
        """Return up to `length` commits in a row, none of them a revert."""
        numbers = [start - 1 if start in self.reverts else start]
        while len(numbers) < length and numbers[-1] < self.newest and numbers[-1] + 1 not in self.reverts:
            numbers.append(numbers[-1] + 1)
        return numbers

    def fixes_of(self, numbers):
        return fixes_in(self.releases[numbers[-1]]) - fixes_in(self.releases[numbers[0] - 1])


def _git(*arguments):
    return lambda repo, old, new: repo.git(*arguments, f"{old}.0..{new}.0")


def _one_after_another(*forms):
    return lambda repo, old, new: "".join(pick(forms, n - old)(repo, n, n + 1) for n in range(old, new))


def _unified(repo, old, new):
    text = re.sub(r"(?m)^(diff|index|new file|deleted file) .*\n", "", _diff(repo, old, new))
    return re.sub(r"(?m)^(---|\+\+\+) .*", r"\g<0>\t2024-01-01 00:00:00.000000000 +0000", text)


def _svn(repo, old, new):
    def header(found):
        path = found["old"] or found["new"]
        before = f"revision {old + 1}" if found["old"] else "nonexistent"
        after = "working copy" if found["new"] else "nonexistent"
        return f"Index: {path}\n{'=' * 67}\n--- {path}\t({before})\n+++ {path}\t({after})\n"

    names = r"(?m)^--- (?:a/(?P<old>\S+))?.*\n\+\+\+ (?:b/(?P<new>\S+))?.*\n"
    return re.sub(names, header, _unified(repo, old, new))


def _mime(encoding):
    def form(repo, old, new):
        mail = EmailMessage()
        mail["From"], mail["Subject"] = "tests <tests@localhost>", f"[PATCH] Fixes up to {new}"
        mail.set_content(f"Please apply.\n---\n{_git('diff', '--stat', '-p')(repo, old, new)}", cte=encoding)
        return mail.as_string()

    return form


_diff = _git("diff")
_mbox = _git("format-patch", "--stdout")
_show_with_stat = _git("show", "--reverse", "--stat", "-p")

# Each returns the commits after `old`, up to `new`. One commit's mbox is its `git format-patch`.
FORMS = {
    "mbox": _mbox,
    "git log -p": _git("log", "-p"),
    "git log -p --stat": _git("log", "-p", "--stat"),
    "git log -p --reverse": _git("log", "-p", "--reverse"),
    "git log -p --reverse --stat": _git("log", "-p", "--reverse", "--stat"),
    "git show": _one_after_another(_git("show")),
    "git diff": _diff,
    "diff -u": _unified,
    "svn diff": _svn,
    "format-patch, then git show --stat": _one_after_another(_mbox, _show_with_stat),
    "git show --stat, then git diff": _one_after_another(_show_with_stat, _diff),
    "diff -u, then format-patch": _one_after_another(_unified, _mbox),
    "MIME attachment": lambda repo, old, new: repo.export(f"{new}.0", "--attach"),
    "MIME base64": _mime("base64"),
    "MIME quoted-printable": _mime("quoted-printable"),
}
ONE_COMMIT_FORMS = {"MIME attachment"}
