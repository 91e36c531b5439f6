"""Publishes each finger's `flex` and `pressure`, its other `channels` and its `load_cell`."""

from collections.abc import Mapping
from math import nan

from sensor_msgs.msg import FluidPressure, JointState

from softsense_ros.core.channels import parse_name
from softsense_ros.core.units import ATMOSPHERE, SECOND
from softsense_ros.devices.sampler.driver import SamplerDriver, SamplerSample
from softsense_ros.devices.sampler.means import SampleMeans
from softsense_ros.devices.sampler.settings import FingerChannels, SamplerSettings
from softsense_ros.msg import Flex
from softsense_ros.recordings.bags.topics import CHANNELS
from softsense_ros.ros.deploy.topic_names import get_frame_prefix
from softsense_ros.ros.device_messages import channels_message
from softsense_ros.ros.driver_base import DriverNode
from softsense_ros.ros.load_cell_topic import LoadCellTopic
from softsense_ros.ros.messages import header


class _FingerTopics:
    """Refills the same two messages, which is cheaper than making new ones."""

    def __init__(self, node: "SamplerNode", name: str, sensors: FingerChannels) -> None:
        self._header = header(0, get_frame_prefix(node.get_namespace()) + name)
        self._pressure, self._flex = FluidPressure(header=self._header), Flex(header=self._header)
        self._pressures, self._flexes = (
            {c: node.publisher(kind, f"{name}/{parse_name(c).stem}") for c in channels}
            for kind, channels in ((FluidPressure, sensors.pressures), (Flex, sensors.flexes))
        )
        self._others = list(sensors.others)
        if self._others:
            self._others_topic = node.publisher(JointState, f"{name}/{CHANNELS}")

    def publish(self, stamp: object, readings: Mapping[str, float]) -> None:
        self._header.stamp = stamp
        for channel, topic in self._pressures.items():
            self._pressure.fluid_pressure = readings[channel] + ATMOSPHERE
            topic.publish(self._pressure)
        if self._others:
            others = {channel: readings[channel] for channel in self._others}
            self._others_topic.publish(channels_message(self._header, others))
        for channel, topic in self._flexes.items():
            self._flex.voltage = readings[channel]
            topic.publish(self._flex)


class SamplerNode(DriverNode[SamplerSettings]):
    """The Arduino."""

    kind = "sampler"
    settings_class = SamplerSettings

    def start(self) -> None:
        settings = self.settings
        self._fingers = {name: _FingerTopics(self, name, f) for name, f in settings.fingers.items()}
        prefix = get_frame_prefix(self.get_namespace())
        self._cells = {
            name: (
                LoadCellTopic(self, f"{name}/load_cell", f"{prefix}{name}_load_cell", cell),
                counts,
            )
            for name, cell in settings.load_cells.items()
            if (counts := cell.counts_per_n)
        }
        self._means = SampleMeans(settings)
        self.run(SamplerDriver(settings, self._publish), settings.port, "port")

    def _publish(self, sample: SamplerSample) -> None:
        fingers, loaded = self._means.add(sample), sample.loads.keys() & self._cells.keys()
        if not (fingers or loaded):
            return
        stamp = self.stamp(sample.time)
        stamped = header(stamp).stamp
        for name, readings in fingers.items():
            self._fingers[name].publish(stamped, readings)
        for name in loaded:
            topic, counts_per_n = self._cells[name]
            for time, count in sample.loads[name]:
                load_stamp = max(stamp - round((sample.time - time) * SECOND), 0)
                topic.publish(load_stamp, (count / counts_per_n, nan, nan), (nan,) * 3)


if __name__ == "__main__":
    SamplerNode.main()
