"""Publishes `load_cell`: the load on the sensor, in the axes of its label."""

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.devices.load_cell.driver import LoadCellDriver, LoadCellSettings, Wrench
from softsense_ros.ros.deploy.topic_names import get_frame_prefix, within
from softsense_ros.ros.driver_base import DriverNode
from softsense_ros.ros.load_cell_topic import LoadCellTopic


class LoadCellNode(DriverNode[LoadCellSettings]):
    """The Axia80."""

    kind = "load_cell"
    settings_class = LoadCellSettings

    def start(self) -> None:
        prefix = get_frame_prefix(within(self.get_namespace(), ".."))  # the rig's, not the finger's
        self._topic = LoadCellTopic(self, "load_cell", f"{prefix}load_cell", self.settings)
        self._sensor = LoadCellDriver(self.settings, self._publish)
        self.trigger("~/bias", self._bias)
        self.run(self._sensor, self.settings.host, "host")

    def _bias(self) -> str:
        if not self._sensor.connected:
            raise SoftSenseError(self._sensor.status().message)
        self._sensor.bias()
        return "the present load is taken as zero"

    def _publish(self, wrench: Wrench) -> None:
        self._topic.publish(self.stamp(wrench.time), wrench.force, wrench.torque)


if __name__ == "__main__":
    LoadCellNode.main()
