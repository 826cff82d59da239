"""The hosts, groups and variables in Ansible's hosts files."""

import re
import shlex
import string
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from yaml import MappingNode, Node

from .. import limits
from .yamltext import YamlText, child, entries, text_of

_RANGE = re.compile(r"\[(\d*|[a-zA-Z]):(\d+|[a-zA-Z])(?::([1-9]\d*))?\]")
_MOST_HOSTS = 100_000


class Scope(NamedTuple):
    """The group or host that a variable is set for."""

    name: str
    is_host: bool = False


class Variable(NamedTuple):
    name: str
    scope: Scope
    place: str
    text: str
    """Its value, if that is a string or stands in an INI file."""
    source: YamlText | None = None
    """None in an INI file."""
    path: tuple[str, ...] = ()
    """The keys that lead to it in the source."""
    is_in_hosts_file: bool = True

    @property
    def node(self) -> Node | None:
        return child(self.source.root, *self.path) if self.source else None


class Hosts:
    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.names: set[str] = set()
        self.has_unread_source = False
        """Whether a script, a plugin or an encrypted file may add hosts and groups."""
        self._hosts: defaultdict[str, set[str]] = defaultdict(set)
        self._children: defaultdict[str, set[str]] = defaultdict(set)

    @property
    def are_known(self) -> bool:
        return bool(self.names) and not self.has_unread_source

    def members(self, scope: Scope) -> set[str]:
        """Return the hosts that a scope covers."""
        if scope.is_host:
            return self.names & {scope.name}
        if scope.name == "all":
            return self.names
        if scope.name == "ungrouped":
            grouped = (hosts for group, hosts in self._hosts.items() if group not in ("all", "ungrouped"))
            return self.names.difference(*grouped)
        return {
            host for level in self._levels({scope.name}) for group in level for host in self._hosts[group]
        }

    def depth(self, group: str) -> int:
        """Return how far below `all` a group is. A deeper group's variables win."""
        levels = enumerate(self._levels({*self._children, group} - {"all"}), 1)
        return max((depth for depth, level in levels if group in level), default=0)

    def _levels(self, groups: set[str]) -> Iterator[set[str]]:
        """Yield these groups, then their children, and so on. A loop of groups is cut short."""
        for _ in range(len(self._children) + 1):
            if groups:
                yield groups
            groups = {name for group in groups for name in self._children.get(group, ())}

    def read_ini(self, path: Path, text: str) -> None:
        group, kind = "ungrouped", ""
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            place = f"{path}:{number}"
            if not line or line[0] in "#;":
                continue
            if section := re.fullmatch(r"\[([^:\]\s]+)(?::(\w+))?\]\s*(#.*)?", line):
                group, kind = section[1], section[2]
            elif kind == "vars":
                self._assign(line, Scope(group), place)
            elif kind == "children":
                self._children[group].add(line.partition("#")[0].strip())
            else:
                with suppress(ValueError):  # Ansible skips a file that it cannot parse, too
                    pattern, *assignments = shlex.split(line, comments=True)
                    if pattern.endswith(":") or pattern == "---" or not all("=" in a for a in assignments):
                        return
                    for host in self._add(pattern, group, place):
                        for assignment in assignments:
                            self._assign(assignment, Scope(host, is_host=True), place)

    def _assign(self, assignment: str, scope: Scope, place: str) -> None:
        name, _, value = map(str.strip, assignment.partition("="))
        quoted = re.fullmatch(r"""(["'])(.*?)\1\s*(#.*)?""", value)
        self.variables.append(Variable(name, scope, place, quoted[2] if quoted else value))

    def read_yaml(self, source: YamlText) -> None:
        self.has_unread_source |= bool(text_of(child(source.root, "plugin")))
        groups = reversed(entries(source.root).items())
        pending: list[tuple[tuple[str, ...], Node]] = [((name,), node) for name, node in groups]
        seen = set()
        while pending:
            path, node = pending.pop()
            group = path[-1]
            if not isinstance(node, MappingNode) or (group, node) in seen:
                continue
            seen.add((group, node))
            self.variables += variables_in(source, (*path, "vars"), Scope(group))
            for pattern, own in _named(child(node, "hosts")).items():
                for host in self._add(pattern, group, source.place(own)):
                    scope = Scope(host, is_host=True)
                    self.variables += _variables(source, (*path, "hosts", pattern), own, scope)
            children = _named(child(node, "children"))
            self._children[group].update(children)
            pending += [((*path, "children", name), each) for name, each in reversed(children.items())]

    def _add(self, pattern: str, group: str, place: str) -> list[str]:
        """Put the hosts of a pattern such as ctl[1:3]:22 in a group, and return them."""
        with_port = re.fullmatch(r"((?:[^:\[]|\[[^\]]*\])+):\d+", pattern)
        pending, hosts = [with_port[1] if with_port else pattern], []
        while pending:
            name = pending.pop()
            if found := _RANGE.search(name):
                steps = _steps(found[1] or "0", found[2], int(found[3] or 1), place)
                pending += [name[: found.start()] + step + name[found.end() :] for step in steps]
            else:
                hosts.append(name.strip("[]"))
            limits.check_count(len(hosts) + len(pending), _MOST_HOSTS, "hosts", place)
        self._hosts[group].update(hosts)
        self.names.update(hosts)
        return hosts


def _steps(first: str, last: str, stride: int, place: str) -> list[str]:
    if not (first + last).isdigit():
        letters = string.ascii_letters
        return list(letters[letters.find(first) : letters.find(last) + 1 : stride])
    limits.check_count((int(last) - int(first)) // stride, _MOST_HOSTS, "hosts", place)
    return [str(number).zfill(len(first)) for number in range(int(first), int(last) + 1, stride)]


def _named(node: Node | None) -> dict[str, Node]:
    """Return the entries of `hosts` or `children`, either of which may be one bare name."""
    return {text_of(node): node} if node and text_of(node) and node.tag.endswith(":str") else entries(node)


def variables_in(source: YamlText, path: tuple[str, ...], scope: Scope) -> list[Variable]:
    """Return the variables in the mapping at this path."""
    return _variables(source, path, child(source.root, *path), scope)


def _variables(source: YamlText, path: tuple[str, ...], holder: Node | None, scope: Scope) -> list[Variable]:
    keys = {key.value: key for key, _ in holder.value if text_of(key)} if entries(holder) and holder else {}
    return [
        Variable(name, scope, source.place(keys.get(name, value)), text_of(value), source, (*path, name))
        for name, value in entries(holder).items()
    ]
