"""Really delete things, in a network namespace that ends with the process. Fails on an affected node."""

import ctypes
import os
import socket

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
ADDRESS, NETWORK, TABLE = "192.0.2.1", "198.51.100.0/24", 42


def private_network():
    """Each check has a process of its own, so nothing here can reach the host's network."""
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    if unshare(CLONE_NEWNET) and unshare(CLONE_NEWUSER | CLONE_NEWNET):
        raise OSError(f"no network namespace ({os.strerror(ctypes.get_errno())}): run as root")
    from pyroute2 import IPRoute

    ip = IPRoute()
    ip.link("set", index=1, state="up")
    return ip


def addresses(ip):
    return [each for each in ip.get_addr(family=socket.AF_INET) if each.get_attr("IFA_ADDRESS") == ADDRESS]


def rules(ip):
    return [each for each in ip.get_rules(family=socket.AF_INET) if each.get_attr("FRA_TABLE") == TABLE]


def assert_deletes(delete, find):
    assert find(), "it could not be created"
    delete()
    assert not find(), "it is still there"


def check_address_is_deleted():
    ip = private_network()
    ip.addr("add", index=1, address=ADDRESS, mask=24)
    assert_deletes(lambda: ip.addr("del", index=1, address=ADDRESS, mask=24), lambda: addresses(ip))


def check_route_is_deleted():
    ip = private_network()
    ip.route("add", dst=NETWORK, oif=1, table=TABLE)
    assert_deletes(
        lambda: ip.route("del", dst=NETWORK, oif=1, table=TABLE), lambda: list(ip.get_routes(table=TABLE))
    )


def check_rule_is_deleted():
    ip = private_network()
    ip.rule("add", table=TABLE, priority=100)
    assert_deletes(lambda: ip.rule("del", table=TABLE, priority=100), lambda: rules(ip))


def check_link_is_deleted():
    ip = private_network()
    ip.link("add", ifname="check0", kind="veth", peer="check1")
    index = ip.link_lookup(ifname="check0")[0]
    assert_deletes(
        lambda: ip.link("del", index=index), lambda: [k for k in ip.get_links() if k["index"] == index]
    )


def check_addresses_are_flushed():
    ip = private_network()
    ip.addr("add", index=1, address=ADDRESS, mask=24)
    assert_deletes(lambda: ip.flush_addr(index=1), lambda: addresses(ip))


def check_rules_are_flushed():
    ip = private_network()
    ip.rule("add", table=TABLE, priority=100)
    assert_deletes(lambda: ip.flush_rules(family=socket.AF_INET, table=TABLE), lambda: rules(ip))
