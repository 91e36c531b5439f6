"""The pressure, bend and force of a collection, from the latest messages."""

from math import nan
from typing import Any

import numpy as np

from softsense_ros.cli.collection.coverage import bend_of
from softsense_ros.cli.collection.setup import Setup
from softsense_ros.core.channels import parse_name
from softsense_ros.recordings.load_cell import Tare
from softsense_ros.ros.programs.sensor_listener import SensorListener


class BenchReadings:
    """Each reading is NaN while it is unknown."""

    def __init__(self, node: Any, setup: Setup) -> None:
        chambers = [parse_name(name).stem for name in setup.caps]
        self._listener = SensorListener(node, setup.finger, chambers)
        self._is_planar = len(chambers) == 1
        self._tare = Tare(0.0, min(setup.reaches))

    def get_pressures(self) -> list[float]:
        """Each chamber's gauge pressure, in pascals."""
        return self._listener.get_pressures()

    def get_bend(self) -> float:
        """The bend angle, in radians."""
        if (markers := self._listener.get_markers()) is None:
            return nan
        return float(bend_of(markers[:, ::2] if self._is_planar else markers))

    def get_force(self, max_pressure: float) -> float:
        """The magnitude of the tared force. `max_pressure` is the highest chamber pressure."""
        if (raw_force := self._listener.get_force()) is None:
            return nan
        force = self._tare.zeroed(raw_force, max_pressure)
        return 0.0 if force is None else float(np.linalg.norm(np.nan_to_num(force)))
