"""When a crashed node starts again, under `softsense run`, under launch and in a shared process.

The launch files import this, so it uses only the standard library.
"""

from math import inf
from time import monotonic

DELAY = 1.0  # s between a crash and the restart
REFUSED = 2
"""The exit status of a node that was given bad input, which a restart would not cure."""


class Restart:
    """The wait between one node's crash and its next start."""

    def __init__(self) -> None:
        self._due = inf

    def schedule(self) -> bool:
        """Start waiting. False if the wait has begun already."""
        if self._due < inf:
            return False
        self._due = monotonic() + DELAY
        return True

    def cancel(self) -> None:
        """Stop waiting."""
        self._due = inf

    def take_if_due(self) -> bool:
        """True once, when the wait is over."""
        due = monotonic() > self._due
        if due:
            self.cancel()
        return due
