"""Holds an object with a requested force, or moves the fingers to a position."""

from collections.abc import Iterator
from functools import cached_property
from time import monotonic
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import SetBool

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.core.units import SECOND
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.grasp import Grasp
from softsense_ros.gripper.state import State
from softsense_ros.gripper.targets import Bend, Gap, check_gap_is_measured
from softsense_ros.msg import GraspEstimate
from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.deploy.gripper_plan import ControllerSettings
from softsense_ros.ros.diagnostics import Diagnosis
from softsense_ros.ros.grasp_messages import read_grasp
from softsense_ros.ros.messages import nanoseconds
from softsense_ros.ros.nodes.controller_watchdog import HEARTBEAT_TOPIC
from softsense_ros.ros.nodes.gripper_action import GripperAction
from softsense_ros.ros.regulator_link import RegulatorLink
from softsense_ros.srv import BendFinger, Hold, MoveToGap

KEEP_ALIVE = 0.25  # s; a regulator vents when its commander is silent for 1 s
_BAD_ENDS = {State.LOST: Severity.WARN, State.STOPPED: Severity.ERROR}


class ControllerNode(ManagedNode[ControllerSettings]):
    """Commands the regulators only during a grasp, and vents them at its end."""

    kind = "controller"
    settings_class = ControllerSettings

    def start(self) -> None:
        self.controller = GraspController(self.settings, self.settings.commands)
        self.grasp: Grasp | None = None
        self.orders = 0
        self._links = {topic: RegulatorLink(self, topic) for topic in self.controller.pressures}
        self._estimators = [
            self.client(SetBool, f"{finger}/estimator/set_free")
            for finger in self.settings.commands
        ]
        self._states = self.publisher(String, "grasp_state", latched=True)
        self._heartbeats = self.publisher(String, HEARTBEAT_TOPIC)
        self._announced: State | None = None
        self._changes: list[Diagnosis] = []
        self._stamp = 0
        self._arrived = self._listened = self._sent = monotonic()
        self.subscribe(GraspEstimate, "grasp", self._update, depth=1)
        self.subscribe(String, "grasp_state", self._correct_state, depth=1, latched=True)
        self.serve(Hold, "hold", lambda request: self.hold(request.force))
        self.serve(
            MoveToGap,
            "move_to_gap",
            lambda request: self._request_move(Gap(request.gap), request.force),
        )
        self.serve(
            BendFinger,
            "bend_finger",
            lambda request: self._request_move(Bend(request.finger, request.angle), request.force),
        )
        self.trigger("check_sensors", self.check_sensors)
        self.trigger("release", self.release)
        self.every(KEEP_ALIVE, self._keep_alive)
        self.on_stop(self.release)
        self.on_stop(self._action.start().stop)
        self._publish()

    @cached_property
    def _action(self) -> GripperAction:
        return GripperAction(self, "~/gripper_cmd")

    def hold(self, force: float) -> str:
        """Start a grasp, or change its force."""
        self._check_order(force)
        self.controller.hold(force)
        return self._confirm()

    def move(self, target: Gap | Bend, force: float) -> str:
        """Go to a position, pressing with at most `force`, or with the default for 0."""
        if isinstance(target, Gap):
            check_gap_is_measured(self.trusted_grasp())
        self.controller.move(target, force or self.settings.default_force)
        return self._confirm()

    def check_sensors(self) -> str:
        """Bend the empty gripper once, and tell the estimators that the fingers are free."""
        for client in self._estimators:
            if not client.service_is_ready():
                raise SoftSenseError(f"no node offers {client.srv_name}; start its estimator")
        self._listen()
        self.controller.readiness.check_open_loop()
        self.controller.check_sensors()
        return self._confirm()

    def release(self) -> str:
        """Vent every finger."""
        self.controller.release()
        return self._confirm()

    def trusted_grasp(self) -> Grasp | None:
        """The newest grasp, if it is fresh and usable."""
        trusted = self.grasp and self.controller.trusts(self.grasp, self._age())
        return self.grasp if trusted else None

    def _request_move(self, target: Gap | Bend, force: float) -> str:
        self._check_order(force or self.settings.default_force, target)
        return self.move(target, force)

    def _check_order(self, force: float, target: Gap | Bend | None = None) -> None:
        self.controller.check(force, target)
        self._listen()
        self.controller.readiness.check_closed_loop(target)

    def _correct_state(self, message: Any) -> None:
        """Supersede the `stopped` that the watchdog published while this node was unresponsive."""
        if message.data == State.STOPPED and self.controller.state is not State.STOPPED:
            self._states.publish(String(data=self.controller.state.value))

    def _confirm(self) -> str:
        self.orders += 1
        self._publish()
        return self._condition()[1]

    def _age(self) -> float:
        """By the drivers' clock, which stamped the samples, and may differ from ours."""
        offset = max(link.clock_offset for link in self._links.values())
        return (self.now() - self._stamp) / SECOND + offset

    def _update(self, message: Any) -> None:
        stamp = nanoseconds(message.header)
        dt, self._stamp = (stamp - self._stamp) / SECOND, stamp
        self.grasp, self._arrived = read_grasp(message), monotonic()
        self._listen()
        self.controller.update(self.grasp, dt, self._age())
        if self.controller.state.grasping or self.controller.state is not self._announced:
            self._publish()

    def _keep_alive(self) -> None:
        if monotonic() - self._sent > KEEP_ALIVE / 2:
            self._listen()
            self._publish()

    def _listen(self) -> None:
        dt, self._listened = monotonic() - self._listened, monotonic()
        # After a stall of this process, the estimates are still in the subscription's queue.
        self.controller.readiness.advance_time(min(dt, 2 * KEEP_ALIVE))
        for topic, link in self._links.items():
            self.controller.note_regulator(topic, *link.listen(), dt)

    def _publish(self) -> None:
        state, self._sent = self.controller.state, monotonic()
        if state is not self._announced and State.CHECKING in (state, self._announced):
            for client in self._estimators:
                request = SetBool.Request(data=state is State.CHECKING)
                client.call_async(request).add_done_callback(self._note_answer)
        for topic, pressure in self.controller.pressures.items():
            self._links[topic].send(pressure if state.grasping else None)
        self._heartbeats.publish(String(data=state.value))
        if state is not self._announced:
            self._announced = state
            self._states.publish(String(data=state.value))
            self._changes.append(self.diagnose())

    def _note_answer(self, future: Any) -> None:
        if (answer := future.result()) and not answer.success:
            self.get_logger().warning(f"a sensor is not checked: {answer.message}")

    def passing_conditions(self) -> Iterator[Diagnosis]:
        while self._changes:
            yield self._changes.pop(0)

    def diagnose(self) -> Diagnosis:
        highest = max(self.controller.pressures.values())
        values = {"force_n": self.controller.force, "pressure_pa": highest, "age_s": self._age()}
        return Diagnosis(*self._condition(), values)

    def _condition(self) -> tuple[Severity, str]:
        controller, state = self.controller, self.controller.state
        if not state.grasping:
            level = _BAD_ENDS.get(state, Severity.OK)
            return level, f"{state}: {controller.reason}" if controller.reason else state.value
        if state is State.CHECKING and not controller.trouble:
            return Severity.OK, state.value
        if why := self._why_paused():
            return Severity.ERROR, f"{state}, paused: {why}"
        if state is State.UNSURE:
            return Severity.WARN, f"{state}: {controller.reason}"
        if controller.trouble:
            return Severity.WARN, f"{state}, but {controller.trouble}"
        if state is State.HOLDING and controller.saturated:
            return Severity.WARN, "holding at max_pressure, short of the force"
        return Severity.OK, state.value

    def _why_paused(self) -> str:
        if self.trusted_grasp():
            return ""
        if self.grasp is None or monotonic() - self._arrived > self.settings.max_age * 2 / 3:
            return "no fresh estimate arrives; check the gripper node's diagnostics"
        if not self.grasp.usable:
            return "the estimate is not usable; check the gripper node's diagnostics"
        return (
            "the estimates are older than max_age when they arrive; "
            "check the network's delay, and that the computers' clocks agree"
        )


if __name__ == "__main__":
    ControllerNode.main()
