"""The classification alone. No address here is ever connected to."""

from ipaddress import IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.core.networks import Networks, is_public
from skulens.core.problems import SetupError
from skulens.core.settings import read_settings

PUBLIC, NONE = Networks.parse("public"), Networks.parse("none")
INTERNAL = [
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24"),
    *("192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/4", "240.0.0.0/4", "168.63.129.16/32"),
    *("::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48", "2001::/32", "2001:db8::/32", "2002::/16", "fc00::/7"),
    *("fe80::/10", "fec0::/10", "ff00::/8"),
]


@given(st.integers(0, 2**128))
def test_no_internal_address_is_public(offset):
    for network in map(ip_network, INTERNAL):
        assert not any(network[index] in PUBLIC for index in (0, offset % network.num_addresses, -1)), network


@pytest.mark.parametrize("address", ["11.0.0.1", "172.32.0.1", "100.128.0.1", "2a00::1", "::ffff:11.0.0.1"])
def test_a_public_address_is_allowed_only_if_the_list_says_so(address):
    assert [ip_address(address) in each for each in (PUBLIC, NONE, Networks.parse("10.0.0.0/8"))] == [
        True,
        False,
        False,
    ]


@given(st.one_of(st.ip_addresses(v=4), st.ip_addresses(network="10.0.0.0/14")))
def test_an_ipv4_address_is_judged_alike_in_its_ipv6_forms(address):
    mapped, translated = IPv6Address(f"::ffff:{address}"), IPv6Address(f"64:ff9b::{address}")
    assert is_public(mapped) == is_public(translated) == is_public(address)
    for networks in (PUBLIC, Networks.parse("10.1.0.0/16"), Networks.parse("::/0")):
        assert (mapped in networks) == (address in networks)


def test_a_named_network_is_allowed_and_its_neighbours_are_not():
    networks = Networks.parse("public, 10.1.0.0/16 ,fd00::7")
    addresses = ["10.1.255.255", "fd00::7", "11.0.0.1", "10.2.0.0", "fd00::8", "127.0.0.1"]
    assert [ip_address(each) in networks for each in addresses] == [True] * 3 + [False] * 3
    assert (bool(networks), bool(NONE)) == (True, False)


@pytest.mark.parametrize("text", ["yes", "public,", "none,public", "10.1.2.3/8", "erp.internal"])
def test_a_setting_that_lists_no_networks_is_named(text, monkeypatch):
    monkeypatch.setenv("SKULENS_WEBHOOK_NETWORKS", text)
    with pytest.raises(SetupError, match="SKULENS_WEBHOOK_NETWORKS: must be `none`, or a list"):
        read_settings()
