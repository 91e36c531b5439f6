"""The `set_free` service, by which a user or a controller says that the finger touches nothing."""

from time import monotonic
from typing import Any

from std_srvs.srv import SetBool

from softsense_ros.core.units import SECOND
from softsense_ros.estimator import Estimator
from softsense_ros.ros.topics import Inbox
from softsense_ros.streams.resampling import Sample


class FreePeriod:
    """Ends by itself, since a contact in it would be taken for a fault of the sensor."""

    def __init__(self, node: Any, inbox: Inbox, estimator: Estimator, timeout: float) -> None:
        self._inbox, self._estimator, self._timeout = inbox, estimator, timeout
        self._called: float | None = None
        self._first_stamp: int | None = None
        node.serve(SetBool, "~/set_free", self._set)

    @property
    def running(self) -> bool:
        """Whether the finger counts as free."""
        return self._called is not None and monotonic() - self._called < self._timeout

    def before(self, sample: Sample) -> None:
        """Call it before the estimator takes the sample.

        The time runs out by the computer's clock or by the stamps, whichever is faster.
        """
        if self._called is None:
            return
        if self._first_stamp is None:
            self._first_stamp = sample.stamp
        if self.running and 0 <= sample.stamp - self._first_stamp < self._timeout * SECOND:
            self._estimator.set_free(True)  # again, as a fresh start forgets it
        else:
            self.end()

    def end(self) -> None:
        """The finger may touch something again."""
        self._called = None
        self._estimator.set_free(False)

    def _set(self, request: Any) -> str:
        if not request.data:
            self.end()
            return "the finger may touch something again"
        self._inbox.deliver_waiting()  # they are from before the call, and may hold a contact
        self._estimator.set_free(True)
        self._called, self._first_stamp = monotonic(), None
        return f"the finger counts as free for {self._timeout:g} s; bend it now"
