"""The one place that decides how wide an interval is. An output's variance has three sources:

    model         = inflation · the method's variance + (run_to_run · range)²
    sensor bias   = Σ over channels of leverage · the variance of the corrected reading
    extrapolation = (slope · std · distance)² + (excess · range)² + (pose error · tolerance)²

The bias that is merely not ruled out is bounded: it fills the interval up to `max_suspicion` of
the default tolerance at most, since unusual work must not make a healthy robot unusable.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from softsense_ros.core.bias import SensorBias
from softsense_ros.core.method import Belief, Reading
from softsense_ros.health.status import get_default_stds
from softsense_ros.models.manifest import Manifest


class ChannelError(NamedTuple):
    """How far one corrected channel may be off, in its own unit."""

    removal_variance: float
    """The drift filter's own."""
    known_variance: float
    """That of any other error which is certain to be there."""
    suspected: SensorBias
    """Has the covariance of the errors that are not ruled out."""


class VarianceModel:
    """Adds to a method's variances what the method cannot know."""

    def __init__(self, manifest: Manifest) -> None:
        self._settings, self._first = manifest.health, 2 * manifest.takes_gravity
        self._outputs = outputs = list(manifest.outputs.values())
        signals = list(manifest.channels.values())
        self._rests = [signal.rest for signal in signals]
        leverages = [output.leverage or (1.0,) * len(signals) for output in outputs]
        self._leverages = [
            [
                output.std**2 * row[i] / s.std**2
                for output, row in zip(outputs, leverages, strict=True)
            ]
            for i, s in enumerate(signals)
        ]
        self.weights = [min(sqrt(max(column)), 1.0) for column in zip(*leverages, strict=True)]
        """For each channel, how much a reading out of range counts."""
        self._tolerances = get_default_stds(manifest)
        self._blind_factor = manifest.blind_widening
        self._known = [0.0] * len(outputs)
        self._suspected: list[tuple[int, float, float, float, float, list[tuple[int, float]]]] = []
        self._pose_error = self._distance = 0.0
        self._renew()

    def set_errors(self, errors: Sequence[ChannelError]) -> None:
        """Take each measured channel's error."""
        self._known, self._suspected = [0.0] * len(self._outputs), []
        for index, (own, other, bias) in enumerate(errors, self._first):
            leverages = self._leverages[index]
            if own or other:
                for row, output in enumerate(self._outputs):
                    self._known[row] += leverages[row] * (output.drift_widening * own + other)
            if bias.offset_variance or bias.gain_variance:
                self._suspected.append(
                    (index, self._rests[index], *bias[2:], list(enumerate(leverages)))
                )
        self._renew()

    def set_extrapolation(self, pose_error: float, distance: float) -> None:
        """Take the pose's error over the tolerance, and the distance from the training data."""
        if (pose_error, distance) != (self._pose_error, self._distance):
            self._pose_error, self._distance = pose_error, distance
            self._renew()

    def compute(
        self, belief: Belief, readings: Sequence[Reading], is_blind: bool, excess: float
    ) -> tuple[list[float], list[tuple[float, float]]]:
        """Return the variances, and each one's parts from sensor bias and from extrapolation."""
        suspected = [0.0] * len(self._terms)
        for index, rest, offset_variance, covariance, gain_variance, leverages in self._suspected:
            swing = readings[index][1] - rest
            variance = offset_variance + swing * (2 * covariance + swing * gain_variance)
            for row, leverage in leverages:
                suspected[row] += leverage * variance
        variances, added, own, is_aided = [], [], belief.variances, belief.aided
        for row, (inflation, floor, bias, extrapolation, bound, span) in enumerate(self._terms):
            if is_blind:
                inflation *= self._blind_factor
            if is_aided and inflation < 1:  # validation had no aids, so it may only widen
                inflation = 1
            if excess:
                extrapolation += (min(excess, 1.0) * span) ** 2
            total = inflation * own[row] + floor + bias + extrapolation
            if total < bound:
                suspicion = suspected[row] if total + suspected[row] < bound else bound - total
                total += suspicion
                bias += suspicion
            variances.append(total)
            added.append((bias, extrapolation))
        return variances, added

    def _renew(self) -> None:
        slope, bound = self._settings.extrapolation_slope, self._settings.max_suspicion
        self._terms = [
            (
                output.widening,
                (output.run_to_run * output.span) ** 2,
                known,
                (slope * output.std * self._distance) ** 2 + (self._pose_error * tolerance) ** 2,
                (bound * tolerance) ** 2,
                output.span,
            )
            for output, known, tolerance in zip(
                self._outputs, self._known, self._tolerances, strict=True
            )
        ]
