"""The messages of cameras, and of channels that have no topic of their own."""

from collections.abc import Mapping
from typing import Any

from geometry_msgs.msg import Point
from sensor_msgs.msg import JointState

from softsense_ros.core.arrays import Array
from softsense_ros.msg import Markers


def markers_message(header: Any, positions: Array) -> Any:
    """(markers, 3) positions. The base's pose is that of a finger frame that stands still."""
    points = [Point(x=x, y=y, z=z) for x, y, z in positions.tolist()]
    return Markers(header=header, positions=points)


def channels_message(header: Any, values: Mapping[str, float]) -> Any:
    """For the topic `channels`."""
    return JointState(header=header, name=list(values), position=list(values.values()))
