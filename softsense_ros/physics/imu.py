"""The bend between two IMUs, from their gyroscopes and gravity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from softsense_ros.core.arrays import Array
from softsense_ros.core.units import GRAVITY

STILL_RATE = 0.1  # rad/s; a gyroscope that strays further from its mean is moving
LARGEST_BIAS = 0.2  # rad/s
LONGEST_GAP = 0.5  # s that a turn rate is assumed to last
GRAVITY_TOLERANCE = 0.1  # an accelerometer further from g is being shaken

ImuSample = tuple[ArrayLike, ArrayLike]
"""Angular velocity in rad/s and proper acceleration in m/s², in the IMU's own axes."""


class Bend(NamedTuple):
    """The rotation vector from the base IMU to the tip IMU, and its rate."""

    rotation: Array
    rate: Array


class ImuFilter:
    """A complementary filter for two IMUs whose axes agree when the robot is straight.

    The gyroscopes advance the rotation, and gravity corrects it at `gain` per second. `axes` marks
    those that the robot can bend about. The first `still` seconds at rest give the gyroscopes'
    biases and the starting pose.
    """

    def __init__(
        self, axes: Sequence[int] = (1, 1, 0), gain: float = 2.0, still: float = 0.8
    ) -> None:
        self._axes, self._gain, self._still = np.array(axes, float), gain, still
        self.reset()

    def reset(self) -> None:
        """Wait for a still spell again."""
        self._resting: list[Array] = []
        self._rest: Array | None = None
        self._rotation = np.zeros(3)
        self._time = 0.0

    def update(self, time: float, tip: ImuSample, base: ImuSample | None = None) -> Bend | None:
        """The bend at `time`; None while it waits, and for a sample that is not finite.

        Without a `base` IMU the base is fixed, and the bend counts from the still spell.
        """
        sample = np.array([tip, tip if base is None else base], float)
        if not np.isfinite(sample.sum() + time):
            return None
        if self._rest is None:
            self._wait(time, sample)
            return None
        gyros, ups = sample[:, 0] - self._rest[:, 0], sample[:, 1]
        if base is None:
            gyros[1], ups[1] = 0.0, self._rest[1, 1]
        dt, self._time = time - self._time, time
        if not 0 <= dt <= LONGEST_GAP:
            self._level(ups)
            dt = 0.0
        rate = self._axes * _vector_rate(self._rotation, gyros[0] - self._in_tip_axes(gyros[1]))
        self._rotation = self._rotation + dt * rate
        self._rotation += min(self._gain * dt, 1.0) * self._tilt_error(ups)
        return Bend(self._rotation.copy(), rate)

    def _wait(self, time: float, sample: Array) -> None:
        gyros = sample[:, 0]
        first = self._resting[0][:, 0] if self._resting else gyros
        if np.abs(gyros).max() > LARGEST_BIAS:
            self._resting.clear()
            return
        if not self._resting or time <= self._time or np.abs(gyros - first).max() > STILL_RATE:
            self._resting, self._time = [], time
        self._resting.append(sample)
        if time - self._time >= self._still:
            rest = np.mean(self._resting, axis=0)
            self._level(rest[:, 1])
            self._rest, self._resting, self._time = rest, [], time

    def _level(self, ups: Array) -> None:
        """Take from gravity alone as much of the pose as it shows."""
        for _ in range(20):
            self._rotation = self._rotation + self._tilt_error(ups)

    def _in_tip_axes(self, vector: Array) -> Array:
        return np.asarray(vector @ Rotation.from_rotvec(self._rotation).as_matrix())

    def _tilt_error(self, ups: Array) -> Array:
        """The change of rotation that makes the two accelerometers agree."""
        sizes = np.linalg.norm(ups, axis=1)
        if np.abs(sizes / GRAVITY - 1).max() > GRAVITY_TOLERANCE:
            return np.zeros(3)
        tip, base = ups / sizes[:, None]
        error = _skew(tip) @ self._in_tip_axes(base)
        return np.asarray(self._axes * _vector_rate(self._rotation, error))


class BendImu:
    """A finger's resultant angle, from an IMU at its tip and an optional one at its base."""

    def __init__(self) -> None:
        self._filter = ImuFilter(axes=(0, 1, 0))

    def reset(self) -> None:
        """Wait for a still spell again."""
        self._filter.reset()

    def update(self, time: float, tip: ImuSample, base: ImuSample | None = None) -> float | None:
        """The angle about +y, as `ImuFilter.update` gives it."""
        bend = self._filter.update(time, tip, base)
        return None if bend is None else float(bend.rotation[1])


def _skew(vector: Array) -> Array:
    """The cross product as a matrix, which is eight times quicker than `np.cross`."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _vector_rate(rotation: Array, spin: Array) -> Array:
    """A rotation vector's rate under `spin` in the turned frame: Bortz's equation, to 3rd order."""
    cross = _skew(rotation)
    return np.asarray(spin + cross @ (spin / 2 + cross @ spin / 12))
