import pytest

from neutron_patchkit.project.series_names import series_name


@pytest.mark.parametrize(
    ("project", "version", "name"),
    [
        ("neutron", "16.0.0", "Ussuri"),
        ("neutron", "25.2.2.dev14", "2024.2 Dalmatian"),
        ("neutron", "29.0.0.0rc1", "2026.2 Hibiscus"),
        ("nova", "34.0.0", "2026.2 Hibiscus"),
        ("octavia", "14.0.1", "2024.1 Caracal"),
        ("ironic", "27.0.0", "2025.1 Epoxy"),
        ("ironic", "29.0.3", "2025.1 Epoxy"),
        ("horizon", "25.1.0", "2024.2 Dalmatian"),
        ("horizon", "25.3.0", "2025.1 Epoxy"),
        ("swift", "2.34.0", "2024.2 Dalmatian"),
        ("oslo_messaging", "14.9.1", "2024.2 Dalmatian"),
        ("openstack-placement", "12.0.0", "2024.2 Dalmatian"),
        ("neutron", "15.3.4", "15.x"),
        ("neutron", "99.0.0", "99.x"),
        ("pyroute2", "0.5.9", "0.5.x"),
        ("neutron", "", ""),
    ],
)
def test_a_version_gets_the_name_of_its_series(project, version, name):
    assert series_name(project, version) == name
