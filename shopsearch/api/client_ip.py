"""Determine the client IP address. `X-Forwarded-For` is trusted only from `TRUSTED_PROXIES`."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from django.http import HttpRequest

from shopsearch.conf import UNIX_SOCKET, settings

type IpAddress = IPv4Address | IPv6Address

MAX_FORWARDED_HOPS = 16
# An address in these networks may be a proxy or a load balancer that all clients share.
_PRIVATE_NETWORKS = [
    ip_network(network)
    for network in (
        *("10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.168.0.0/16", "::1/128", "fc00::/7", "fe80::/10"),
    )
]


class ClientIp(NamedTuple):
    verified: str  # The nearest hop outside `TRUSTED_PROXIES`. The client cannot spoof it.
    claimed: str | None  # The nearest public address that `verified` forwarded.
    is_public: bool  # Whether `verified` is a public address.


def get_client_ip(request: HttpRequest) -> ClientIp:
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")[-MAX_FORWARDED_HOPS:]
    nearest_first = [request.META.get("REMOTE_ADDR", ""), *reversed(forwarded)]
    hops = [_parse_address(hop) for hop in nearest_first]
    if hops[0] is None and UNIX_SOCKET in settings.TRUSTED_PROXIES:
        hops.pop(0)
    proxies = [ip_network(p, strict=False) for p in settings.TRUSTED_PROXIES if p != UNIX_SOCKET]
    while hops and hops[0] and any(hops[0] in proxy for proxy in proxies):
        hops.pop(0)
    verified, *unverified = hops or [None]
    claimed = next(map(_format_subnet, filter(_is_public, unverified)), None)
    return ClientIp(_format_subnet(verified), claimed, _is_public(verified))


def _is_public(address: IpAddress | None) -> bool:
    return address is not None and not any(address in network for network in _PRIVATE_NETWORKS)


def _parse_address(text: str) -> IpAddress | None:
    """Parse an IP address with an optional port. Return None if `text` is invalid."""
    text = text.strip()
    for host in (text, text.rpartition(":")[0].strip("[]")):
        with suppress(ValueError):
            address = ip_address(host)
            return getattr(address, "ipv4_mapped", None) or address
    return None


def _format_subnet(address: IpAddress | None) -> str:
    """Return a key for an IPv4 address, or for the /64 prefix of an IPv6 address."""
    if address is None:
        return ""
    return f"{address.version} {int(address) >> 64 if address.version == 6 else address}"
