"""Sockets that are drained without waiting."""

import socket
from typing import Annotated

from pydantic import Field

Port = Annotated[int, Field(ge=1, le=65_535)]

BUFFER_BYTES = 2**21  # a wish; the kernel grants at most net.core.rmem_max
MAX_DATAGRAM = 65_535
MAX_BATCH = 4096  # datagrams in one drain, so that a flood cannot hold the reader


def open_udp() -> socket.socket:
    """A non-blocking IPv4 socket with room for a stall of the reader."""
    link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    link.setblocking(False)
    return link


def drain(link: socket.socket, sender: str) -> list[bytes]:
    """The waiting datagrams that come from the IP address `sender`."""
    datagrams = []
    try:
        for _ in range(MAX_BATCH):
            datagram, source = link.recvfrom(MAX_DATAGRAM)
            if source[0] == sender:
                datagrams.append(datagram)
    except BlockingIOError:
        pass
    return datagrams
