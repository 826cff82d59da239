"""How Atmosphere names things: a key's containers and workloads, and a service's repositories.

The key `cinder_api` gives its image to the container `cinder-api` of the workload `cinder-api`.
The tables list where the charts of Atmosphere 5 to 7 depart from that.
"""

import re

from ..oci.reference import Reference

NAMESPACE = "openstack"
_REGISTRIES = ("ghcr.io/vexxhost", "registry.atmosphere.dev/library")
_KEY_OF_CONTAINER = {
    "ironic-conductor-http": "ironic_pxe_http",
    "ironic-conductor-pxe": "ironic_pxe",
    "log-parser": "ovn_logging_parser",
    "neutron-dhcp-agent": "neutron_dhcp",
    "neutron-l2gw-agent": "neutron_l2gw",
    "neutron-l3-agent": "neutron_l3",
    "neutron-lb-agent": "neutron_linuxbridge_agent",
    "neutron-metadata-agent": "neutron_metadata",
    "neutron-ovn-metadata-agent": "neutron_metadata",
    "neutron-ovn-vpn-agent": "neutron_ovn_vpn",
    "neutron-ovs-agent": "neutron_openvswitch_agent",
    "nova-osapi": "nova_api",
    "placement-api": "placement",
}
_KEY_OF_INIT_CONTAINER = {
    "ironic-conductor-pxe-init": "ironic_pxe_init",
    "ironic-retrive-cleaning-net": "ironic_retrive_cleaning_network",
    "ironic-retrive-swift-config": "ironic_retrive_swift_config",
    "neutron-ironic-agent-init": "neutron_ironic_agent_init",
    "neutron-sriov-agent-init": "neutron_sriov_agent_init",
    "nova-compute-ssh-init": "nova_compute_ssh",
    "nova-novncproxy-init-assets": "nova_novncproxy_assets",
    "nova-spiceproxy-init-assets": "nova_spiceproxy_assets",
    "octavia-health-manager-get-port": "octavia_health_manager_init",
    "octavia-health-manager-nic-init": "openvswitch_vswitchd",
}
# Also as a selector spells them: the label `application`, a dash, and the label `component`.
_WORKLOADS_OF_KEY = {
    "ironic_pxe": ("ironic-conductor",),
    "ironic_pxe_http": ("ironic-conductor",),
    "ironic_pxe_init": ("ironic-conductor",),
    "ironic_retrive_cleaning_network": ("ironic-api", "ironic-conductor"),
    "ironic_retrive_swift_config": ("ironic-api", "ironic-conductor"),
    "neutron_bagpipe_bgp": ("bagpipe-bgp",),
    "neutron_bgp_dragent": ("bgp-dragent",),
    "neutron_ironic_agent_init": ("neutron-ironic-agent",),
    "neutron_policy_server": ("neutron-server",),
    "neutron_sriov_agent_init": ("neutron-sriov-agent",),
    "nova_api": ("nova-api-metadata", "nova-api-osapi", "nova-metadata", "nova-os-api"),
    "nova_compute_ssh": ("nova-compute",),
    "nova_novncproxy": ("nova-novnc-proxy",),
    "nova_novncproxy_assets": ("nova-novncproxy", "nova-novnc-proxy"),
    "nova_spiceproxy": ("nova-spice-proxy",),
    "nova_spiceproxy_assets": ("nova-spiceproxy", "nova-spice-proxy"),
    "octavia_health_manager_init": ("octavia-health-manager",),
    "ovn_logging_parser": ("ovn-controller",),
}


def key_of_container(name: str) -> str:
    return _KEY_OF_CONTAINER.get(name) or name.replace("-", "_")


def key_of_init_container(name: str, main_container: str) -> str:
    """Return its own key if it has one. The others use the image of the workload's main container."""
    return _KEY_OF_INIT_CONTAINER.get(name) or key_of_container(main_container)


def workloads_of(key: str) -> set[str]:
    """Return how the names of this key's workloads and pods begin."""
    containers = (name for name, each in _KEY_OF_CONTAINER.items() if each == key)
    return {key.replace("_", "-"), *containers, *_WORKLOADS_OF_KEY.get(key, ())}


def service_of(image: Reference) -> str:
    return image.path.rpartition("/")[2]


def homes_of(base: Reference) -> tuple[str, ...]:
    """Return the repositories that hold this base: its own, the one that it mirrors, and Atmosphere's."""
    mirrored = re.search(r"(?:^|/)([\w-]+\.[\w.-]+/.+)", base.path)
    vendors = (f"{registry}/{service_of(base)}" for registry in _REGISTRIES)
    return (base.repository, *(mirrored.groups() if mirrored else ()), *vendors)


def is_atmospheres(image: Reference) -> bool:
    """Tell whether Atmosphere publishes this image, be it pulled through a mirror or not."""
    return f"/{image.repository}".endswith(tuple(f"/{each}/{service_of(image)}" for each in _REGISTRIES))


def is_release_of(base: Reference, image: Reference) -> bool:
    """Tell whether `image` is the base, or another version of it, under any of its names."""
    names = tuple(f"/{each}" for each in (*homes_of(base), base.path) if "/" in each)
    return bool(base.digest and image.digest == base.digest) or f"/{image.repository}".endswith(names)
