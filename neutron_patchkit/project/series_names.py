"""OpenStack's series, by the major version of a service."""

_SERIES = (
    *("Ussuri", "Victoria", "Wallaby", "Xena", "Yoga", "Zed"),
    *("2023.1 Antelope", "2023.2 Bobcat", "2024.1 Caracal", "2024.2 Dalmatian"),
    *("2025.1 Epoxy", "2025.2 Flamingo", "2026.1 Gazpacho", "2026.2 Hibiscus"),
)
_MAJOR_IN_USSURI = {"neutron": 16, "cinder": 16, "keystone": 17, "glance": 20, "nova": 21}


def series_number(version: str) -> str:
    """`25` for 25.2.1, and `0.5` for 0.5.9."""
    parts = version.split(".")
    return ".".join(parts[: 2 if parts[0] == "0" else 1])


def series_name(project: str, version: str) -> str:
    """Such as `2025.2 Flamingo`. Where no name is known, such as `3.x`."""
    number = series_number(version)
    if project in _MAJOR_IN_USSURI and number.isdecimal():
        index = int(number) - _MAJOR_IN_USSURI[project]
        if 0 <= index < len(_SERIES):
            return _SERIES[index]
    return f"{number}.x" if version else ""
