"""Takes `pressure_command`, guards the finger, and publishes `regulator_pressure`."""

import math
from collections import deque
from time import monotonic
from typing import Any

from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64

from softsense_ros.core.severity import Severity
from softsense_ros.core.units import SECOND
from softsense_ros.devices.regulator.driver import RegulatorDriver, RegulatorSample
from softsense_ros.devices.regulator.guard import Guard
from softsense_ros.msg import PressureLimit, RegulatorState
from softsense_ros.ros.deploy.rig_plan import SupplySettings
from softsense_ros.ros.deploy.topic_names import within
from softsense_ros.ros.driver_base import DriverNode
from softsense_ros.ros.messages import gauge, header, nanoseconds, pressure_message
from softsense_ros.ros.newest_message import NewestMessage
from softsense_ros.ros.topics import is_played_from_a_bag

STATE_PERIOD = 0.125  # s; every other one shares its wake-up with the diagnosis
CLOCK_MEMORY = 5  # messages, of which the quickest tells the clocks' offset


class RegulatorNode(DriverNode[SupplySettings]):
    """The ITV1030. Whatever ends its active state vents the finger."""

    kind = "regulator"
    settings_class = SupplySettings

    def start(self) -> None:
        chambers = self.settings.chambers
        self._monitor = self.publisher(FluidPressure, "regulator_pressure")
        self._states = self.publisher(RegulatorState, "regulator_state")
        self._commands = NewestMessage(self, Float64, "pressure_command")
        self._limits = NewestMessage(self, PressureLimit, "pressure_limit")
        self._chambers = {
            topic: NewestMessage(self, FluidPressure, within(self.get_namespace(), topic))
            for topic in chambers
        }
        self._clock_offsets: deque[float] = deque(maxlen=CLOCK_MEMORY)
        self._regulator = RegulatorDriver(self.settings, chambers, self._publish, self._gather)
        self.trigger("~/stop", self._stop)
        self.trigger("~/reset", self._reset)
        self.every(STATE_PERIOD, self._publish_state)
        self.run(self._regulator, self.settings.port, "port")

    def _gather(self, guard: Guard) -> None:
        """Runs in the driver's thread, which is the only one that needs these messages."""
        now, steady = self.now(), monotonic()

        def age(stamped: Any) -> float:
            return (now - nanoseconds(stamped)) / SECOND

        if command := self._commands.take():
            if self._bag_is_commanding():
                guard.withdraw("`ros2 bag play` is publishing `pressure_command`; stop it")
            else:
                guard.command(command.data, steady)
        if limit := self._limits.take():
            guard.limit(limit.pressure if limit.grasping else None, age(limit.answers), steady)
            self._clock_offsets.append(age(limit.header))
        for topic, chamber in self._chambers.items():
            # By its stamp, so that neither a backlog nor a replayed bag passes for a live sensor.
            if reading := chamber.take():
                guard.observe(topic, gauge(reading), steady - abs(age(reading.header)))

    def _bag_is_commanding(self) -> bool:
        """Bags from `ros2 bag record`, and our older ones, hold commands under their live name."""
        return is_played_from_a_bag(self, self.resolve_topic_name("pressure_command"))

    def _stop(self) -> str:
        with self._regulator.guard() as guard:
            guard.trip("stopped on request", Severity.WARN)
        return "venting; commands are ignored until reset"

    def _reset(self) -> str:
        with self._regulator.guard() as guard:
            guard.reset()
        self._publish_state()  # or the controller would reject an order that follows at once
        return "taking new commands"

    def _publish(self, sample: RegulatorSample) -> None:
        if not math.isnan(sample.monitor) and self._monitor.get_subscription_count():
            stamped = header(self.stamp(sample.time), self.frame)
            self._monitor.publish(pressure_message(stamped, sample.monitor))

    def _publish_state(self) -> None:
        state = RegulatorState(header=header(self.now()), refusal=self._regulator.refusal())
        sample = self._regulator.latest
        if sample and self._regulator.connected and not math.isnan(sample.monitor):
            state.has_monitor, state.monitor = True, sample.monitor
        if offsets := self._clock_offsets.copy():
            state.has_clock_offset, state.clock_offset = True, min(offsets)
        self._states.publish(state)


if __name__ == "__main__":
    RegulatorNode.main()
