"""Watches the running rig for a collection: whether all is well."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.messages import nanoseconds
from softsense_ros.ros.session import spin_until
from softsense_ros.ros.topics import qos

GRACE = 3.0  # s for which an error may last, as while a cable is plugged in again
STARTING_GRACE = 10.0  # s
SILENCE = 5.0  # s without a report from a node


class RigMonitor:
    """Listens to the nodes of `running` while `node` spins."""

    def __init__(self, node: Any, running: Supervisor, commanded: Sequence[str]) -> None:
        """Only `node` may publish on the `commanded` topics."""
        self._node, self._running, self._commanded = node, running, commanded
        self._heard: dict[str, float] = {}
        self._ready: set[str] = set()
        self._errors: dict[str, tuple[float, str]] = {}
        self._listening_since = 0
        node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnose, qos())

    def wait_until_ready(self, deadline: float) -> None:
        """Spin until every device has just said that it streams, or raise the reason."""
        self._listening_since = self._node.get_clock().now().nanoseconds
        self._ready.clear()
        self._errors.clear()

        def ready() -> bool:
            self._raise_errors(STARTING_GRACE)
            return self._ready == self._running.pids.keys()

        if not spin_until(self._node, ready, deadline):
            late = ", ".join(sorted(self._running.pids.keys() - self._ready))
            raise SoftSenseError(f"{late} did not get ready; ask `softsense doctor`")

    def check(self) -> None:
        """Raise the reason, if a node or its device has been lost."""
        self._raise_errors(GRACE)
        newest = max(self._heard.values())  # not the time now, which a stall of ours would move
        for name, heard in self._heard.items():
            if newest - heard > SILENCE:
                raise SoftSenseError(f"{name} has stopped answering")

    def _raise_errors(self, grace: float) -> None:
        self._running.watch()
        for topic in self._commanded:
            if self._node.count_publishers(topic) > 1:
                raise SoftSenseError(f"another node commands {topic}; stop it, and collect again")
        lasting = [(since, name, text) for name, (since, text) in self._errors.items()]
        if any(monotonic() - since > grace for since, _, _ in lasting):
            raise SoftSenseError("\n".join(f"{name}: {text}" for _, name, text in sorted(lasting)))

    def _diagnose(self, message: Any) -> None:
        if nanoseconds(message.header) < self._listening_since:
            return
        for status in message.status:
            name = status.name
            if name not in self._running.pids:
                continue
            self._heard[name] = monotonic()
            self._ready.discard(name)
            if status.level[0] >= Severity.ERROR:
                since, _ = self._errors.get(name, (monotonic(), ""))
                self._errors[name] = (since, status.message)
                continue
            self._errors.pop(name, None)
            if {value.key: value.value for value in status.values}.get("connections") != "0":
                self._ready.add(name)
