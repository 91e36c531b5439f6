"""Publishes a finger's `markers` from a camera's pictures."""

from softsense_ros.devices.camera.driver import CameraDriver, CameraSample
from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.msg import Markers
from softsense_ros.ros.deploy.rig_plan import FilmingSettings
from softsense_ros.ros.deploy.topic_names import get_frame_prefix
from softsense_ros.ros.device_messages import markers_message
from softsense_ros.ros.driver_base import DriverNode
from softsense_ros.ros.image_input import DISCOVERY_PERIOD, ImageInput
from softsense_ros.ros.messages import header


class CameraNode(DriverNode[FilmingSettings]):
    """A webcam, or another driver's image topic."""

    kind = "camera"
    settings_class = FilmingSettings

    def start(self) -> None:
        settings, feed = self.settings, PictureFeed()
        self._markers = self.publisher(Markers, f"{settings.finger}/markers")
        if settings.topic:
            images = ImageInput(self, settings.topic, feed)
            self.on_stop(images.close)
            self.every(DISCOVERY_PERIOD, images.discover_publisher)
        self.run(CameraDriver(settings, self._publish, feed), settings.address, "device")

    def _publish(self, sample: CameraSample) -> None:
        frame = get_frame_prefix(self.get_namespace()) + self.settings.finger
        stamped = header(self.stamp(sample.time), frame)
        self._markers.publish(markers_message(stamped, sample.positions))


if __name__ == "__main__":
    CameraNode.main()
