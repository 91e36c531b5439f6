"""Verifies a finger's sensors by its rests and free approaches, with no call from the user.

An object can only hold a finger back. So a flex reading that starts at rest and stays on the
free-bending curve refutes every bias that would have moved it off, and a reading above the curve
contradicts the model whatever the finger touches. A whole stroke that is a scaled copy of the curve
comes from a weak sensor or from a soft object that touches even at rest, so that gain is suspected
but not removed.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.lags import lag_responses
from softsense_ros.core.units import GRAVITY
from softsense_ros.health.drift import GAINS
from softsense_ros.health.situations import POINTS
from softsense_ros.models import free_bending
from softsense_ros.models.free_bending import POWERS, TIME_CONSTANTS
from softsense_ros.models.manifest import FreeBending, Manifest

_MIN_STROKE = 0.25  # of the range


def has_free_bending(manifest: Manifest) -> bool:
    """Whether training showed how this finger bends freely."""
    bending = manifest.free_bending
    if not (bending and manifest.is_finger):
        return False
    gravity = np.array(manifest.poses[0]) if manifest.takes_gravity else None
    held = free_bending.held_terms(manifest.sample_rate, gravity)
    return len(bending.flex) == held.shape[1] and free_bending.is_plausible(held @ bending.flex)


class FreeBendingFilter:
    """Evaluates `free_bending.terms` for the flex reading, one block at a time."""

    def __init__(self, bending: FreeBending, rate: float, samples: int) -> None:
        self.max_pressure = bending.highest_pressure
        now, *lagged = lag_responses(samples, rate, TIME_CONSTANTS)
        weights = np.pad(bending.flex, (0, 2 * (1 + len(POWERS))))
        size = 1 + len(POWERS) * (1 + len(TIME_CONSTANTS))
        signals = np.stack([now, *(lag - now for lag in lagged)])
        flex = np.einsum("tp,tis->ips", weights[1:size].reshape(-1, len(POWERS)), signals)
        gravity = weights[size : size + 2 * (1 + len(POWERS))].reshape(2, -1) / GRAVITY
        sags = [np.einsum("p,is->ips", row[1:], lagged[1]) for row in gravity]
        self._response = np.concatenate([flex, *sags], axis=2).reshape(-1, 3 * samples)
        self._constants = np.array([[weights[0]], gravity[0, :1], gravity[1, :1]])
        self._to_state = np.array([lag[:, -1] for lag in lagged])
        self.sag = GRAVITY * float(np.hypot(*gravity[:, 0]))
        """What gravity adds at most to the reading at rest."""
        self.reset()

    def reset(self) -> None:
        """Forget the pressures."""
        self._state: Array | None = None

    def predict(self, pressures: Array, gravity: tuple[float, float]) -> Array:
        """Return the flex reading of a free finger at each of a block's finite `pressures`."""
        powers = (pressures[:, None] / self.max_pressure) ** POWERS
        if self._state is None:
            self._state = np.tile(powers[0], (len(TIME_CONSTANTS), 1))
        both = np.concatenate([powers, self._state])
        self._state = self._to_state @ both
        parts = (both.ravel() @ self._response).reshape(3, -1) + self._constants
        return np.asarray(np.dot((1.0, *gravity), parts))


class Verification(NamedTuple):
    """What one block shows. Values are in volts."""

    swing: float | None = None
    """How far the corrected reading has followed the curve, if it has."""
    nominal_swing: float | None = None
    """The same for the uncorrected reading, where the corrected one is off the curve."""
    rest_error: float | None = None
    """The corrected reading less the expected one, if the finger rested."""
    excess: float = 0.0
    """How far the corrected reading lay above the curve, if significantly."""
    apparent_gain: float = 1.0
    """The factor by which the present stroke is a scaled copy of the curve, if it is one."""
    stroke_gain: float | None = None
    """The same for a stroke that has just ended."""


class ApproachVerifier:
    """Compares quarter blocks of the flex reading with the free finger's."""

    def __init__(self, manifest: Manifest, bending: FreeBending, samples: int) -> None:
        self._rest, self._max_pressure = manifest.flex.rest, bending.highest_pressure
        self._min_stroke = _MIN_STROKE * manifest.flex.span
        self._vented_below = manifest.pressure.quiet_below or 0.0
        parts = np.array_split(np.arange(samples), min(POINTS, samples))
        self._averages = np.array([np.isin(range(samples), part) / len(part) for part in parts]).T
        self.reset()

    def reset(self) -> None:
        """A start counts as a rest, if its readings are on the curve."""
        self._follows, self._nominal_follows, self._lowest = True, False, inf
        self._vented_count, self._gains, self._max_swing = 0, (1.0, 0.0), 0.0

    def update(self, signals: Array, limit: float) -> Verification:
        """Take rows of the pressure, and of the expected, corrected and uncorrected flex."""
        swing = nominal_swing = rest_error = stroke_gain = None
        excess = 0.0
        for pressure, expected, corrected, nominal in (signals @ self._averages).T.tolist():
            self._vented_count = self._vented_count + 1 if pressure < self._vented_below else 0
            is_rest, error = self._vented_count > POINTS // 2, corrected - expected
            is_valid = pressure <= self._max_pressure
            self._follows = (self._follows or is_rest) and is_valid and abs(error) < limit
            self._nominal_follows |= is_rest
            self._nominal_follows &= is_valid and abs(nominal - expected) < limit / 2
            # Both must travel, since a wrong offset can keep a dead channel on the curve.
            self._lowest = min(self._lowest, corrected) if self._follows else inf
            if self._follows:
                swing = max(swing or 0.0, min(corrected - self._lowest, expected - self._rest))
            elif self._nominal_follows:
                nominal_swing = expected - self._rest
            if is_rest and error == error:
                rest_error = error
            if is_valid and error > limit:
                excess = max(excess, error)
            if is_rest and expected - self._rest < 2 * limit:
                stroke_gain = self._get_gain() or stroke_gain
                self._gains, self._max_swing = (GAINS[0], 1.0), 0.0
            elif is_valid and (height := expected - self._rest) > limit:
                reading, (low, high) = corrected - self._rest, self._gains
                self._gains = (
                    max(low, (reading - limit / 2) / height),
                    min(high, (reading + limit / 2) / height),
                )
                self._max_swing = max(self._max_swing, height)
        return Verification(
            swing, nominal_swing, rest_error, excess, self._get_gain() or 1.0, stroke_gain
        )

    def _get_gain(self) -> float | None:
        """Return the gain below 1 that explains all of a long stroke, if there is one."""
        low, high = self._gains
        return (low + high) / 2 if low <= high < 1 and self._max_swing > self._min_stroke else None
