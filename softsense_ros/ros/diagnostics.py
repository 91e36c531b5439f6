"""A node's condition, and when to publish it."""

from collections.abc import Mapping
from time import monotonic
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from softsense_ros.core.severity import Severity
from softsense_ros.ros.messages import header
from softsense_ros.ros.state_log import Phase, StateLog
from softsense_ros.ros.topics import make_publisher, qos

PERIOD = 1.0  # s between reports of an unchanged condition, as REP 107 asks
_JITTER = 0.05  # s; a timer that is this early for a report must not leave it to the next


class Diagnosis(NamedTuple):
    """A change of level or message is published at once, so changing numbers go in `values`."""

    level: Severity
    message: str
    values: Mapping[str, object] = {}


class Reporter:
    """Publishes one node's diagnoses on /diagnostics, and logs the changes."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._publisher = make_publisher(node, DiagnosticArray, "/diagnostics", qos(10))
        self._log = StateLog(node.get_logger())
        self._published: tuple[Severity, str] | None = None
        self._due = 0.0

    def report(self, diagnosis: Diagnosis, phase: Phase = Phase.ACTIVE) -> None:
        """Publish `diagnosis` if it is news, or due again."""
        now = monotonic()
        condition = (diagnosis.level, diagnosis.message)
        if condition != self._published or now >= self._due:
            self._published, self._due = condition, now + PERIOD - _JITTER
            self._publish(diagnosis)
        self._log.note(now, diagnosis.message, diagnosis.level is Severity.OK, phase)

    def report_change(self, diagnosis: Diagnosis) -> None:
        """Publish an active node's `diagnosis` only if it is news."""
        if (diagnosis.level, diagnosis.message) != self._published:
            self.report(diagnosis)

    def _publish(self, diagnosis: Diagnosis) -> None:
        status = DiagnosticStatus(
            level=bytes([diagnosis.level]),
            name=self._node.get_fully_qualified_name(),
            message=diagnosis.message,
            hardware_id=self._node.hardware_id,
            values=[
                KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
                for key, value in diagnosis.values.items()
            ],
        )
        self._publisher.publish(DiagnosticArray(header=header(self._node.now()), status=[status]))
