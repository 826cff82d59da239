"""What to ask of a registry's token service."""

from collections.abc import Iterator, Sequence


class Scopes:
    """Our own scope, the donors' that mounts need, and those that the registry's challenges name."""

    def __init__(self, path: str, actions: str, donors: Sequence[str]) -> None:
        self._own = f"repository:{path}"
        self._donors = {f"repository:{donor}" for donor in donors}
        self._actions = {self._own: set(actions.split(",")), **{donor: {"pull"} for donor in self._donors}}
        self._refused: set[str] = set()

    def add(self, challenged: str) -> None:
        """Take on the scopes of a challenge. They go first, as some services read only one."""
        for scope in reversed(challenged.split()):
            resource, _, actions = scope.rpartition(":")
            if resource:
                wanted = self._actions.pop(resource, set()) | set(actions.split(","))
                self._actions = {resource: wanted, **self._actions}

    def choices(self) -> Iterator[list[str]]:
        """Yield the scopes to ask for: all, then without the donors', then only the registry's own choice."""
        offered = []
        for left_out in (set(), self._donors, {*self._donors, self._own}):
            resources = [each for each in self._actions if each not in left_out | self._refused]
            if resources and resources not in offered:
                offered.append(resources)
                yield [f"{each}:{','.join(sorted(self._actions[each]))}" for each in resources]

    def granted(self, scopes: Sequence[str]) -> None:
        """Note the choice that got a token, so that a donor which was refused is not asked for again."""
        self._refused |= self._donors - {scope.rpartition(":")[0] for scope in scopes}
