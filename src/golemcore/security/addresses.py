"""Keeps fetching and browsing away from private addresses, unless the owner lists them."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from golemcore.domain.errors import ToolError
from golemcore.domain.model.turn import Turn
from golemcore.security.grants import Grants

_NAT64 = ip_network("64:ff9b::/96")
# Oracle's and Azure's machines find their host's services here, and Python may count both as global.
_CLOUD_HOSTS = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


@dataclass(frozen=True)
class Reach:
    listed: tuple[str, ...] = ()
    """Host names, addresses and networks. A name or an address may carry a port."""

    async def addresses(self, host: str, port: int) -> list[str]:
        """Where the host is, for every hop. Connect to one of these and never to the name, which may change."""
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise ToolError("The site's name does not resolve. Check the address, or search for the site.") from None
        addresses = list(dict.fromkeys(str(place[4][0]) for place in found))
        if not all(_is_public(ip_address(address)) or self._lists(host, address, port) for address in addresses):
            raise ToolError("That is a private address, which only the owner can open, in TOOLS_ALLOWED_PRIVATE_HOSTS.")
        return addresses

    def _lists(self, host: str, address: str, port: int) -> bool:
        names = (host.lower().rstrip("."), f"[{address}]" if ":" in address else address)
        for entry in self.listed:
            if entry.lower() in (*names, *(f"{name}:{port}" for name in names)):
                return True
            with suppress(ValueError):
                if ip_address(address) in ip_network(entry, strict=False):
                    return True
        return False


class AddressGuard:
    def __init__(self, listed: Sequence[str], grants: Grants) -> None:
        self._listed = tuple(listed)
        self._grants = grants

    def reach(self, turn: Turn) -> Reach:
        return Reach(self._listed if self._grants.has(turn, "private-hosts") else ())


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, and reach it.
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        if inner or address.is_site_local:
            return bool(inner and _is_public(inner))
    if any(address in network for network in _CLOUD_HOSTS):
        return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
