"""The RNN-aided adaptive unscented Kalman filter of Loo et al. (Soft Robotics, 2022).

    x[k] = f(x[k-1], p[k-1], F[k-1]) + noise Q      state x, inputs p, contact force F
    y[k] = h(x[k]) + noise R                        sensors y
    F[k] = g_y(y[k], p[k]) while R is small, else g_x(x[k], p[k])

For a finger, x is the segments' angles, p the pressure and y the flex reading. Everything is in
standardised units.
"""

from collections.abc import Sequence
from operator import mul

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Aids
from softsense_ros.core.method import Belief, Method, Reading
from softsense_ros.filtering import SigmaRule, adapt_noise, unscented_update
from softsense_ros.methods.scaling import (
    NetworkSettings,
    Scaling,
    readings_size,
    state_and_force_sizes,
)
from softsense_ros.models.folder import Model
from softsense_ros.models.network import Network

STATE, MEASUREMENT = "f.onnx", "h.onnx"
FORCE_FROM_STATE, FORCE_FROM_SENSORS = "g_x.onnx", "g_y.onnx"


class FilterSettings(NetworkSettings):
    """The filter's constants."""

    kappa: NonNegativeFloat = 1.0
    process_noise: PositiveFloat = 0.5
    """Q is this times the identity."""
    measurement_noise: PositiveFloat = 0.01
    """R at the start, and its floor: from much less, a fault would take hours to raise it."""
    adaptation: float = Field(0.01, ge=0, le=1)
    """ρ: the share of R that each sample renews."""
    switch: PositiveFloat = 0.5
    """σ: the R above which force comes from the state instead of the sensor."""


class AdaptiveUnscentedFilter(Method):
    """Distrusts a faulty sensor by raising R, and then leans on the learned dynamics."""

    def __init__(self, model: Model) -> None:
        self._settings = settings = model.method_settings(FilterSettings)
        self._scaling = Scaling(model, settings)
        self._sensor_variances = [signal.std**2 for signal in model.manifest.sensors.values()]
        self.variance_limit = settings.switch
        size, axes = state_and_force_sizes(model.manifest)
        self._size = size
        inputs, sensors, points = (
            len(model.manifest.inputs),
            len(model.manifest.sensors),
            2 * size + 1,
        )
        self._rule = SigmaRule(size, settings.kappa)
        self._Q = settings.process_noise * np.eye(size)
        self._f = Network(model, STATE, rows=(points, size + inputs + axes), means=(points, size))
        if sensors:
            self._h = Network(model, MEASUREMENT, rows=(points, size), means=(points, sensors))
        self._force = _ForceNetworks(model, self._rule) if axes else None
        self._f_state, self._f_inputs, self._f_force = np.hsplit(
            self._f.ports["rows"], [size, size + inputs]
        )
        self._mean, self._covariance = np.zeros(size + axes), np.zeros((size + axes,) * 2)

    def reset(self) -> None:
        """Forget everything seen so far."""
        self._f.reset()
        if self._force:
            self._force.reset()
        self._R = [self._settings.measurement_noise] * len(self._sensor_variances)
        self._started = False

    def step(self, readings: Sequence[Reading], aids: Aids | None = None) -> Belief:
        """Advance one sample. Without any sensor, it is a prediction without a correction."""
        inputs, sensors, missing = self._scaling.standardise(readings)
        rule, settings, size = self._rule, self._settings, self._size
        self._seen = seen = [index for index, gone in enumerate(missing) if not gone]

        # 1. Predict, from the points, inputs and forces that the last step left in f.
        if self._started:
            self._f.run()
            x, P = rule.moments(self._f.ports["means"])
            P += self._Q
        else:
            x, P, self._started = np.zeros(size), np.eye(size), True

        # 2. Correct.
        if seen:
            y, R = np.array([sensors[i] for i in seen]), np.diag([self._R[i] for i in seen])
            x, P, _ = unscented_update(rule, x, P, self._measure, y, R)
        points = rule.points(x, P)
        self._f_state[...], self._f_inputs[...] = points, inputs
        self._mean[:size], self._covariance[:size, :size] = x, P

        # 3. Find the force at each point.
        if self._force:
            sound = bool(seen) and all(self._R[index] <= settings.switch for index in seen)
            found = self._force.step(points, inputs, inputs + sensors + missing, sound)
            self._f_force[...], self._mean[size:], self._covariance[size:, size:] = found

        # 4. Adapt R.
        if seen:
            expected, spread = rule.moments(self._measure(points))
            for index, mean, variance in zip(
                seen, expected.tolist(), spread.diagonal().tolist(), strict=True
            ):
                noise = adapt_noise(
                    self._R[index], sensors[index] - mean, variance, settings.adaptation
                )
                self._R[index] = max(noise, settings.measurement_noise)
        noise_variances = list(map(mul, self._R, self._sensor_variances))
        return self._scaling.belief(self._mean, self._covariance, noise_variances)

    def _measure(self, points: Array) -> Array:
        self._h.ports["rows"][...] = points
        self._h.run()
        means = self._h.ports["means"]
        return means if len(self._seen) == len(self._R) else means[:, self._seen]


class _ForceNetworks:
    """g_x and g_y. Both run at every step, so that the idle one's memory stays current."""

    def __init__(self, model: Model, rule: SigmaRule) -> None:
        (size, axes), points = state_and_force_sizes(model.manifest), len(rule.weights)
        one, each, inputs = (1, axes), (points, axes), len(model.manifest.inputs)
        self._g_x = Network(
            model, FORCE_FROM_STATE, rows=(points, size + inputs), means=each, variances=each
        )
        readings = (1, readings_size(model.manifest))
        self._g_y = Network(model, FORCE_FROM_SENSORS, rows=readings, means=one, variances=one)
        self._state, self._inputs = np.hsplit(self._g_x.ports["rows"], [size])
        self._rule, self._identity = rule, np.eye(axes)

    def reset(self) -> None:
        self._g_x.reset()
        self._g_y.reset()

    def step(
        self, points: Array, inputs: list[float], readings: list[float], sound: bool
    ) -> tuple[Array, Array, Array]:
        """The force at each point, their mean, and their covariance plus the network's own."""
        self._state[...], self._inputs[...] = points, inputs
        self._g_y.ports["rows"][0] = readings
        self._g_x.run()
        self._g_y.run()
        ports = (self._g_y if sound else self._g_x).ports
        forces, own = ports["means"], self._identity * ports["variances"][0]
        if sound:
            return forces, forces[0], own
        mean, covariance = self._rule.moments(forces)
        return forces, mean, covariance + own
