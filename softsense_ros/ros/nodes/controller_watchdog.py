"""Publishes `stopped` on `grasp_state` for a controller that dies or hangs during a grasp."""

from typing import Any

from std_msgs.msg import String

from softsense_ros.devices.regulator.guard import COMMAND_TIMEOUT
from softsense_ros.gripper.state import State
from softsense_ros.ros.newest_message import NewestMessage
from softsense_ros.ros.topics import make_publisher, qos

HEARTBEAT_TOPIC = "controller_heartbeat"
POLL_PERIOD = 0.25  # s
_PRESSURISED_STATES = {state.value for state in State if state.grasping}


class ControllerWatchdog:
    """Runs in another process than the controller, with the regulator's command timeout."""

    def __init__(self, node: Any) -> None:
        """It lasts until `node` stops."""
        self._node = node
        self._heartbeats = NewestMessage(node, String, HEARTBEAT_TOPIC)
        self._publisher: Any = None
        self._grasping = False
        # Counting polls instead of seconds excludes the time for which this process is stalled.
        self._missed_poll_count = 0
        self.timed_out = False
        """Whether the controller's last heartbeat was during a grasp, and is overdue."""
        node.on_stop(self._destroy_publisher)
        node.every(POLL_PERIOD, self._poll_heartbeat)

    def _poll_heartbeat(self) -> None:
        if heartbeat := self._heartbeats.take():
            if self.timed_out:
                self._destroy_publisher()  # or late subscribers would receive its latched `stopped`
            if self._publisher is None:  # created in advance, so that discovery is complete
                profile = qos(1, latched=True)
                self._publisher = make_publisher(self._node, String, "grasp_state", profile)
            self._grasping = heartbeat.data in _PRESSURISED_STATES
            self._missed_poll_count, self.timed_out = 0, False
        elif self._grasping and not self.timed_out:
            self._missed_poll_count += 1
            if self._missed_poll_count * POLL_PERIOD >= COMMAND_TIMEOUT:
                self.timed_out = True
                self._publisher.publish(String(data=State.STOPPED.value))

    def _destroy_publisher(self) -> None:
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None
