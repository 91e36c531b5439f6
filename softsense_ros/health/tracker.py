"""One channel's bias state.

    total = calibration ∘ prior ∘ learned

The calibration is fixed. The *prior* holds what restored state, reference measurements and
repetition have shown, and carries the covariance of all that is unverified. The drift filter, or a
method with an offset state of its own, estimates what is left as the *learned* bias.
"""

from collections import deque
from math import exp, sqrt

from softsense_ros.core.bias import SensorBias
from softsense_ros.core.estimate import Health
from softsense_ros.health.status import HEALTHY, ChannelStatus
from softsense_ros.models.health_settings import HealthSettings
from softsense_ros.models.manifest import Channel

UNVERIFIED = 0.5
"""The std of a correction that nothing has verified, over its size. Three of them cover it."""
_HYSTERESIS = 0.7
_SAME_GAIN = 0.08
_MAX_GAIN = 1.6  # beyond this factor, no interval covers both the sensor's fault and an input's
_HISTORY = 100  # blocks


class BiasTracker:
    """Offsets are in the units of the training data, after the calibration."""

    def __init__(
        self, signal: Channel, settings: HealthSettings, gain_std: float, is_estimated: bool
    ) -> None:
        """`gain_std` is 0 unless it is a lone sensor. `is_estimated` if a filter follows it."""
        self.is_estimated = is_estimated
        self.signal, self._settings, self._is_lone = signal, settings, gain_std > 0
        self._gain_variance = gain_std**2
        self.reset(SensorBias())

    def reset(self, prior: SensorBias) -> None:
        """Start from `prior`."""
        self.prior = prior.inflate(gain_variance=self._gain_variance)
        self.learned, self.rate, self._is_drifting = SensorBias(), 0.0, False
        self._stroke_count, self.stroke_gain = 0, 1.0
        """The gain that whole strokes suggest, until a verification refutes it."""
        self.jump = 0.0
        """The part of the offset that appeared faster than a drift does."""
        self._offsets = deque([(prior.offset, prior.offset)], maxlen=_HISTORY)
        """The prior's and the total offset after each block."""

    @property
    def total(self) -> SensorBias:
        """The bias of the calibrated reading."""
        return self.prior.compose(self.learned)

    @property
    def suspected(self) -> SensorBias:
        """The covariance of what is unverified. A lone sensor's learned gain may be an input's."""
        error = self._is_lone * (self.learned.gain - 1)
        return self.prior.inflate(gain_variance=error**2) if error else self.prior

    def replace(self, offset: float, gain: float, is_verified: bool) -> None:
        """Make this the total bias. The drift filter must then start afresh."""
        total, span = self.total, self.signal.span
        error = 0.0 if is_verified else UNVERIFIED
        offset_std, gain_std = error * (offset - total.offset), error * (total.gain / gain - 1)
        self.prior = SensorBias(offset, gain, min(offset_std**2, span**2), 0.0, gain_std**2)
        self.learned, self.rate = SensorBias(), 0.0
        self._stroke_count, self.stroke_gain = 0, 1.0
        self._offsets = deque([(offset, offset)], maxlen=_HISTORY)

    def absorb(self, keep: bool) -> None:
        """Move the learned bias into the prior, or drop it, before the drift filter restarts."""
        self.prior = self.total if keep else self.prior
        self.learned, self.rate = SensorBias(), 0.0

    def shift(self, change: float) -> None:
        """Add a measured change of the offset."""
        self.prior = self.prior._replace(offset=self.prior.offset + change)

    def anchor(self, rate: float, blocks: float, seconds: float) -> None:
        """Set the offset to that of so many `blocks` ago, plus a ramp at `rate` since then."""
        count = min(round(blocks), len(self._offsets) - 1)
        self.shift(self._offsets[-1 - count][1] + rate * count * seconds - self.total.offset)

    def retract(self, blocks: int, learned: SensorBias, rate: float) -> None:
        """Undo the shifts of the last `blocks`, and take the filter's revised result."""
        self.shift(self._offsets[-1 - min(blocks, len(self._offsets) - 1)][0] - self.prior.offset)
        self.learned, self.rate = learned, rate

    def verify(self, swing: float, error: float) -> None:
        """Take it that the corrected reading was right within `error`, from rest to `swing`."""
        self.prior = self.prior.constrain(0.0, error**2).constrain(swing, error**2)
        if (1 - self.stroke_gain) * swing > 1.5 * self._settings.significance * error:
            self._stroke_count, self.stroke_gain = 0, 1.0

    def add_stroke(self, gain: float, is_counted: bool) -> None:
        """Take a stroke that looked like a free one at this `gain`. A contact only lowers it."""
        if not self._stroke_count or gain > self.stroke_gain + _SAME_GAIN:
            self._stroke_count, self.stroke_gain = 1, gain
        elif gain > self.stroke_gain - _SAME_GAIN:
            self._stroke_count += is_counted

    def advance(self, learned: SensorBias, rate: float, seconds: float, has_moved: bool) -> None:
        """Take the filter's result for one block.

        A lone sensor's offset that changes faster than a drift may be a push, and becomes
        uncertain. Motion lets the filter and the check see a wrong offset, so that variance decays
        with it. The gain's relaxes to its stationary value, so a verification expires.
        """
        settings, prior = self._settings, self.prior
        offset_variance, covariance, gain_variance = prior[2:]
        if has_moved:
            decay = exp(-2 * seconds / settings.proof_seconds)
            offset_variance, covariance = decay * offset_variance, decay * covariance
        decay = exp(-2 * seconds / settings.verification_seconds)
        gain_variance = self._gain_variance + decay * (gain_variance - self._gain_variance)
        covariance *= decay
        change = learned.offset - self.learned.offset - rate * seconds
        jump = abs(change) - settings.max_drift_rate * seconds * self.signal.span
        if jump > 0 and self._is_lone:
            self.jump += change
            offset_variance = (sqrt(offset_variance) + (UNVERIFIED if has_moved else 1) * jump) ** 2
        self.prior = SensorBias(
            prior.offset, prior.gain, offset_variance, covariance, gain_variance
        )
        self.learned, self.rate = learned, rate
        self._offsets.append((prior.offset, prior.offset + prior.gain * learned.offset))

    def get_status(self) -> ChannelStatus:
        """Return `drifting` for a large correction, or `unfamiliar` while that is unverified."""
        total, span, threshold = self.total, self.signal.span, self._settings.drift_threshold
        is_ambiguous = self._is_lone and not 1 / _MAX_GAIN < self.learned.gain < _MAX_GAIN
        if is_ambiguous or self.prior.offset_variance > (2 * threshold * span) ** 2:
            return ChannelStatus(Health.UNFAMILIAR, True)
        gain = total.gain * (self.stroke_gain if self._stroke_count > 1 else 1)
        size = max(abs(total.offset) / span, abs(gain - 1) / 2)
        self._is_drifting = size > threshold * (_HYSTERESIS if self._is_drifting else 1)
        return ChannelStatus(Health.DRIFTING) if self._is_drifting else HEALTHY
