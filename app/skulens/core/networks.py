"""The IP networks that the service may connect to on a user's behalf."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Self

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")  # its last 32 bits are the IPv4 address that a gateway connects to
# `is_global` is true for these, in some versions of Python or in all.
_SPECIAL: list[IPv4Network | IPv6Network] = [
    IPv4Network("168.63.129.16/32"),  # the host of a virtual machine in Azure
    IPv4Network("192.0.0.0/24"),  # protocol assignments
    IPv4Network("192.88.99.0/24"),  # 6to4 relays
    IPv6Network("2001::/23"),  # protocol assignments, with Teredo's tunnels to IPv4
    IPv6Network("2002::/16"),  # 6to4 tunnels to IPv4
    IPv6Network("3fff::/20"),  # documentation
]


@dataclass(frozen=True)
class Networks:
    """A set of addresses: all public ones or none of them, and those of some named networks."""

    public: bool
    named: tuple[IPv4Network | IPv6Network, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `none`, or a list such as `public, 10.1.0.0/16`. Raise `ValueError` for anything else."""
        entries = [] if text.strip() == "none" else [entry.strip() for entry in text.split(",")]
        try:
            return cls("public" in entries, tuple(ip_network(entry) for entry in entries if entry != "public"))
        except ValueError as error:
            raise ValueError(f"must be `none`, or a list such as `public,10.1.0.0/16`, but {error}") from None

    def __bool__(self) -> bool:
        return self.public or bool(self.named)

    def __contains__(self, address: Address) -> bool:
        address = unmapped(address)
        return (self.public and is_public(address)) or any(address in network for network in self.named)


def unmapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv4-mapped one stands for, and any other address as it is."""
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address


def is_public(address: Address) -> bool:
    """Return whether an address names one host on the public internet."""
    address = IPv4Address(address.packed[-4:]) if address in _NAT64 else unmapped(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)
