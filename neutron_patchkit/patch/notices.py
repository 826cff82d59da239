"""Lines in which diff, svn, hg or cvs report a change without giving it as a unified diff."""

import re
from typing import NamedTuple


class Notice(NamedTuple):
    kind: str
    pattern: re.Pattern[str]
    """Its groups, joined by a slash, are the file's name."""
    prefixes_left_out: int = 0
    is_harmless: bool = False
    """Whether it reports no change to any file's bytes or mode."""


_SVN_INDEX = r"Index: (.*?)(?: \((?:added|deleted)\))?\n=+\n"
_SVN_PROPERTIES = r"(?:--- .*\n\+\+\+ .*\n\n)?Property changes on: (.*)\n_+\n"
_SVN_VALUE = r"(?:(?!--- )(?:## |[-+ \\]).*\n|\n)*"
_SVN_VERB = r"(?:Added|Deleted|Modified|Name): "
_SVN_BOOKKEEPING = rf"(?:{_SVN_VERB}svn:(?:ignore|global-ignores|mergeinfo)\n{_SVN_VALUE})+"

ONLY_IN = Notice(
    "an 'Only in' line (diff needs -N to include the file)", re.compile(r"Only in (.*?)/?: (.*)\n")
)
NOTICES = (
    ONLY_IN,
    Notice("a binary patch", re.compile(r"Binary files .* and (.*) differ\n")),
    Notice("a binary patch", re.compile(r"Binary file (.*) has changed\n"), prefixes_left_out=1),
    Notice("a binary patch", re.compile(rf"{_SVN_INDEX}Cannot display: .*\n")),
    Notice(
        "a change that svn does not show (use svn diff --git)",
        re.compile(rf"{_SVN_INDEX}(?=\n*(?:Index: |\Z))"),
    ),
    Notice(
        "svn's own bookkeeping",
        re.compile(rf"{_SVN_PROPERTIES}{_SVN_BOOKKEEPING}(?!{_SVN_VERB}|## |[-+ \\\n])"),
        is_harmless=True,
    ),
    Notice("a change of svn properties", re.compile(rf"{_SVN_PROPERTIES}(?:{_SVN_VERB}.*\n{_SVN_VALUE})*")),
    Notice(
        "a change that cvs does not show (cvs diff needs -N)",
        re.compile(r"cvs \w+: (.*) (?:is a new entry|was removed), no comparison available\n"),
    ),
    Notice("a 'Files differ' line (diff must run without -q)", re.compile(r"Files .* and (.*) differ\n")),
    Notice("a change of file type", re.compile(r"File (.*?) is a [a-z ]+ while file .*\n")),
    Notice(
        "a folder that diff did not compare, as it ran without -r",
        re.compile(r"Common subdirectories: .* and (.*)\n"),
        is_harmless=True,
    ),
    Notice(
        "a context diff",
        re.compile(r"\*\*\* .*\n--- (.*)\n\*{15}.*\n(?:(?:[-+! ] |\*\*\* \d|--- \d|\*{15}|\\).*\n)*"),
    ),
    Notice("a symlink", re.compile(r"Symbolic links .* and (.*) differ\n")),
)
NOTICE_START = (
    r"Only in .*: |Binary files |Binary file .* has changed$|(?:Files|Symbolic links) .* differ$"
    r"|File .* while file |Common subdirectories: |Property changes on: |cvs \w+: .* no comparison"
    r"|\*\*\* .*\n--- "
)
LITTER = re.compile(
    r"(?:\.(?:py[co]|orig|rej|bak|sw[op]|DS_Store|egg-info)|[~#]|(?:^|/)(?:__pycache__|\.git|\.svn|\.hg|\.pc|CVS))$|/\.#"
)
