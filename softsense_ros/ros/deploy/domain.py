"""A ROS graph of our own, which no robot on the network or on this machine can hear."""

import atexit
import os
import random
import socket
from functools import cache
from tempfile import TemporaryDirectory

from softsense_ros.core.errors import SoftSenseError

_DOMAINS = range(20, 102)  # higher ones would use Linux's ephemeral ports


def isolate(*, anew: bool = False) -> None:
    """Keep this process and its children on localhost, in a domain that nobody else is using.

    Estimators get a state folder of their own too, which goes when this process ends.
    A later call keeps both, unless it asks `anew`.
    """
    if anew and _claim_domain.cache_info().currsize:
        _claim_domain()[1].close()
        _claim_domain.cache_clear()
        _state_home.cache_clear()
    os.environ["XDG_STATE_HOME"] = _state_home()
    os.environ["ROS_DOMAIN_ID"] = str(_claim_domain()[0])
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


@cache
def _state_home() -> str:
    folder = TemporaryDirectory(prefix="softsense.")
    atexit.register(folder.cleanup)
    return folder.name


@cache
def _claim_domain() -> tuple[int, socket.socket]:
    """A domain, and the socket whose port tells other SoftSense processes that it is taken."""
    for domain in random.SystemRandom().sample(_DOMAINS, len(_DOMAINS)):
        # DDS gives each domain 250 ports. Its first participant listens on the eleventh.
        ports = 7400 + 250 * domain
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", ports + 9))
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", ports + 10))
        except OSError:
            claim.close()
        else:
            return domain, claim
    raise SoftSenseError("every ROS domain on this machine is in use; stop some nodes")
