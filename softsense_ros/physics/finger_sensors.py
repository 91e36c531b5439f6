"""The finger's flex and pressure sensors."""

from collections.abc import Sequence
from math import exp

import casadi as ca
import numpy as np
from pydantic import Field, NonNegativeFloat

from softsense_ros.core.channels import FLEX, PRESSURE
from softsense_ros.core.numbering import numbered
from softsense_ros.core.settings import Settings
from softsense_ros.physics.compiled import Symbolic

FULL_SCALE = 5.0  # V at the converter
WANDER_TIME = 60.0  # s over which a sound sensor's offset comes and goes


class SensorParameters(Settings):
    """How a finger's flex and pressure sensors answer."""

    flex_rest: float = 1.12
    """Volts when straight."""
    flex_gain: float = 0.44
    """V/rad when straight."""
    flex_curve: float = -0.025
    """V/rad²; a divider flattens as the sensor bends."""
    flex_taper: float = 0.2
    """The sensor counts a bend at the base 1 + this times, and at the tip 1 - this times."""
    flex_lag: NonNegativeFloat = 0.05
    """Seconds."""
    flex_hysteresis: NonNegativeFloat = 0.01
    """How far the sensed bend trails the real one, in rad."""
    flex_noise: NonNegativeFloat = 0.006
    """Volts."""
    flex_wander: NonNegativeFloat = 0.002
    """The deviation of the offset over minutes, in V."""
    flex_drift: float = 0.0
    """V/s."""
    flex_step: float = Field(default=FULL_SCALE / 1023, gt=0)
    """Volts per count."""
    pressure_noise: NonNegativeFloat = 150.0
    """Pascals."""


def sensed_bend(sensor: SensorParameters, q: Symbolic) -> Symbolic:
    """The weighted sum of the angles that the flex sensor spans."""
    segments = q.shape[0]
    base_to_tip = 1 - (2 * np.arange(segments) + 1) / segments
    return ca.dot(1 + sensor.flex_taper * ca.DM(base_to_tip), q)


def sensed_bends(sensor: SensorParameters, q: Symbolic, count: int) -> Symbolic:
    """The bend of each of `count` sensors that lie end to end, from base to tip.

    A sensor answers to curvature, so a short one reads as a long one would if bent as tightly.
    """
    segments = q.shape[0]
    covered = np.clip(np.linspace(0, segments, count + 1)[:, None] - np.arange(segments), 0, 1)
    shares = count * np.diff(covered, axis=0)
    return ca.vertcat(*(sensed_bend(sensor, ca.DM(share) * q) for share in shares))


def named_readings(pressures: Sequence[float], flex: Sequence[float]) -> dict[str, float]:
    """Readings under their standard names, which have numbers where there are several."""
    names = numbered(PRESSURE, len(pressures)) + numbered(FLEX, len(flex))
    return dict(zip(names, (*pressures, *flex), strict=True))


def flex_voltage(sensor: SensorParameters, bend: Symbolic) -> Symbolic:
    """What a sound sensor reads at a sensed bend."""
    return sensor.flex_rest + bend * (sensor.flex_gain + sensor.flex_curve * bend)


class SimulatedSensors:
    """Turns the true bend and pressure into readings."""

    def __init__(self, sensor: SensorParameters, bend: float, rng: np.random.Generator) -> None:
        self._sensor, self._rng = sensor, rng
        self._lagging = self._trailing = bend
        self._wander = 0.0

    def follow(self, bend: float, dt: float) -> None:
        """Let the flex sensor's material follow the sensed bend for `dt`."""
        lag = self._sensor.flex_lag
        self._lagging = bend + (self._lagging - bend) * (exp(-dt / lag) if lag else 0.0)
        play = self._sensor.flex_hysteresis
        self._trailing = min(max(self._trailing, self._lagging - play), self._lagging + play)

    def read(self, pressure: float, time: float, dt: float) -> tuple[float, float]:
        """The pressure and flex readings at `time`, which is `dt` after the last ones."""
        sensor = self._sensor
        noise = self._rng.standard_normal(3)
        kept = exp(-dt / WANDER_TIME)
        self._wander = kept * self._wander + sensor.flex_wander * np.sqrt(1 - kept**2) * noise[0]
        errors = self._wander + sensor.flex_drift * time + sensor.flex_noise * noise[1]
        volts = min(max(flex_voltage(sensor, self._trailing) + errors, 0.0), FULL_SCALE)
        flex = round(volts / sensor.flex_step) * sensor.flex_step
        return float(pressure + sensor.pressure_noise * noise[2]), flex
