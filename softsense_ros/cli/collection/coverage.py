"""The ranges that a collection has reached so far."""

import math
from typing import NamedTuple

import numpy as np

from softsense_ros import geometry
from softsense_ros.cli.collection.protocol import Stage
from softsense_ros.core.arrays import Array

UNITS = {"pressure": (1e-3, "kPa", 0), "bend": (180 / math.pi, "°", 0), "force": (1.0, "N", 2)}


class Standing(NamedTuple):
    """Where a collection stands, for the person at the bench."""

    stage: Stage
    fraction: float
    covered: str
    lacking: list[str]
    aim: str = ""
    """For a person who works a syringe, as is the next."""
    alarm: str = ""


def bend_of(markers: Array) -> Array:
    """The resultant angle of (..., markers, 2), or in 3-D the last segment's angle from z."""
    if markers.shape[-1] == 2:
        return np.asarray(geometry.segment_angles(markers).sum(axis=-1))
    link = markers[..., -1, :] - markers[..., -2, :]
    sideways: Array = np.hypot(link[..., 0], link[..., 1])
    bend: Array = np.arctan2(sideways, link[..., 2])
    return bend


class Coverage:
    """The lowest and highest of each quantity in `UNITS`."""

    def __init__(self) -> None:
        self._ranges: dict[str, tuple[float, float]] = {}

    def add(self, quantity: str, value: float) -> None:
        """Take a reading in SI units."""
        if math.isfinite(value):
            low, high = self._ranges.get(quantity, (value, value))
            self._ranges[quantity] = min(low, value), max(high, value)

    def __str__(self) -> str:
        parts = []
        for quantity, (scale, unit, digits) in UNITS.items():
            if quantity in self._ranges:
                low, high = (f"{scale * end:z.{digits}f}" for end in self._ranges[quantity])
                parts.append(f"{quantity} {low} to {high} {unit}".replace(" °", "°"))
        return ", ".join(parts)
