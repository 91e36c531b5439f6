"""Does to an emulated rig what `collect` asks of a person."""

import math
from collections.abc import Sequence
from typing import Any

from std_msgs.msg import Float64, Float64MultiArray

from softsense_ros.cli.collection.protocol import PLACES, Stage
from softsense_ros.cli.collection.setup import Setup
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.simulator import obstacle_at

BULB_RADIUS = 0.025  # m


class EmulatedPerson:
    """Turns the finger, moves the load cell and works the syringes."""

    def __init__(self, node: Any, setup: Setup) -> None:
        latched = qos(1, latched=True)
        self._tilt = node.create_publisher(Float64, "/emulated/tilt", latched)
        self._obstacle, self._syringes = (
            node.create_publisher(Float64MultiArray, f"/{setup.finger}/emulated/{name}", latched)
            for name in ("obstacle", "syringes")
        )
        self._by_hand, self._length = setup.by_hand, FingerParameters().length

    def turn(self, tilt_deg: float) -> None:
        """Clear the finger, and turn it."""
        self._obstacle.publish(Float64MultiArray())
        self._tilt.publish(Float64(data=float(tilt_deg)))

    def follow(self, stage: Stage, seconds: float, targets: Sequence[float]) -> None:
        """Act at this many seconds into a stage."""
        if self._by_hand:
            self._syringes.publish(Float64MultiArray(data=targets))
        if stage.place:
            bend = 0.25 + 0.5 * math.sin(seconds / 7) ** 2
            reach = (PLACES[stage.place] - 0.12 * math.sin(seconds / 17) ** 2) * self._length
            self._obstacle.publish(Float64MultiArray(data=obstacle_at(reach, bend, BULB_RADIUS)))
