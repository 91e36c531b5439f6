"""The latest pressures, markers and force on a finger's topics."""

from collections.abc import Sequence
from functools import partial
from math import nan
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import FluidPressure

from softsense_ros.core.arrays import Array
from softsense_ros.msg import Markers
from softsense_ros.recordings.bags.message_types import vector
from softsense_ros.ros.messages import gauge, nanoseconds
from softsense_ros.ros.topics import Subscription

MAX_AGE = 1_000_000_000  # ns; an operator must not keep pumping on an older pressure


class SensorListener:
    """Deserializes a message only when its value is requested, and ignores one past `MAX_AGE`."""

    def __init__(self, node: Any, finger: str, pressure_topics: Sequence[str]) -> None:
        self._node, self._pressure_topics = node, pressure_topics
        self._serialized: dict[str, bytes] = {}
        self._types = dict.fromkeys(pressure_topics, FluidPressure)
        self._types |= {"markers": Markers, "load_cell": WrenchStamped}
        for topic, message_type in self._types.items():
            store = partial(self._serialized.__setitem__, topic)
            Subscription(node, message_type, f"/{finger}/{topic}", store, depth=1, raw=True)

    def get_pressures(self) -> list[float]:
        """The gauge pressure in pascals on each of `pressure_topics`, or NaN."""
        messages = map(self._get_message, self._pressure_topics)
        return [gauge(message) if message else nan for message in messages]

    def get_markers(self) -> Array | None:
        """One row of x, y and z for each marker."""
        message = self._get_message("markers")
        return np.array([vector(point) for point in message.positions]) if message else None

    def get_force(self) -> Array | None:
        """The load cell's x, y and z, before the tare."""
        message = self._get_message("load_cell")
        return np.array(vector(message.wrench.force)) if message else None

    def _get_message(self, topic: str) -> Any:
        if topic not in self._serialized:
            return None
        message = deserialize_message(self._serialized[topic], self._types[topic])
        age = self._node.get_clock().now().nanoseconds - nanoseconds(message.header)
        return message if age < MAX_AGE else None
