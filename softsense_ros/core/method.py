"""What a method of estimation is given, and what it returns."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple, Protocol

from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Aids


class Reading(NamedTuple):
    """One input or sensor at one sample, corrected, in the units of the training data."""

    value: float
    """NaN if it is missing or rejected."""
    held: float
    """The last accepted value."""
    substitute: float = nan
    """The extrapolated value, if this sample was rejected as a spike."""
    noise_std: float = 0.0
    bias_std: float = 0.0
    """The uncertainty of the drift that was removed, in standard deviations of the channel."""


class Belief(NamedTuple):
    """A method's result, before the variance budget is added."""

    values: list[float]
    """In the order of the layout's `names`. An extra that is not known is NaN."""
    variances: list[float]
    """One for each output."""
    error_shape: Array
    """The covariance of the outputs' parts, at any scale."""
    noise_variances: Sequence[float] = ()
    """Each sensor's measurement variance, if the method has one."""
    offsets: Sequence[float] = ()
    """Each sensor's offset, if the method's own state has one."""
    aided: bool = False
    """Whether it rests on sensors that validation did not have."""


class Method(Protocol):
    """A way to estimate. It is built from a model."""

    variance_limit: float | None = None
    """The noise variance, over the sensor's variance in training, at which it drops a sensor."""

    def step(self, readings: Sequence[Reading], aids: Aids | None) -> Belief:
        """Advance one sample. `readings` has one entry for each of the manifest's channels."""

    def reset(self) -> None:
        """Forget everything seen so far."""

    def correct_for_pose(self, x: float, z: float) -> float:
        """Allow for a gravity that training lacked, and return the fraction of its error left."""
        return 1.0
