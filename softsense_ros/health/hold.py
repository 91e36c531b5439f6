"""While the inputs are constant, a lone sensor's drift looks like a creeping object."""

from collections.abc import Sequence
from math import inf

from softsense_ros.models.manifest import Manifest

_CONSTANT = 0.06  # of an input's range


class HoldDetector:
    """Takes each block's mean corrected readings, standardised, of the measured channels."""

    def __init__(self, manifest: Manifest, seconds: float) -> None:
        """`seconds` is the duration of a block."""
        signals = [manifest.channels[name] for name in manifest.measured]
        inputs = signals[: len(signals) - len(manifest.sensors)]
        self._bands = [_CONSTANT * signal.span / signal.std for signal in inputs or signals]
        self._vented = [
            (index, (signal.quiet_below - signal.mean) / signal.std)
            for index, signal in enumerate(inputs)
            if signal.quiet_below is not None and signal.quiet_below < signal.high
        ]
        self._has_lone_sensor = len(manifest.sensors) == 1
        self._max_rate = manifest.health.max_drift_rate * signals[-1].span / signals[-1].std
        self._seconds, self._min_seconds = seconds, manifest.health.hold_seconds
        self.reset()

    def reset(self) -> None:
        """Begin with inputs that have just changed."""
        self._reference: Sequence[float] = [inf] * len(self._bands)
        self._constant_seconds = self._first_reading = 0.0
        self.has_moved = self.is_hold = False
        self.hidden_drift = 0.0
        """The standardised drift that may have gone unnoticed in this hold."""

    def update(self, means: Sequence[float]) -> None:
        """Advance one block. A vented body is taken to be free, so it is in no hold."""
        changes = zip(means, self._reference, self._bands, strict=False)
        self.has_moved = any(abs(now - before) > band for now, before, band in changes)
        is_vented = self._vented and all(means[index] < level for index, level in self._vented)
        self._constant_seconds += self._seconds
        if self.has_moved:
            self._reference = means
        if self.has_moved or is_vented:
            self._constant_seconds = 0.0
        held_seconds = self._constant_seconds - self._min_seconds
        self.is_hold = held_seconds > 0 and self._has_lone_sensor
        if self.is_hold:
            change = abs(means[-1] - self._first_reading)
            self.hidden_drift = min(change, self._max_rate * held_seconds)
        else:
            self._first_reading = means[-1]
            self.hidden_drift *= max(1 - 2 * self._seconds / self._min_seconds, 0.0)
