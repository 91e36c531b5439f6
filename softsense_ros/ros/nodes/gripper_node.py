"""Combines the fingers' estimates into `grasp`, and describes the gripper to RViz."""

from functools import partial
from time import monotonic, monotonic_ns
from typing import Any

from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import FluidPressure, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from softsense_ros.core.estimate import Health
from softsense_ros.core.severity import Severity
from softsense_ros.core.units import SECOND
from softsense_ros.gripper.aperture import SteadyAperture
from softsense_ros.gripper.collector import Collector
from softsense_ros.gripper.grasp import Grasp, GraspingFinger, Gripper
from softsense_ros.gripper.urdf import get_gap_names, urdf, widest_gap
from softsense_ros.msg import FingerEstimate, GraspEstimate
from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.deploy.gripper_plan import GripperSettings, name_by_frame
from softsense_ros.ros.diagnostics import Diagnosis
from softsense_ros.ros.grasp_messages import grasp_message
from softsense_ros.ros.messages import gauge, header, nanoseconds, read_estimate
from softsense_ros.ros.newest_message import NewestMessage
from softsense_ros.ros.nodes.controller_watchdog import ControllerWatchdog
from softsense_ros.ros.views import mount_transforms

SILENT_PERIODS = 1.5  # a finger that trails the others by more is left out
LEAST_PATIENCE = 0.15  # s
PRESSURE_AGE = SECOND // 2  # a reading further from a round's stamp does not belong to it


class GripperNode(ManagedNode[GripperSettings]):
    """Publishes once for each round of estimates, and never without a new one."""

    kind = "gripper"
    settings_class = GripperSettings

    def load(self) -> None:
        self._gripper = Gripper(self.settings.read_fingers())
        slowest = min(finger.sample_rate for finger in self._gripper.fingers)
        self._patience = max(SILENT_PERIODS / slowest, LEAST_PATIENCE)

    def start(self) -> None:
        fingers = self._gripper.fingers
        self._collector = Collector(len(fingers), round(self._patience * SECOND))
        self._grasp: Grasp | None = None
        self._aperture = SteadyAperture()
        self._published = 0.0
        self._watchdog = ControllerWatchdog(self)
        self._mismatched: set[str] = set()
        self._chambers = {
            f.name: NewestMessage(self, FluidPressure, f"{f.name}/pressure") for f in fingers
        }
        self._readings: dict[str, tuple[int, float]] = {}
        self._widest_gap = widest_gap(fingers)
        self._joints = self.publisher(JointState, "joint_states")
        self._transforms = self.publisher(TFMessage, "/tf")
        self._publisher = self.publisher(GraspEstimate, "grasp")
        self._palm_frame = self.settings.get_palm_frame(self.get_namespace())
        framed = name_by_frame(fingers, self.get_namespace())
        description = String(data=urdf(framed, self._palm_frame))
        self.publisher(String, "~/robot_description", latched=True).publish(description)
        mounts = mount_transforms(header(self.now(), self._palm_frame), framed)
        self.publisher(TFMessage, "/tf_static", latched=True).publish(mounts)
        for index, finger in enumerate(fingers):
            self.subscribe(FingerEstimate, f"{finger.name}/estimate", partial(self._add, index))

    def _add(self, index: int, message: Any) -> None:
        finger = self._gripper.fingers[index]
        name = finger.name
        try:
            estimate, axes = read_estimate(message)
        except ValueError:
            self._mismatched.add(name)
            return
        if (axes, len(estimate.angles)) != (finger.force_axes, finger.segments):
            self._mismatched.add(name)
            return
        self._mismatched.discard(name)
        stamp = nanoseconds(message.header)
        if complete := self._collector.add(index, stamp, estimate, monotonic_ns()):
            stamp, estimates = complete
            grasp = self._aperture.apply(self._gripper.combine(estimates, self._pressures(stamp)))
            self._grasp, self._published = grasp, monotonic()
            self._publisher.publish(grasp_message(header(stamp, self._palm_frame), grasp))
            if grasp.aperture is not None:
                self._publish_gap(stamp, min(grasp.aperture, self._widest_gap))

    def _pressures(self, stamp: int) -> dict[str, float]:
        for name, chamber in self._chambers.items():
            if reading := chamber.take():
                self._readings[name] = nanoseconds(reading.header), gauge(reading)
        readings = self._readings.items()
        return {name: value for name, (at, value) in readings if abs(at - stamp) <= PRESSURE_AGE}

    def _publish_gap(self, stamp: int, gap: float) -> None:
        joint, child = get_gap_names(self._palm_frame)
        if self._joints.get_subscription_count():
            self._joints.publish(JointState(header=header(stamp), name=[joint], position=[gap]))
        if self._transforms.get_subscription_count():
            link = TransformStamped(header=header(stamp, self._palm_frame), child_frame_id=child)
            link.transform.translation.x = gap
            self._transforms.publish(TFMessage(transforms=[link]))

    def diagnose(self) -> Diagnosis:
        if self._watchdog.timed_out:
            message = "the controller's heartbeat timed out during a grasp, so the regulator vents"
            return Diagnosis(Severity.ERROR, message)
        if self._mismatched:
            names = ", ".join(sorted(self._mismatched))
            return Diagnosis(
                Severity.ERROR, f"{names}: the estimates do not fit this node's `models`"
            )
        grasp = self._grasp
        if grasp is None or monotonic() - self._published > 2 * self._patience:
            return Diagnosis(Severity.ERROR, "no estimates; check the fingers' estimators")
        faults = [
            _describe(finger)
            for finger in grasp.fingers
            if finger.health is not Health.OK or not finger.usable
        ]
        if grasp.squeeze is None and any(finger.usable for finger in grasp.fingers):
            faults.append("the squeeze is unknown: it needs a force axis that a model lacks")
        level = Severity.ERROR if not grasp.usable else Severity.WARN if faults else Severity.OK
        values = {"in_contact": sum(finger.in_contact for finger in grasp.fingers)}
        return Diagnosis(level, "; ".join(faults) or "all fingers are sound", values)


def _describe(finger: GraspingFinger) -> str:
    if finger.usable:
        return f"{finger.name} is {finger.health}, but still usable"
    why = (
        "its estimate is too uncertain" if finger.health is Health.OK else f"it is {finger.health}"
    )
    return f"{finger.name} is left out of the grasp: {why}"


if __name__ == "__main__":
    GripperNode.main()
