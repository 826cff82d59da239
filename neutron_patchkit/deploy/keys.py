"""Which of Atmosphere's keys deploy an image whose settings name none."""

from collections.abc import Iterable

METADATA_AGENT = "neutron_metadata"
_OTHER_SERVICES = {
    *("aodh", "barbican", "blazar", "ceilometer", "cinder", "cloudkitty", "designate", "glance", "gnocchi"),
    *("heat", "horizon", "ironic", "keystone", "magnum", "manila", "masakari", "mistral", "nova", "octavia"),
    *("placement", "skyline", "staffeln", "swift", "trove", "watcher", "zaqar"),
}


def service_in(names: Iterable[str]) -> str:
    """Return the service that the first of these names to tell speaks of, or an empty string."""
    for name in names:
        words = set(name.replace("_", "-").split("-"))
        if services := words & {"neutron"} or words & _OTHER_SERVICES:
            return min(services)
    return ""


def default_keys(names: Iterable[str]) -> tuple[str, ...]:
    """Return the metadata agent's key, unless these names say that it is another service."""
    return () if service_in(names) in _OTHER_SERVICES else (METADATA_AGENT,)
