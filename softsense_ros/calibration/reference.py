"""The trained finger's free bending, which another finger's is compared with."""

from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import Model
from softsense_ros.models.free_bending import LEVELS, held_terms, is_plausible, terms
from softsense_ros.models.manifest import FreeBending

SISTER_RATIO = 2.0  # the most that a sister finger's stiffness or force may differ by


class Protractor(NamedTuple):
    """The free finger's resultant angle after a hold at one pressure."""

    pressure: float
    angle: float


class Reference:
    """The trained finger, bending freely in the pose that `gravity` gives."""

    def __init__(self, model: Model, gravity: Array) -> None:
        bending = model.manifest.free_bending
        if bending is None:
            raise SoftSenseError(
                f"{model.source}: its training had too little free bending to compare with; "
                "train it again with a few minutes of that added"
            )
        self.bending: FreeBending = bending
        self._rate, self._takes_gravity = model.manifest.sample_rate, model.manifest.takes_gravity
        self._pressures = np.linspace(0, bending.highest_pressure, LEVELS)
        known = gravity if self._takes_gravity else None
        held = held_terms(self._rate, known)
        if not len(bending.flex) == len(bending.angle) == held.shape[1]:
            raise SoftSenseError(f"{model.source}: free_bending is damaged; restore or retrain it")
        self._angles = np.maximum.accumulate(held @ bending.angle)
        flex = held @ bending.flex
        self.flex_span = float(np.ptp(flex))
        self.is_plausible = is_plausible(flex)

    def terms(self, pressure: Array, gravity: Array) -> Array:
        """(rows, terms), which the weights of `bending` turn into flex and angle."""
        known = gravity if self._takes_gravity else None
        return terms(pressure, self.bending.highest_pressure, self._rate, known)

    def pressure_scale(self, reading: Protractor) -> float:
        """The trained finger's pressure for this angle, over this finger's."""
        least, most = self._angles[0] + 0.25 * np.ptp(self._angles), self._angles[-1]
        if not least <= reading.angle <= most:
            angle, least, most = np.degrees([reading.angle, least, most])
            raise SoftSenseError(
                f"--protractor: {angle:.0f}° is beyond the model's range; repeat at a "
                f"{'lower' if angle > most else 'higher'} pressure, for {least:.0f}° to {most:.0f}°"
            )
        needed = float(np.interp(reading.angle, self._angles, self._pressures))
        if not needed / SISTER_RATIO <= reading.pressure <= needed * SISTER_RATIO:
            raise SoftSenseError(
                f"--protractor: the trained finger bends that far at {needed / 1e3:.1f} kPa, not "
                f"{reading.pressure / 1e3:g}; give gauge kPa and degrees, or train a model of "
                "this finger"
            )
        return needed / reading.pressure
