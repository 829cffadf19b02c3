"""The rules for a receiver's URL that can be checked without the network."""

import re
from ipaddress import ip_address

import httpx

from skulens.core import limits
from skulens.core.networks import Address, Networks
from skulens.core.problems import Invalid

_HOST_NAME = re.compile(rb"(?=.{1,254}$)([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")


def normalise_url(text: str) -> str:
    """Return a receiver's URL in the form in which it is requested. Raise `ValueError` if it cannot be."""
    try:
        url = httpx.URL(str(httpx.URL(text.strip())))  # after `HTTPS:`, only the second pass drops a default port
        is_valid_host = literal_address(url) or (_HOST_NAME.fullmatch(url.raw_host) and url.host)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise ValueError(f"must be a URL ({str(error)[:100].rstrip('.')})") from None
    if url.scheme not in ("https", "http") or not is_valid_host:
        raise ValueError("must start with https:// or http://, followed by a host's name or address")
    if url.port is not None and not 0 < url.port < 2**16:
        raise ValueError("must have a port from 1 to 65535")
    if url.userinfo:
        raise ValueError("must not hold a user's name or a password. The signature shows who sent an event")
    if url.fragment:
        raise ValueError("must not have a part after #, which is never sent")
    if len(str(url)) > limits.WEBHOOK_URL_LENGTH:
        raise ValueError(f"must have at most {limits.WEBHOOK_URL_LENGTH:,} characters once it is percent-encoded")
    return str(url)


def literal_address(url: httpx.URL) -> Address | None:
    """Return the address that a URL has in place of a host's name, or None."""
    try:
        return ip_address(url.raw_host.decode())
    except ValueError:
        return None


def check_address(url: str, networks: Networks) -> None:
    """Raise `Invalid` if a URL holds an address that is not allowed. A name is checked later, at each attempt."""
    address = literal_address(httpx.URL(url))
    if address and address not in networks:
        raise Invalid("address_not_allowed", not_allowed(str(address)))


def not_allowed(address: str) -> str:
    """Return the sentences that explain why nothing is sent to an address."""
    return f"Webhooks may not reach {address}. To allow that, add its network to SKULENS_WEBHOOK_NETWORKS."
