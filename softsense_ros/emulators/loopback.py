"""The sockets of emulated network devices, which never leave this computer."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from random import SystemRandom

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.devices.udp import MAX_DATAGRAM, open_udp

HOST = "127.0.0.1"

Address = tuple[str, int]

# Above Linux's ephemeral ports, one of which a starting node could take before the emulator does.
_PORTS = range(61_000, 65_536)
_candidates = cycle(SystemRandom().sample(_PORTS, len(_PORTS)))


def free_port(kind: socket.SocketKind = socket.SOCK_DGRAM) -> int:
    """A port that nothing uses now, and that this process has not chosen before."""
    for port in islice(_candidates, len(_PORTS)):
        with socket.socket(socket.AF_INET, kind) as probe, suppress(OSError):
            probe.bind((HOST, port))
            return port
    raise SoftSenseError(f"cannot emulate the rig: no port from {_PORTS.start} up is free")


def serve_udp(port: int) -> socket.socket:
    """A socket whose multicast, too, stays on the loopback interface."""
    link = open_udp()
    link.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(HOST))
    link.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
    link.bind((HOST, port))
    return link


def requests(link: socket.socket) -> Iterator[tuple[bytes, Address]]:
    """The waiting datagrams, with their senders."""
    with suppress(BlockingIOError):
        while True:
            yield link.recvfrom(MAX_DATAGRAM)
