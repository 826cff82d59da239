"""A module as a tree of statements. Each is parsed by `ast` only when it is looked at.

Parsing whole files would take most of a run's time, and a patch concerns few of their statements.
"""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from ..patch.model import split_lines
from .parser import UNREADABLE, parse

STRING = (
    r'''"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""|'''
    r"""'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''|"""
    r""""[^"\\\n]*(?:\\\r?.[^"\\\n]*)*"|"""
    r"""'[^'\\\n]*(?:\\\r?.[^'\\\n]*)*'"""
)
_STRING_OR_COMMENT = re.compile(rf"#[^\n]*|{STRING}", re.S)
_ONLY_BRACKETS = bytes.maketrans(b"[{]}", b"(())"), bytes(set(range(256)) - set(b"()[]{}\\\n\"'"))
_DEFINITION = re.compile(r"\s*(?:async\s+)?(?:def|class)\s+(\w+)")
_FIRST_WORD = re.compile(r"\s*(?:async\s+)?(\w+|@|)")
CLAUSES = ("elif", "else", "except", "finally")
_OPENERS = {"elif": "if _: pass\n", "else": "if _: pass\n", "except": "try: pass\n", "finally": "try: pass\n"}


class Statement:
    """One logical line, and the block that it opens. A decorator or an `else:` is a statement of its own."""

    __slots__ = ("children", "indent", "lead", "line", "parent", "text")

    def __init__(self, text: str, lead: str, line: int, indent: int, parent: "Statement | None") -> None:
        self.text = text
        self.lead = lead
        """The comments and blank lines above it. For the module, those at its end."""
        self.line = line
        """How many lines of the file come before `text`."""
        self.indent, self.parent = indent, parent
        self.children: list[Statement] = []

    def __repr__(self) -> str:
        return f"<{self.line + 1}: {self.text.strip()[:40]}>"

    @property
    def keyword(self) -> str:
        """Its first word, without `async`."""
        found = _FIRST_WORD.match(self.text)
        return found[1] if found else ""

    @property
    def name(self) -> str:
        """The function or class that it defines, if any."""
        found = _DEFINITION.match(self.text)
        return found[1] if found else ""

    @property
    def node(self) -> ast.AST | None:
        """Its syntax tree, with `pass` for its block. None if our Python cannot parse it."""
        return parse_header(self.text.strip())

    def walk(self) -> Iterator["Statement"]:
        """Yield every statement of its block, at any depth, in the file's order."""
        pending = self.children[::-1]
        while pending:
            statement = pending.pop()
            yield statement
            if statement.children:
                pending += statement.children[::-1]

    def ancestors(self) -> Iterator["Statement"]:
        """Yield the statements whose blocks hold it, from the innermost to the module."""
        above = self.parent
        while above:
            yield above
            above = above.parent

    def source(self) -> str:
        """Return its text and its block's, as the file has them."""
        return self.text + "".join(each.lead + each.text for each in self.walk())


def _without_comment(found: re.Match[str]) -> str:
    return "" if found[0][0] == "#" else found[0]


def _masked(found: re.Match[str]) -> str:
    return "\\\n" * found[0].count("\n")


@lru_cache(maxsize=256)
def outline(source: str) -> Statement | None:
    """Return the module, which must not be changed. None if brackets, quotes or indents do not add up."""
    return outline_afresh(source)


def outline_afresh(source: str) -> Statement | None:
    """Return what `outline` does, without keeping it."""
    code = _STRING_OR_COMMENT.sub(_masked, source).encode(errors="replace").translate(*_ONLY_BRACKETS)
    if b'"' in code or b"'" in code:
        return None
    module = last = Statement("", "", 0, -1, None)
    lines, lead, start, depth = split_lines(source), "", 0, 0
    has_only_spaces = not any(odd in source for odd in "\t\f\ufeff")
    unclosed = code.replace(b"()", b"").replace(b"()", b"").split(b"\n")
    for number, text, brackets in zip(count(), lines, unclosed):
        if brackets:
            depth += brackets.count(b"(") - brackets.count(b")")
            if depth < 0:
                return None
            if brackets[-1:] == b"\\":
                continue
        if depth:
            continue
        if start != number:
            text = "".join(lines[start : number + 1])
        stripped = text.lstrip(" \t\f\ufeff")
        if stripped[:1] in "#\r\n":
            lead += text
        else:
            indent = len(text) - len(stripped)
            if not has_only_spaces:
                indent = len(text[:indent].rpartition("\f")[2].lstrip("\ufeff").expandtabs())
            parent = last
            while parent.indent >= indent and parent.parent:
                parent = parent.parent
            if parent.children and parent.children[0].indent != indent:
                return None
            last = Statement(text, lead, start, indent, parent)
            parent.children.append(last)
            lead = ""
        start = number + 1
    module.lead = lead
    return module if start == len(lines) else None


def is_well_formed(module: Statement) -> bool:
    """Tell whether a block follows each colon, and nothing else."""
    for each in module.walk():
        text = _STRING_OR_COMMENT.sub(_without_comment, each.text) if "#" in each.text else each.text
        if text.rstrip().endswith(":") != bool(each.children):
            return False
    return not module.children or not module.children[0].indent


@lru_cache(maxsize=20_000)
def parse_header(text: str) -> ast.AST | None:
    """Return the syntax tree of one logical line, completed so that it can stand alone."""
    text = text.removeprefix("\ufeff")
    found = _FIRST_WORD.match(text)
    keyword = found[1] if found else ""
    before = _OPENERS.get(keyword, "")
    forms = {
        "@": ["{}\ndef _(): pass"],
        "try": ["{}\n pass\nfinally: pass", "{}\nfinally: pass"],
        "case": ["{}", "match _:\n {}\n  pass", "match _:\n {}"],
        "match": ["{}", "{}\n case _: pass"],
    }.get(keyword, ["{}\n pass", "{}"] if text.endswith(":") else ["{}", "{}\n pass"])
    for form in forms:
        try:
            body = parse(before + form.replace("{}", text, 1))
        except UNREADABLE:
            continue
        return body[0] if len(body) == 1 else ast.Module(body, [])
    return None
