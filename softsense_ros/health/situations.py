"""Recognises repeated work, so that evidence counts once and repetition reveals drift.

A situation is each channel's fast and slow average, standardised. Its *shape* is what no offset of
a sensor changes: fast minus slow, and the inputs' slow averages. Its *level* is the sensors' slow
averages. Two situations at a distance d have the similarity exp(-(d / width)²).

Situations that are new are stored. If the work repeats with shifted levels, each nearest shape
gives a slope of level over time. If most have one sign, their median is a drift rate, provided that
removing it makes the recent situations match earlier ones.
"""

from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.models.manifest import Manifest

POINTS = 4
"""Situations in one block."""
_CAPACITY = 400
_MIN_AGE = 6.0  # s; a younger situation is the present one
_REPETITION_MEMORY, _RAMP_MEMORY = 6.0, 10.0  # s; a ramp has more ways to match by chance
_SLOPE_COUNT = 10 * POINTS
_HYSTERESIS = 0.6
_MIN_ACTIVITY = 0.55  # the fraction of the blocks in which the inputs move
_RAMP_BENEFIT = 0.4  # the mismatch that a ramp may leave, over that without it
_LEVEL_WEIGHT = 2**0.5  # a shift moves both averages


class Repetition(NamedTuple):
    """How one block relates to earlier work."""

    is_repeated: bool = False
    """Whether the last seconds repeat earlier ones, at the same levels or on a ramp."""
    rates: Array | None = None
    """Each sensor's drift in standard deviations per second, if they repeat on a ramp."""
    ramp_seconds: float = 0.0
    """When a ramp is first accepted: how long it has already lasted."""


class SituationMemory:
    """Takes each block's situations. Its time and memory are bounded."""

    def __init__(self, manifest: Manifest, seconds: float) -> None:
        """`seconds` is the duration of a block."""
        self._settings, self._seconds = manifest.health, seconds
        count, sensors = len(manifest.measured), manifest.sensors.values()
        self._count, self._input_count = count, count - len(sensors)
        self._min_slopes = _LEVEL_WEIGHT * np.array(
            [manifest.health.min_ramp_rate * s.span / s.std for s in sensors]
        )
        # With more channels, varied work comes back less closely, and so does a repeated job.
        self._scale = 1 / (manifest.health.situation_width**2 * max(count / 2, 1) ** 0.5)
        self.reset()

    def reset(self) -> None:
        """Forget every situation."""
        self._features = np.zeros((_CAPACITY, 2 * self._count))
        self._shape_norms = np.zeros(_CAPACITY)
        self._times = np.zeros(_CAPACITY)
        self._slopes = np.zeros((_SLOPE_COUNT, len(self._min_slopes)))
        self._now = np.linspace(0, self._seconds, POINTS + 1)[1:] - self._seconds
        self._stored_count = self._slope_index = 0
        self._similarity, self._mismatches = 0.0, [1.0, 1.0]
        self._activity, self._is_repeated, self._is_ramp = 0.0, False, False

    def update(self, fast: Array, slow: Array, is_hold: bool, has_moved: bool) -> Repetition:
        """Take (POINTS, channels) averages. Without much motion, a ramp may be the object's."""
        settings, split, size = (
            self._settings,
            self._count + self._input_count,
            min(self._stored_count, _CAPACITY),
        )
        self._now = now = self._now + self._seconds
        features = np.concatenate([fast - slow, _LEVEL_WEIGHT * slow], axis=1)
        shapes, levels = features[:, :split], features[:, split:]
        norms = (shapes * shapes).sum(axis=1)
        self._activity += (has_moved - self._activity) * self._seconds / (2 * _RAMP_MEMORY)
        similarities, rates, ramp_seconds = np.zeros(POINTS), None, 0.0
        if size and now[0] > _MIN_AGE + self._seconds:
            stored, ages = self._features[:size], now[:, None] - self._times[:size]
            distances = self._shape_norms[:size] - 2 * shapes @ stored[:, :split].T + norms[:, None]
            distances[ages < _MIN_AGE] = np.inf
            shifts = levels[:, None] - stored[:, split:]
            similarities, _ = self._match(distances, shifts)
            rates, ramp_seconds = self._find_ramp(distances, shifts, ages, similarities)
        similarity = float(similarities.sum()) / POINTS
        if not is_hold:  # one long situation does not make the work after it a repetition
            self._similarity += (similarity - self._similarity) * self._seconds / _REPETITION_MEMORY
        threshold = settings.repetition_threshold * (_HYSTERESIS if self._is_repeated else 1)
        self._is_repeated = self._similarity > threshold
        for point in np.flatnonzero(similarities < 0.5).tolist():
            index, self._stored_count = self._stored_count % _CAPACITY, self._stored_count + 1
            self._features[index], self._shape_norms[index] = features[point], norms[point]
            self._times[index] = now[point]
        is_repeated = (self._is_repeated or is_hold) and similarity > _HYSTERESIS * threshold
        return Repetition(is_repeated or self._is_ramp, rates, ramp_seconds)

    def _match(self, distances: Array, shifts: Array) -> tuple[Array, Array]:
        """Return each point's similarity to its nearest stored situation, and that one's index."""
        squares = shifts * shifts
        totals = distances + squares.sum(axis=2)
        nearest = totals.argmin(axis=1)
        squared = totals.min(axis=1) / self._count
        if self._count > 2:  # one shifted sensor is new, however many others agree
            own = squares[range(POINTS), nearest].max(axis=1, initial=0) / 2
            squared = np.maximum(squared, own)
        return np.exp(-self._scale * squared), nearest

    def _find_ramp(
        self, distances: Array, shifts: Array, ages: Array, unshifted: Array
    ) -> tuple[Array | None, float]:
        nearest = range(POINTS), distances.argmin(axis=1)
        rows = slice(self._slope_index, self._slope_index + POINTS)
        self._slope_index = rows.stop % _SLOPE_COUNT
        self._slopes[rows] = shifts[nearest] / ages[nearest][:, None]
        low, slopes, high = np.sort(self._slopes, axis=0)[_SLOPE_COUNT // 4 :: _SLOPE_COUNT // 4]
        is_fast = (np.abs(slopes) > self._min_slopes) & (low * high > 0)
        similarities, matches = unshifted, nearest[1]
        if is_fast.any():
            similarities, matches = self._match(distances, shifts - slopes * ages[..., None])
        gain = self._seconds / _RAMP_MEMORY
        for index, values in enumerate((similarities, unshifted)):
            self._mismatches[index] += gain * (
                1 - sum(values.tolist()) / POINTS - self._mismatches[index]
            )
        # A job whose effort wanders matches a little better on a ramp too.
        (with_ramp, without), was_ramp = self._mismatches, self._is_ramp
        limit = min(1 - self._settings.ramp_threshold, _RAMP_BENEFIT * without)
        self._is_ramp = (
            with_ramp < limit / _HYSTERESIS
            if was_ramp
            else with_ramp < limit and self._activity > _MIN_ACTIVITY
        )
        if not self._is_ramp:
            return None, 0.0
        age = float(ages[range(POINTS), matches].max()) + _SLOPE_COUNT / POINTS * self._seconds
        return slopes * is_fast / _LEVEL_WEIGHT, 0.0 if was_ramp else age
