"""Publishes each tracked finger's `markers`."""

from softsense_ros.devices.mocap.driver import MocapDriver, MocapSample, MocapSettings
from softsense_ros.msg import Markers
from softsense_ros.ros.deploy.topic_names import get_frame_prefix
from softsense_ros.ros.device_messages import markers_message
from softsense_ros.ros.driver_base import DriverNode
from softsense_ros.ros.messages import header


class MocapNode(DriverNode[MocapSettings]):
    """OptiTrack."""

    kind = "mocap"
    settings_class = MocapSettings

    def start(self) -> None:
        self._markers = {
            name: self.publisher(Markers, f"{name}/markers") for name in self.settings.fingers
        }
        self.run(MocapDriver(self.settings, self._publish), self.settings.server, "server")

    def _publish(self, sample: MocapSample) -> None:
        stamp, prefix = self.stamp(sample.time), get_frame_prefix(self.get_namespace())
        for name, finger in sample.fingers.items():
            message = markers_message(header(stamp, prefix + name), finger.positions)
            place, turn = message.base.position, message.base.orientation
            place.x, place.y, place.z = finger.base_position.tolist()
            turn.x, turn.y, turn.z, turn.w = finger.base_orientation.tolist()
            self._markers[name].publish(message)


if __name__ == "__main__":
    MocapNode.main()
