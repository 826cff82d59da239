"""Running git through GitPython, untouched by the user's settings and hooks."""

import os
import threading
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import PatchkitError
from ..patch.model import decode
from ..urls import redact

_ISOLATED = {
    **dict.fromkeys(("GIT_CONFIG_GLOBAL", "HOME", "XDG_CONFIG_HOME"), os.devnull),  # the first needs git 2.32
    **dict.fromkeys(("GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"), "1"),
}
_ALWAYS = {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}


class Git:
    def __init__(self, git_dir: Path, work_tree: Path | None = None) -> None:
        try:
            import git
        except ImportError:
            raise PatchkitError("git was not found", hint="install it, or add it to PATH") from None
        self._error = git.GitCommandNotFound
        self._git = git.Git(work_tree)
        self._reading = threading.Lock()  # objects come through one long-lived process
        self._prefix = ["git", f"--git-dir={git_dir.absolute()}"]
        self._git.set_persistent_git_options(git_dir=str(git_dir.absolute()))
        if work_tree:
            # Inside a git hook these point at the user's own repository.
            self._git.update_environment(GIT_WORK_TREE=str(work_tree), GIT_INDEX_FILE=str(git_dir / "index"))

    def attempt(self, *arguments: str, as_user: bool = False, **options: Any) -> tuple[int, bytes, str]:
        """Run git, and return its exit code, output and errors.

        `as_user` keeps the user's git settings, for their logins, proxies and name.
        """
        environment = {**_ALWAYS, **({} if as_user else _ISOLATED), **options.pop("env", {})}
        try:
            result: tuple[int, bytes, str] = self._git.execute(
                [*self._prefix, *arguments],
                env=environment,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                **options,
            )
        except self._error:
            raise PatchkitError("git was not found", hint="install it, or add it to PATH") from None
        return result

    def __call__(self, *arguments: str, **options: Any) -> str:
        status, output, errors = self.attempt(*arguments, **options)
        if status:
            raise PatchkitError(f"git failed: {redact(errors.strip())}")
        return decode(output)

    def full_name(self, name: str) -> str:
        """Return the hash of the object that a hash, with any suffix, stands for. Empty if there is none."""
        try:
            with self._reading:
                found: str | bytes = self._git.get_object_header(name)[0]
        except ValueError:
            return ""
        return found if isinstance(found, str) else found.decode()

    def content(self, name: str, where: object) -> bytes:
        """Return the bytes of a blob or tree."""
        try:
            with self._reading:
                limits.check_size(self._git.get_object_header(name)[2], limits.FILE_BYTES, where)
                return self._git.get_object_data(name)[3]
        except ValueError:
            raise PatchkitError(f"the repository lacks the object {name}", where=where) from None
