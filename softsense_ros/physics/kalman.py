"""The linearised and the unscented Kalman filter."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.filtering import SigmaRule
from softsense_ros.physics.gate import GateOptions
from softsense_ros.physics.plant import Plant, Sensor
from softsense_ros.physics.state_estimator import Gaussian, Innovation, Readings, StateEstimator


class LinearisedFilter(StateEstimator):
    """The extended Kalman filter: plant and sensors are linearised at the estimate."""

    def _predict(self, belief: Gaussian, command: Array) -> Gaussian:
        mean, F, Q = self._system.advance(belief.mean, command)
        covariance = F.dot(belief.covariance).dot(F.T)
        return Gaussian(mean, (covariance + covariance.T) / 2 + Q)

    def _innovation(self, belief: Gaussian, readings: Readings) -> Innovation:
        expected, H = self._system.read(belief.mean, readings.rows)
        cross = belief.covariance.dot(H.T)
        return Innovation(readings.values - expected, cross, H.dot(cross) + readings.R)


class UnscentedFilter(StateEstimator):
    """Takes sigma points, √3 deviations out, through the plant and the sensors."""

    def __init__(
        self, plant: Plant, sensors: Sequence[Sensor], **options: Unpack[GateOptions]
    ) -> None:
        super().__init__(plant, sensors, **options)
        size, states = self._system.size, self._system.states
        self._rule = SigmaRule(size, kappa=3 - size)
        self._advance_points = self._system.sigma_point_step()
        # The root is triangular, so the points along the offsets leave the plant at the centre.
        self._plant_points = np.r_[: 1 + states, 1 + size + np.arange(states)]

    def _predict(self, belief: Gaussian, command: Array) -> Gaussian:
        system = self._system
        points = self._rule.points(*belief)
        moved = self._advance_points(points[self._plant_points], command)
        points[:, : system.states] = moved[0, : system.states]
        points[self._plant_points] = moved
        mean, covariance = self._moments(points)
        return Gaussian(mean, covariance + system.process_noise(belief.mean, command))

    def _innovation(self, belief: Gaussian, readings: Readings) -> Innovation:
        points = self._rule.points(*belief)
        values = self._system.read_points(points)[0][:, readings.rows]
        expected, covariance = self._moments(values)
        cross = ((points - belief.mean).T * self._rule.weights).dot(values - expected)
        return Innovation(readings.values - expected, cross, covariance + readings.R)

    def _moments(self, values: Array) -> tuple[Array, Array]:
        # Julier's modified form, about the centre point, is positive despite its negative weight.
        mean, covariance = self._rule.moments(values)
        return mean, covariance + np.outer(mean - values[0], mean - values[0])
