"""What a diff on a packaging file changes: entry points, requirements, or what cannot be carried."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .model import FileDiff, Hunk, Patch
from .packaging_lines import Line, cfg_lines, toml_lines, toml_strings
from .problems import Problem

PACKAGING_FILES = ("setup.cfg", "pyproject.toml", "requirements.txt", "setup.py")

_TARGET = r"[A-Za-z_][\w.]*(?:\s*:\s*[\w.]+)?(?:\s*\[[\w\s,.-]*\])?"
_CFG_ENTRY = re.compile(rf"([^=\s][^=]*?)\s*=\s*({_TARGET})")
_CFG_GROUPS = ("entry_points", "options.entry_points")
_TOML_GROUP = re.compile(r"(?:project\.entry-points|tool\.poetry\.plugins)\.(.+)")
_TOML_SCRIPTS = {"project.scripts": "console_scripts", "project.gui-scripts": "gui_scripts"}
_REQUIREMENT_KEYS = ("install_requires", "requires_dist", "dependencies")
_INSTALL_REQUIRES = re.compile(r"install_requires\s*=\s*\[")
_VERSIONED = re.compile(r"[\w.-]+(\[.*\])?\s*\(?(?:[<>]=?|[=!~]=)\s*\d")
# These describe the project, or serve its development. The installed code is the same without them.
_IDLE_SECTIONS = re.compile(
    r"(?:tool[.:])?(?:flake8|pycodestyle|pep8|pydocstyle|isort|black|ruff|mypy|pyright|pylint|pytest|coverage"
    r"|codespell|towncrier|tox|doc8|bandit|cibuildwheel|hatch\.envs|build_sphinx|upload_sphinx|nosetests"
    r"|aliases|bdist_wheel|wheel|extras|options\.extras_require|dependency-groups|project_urls"
    r"|project\.(?:urls|optional-dependencies|authors|maintainers|license|readme))(?:[.:-].*)?"
)
_DESCRIBING_SECTIONS = (None, "metadata", "options", "project", "build-system", "tool.poetry")
_IDLE_KEYS = re.compile(
    r"classifiers?|summary|(?:long_)?description(?:_file|_content_type)?|readme|keywords|home_?page|url"
    r"|project_urls|(?:author|maintainer)(?:s|_email)?|license(?:_files?)?|tests_require|setup_requires"
    r"|test_suite|addopts|testpaths|filterwarnings"
)

# What setuptools and pbr read from setup.cfg, as far as a tool's own option could be taken for it.
_BUILD_KEYS = re.compile(
    r"version|python_requires|requires_python|setup_hooks?|(?:data|extra)_files|py_modules|zip_safe|tag_\w+"
    r"|\w*(?:package|scripts|entry_points|install|use_2to3)\w*"
)
_TOOL_KEYS = ("ignore", "select", "skip", "builtins", "markers", "omit", "domain", "directory")


class Entry(NamedTuple):
    name: str
    target: str


class GroupEdit(NamedTuple):
    """What one hunk does to one group of entry points."""

    group: str | None
    """None if the hunk does not show it."""
    is_certain: bool
    """Whether the hunk shows that this is a group of entry points, and no other kind of list."""
    kept: list[Entry]
    removed: list[Entry]
    added: list[Entry]
    siblings: list[str]
    """The keys that the hunk shows in the same section."""
    path: str
    patch_line: int


class Declarations(NamedTuple):
    edits: list[GroupEdit]
    required: list[str]
    unrequired: list[str]
    refused: list[str]
    """The changed lines that alter the installation in another way, or that cannot be placed."""


def is_packaging(diff: FileDiff) -> bool:
    """Tell whether the diff edits the text of a packaging file, which stays where it is."""
    is_edit = diff.old_path == diff.new_path and bool(diff.hunks) and not diff.unsupported
    return is_edit and diff.path in PACKAGING_FILES


def entry_of(name: str, target: str) -> Entry:
    return Entry(name.strip(), re.sub(r"\s+", "", target))


def declarations(diff: FileDiff) -> Declarations:
    """Return what a diff on a packaging file changes."""
    found = Declarations([], [], [], [])
    for hunk in diff.hunks:
        if diff.path == "requirements.txt":
            found.required.extend(_listed(hunk.without(" -")))
            found.unrequired.extend(_listed(hunk.without(" +")))
        elif diff.path == "setup.py":
            _read_setup_py(hunk, found)
        else:
            _read_hunk(hunk, diff.path, found)
    return found


def uncarried(patch: Patch) -> Iterator[Problem]:
    """Yield a problem for each packaging file in which the patch changes more than can be carried."""
    for diff in (diff for commit in patch.commits for diff in commit.packaging):
        for line in declarations(diff).refused[:1]:
            message = f"an overlay cannot carry the change to `{line}`, which may alter the installation"
            yield Problem(str(patch.path), diff.patch_line, diff.path, "not-shippable", message)


def _listed(lines: list[str]) -> Iterator[str]:
    return filter(None, (re.sub(r"(^|\s)#.*", "", line).strip("\ufeff \t\r\n") for line in lines))


def _read_setup_py(hunk: Hunk, found: Declarations) -> None:
    """Note the hunk's literal requirements. Any other change to this code may alter the installation."""
    (had, old_code), (has, new_code) = (
        _requirements_and_rest(side, hunk.heading) for side in (hunk.old, hunk.new)
    )
    found.required.extend(text for text in has if text not in had)
    found.unrequired.extend(text for text in had if text not in has)
    if old_code != new_code:
        changed = [line for line in new_code + old_code if (line in old_code) != (line in new_code)]
        found.refused.append((changed or new_code or old_code)[0].strip())


def _requirements_and_rest(lines: list[str], heading: str) -> tuple[list[str], list[str]]:
    """Return the strings of a literal `install_requires` list among these lines, and all other code."""
    required, code, is_inside = [], [], bool(_INSTALL_REQUIRES.fullmatch(heading.strip()))
    for line in lines:
        text = re.sub(r"(^|\s)#[^\"']*$", "", line.rstrip())
        opened = _INSTALL_REQUIRES.match(text.strip())
        items = text.strip()[opened.end() :] if opened else text
        strings = toml_strings(items) if opened or is_inside else None
        if strings is None:
            is_inside = False
            code += [text] if text else []
        else:
            required += strings
            is_inside = not items.rstrip(", ").endswith("]")
    return required, code


def _read_hunk(hunk: Hunk, path: str, found: Declarations) -> None:
    is_toml = path.endswith(".toml")
    read = toml_lines if is_toml else cfg_lines
    old, new = [*read(hunk.old, hunk.heading)], [*read(hunk.new, hunk.heading)]
    before, after = set(old), set(new)
    edits: dict[tuple[str | None, str | None], GroupEdit] = {}
    for line in dict.fromkeys(old + new):
        is_kept = line in before and line in after
        if _is_idle(line):
            continue
        if member := _toml_entry(line) if is_toml else _cfg_entry(line):
            group, entry = member
            siblings = [each.key for each in old if each.key and each.section == line.section]
            empty = GroupEdit(group, line.section is not None, [], [], [], siblings, path, hunk.patch_line)
            edit = edits.setdefault((line.section, group), empty)
            (edit.kept if is_kept else edit.added if line in after else edit.removed).append(entry)
        elif is_kept:
            continue
        elif (required := _requirements(line, is_toml)) is not None:
            (found.required if line in after else found.unrequired).extend(required)
        elif _is_extra(line, is_toml) or (not is_toml and _is_tool_option(line)):
            continue
        elif line.value or _opens_nothing(line, old + new):
            found.refused.append(f"{line.key} = {line.value}" if line.key else line.value)
    found.edits.extend(edit for edit in edits.values() if edit.added or edit.removed)
    if _moves_later_lines(hunk, old, new, is_toml):
        found.refused.append("a heading, and with it lines that the hunk does not show")


def _is_extra(line: Line, is_toml: bool) -> bool:
    """Tell whether this is a requirement under a name of the project's choice, so an optional one."""
    items = toml_strings(line.value) if is_toml else [line.value]
    is_named = line.section is None and re.fullmatch(r"[\w-]+", line.key or "")
    return bool(is_named and items and all(map(_VERSIONED.match, items)))


def _is_tool_option(line: Line) -> bool:
    """Tell whether a key of setup.cfg, whose section is not shown, can only be another tool's.

    A package's name can be a key too, but it has no hyphen, and its value is no truth value or number.
    """
    key = line.key or ""
    if line.section is not None or _BUILD_KEYS.fullmatch(key.replace("-", "_")):
        return False
    is_flag = re.fullmatch(r"(?i)true|false|\d+", line.value)
    return bool(key in _TOOL_KEYS or is_flag or re.fullmatch(r"\w+(?:-\w+)+", key))


def _opens_nothing(line: Line, lines: list[Line]) -> bool:
    """Tell whether this is a key with an empty value, and not the first line of a list."""
    has_items = any(each.value for each in lines if each[:2] == line[:2])
    return line.opens_key and not has_items and line.section not in _CFG_GROUPS


def _moves_later_lines(hunk: Hunk, old: list[Line], new: list[Line], is_toml: bool) -> bool:
    if not any(line.opens_key or line.section for line in old + new):
        return False
    ends = [side[-1] if side else Line(None, None, "") for side in (old, new)]
    is_at_end = hunk.trailing_context < hunk.leading_context
    if is_at_end or all(map(_is_idle, ends)):
        return False
    return ends[0].section != ends[1].section or (not is_toml and ends[0].key != ends[1].key)


def _is_idle(line: Line) -> bool:
    if line.section not in _DESCRIBING_SECTIONS:
        return bool(_IDLE_SECTIONS.fullmatch(line.section or ""))
    key = (line.key or "").replace("-", "_")
    is_classifier = not key and " :: " in line.value
    builds_only = key == "requires" and line.section == "build-system"
    return is_classifier or builds_only or bool(_IDLE_KEYS.fullmatch(key))


def _cfg_entry(line: Line) -> tuple[str | None, Entry] | None:
    found = _CFG_ENTRY.fullmatch(line.value)
    if not found or line.section not in (None, *_CFG_GROUPS):
        return None
    return line.key, entry_of(*found.groups())


def _toml_entry(line: Line) -> tuple[str | None, Entry] | None:
    named = _TOML_GROUP.fullmatch(line.section or "")
    group = named[1] if named else _TOML_SCRIPTS.get(line.section or "")
    target = re.fullmatch(rf"[\"']({_TARGET})[\"']", line.value)
    if not (line.opens_key and target and (group or line.section is None)):
        return None
    return group, entry_of(line.key or "", target[1])


def _requirements(line: Line, is_toml: bool) -> list[str] | None:
    """Return the requirements on a line. None if it is no part of a list of them."""
    items = toml_strings(line.value) if is_toml else [line.value] * bool(line.value)
    if items is None or line.section not in (None, "metadata", "options", "project"):
        return None
    if line.key is None:
        return items if all(map(_VERSIONED.match, items)) else None
    return items if line.key.replace("-", "_") in _REQUIREMENT_KEYS else None
