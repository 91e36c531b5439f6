"""The test that keeps a sensor's outliers out of an estimate."""

from math import inf, isfinite
from typing import TypedDict

from scipy.linalg.lapack import dtrtrs

from softsense_ros.core.arrays import Array
from softsense_ros.filtering import gate_limit, square_root

DEFAULT_GATE = 0.998
DEFAULT_LOCKOUT = 0.5  # s


class GateOptions(TypedDict, total=False):
    """The keywords that every `StateEstimator` takes."""

    gate: float | None
    lockout: float


class Gate:
    """One sensor's χ² test, which a sound reading passes with `probability`. None passes all."""

    def __init__(self, probability: float | None, lockout_steps: float) -> None:
        self._probability, self._lockout_steps = probability, lockout_steps
        self.reset()

    def reset(self) -> None:
        """Forget past failures."""
        self._last_failure: int | None = None
        self._failing_steps = 0.0

    def passes(self, distance: float, size: int, step: int) -> bool:
        """Test a reading of `size` values by its `squared_distance`, and note a failure."""
        if self._probability is None or distance <= gate_limit(self._probability, size):
            self.reset()
            return True
        if self._last_failure is not None:
            # Silence counts for little, since bad frames often stand on both sides of a dropout.
            self._failing_steps += min(step - self._last_failure, self._lockout_steps / 4)
        self._last_failure = step
        return False

    @property
    def locked_out(self) -> bool:
        """Whether the failures have lasted so long that the estimate is more likely at fault."""
        return self._failing_steps >= self._lockout_steps


def squared_distance(residual: Array, covariance: Array) -> float:
    """The squared Mahalanobis length."""
    if not isfinite(covariance.sum()):
        return inf
    white, _ = dtrtrs(square_root(covariance), residual, 1)
    return float(white.dot(white))
