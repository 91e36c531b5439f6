"""The step that all three state estimators share: predict, judge each sensor, correct."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import StrEnum
from math import inf, isfinite
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.filtering import condition
from softsense_ros.physics.gate import DEFAULT_GATE, DEFAULT_LOCKOUT, Gate, squared_distance
from softsense_ros.physics.plant import Plant, Sensor, as_numbers, as_vector
from softsense_ros.physics.system import System

_HUGE = 1e100  # beyond it squares overflow, so a value counts as infinite


class Outcome(StrEnum):
    """What became of a sensor in one step."""

    USED = "used"
    REJECTED = "rejected"
    """Too far from the prediction."""
    INVALID = "invalid"
    """Every value was non-finite or saturated."""
    MISSING = "missing"


class StateEstimate(NamedTuple):
    """One step's result."""

    mean: Array
    covariance: Array
    biases: dict[str, Array]
    """The estimated offsets of each sensor that has any."""
    outcomes: dict[str, Outcome]
    innovations: dict[str, Array]
    """Each used or rejected sensor's valid values, minus their prediction."""
    cost: float
    """The weighted squared residual of the readings used; χ² when all is well."""
    command_valid: bool
    """False when the command was non-finite, or drove the plant there."""

    @property
    def std(self) -> Array:
        """The deviation of each state."""
        return np.sqrt(self.covariance.diagonal())


class Gaussian(NamedTuple):
    """A Gaussian over the state and the offsets."""

    mean: Array
    covariance: Array


class Readings(NamedTuple):
    """Some of the system's readings y, and the covariance of their noise."""

    rows: Array
    values: Array
    R: Array


class Innovation(NamedTuple):
    """Readings minus their prediction, then P_xy and P_yy, as `filtering.condition` takes them."""

    residual: Array
    cross_covariance: Array
    covariance: Array


class StateEstimator(ABC):
    """Estimates a plant's state from sensors that each report at their own rate.

    A sound reading passes the gate with probability `gate`; None switches the gate off. A sensor
    that has failed it for `lockout` seconds is believed again, and the state is doubted instead.
    """

    def __init__(
        self,
        plant: Plant,
        sensors: Sequence[Sensor],
        *,
        gate: float | None = DEFAULT_GATE,
        lockout: float = DEFAULT_LOCKOUT,
    ) -> None:
        if not (gate is None or 0 < gate < 1) or not lockout >= 0:
            raise SoftSenseError(
                f"gate={gate}, lockout={lockout}: give the gate as a probability such as "
                f"{DEFAULT_GATE} or as None, and the lockout as 0 or more seconds"
            )
        self._system = system = System(plant, sensors)
        self._gates = {
            sensor.name: Gate(gate if sensor.gated else None, lockout / plant.dt)
            for sensor in sensors
        }
        self._biased = {n: r for n, r in system.rows.items() if np.isin(r, system.biased).any()}
        self.reset()

    def reset(self, state: ArrayLike | None = None) -> None:
        """Start again, from `state` or from the plant's initial one."""
        system = self._system
        mean = system.initial_mean.copy()
        if state is not None:
            mean[: system.states] = as_vector(state, system.states, "state")
        self._belief = Gaussian(mean, system.initial_covariance)
        self._command = np.zeros(system.commands)
        self._steps = 0
        for gate in self._gates.values():
            gate.reset()

    def step(
        self,
        command: ArrayLike,
        readings: Mapping[str, ArrayLike | None],
        noise_scales: Mapping[str, float] | None = None,
    ) -> StateEstimate:
        """Advance by the plant's dt under `command`, and fuse the readings taken at its end.

        Non-finite values are left out of a reading, and in a command keep their last value.
        `noise_scales` multiplies a sensor's covariance for this step.
        """
        outcomes = dict.fromkeys(self._system.rows, Outcome.MISSING)
        offered, spans = self._gather(readings, noise_scales or {}, outcomes)
        command_valid = self._hold(command)
        self._steps += 1
        with np.errstate(over="ignore", invalid="ignore"):
            belief = self._predict(self._belief, self._command)
            if not _is_sound(belief):
                command_valid = False
                self.reset()
                belief = self._belief
            innovation = self._innovation(belief, offered)
            innovations = {name: innovation.residual[span] for name, span in spans.items()}
            kept, readmitted = self._judge(innovation, spans, outcomes)
            if not kept.all():
                offered = Readings(
                    offered.rows[kept], offered.values[kept], offered.R[kept][:, kept]
                )
            if readmitted:
                belief = self._widen(belief)
            if readmitted or not kept.all():
                innovation = self._innovation(belief, offered)
            self._belief, cost = self._correct(belief, offered, innovation)
        return self._result(outcomes, innovations, cost, command_valid)

    @abstractmethod
    def _predict(self, belief: Gaussian, command: Array) -> Gaussian:
        """The belief one step later."""

    @abstractmethod
    def _innovation(self, belief: Gaussian, readings: Readings) -> Innovation:
        """The readings against their prediction."""

    def _widen(self, belief: Gaussian) -> Gaussian:
        """Doubt the state as much as at the start."""
        return Gaussian(belief.mean, belief.covariance + self._system.initial_covariance)

    def _correct(
        self, belief: Gaussian, readings: Readings, innovation: Innovation
    ) -> tuple[Gaussian, float]:
        """The belief after the readings, and their cost."""
        mean, covariance, cost = *belief, 0.0
        if len(readings.rows):
            mean, covariance, cost = condition(mean, covariance, *innovation)
        return Gaussian(mean, covariance), cost

    def _hold(self, command: ArrayLike) -> bool:
        values = as_numbers(command, "command").ravel()
        if len(values) != len(self._command):
            raise SoftSenseError(f"a command has {len(self._command)} values, not {len(values)}")
        finite = np.abs(values) < _HUGE
        self._command = np.where(finite, values, self._command)
        return bool(finite.all())

    def _gather(
        self,
        readings: Mapping[str, ArrayLike | None],
        noise_scales: Mapping[str, float],
        outcomes: dict[str, Outcome],
    ) -> tuple[Readings, dict[str, slice]]:
        """All the valid values, and where each sensor's are among them."""
        system = self._system
        for name in (*readings, *noise_scales):
            if name not in outcomes:
                raise SoftSenseError(f"no sensor is called {name!r}; use {', '.join(outcomes)}")
        values = np.full(len(system.R), np.nan)
        for name, reading in readings.items():
            if reading is not None:
                values[system.rows[name]] = system.flattened(name, reading)
                outcomes[name] = Outcome.INVALID
        valid = (
            (values > system.lower_limits)
            & (values < system.upper_limits)
            & (np.abs(values) < _HUGE)
        )
        spans, start = {}, 0
        for name, rows in system.rows.items():
            if count := int(np.count_nonzero(valid[rows])):
                spans[name], start = slice(start, start + count), start + count
        rows = valid.nonzero()[0]
        R = system.R.take(rows, 0).take(rows, 1)
        for name, scale in noise_scales.items():
            if not 0 < scale < inf:
                raise SoftSenseError(f"{name}: a noise scale must be above 0, not {scale}")
            if name in spans:
                R[spans[name]] *= scale
        return Readings(rows, values[rows], R), spans

    def _judge(
        self, innovation: Innovation, spans: dict[str, slice], outcomes: dict[str, Outcome]
    ) -> tuple[Array, bool]:
        """Gate each sensor alone: the values to use, and whether any ends a lockout."""
        kept, readmitted = np.ones(len(innovation.residual), bool), False
        for name, span in spans.items():
            residual, gate = innovation.residual[span], self._gates[name]
            distance = squared_distance(residual, innovation.covariance[span, span])
            if not isfinite(distance):  # the sensor's own expression is undefined here
                outcomes[name], kept[span] = Outcome.INVALID, False
            elif gate.passes(distance, len(residual), self._steps):
                outcomes[name] = Outcome.USED
            elif gate.locked_out:
                outcomes[name], readmitted = Outcome.USED, True
            else:
                outcomes[name], kept[span] = Outcome.REJECTED, False
        return kept, readmitted

    def _result(
        self,
        outcomes: dict[str, Outcome],
        innovations: dict[str, Array],
        cost: float,
        command_valid: bool,
    ) -> StateEstimate:
        system, (mean, covariance) = self._system, self._belief
        # Only the result is bounded: fed back at each step, the push would pile up in slow states.
        states, mean = system.states, system.bounds.project(mean, covariance)
        offsets = np.zeros(len(system.R))
        offsets[system.biased] = mean[states:]
        biases = {name: offsets[rows] for name, rows in self._biased.items()}
        own = mean[:states].copy(), covariance[:states, :states].copy()
        return StateEstimate(*own, biases, outcomes, innovations, cost, command_valid)


def _is_sound(belief: Gaussian) -> bool:
    return bool(belief.mean.dot(belief.mean) + abs(belief.covariance.sum()) < _HUGE)
