"""Moving-horizon estimation: the likeliest path through the last few steps, within bounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.filtering import condition
from softsense_ros.physics.gate import GateOptions
from softsense_ros.physics.kalman import LinearisedFilter
from softsense_ros.physics.plant import Plant, Sensor
from softsense_ros.physics.state_estimator import Gaussian, Innovation, Readings

MAX_WINDOW = 50
MAX_ITERATIONS = 10
TOLERANCE = 0.05  # deviations; a smaller move ends the iteration


@dataclass
class _Step:
    """One step of the window."""

    command: Array
    """What led to this step from the one before."""
    widening: Array | float
    """The covariance added when a lockout ended here."""
    readings: Readings
    state: Array
    """The smoothed estimate, which each later reading in the window changes."""
    filtered_state: Array
    """The estimate when this step was the newest, from no later reading."""


class MovingHorizon(LinearisedFilter):
    """Minimises prior, dynamics and reading residuals over `window` + 1 states by Gauss-Newton.

    Each iteration linearises along the path, which makes its states one Gaussian, conditions that
    on the window's readings and finds its likeliest point within bounds. No covariance is
    inverted, so states without process noise are fine. A step that leaves the window enters the
    prior through a Kalman step.
    """

    def __init__(
        self,
        plant: Plant,
        sensors: Sequence[Sensor],
        *,
        window: int = 3,
        **options: Unpack[GateOptions],
    ) -> None:
        if window not in range(1, MAX_WINDOW + 1):
            raise SoftSenseError(f"the window holds 1 to {MAX_WINDOW} steps, not {window}")
        super().__init__(plant, sensors, **options)
        self._path_bounds = [self._system.bounds.repeated(count + 1) for count in range(window + 1)]

    def reset(self, state: ArrayLike | None = None) -> None:
        super().reset(state)
        self._window: list[_Step] = []
        self._widening: Array | float = 0.0

    def _widen(self, belief: Gaussian) -> Gaussian:
        self._widening = self._system.initial_covariance
        return super()._widen(belief)

    def _correct(
        self, belief: Gaussian, readings: Readings, innovation: Innovation
    ) -> tuple[Gaussian, float]:
        filtered, cost = super()._correct(belief, readings, innovation)
        newest = _Step(self._command, self._widening, readings, filtered.mean, filtered.mean)
        self._window.append(newest)
        self._widening = 0.0
        if len(self._window) == 1:
            self._prior = belief
        try:
            if len(self._window) > len(self._path_bounds):
                self._slide()
            solution, solution_cost = self._solve()
        except (np.linalg.LinAlgError, FloatingPointError):
            # The path left the region where the plant is defined; start a new window from here.
            self._window.clear()
            return filtered, cost
        newest.filtered_state = solution.mean
        return solution, solution_cost

    def _slide(self) -> None:
        """Fold the oldest step into the prior of the next, linearised at its filtered state.

        Its smoothed state depends on readings that stay in the window. Jacobians taken there
        correlate with those readings' noise, and the bias accumulates in slow states.
        """
        oldest, following = self._window.pop(0), self._window[0]
        oldest = replace(oldest, state=oldest.filtered_state)
        mean, covariance, _ = self._condition(self._prior, [oldest])
        state, F, Q = self._system.advance(oldest.state, following.command)
        covariance = F.dot(covariance).dot(F.T) + Q + following.widening
        self._prior = Gaussian(state + F.dot(mean - oldest.state), (covariance + covariance.T) / 2)

    def _solve(self) -> tuple[Gaussian, float]:
        path = np.concatenate([step.state for step in self._window])
        size, damping, last_move = self._system.size, 1.0, np.inf
        for _ in range(MAX_ITERATIONS):
            mean, covariance, cost = self._condition(self._path_prior(), self._window)
            if not np.isfinite(mean.sum() + covariance.sum()):
                raise FloatingPointError
            change = self._path_bounds[len(self._window) - 1].project(mean, covariance) - path
            move = (change**2 / (covariance.diagonal() + 1e-300)).max()
            if move >= last_move:
                damping /= 2
            path, last_move = path + damping * change, move
            for step, state in zip(self._window, path.reshape(-1, size), strict=True):
                step.state = state
            if move < TOLERANCE**2:
                break
        return Gaussian(path[-size:], covariance[-size:, -size:]), cost

    def _path_prior(self) -> Gaussian:
        """The joint Gaussian of the window's states, linearised along the path."""
        size, count = self._system.size, len(self._window)
        mean, covariance = np.empty(count * size), np.empty((count * size, count * size))
        mean[:size], covariance[:size, :size] = self._prior
        for index in range(1, count):
            guess, step, start = self._window[index - 1].state, self._window[index], index * size
            before, now = slice(start - size, start), slice(start, start + size)
            state, F, Q = self._system.advance(guess, step.command)
            mean[now] = state + F.dot(mean[before] - guess)
            covariance[now, :start] = F.dot(covariance[before, :start])
            covariance[:start, now] = covariance[now, :start].T
            covariance[now, now] = covariance[now, before].dot(F.T) + Q + step.widening
        return Gaussian(mean, covariance)

    def _condition(self, path: Gaussian, steps: list[_Step]) -> tuple[Array, Array, float]:
        """The path after every step's readings, and the cost at its minimum."""
        size, (mean, covariance), cost = self._system.size, path, 0.0
        for index, step in enumerate(steps):
            rows, values, R = step.readings
            if len(rows):
                now = slice(index * size, (index + 1) * size)
                expected, H = self._system.read(step.state, rows)
                residual = values - expected - H.dot(mean[now] - step.state)
                cross = covariance[:, now].dot(H.T)
                mean, covariance, distance = condition(
                    mean, covariance, residual, cross, H.dot(cross[now]) + R
                )
                cost += distance
        return mean, covariance, cost
