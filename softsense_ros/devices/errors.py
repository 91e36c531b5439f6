"""The two ways in which a device fails. A driver survives both."""


class PacketError(ValueError):
    """One line or datagram is unusable. The driver counts it and goes on."""


class LinkError(Exception):
    """The device is out of reach. The message names the cure; the driver connects again."""
