"""Raw sensor values made ready for a state estimator."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

FEWEST_STILL_SAMPLES = 10


class Encoders:
    """Motor angles, or their rates, to coordinates; the angles are `transmission` @ q."""

    def __init__(self, transmission: ArrayLike) -> None:
        matrix = np.atleast_2d(np.asarray(transmission, float))
        if np.linalg.matrix_rank(matrix) < matrix.shape[1]:
            raise SoftSenseError(
                f"{len(matrix)} motors do not fix {matrix.shape[1]} coordinates; "
                "give their angles to a Sensor that reads transmission @ q"
            )
        self._inverse = np.linalg.pinv(matrix)

    def coordinates(self, angles: ArrayLike) -> Array:
        """The least-squares q."""
        return np.asarray(self._inverse @ np.asarray(angles, float))


class VelocityFilter:
    """Rates from stamped positions: `weight` of the newest difference, the rest as before."""

    def __init__(self, weight: float = 0.7) -> None:
        if not 0 < weight <= 1:
            raise SoftSenseError(f"weight: give a share above 0 and at most 1, not {weight}")
        self._weight = weight
        self.reset()

    def reset(self) -> None:
        """Forget the past, as after a rejected reading."""
        self._time = np.nan
        self._position: Array | float = np.nan
        self._rate: Array | float = np.nan

    def update(self, time: float, position: ArrayLike) -> Array:
        """The rate; NaN until a value has two samples in a row, in order of time."""
        now = np.array(position, float)
        latest = (now - self._position) / (time - self._time if time > self._time else np.nan)
        smoothed = self._weight * latest + (1 - self._weight) * self._rate
        rate = np.where(np.isfinite(self._rate), smoothed, latest)
        self._time, self._position, self._rate = time, now, rate
        return np.array(rate)


class Stillness(NamedTuple):
    """What a sensor reads at rest."""

    mean: Array
    covariance: Array
    """A `Sensor`'s noise."""


def still_noise(samples: ArrayLike) -> Stillness:
    """The mean and covariance of (rows, values) at rest; rows with a gap are left out."""
    table = np.asarray(samples, float)
    table = table[:, None] if table.ndim == 1 else table
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < FEWEST_STILL_SAMPLES:
        raise SoftSenseError(
            f"{len(table)} samples without a gap are too few to show the noise; record at least "
            f"{FEWEST_STILL_SAMPLES} at rest"
        )
    return Stillness(table.mean(axis=0), np.atleast_2d(np.cov(table.T)))


class LoadCell:
    """A load cell under the object, whose axes in the base frame are the columns of `rotation`."""

    def __init__(self, rotation: ArrayLike | None = None) -> None:
        self._rotation = np.eye(3) if rotation is None else np.asarray(rotation, float)
        self._zero = np.zeros(3)

    def tare(self, samples: ArrayLike) -> None:
        """Take (rows, 3) readings without contact as zero."""
        self._zero = still_noise(samples).mean

    def force(self, reading: ArrayLike) -> Array:
        """The force on the object, in the base frame."""
        return np.asarray((np.asarray(reading, float) - self._zero) @ self._rotation.T)


def in_base_frame(points: ArrayLike, rotation: ArrayLike, position: ArrayLike) -> Array:
    """(..., 3) room positions x as Rᵀ(x - b), for a base at b whose axes are the columns of R."""
    return np.asarray((np.asarray(points, float) - np.asarray(position)) @ np.asarray(rotation))
