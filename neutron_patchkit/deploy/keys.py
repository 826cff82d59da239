"""Which of Atmosphere's keys deploy an image whose settings name none."""

from collections.abc import Iterable

_METADATA_AGENT = "neutron_metadata"
_OTHER_SERVICES = {
    *("aodh", "barbican", "blazar", "ceilometer", "cinder", "cloudkitty", "designate", "glance", "gnocchi"),
    *("heat", "horizon", "ironic", "keystone", "magnum", "manila", "masakari", "mistral", "nova", "octavia"),
    *("placement", "skyline", "staffeln", "swift", "trove", "watcher", "zaqar"),
}


def default_keys(names: Iterable[str]) -> tuple[str, ...]:
    """Return the metadata agent's key, unless the first of these names to tell says it is another service."""
    for name in names:
        words = set(name.replace("_", "-").split("-"))
        if "neutron" in words:
            break
        if words & _OTHER_SERVICES:
            return ()
    return (_METADATA_AGENT,)
