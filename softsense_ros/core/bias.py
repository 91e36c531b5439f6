"""A channel's offset and gain, with their covariance: the one model of a sensor's error.

    reading = rest + offset + gain · swing,    where swing = true value - rest

The covariance is that of (a, b) in the error a + b · swing that remains after the correction.
"""

from typing import NamedTuple, Self

from softsense_ros.core.arrays import Array


class SensorBias(NamedTuple):
    """In the channel's own unit. The default is a nominal sensor that is known exactly."""

    offset: float = 0.0
    gain: float = 1.0
    offset_variance: float = 0.0
    covariance: float = 0.0
    gain_variance: float = 0.0

    @property
    def is_nominal(self) -> bool:
        """Whether the correction changes no reading."""
        return self.offset == 0 and self.gain == 1

    def apply[T: (float, Array)](self, value: T, rest: float) -> T:
        """Return what a sensor with this bias reads at the true `value`."""
        return rest + self.offset + self.gain * (value - rest)

    def invert(self, rest: float) -> tuple[float, float]:
        """Return the slope and intercept from a reading to the true value."""
        return 1 / self.gain, rest - (rest + self.offset) / self.gain

    def compose(self, residual: "SensorBias") -> "SensorBias":
        """Return the total bias, if `residual` remains in readings that this one has corrected."""
        return SensorBias(
            self.offset + self.gain * residual.offset,
            self.gain * residual.gain,
            self.offset_variance + residual.offset_variance,
            self.covariance + residual.covariance,
            self.gain_variance + residual.gain_variance,
        )

    def get_variance(self, swing: float) -> float:
        """Return the variance of a corrected reading that lies `swing` from rest."""
        return self.offset_variance + swing * (2 * self.covariance + swing * self.gain_variance)

    def inflate(self, offset_variance: float = 0.0, gain_variance: float = 0.0) -> Self:
        """Return this bias with process noise added."""
        return self._replace(
            offset_variance=self.offset_variance + offset_variance,
            gain_variance=self.gain_variance + gain_variance,
        )

    def update(self, swing: float, error: float, noise_variance: float) -> "SensorBias":
        """Return the Kalman update, for a corrected reading that is `error` off at `swing`."""
        offset_term = self.offset_variance + swing * self.covariance
        gain_term = self.covariance + swing * self.gain_variance
        S = offset_term + swing * gain_term + noise_variance
        return SensorBias(
            self.offset + self.gain * offset_term / S * error,
            self.gain + self.gain * gain_term / S * error,
            self.offset_variance - offset_term**2 / S,
            self.covariance - offset_term * gain_term / S,
            self.gain_variance - gain_term**2 / S,
        )

    def constrain(self, swing: float, variance: float) -> "SensorBias":
        """Return this bias with at most `variance` at `swing`.

        A reference's error persists, so unlike `update`, repeating this shrinks nothing further.
        """
        excess = (present := self.get_variance(swing)) - variance
        return self.update(swing, 0.0, present * variance / excess) if excess > 0 else self
