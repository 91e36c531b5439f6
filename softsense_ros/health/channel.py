"""One measured channel: its calibration, its monitor, and the correction that is in force."""

from math import hypot, inf, isnan, nan, sqrt

from softsense_ros.core.bias import SensorBias
from softsense_ros.core.estimate import Health
from softsense_ros.core.method import Reading
from softsense_ros.health.drift import GAINS
from softsense_ros.health.memory import ChannelMemory
from softsense_ros.health.monitor import ChannelMonitor
from softsense_ros.health.status import ChannelStatus
from softsense_ros.health.tracker import BiasTracker
from softsense_ros.models.manifest import Correction

_MIN_STORED_BIAS = 0.03  # of the range
_NOISY_FOR_A_LAYER = 3.0  # times a sensor's largest noise; a refinement would pass it straight on
_new = tuple.__new__  # a named tuple's own constructor is three times slower

type Report = tuple[Health, float | None, float | None, float | None]
"""The fields of a `ChannelReport`."""


class SupervisedChannel:
    """Takes raw values to the method's readings, and reports in the raw values' unit."""

    def __init__(
        self, tracker: BiasTracker, calibration: Correction, rate: float, weight: float
    ) -> None:
        """`weight` is how much the outputs depend on the channel."""
        self.tracker, self.signal, self._calibration_gain = (
            tracker,
            tracker.signal,
            calibration.gain,
        )
        self._scale, self._shift = SensorBias(calibration.offset, calibration.gain).invert(0.0)
        open_wire = self.calibrate(self.signal.open_wire)
        self.monitor = ChannelMonitor(self.signal, rate, open_wire, weight)
        self.reference: ChannelMonitor | None = None
        """The channel whose motion shows that this one is frozen."""

    def calibrate(self, value: float) -> float:
        """Return a raw value in the units of the training data."""
        return self._scale * value + self._shift

    def renew(self, integrity: ChannelStatus, fault: SensorBias | None, is_filtered: bool) -> None:
        """Fix the correction for the coming block.

        `fault` is what the integrity check has found, which is reported but not removed. Without
        `is_filtered`, the learned bias is in the method's own state, and the method removes it.
        """
        tracker, signal = self.tracker, self.signal
        total, status = tracker.total, tracker.get_status()
        self.status = status.merge(integrity) if integrity.failed else status
        self._total_line = total.invert(signal.rest)
        self._slope, self._intercept = (
            self._total_line if is_filtered else tracker.prior.invert(signal.rest)
        )
        self._kept_slope = nan if integrity.withheld else self._slope
        self._noise_slope = 1 / tracker.prior.gain
        self.bias_std = sqrt(tracker.learned.offset_variance) / signal.std
        self.noise_scale = (self._calibration_gain * tracker.prior.gain) ** 2
        """From a noise variance of the method's to one of the raw values."""
        bias = total.compose(fault) if fault else total
        has_gain = is_filtered or fault or not tracker.prior.is_nominal
        offset = bias.offset * self._calibration_gain if has_gain or tracker.is_estimated else None
        self.report: Report = Health.OK, offset, bias.gain if has_gain else None, None

    def screen(self, raw_value: float) -> ChannelStatus:
        """Classify one sample."""
        value, (slope, intercept) = self._scale * raw_value + self._shift, self._total_line
        position = self.reference.position if self.reference else 0.0
        return self.monitor.screen(value, slope * value + intercept, position)

    def get_reading(self) -> Reading:
        """Return the last sample as the method takes it."""
        monitor, slope, intercept = self.monitor, self._kept_slope, self._intercept
        fields = (
            slope * monitor.value + intercept,
            self._slope * monitor.held + intercept,
            slope * monitor.substitute + intercept,
            self._noise_slope * monitor.noise.level,
            self.bias_std,
        )
        return _new(Reading, fields)

    def get_situation(self) -> tuple[float, float, float, float, float]:
        """Return the fast and slow averages, their two corrected features, and those ones' std.

        All are standardised. `health.extrapolation` defines the features.
        """
        monitor, mean, std = self.monitor, self.signal.mean, self.signal.std
        fast, slow = (monitor.held,) * 2 if isnan(monitor.fast) else (monitor.fast, monitor.slow)
        added_noise = max(monitor.noise.level - self.signal.roughest, 0) / std
        return (
            (fast - mean) / std,
            (slow - mean) / std,
            (self._slope * fast + self._intercept - mean) / std,
            self._slope * (fast - slow) / std,
            inf
            if isnan(self._kept_slope * monitor.value)
            else hypot(self.bias_std, added_noise / 2),
        )

    def get_known(self, is_present: bool) -> tuple[float, ...]:
        """Return the integrity classifier's `KNOWN` facts."""
        tracker, std = self.tracker, self.signal.std
        total, noise_std = tracker.total, self.monitor.noise.level
        bias_std = sqrt(tracker.learned.offset_variance)
        return (
            total.offset / std,
            tracker.rate / std,
            total.gain,
            bias_std / std,
            noise_std / std,
            is_present,
        )

    def get_views(self) -> tuple[float, float, bool]:
        """Return the reading before and after drift removal, and whether it is believable."""
        monitor, signal = self.monitor, self.signal
        raw, corrected = (
            (slope * monitor.held + intercept - signal.mean) / signal.std
            for slope, intercept in (self.tracker.prior.invert(signal.rest), self._total_line)
        )
        is_noisy = monitor.noise.level > max(_NOISY_FOR_A_LAYER * signal.roughest, 0.1 * signal.std)
        return raw, corrected, not (is_noisy or isnan(self._kept_slope * monitor.value))

    def get_memory(self) -> ChannelMemory | None:
        """Return the bias state, unless it is nominal. An alarm counts as an unknown offset."""
        total, signal = self.tracker.total, self.signal
        unknown = self.status.failed * signal.span / 4
        if (
            hypot(total.offset, (total.gain - 1) * signal.span / 2, unknown)
            < _MIN_STORED_BIAS * signal.span
        ):
            return None
        return ChannelMemory(
            offset=total.offset,
            gain=min(max(total.gain, GAINS[0]), GAINS[1]),
            deviation=max(sqrt(total.offset_variance), unknown),
            rate=self.tracker.rate,
        )
