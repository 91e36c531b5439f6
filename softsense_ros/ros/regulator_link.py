"""The controller's end of the conversation with one regulator."""

from time import monotonic
from typing import Any

from std_msgs.msg import Float64

from softsense_ros.msg import PressureLimit, RegulatorState
from softsense_ros.ros.messages import header
from softsense_ros.ros.newest_message import NewestMessage

SILENCE = 0.6  # s without a report


class RegulatorLink:
    """Any node that takes `pressure_command` will do; ours also reports, and obeys a limit."""

    def __init__(self, node: Any, command_topic: str) -> None:
        """The other topics lie in the namespace of `command_topic`."""
        self._node = node
        namespace = "".join(command_topic.rpartition("/")[:2])
        self._commands = node.publisher(Float64, command_topic)
        self._limits = node.publisher(PressureLimit, f"{namespace}pressure_limit")
        self._states = NewestMessage(node, RegulatorState, f"{namespace}regulator_state")
        self._state = RegulatorState()
        self._heard: float | None = None
        self._commanding = False

    @property
    def clock_offset(self) -> float:
        """Seconds by which the regulator's clock is at most ahead of ours; 0 if it has not said."""
        return float(self._state.clock_offset)

    def listen(self) -> tuple[float | None, str]:
        """The monitor's reading, and why the regulator gives no air, as of its newest report."""
        if state := self._states.take():
            self._state, self._heard = state, monotonic()
        if self._heard is not None and monotonic() - self._heard > SILENCE:
            return None, "the regulator's node is silent: check that it runs, and the network"
        refusal = self._state.refusal and f"the regulator says: {self._state.refusal}"
        return self._state.monitor if self._state.has_monitor else None, refusal

    def send(self, pressure: float | None) -> None:
        """Command Pa gauge. The first None vents, and leaves the regulator to other nodes."""
        grasping = pressure is not None
        limit = PressureLimit(header=header(self._node.now()), answers=self._state.header)
        limit.grasping, limit.pressure = grasping, pressure or 0.0
        self._limits.publish(limit)
        if grasping or self._commanding:
            self._commands.publish(Float64(data=limit.pressure))
        self._commanding = grasping
