"""Seeded sensors that turn a robot's true state into raw readings.

Each `noise` is a standard deviation.
"""

from collections.abc import Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from softsense_ros.core.arrays import Array
from softsense_ros.core.units import GRAVITY
from softsense_ros.physics.compiled import Compiled, Symbolic

Seed = int | Sequence[int]


class SimulatedEncoders:
    """Motor encoders, each with a constant slack of up to `slack` either way."""

    def __init__(
        self,
        transmission: ArrayLike,
        seed: Seed = 0,
        angle_noise: float = 0.01,
        rate_noise: float = 0.05,
        slack: float = 0.4,
    ) -> None:
        self._transmission, self._rng = np.asarray(transmission), np.random.default_rng(seed)
        self._angle_noise, self._rate_noise = angle_noise, rate_noise
        self.slack = self._rng.uniform(-slack, slack, len(self._transmission))

    def read(self, q: Array, v: Array) -> tuple[Array, Array]:
        """The angles and their rates."""
        angles = self._rng.normal(self._transmission @ q + self.slack, self._angle_noise)
        rates = self._rng.normal(self._transmission @ v, self._rate_noise)
        return np.asarray(angles), np.asarray(rates)


class SimulatedMarkers:
    """Motion capture of markers at `positions`, which are expressions of `q`."""

    def __init__(
        self, q: Symbolic, positions: Sequence[Symbolic], seed: Seed = 0, noise: float = 3e-4
    ) -> None:
        self._locate = Compiled([q], [ca.horzcat(*positions).T])
        self._rng, self._noise = np.random.default_rng(seed), noise

    def read(self, q: Array) -> Array:
        """One row for each marker."""
        return np.asarray(self._rng.normal(self._locate(q)[0], self._noise))


class SimulatedImus:
    """IMUs on frames whose `rotations` are expressions of `q`. They feel gravity, but no jolts."""

    def __init__(
        self,
        q: Symbolic,
        rotations: Sequence[Symbolic],
        seed: Seed = 0,
        gravity: Sequence[float] = (0.0, 0.0, -GRAVITY),
        gyro_noise: float = 0.005,
        gyro_bias: float = 0.02,
        accelerometer_noise: float = 0.05,
    ) -> None:
        v = ca.SX.sym("v", q.numel())
        readings = []
        for rotation in map(ca.SX, rotations):
            turning = ca.reshape(ca.jtimes(ca.vec(rotation), q, v), 3, 3)
            readings += [ca.inv_skew(rotation.T @ turning), -rotation.T @ ca.DM(gravity)]
        self._sense = Compiled([q, v], [ca.vertcat(*readings)])
        self._rng = np.random.default_rng(seed)
        self._bias = self._rng.normal(0, [[gyro_bias], [0.0]], (len(rotations), 2, 3))
        self._noise = np.array([[gyro_noise], [accelerometer_noise]])

    def read(self, q: Array, v: Array) -> Array:
        """(IMUs, 2, 3): each one's angular velocity and proper acceleration."""
        true = self._sense(q, v)[0].reshape(-1, 2, 3)
        return np.asarray(self._rng.normal(true + self._bias, self._noise))


class SimulatedLoadCell:
    """A load cell with a constant bias."""

    def __init__(self, seed: Seed = 0, noise: float = 0.01, bias: ArrayLike = 0.0) -> None:
        self._rng, self._noise, self._bias = np.random.default_rng(seed), noise, np.asarray(bias)

    def read(self, force: Array) -> Array:
        """The force, as measured."""
        return np.asarray(self._rng.normal(force + self._bias, self._noise))
