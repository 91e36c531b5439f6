"""Reserving a rig's node names on this machine. Discovery misses a rig that is still starting.

The launch files import this, so it uses only the standard library.
"""

import os
import socket
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from hashlib import sha256

from softsense_ros.core.errors import SoftSenseError

_held = ExitStack()


def running_already(name: str) -> SoftSenseError:
    """The error for a second node of this name."""
    return SoftSenseError(
        f"{name} is running already; stop it, or use another namespace or ROS_DOMAIN_ID"
    )


def claim(names: Iterable[str]) -> None:
    """Keep these names until `release` or our exit, or refuse if another process has one."""
    domain = int(os.environ.get("ROS_DOMAIN_ID") or 0)
    for name in sorted(names) if sys.platform == "linux" else ():
        # An abstract socket leaves no file behind, however its process ends.
        address = "\0" + sha256(f"softsense {domain} {name}".encode()).hexdigest()
        try:
            _held.enter_context(socket.socket(socket.AF_UNIX)).bind(address)
        except OSError:
            raise running_already(name) from None


def release() -> None:
    """Give up every name, as a process that goes on to start another rig must."""
    _held.close()
