"""Stands in for the hardware. The drivers reach it as they would reach real devices."""

from array import array
from functools import partial
from math import isfinite
from time import monotonic
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Image
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import SetBool

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.severity import Severity
from softsense_ros.core.units import SECOND
from softsense_ros.emulators.device import EmulatedDevice
from softsense_ros.emulators.rig import EmulatedRig, in_space
from softsense_ros.evaluation.faults import parse_fault
from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.deploy.rig_plan import EmulatorSettings
from softsense_ros.ros.deploy.topic_names import get_frame_prefix
from softsense_ros.ros.diagnostics import Diagnosis
from softsense_ros.ros.messages import header, wrench_message
from softsense_ros.simulation.simulator import Obstacle

TRUTH_PERIOD = 0.05  # s


class EmulatorNode(ManagedNode[EmulatorSettings]):
    """Its topics are under `emulated/`.

    It takes `tilt`, and each finger's `obstacle`, `fault` and `syringes`. It gives `image`, and
    each finger's `force`.
    """

    kind = "emulator"
    settings_class = EmulatorSettings

    def start(self) -> None:
        rig = self.settings.rig
        self._rig = EmulatedRig(rig, self.settings.fingers, self.settings.mounts)
        images = rig.camera and self.publisher(Image, rig.camera.topic)
        self.on_stop(self._rig.__enter__().__exit__)
        if self._rig.camera:
            self._rig.camera.show = partial(self._publish_image, images)
        self.subscribe(Float64, "emulated/tilt", self._turn, depth=1, latched=True)
        self._forces = {}
        for finger in self.settings.fingers:
            self._forces[finger] = self.publisher(WrenchStamped, f"{finger}/emulated/force")
            for kind, name, callback in (
                (Float64MultiArray, "obstacle", self._place),
                (String, "fault", self._fail),
                (Float64MultiArray, "syringes", self._pump),
            ):
                topic, take = f"{finger}/emulated/{name}", partial(callback, finger)
                self.subscribe(kind, topic, take, depth=1, latched=True)
        for name, device in self._rig.devices.items():
            self.serve(SetBool, f"~/plug_{name}", partial(_plug, device))
        self.every(TRUTH_PERIOD, self._publish_truth)

    def diagnose(self) -> Diagnosis:
        if self._rig.running:
            return Diagnosis(Severity.OK, f"emulating {', '.join(self._rig.devices)}")
        return Diagnosis(Severity.ERROR, "the simulation has stopped")

    def _place(self, finger: str, message: Any) -> None:
        values = list(message.data)
        if not values:
            self._rig.obstacles[finger] = None
        elif len(values) == 4 and all(map(isfinite, values)) and min(values[2:]) > 0:
            self._rig.obstacles[finger] = Obstacle(*values)
        else:
            self.get_logger().warning(
                "an obstacle is [x, z, radius, stiffness], or empty", throttle_duration_sec=5
            )

    def _turn(self, message: Any) -> None:
        if isfinite(message.data):
            self._rig.turn(message.data)

    def _pump(self, finger: str, message: Any) -> None:
        pressures = list(message.data)
        if len(pressures) == len(self._rig.syringes[finger]) and all(map(isfinite, pressures)):
            self._rig.syringes[finger] = pressures
        else:
            self.get_logger().warning("give one pressure for each chamber", throttle_duration_sec=5)

    def _publish_image(self, publisher: Any, time: float, image: Array) -> None:
        stamped = header(self.now() - round((monotonic() - time) * SECOND), "camera")
        height, width = image.shape[:2]
        sizes = {"height": height, "width": width, "step": 3 * width}
        data = array("B", image.tobytes())
        publisher.publish(Image(header=stamped, encoding="bgr8", data=data, **sizes))

    def _fail(self, finger: str, message: Any) -> None:
        try:
            self._rig.set_faults(finger, [parse_fault(text) for text in message.data.split()])
        except SoftSenseError as error:
            self.get_logger().warning(str(error), throttle_duration_sec=5)

    def _publish_truth(self) -> None:
        for finger, publisher in self._forces.items():
            if publisher.get_subscription_count():
                force = in_space(self._rig.truth[finger].force)
                frame = get_frame_prefix(self.get_namespace()) + finger
                publisher.publish(wrench_message(header(self.now(), frame), force))


def _plug(device: EmulatedDevice, request: Any) -> str:
    device.plugged = request.data
    return "plugged in" if request.data else "unplugged"


if __name__ == "__main__":
    EmulatorNode.main()
