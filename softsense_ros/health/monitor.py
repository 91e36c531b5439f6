"""The faults that one channel's readings show by themselves."""

from math import exp, inf, isfinite, isnan, nan

from softsense_ros.core.estimate import Health
from softsense_ros.health.frozen import FreezeDetector
from softsense_ros.health.noise import NoiseMeter
from softsense_ros.health.status import HEALTHY, ChannelStatus
from softsense_ros.models.manifest import Channel, FlatChannel

LAGS = 0.8, 2.5
"""Seconds. A channel's averages over these times describe the robot's situation."""

# Fractions of the range seen in training.
RANGE_MARGIN = 0.2
_FAR_OUT = 0.5
_SMALL = 0.1  # the smallest spike, the band round an open wire, and the most that noise excuses
_NEGLIGIBLE = 0.002

_NOISE_MARGIN = 1.25  # times the largest noise in training
_MIN_NOISE_LIMIT = 0.08  # of the signal's standard deviation, which is 22 dB below it
_HYSTERESIS = 0.8
_SPIKE_MEMORY = 20.0  # s
_EXCESS_MEMORY = 3.0  # s; a shifted sensor is out of range only at one end of its swing
_COASTING = 0.5  # s for which a missing channel does not count as failed
_RAIL_REPEATS = 15
_SMOOTHING = 0.7  # of a sensor's last position, so that a burst of noise is no motion
_FLAT_TOLERANCE = 0.05  # of a constant channel's value
_OK, _NOISY = Health.OK, Health.NOISY  # an enum's members are slow to look up


class ChannelMonitor:
    """Screens calibrated readings, and rejects those that would mislead a method."""

    def __init__(self, signal: Channel, rate: float, open_wire: float, weight: float) -> None:
        """`open_wire` is calibrated, and `weight` is how much the outputs depend on the channel."""
        self.signal, self._rate, self._open_wire, self._weight = signal, rate, open_wire, weight
        self._low, self._high, self._span = signal.low, signal.high, signal.span
        self._quiet_below = -inf if signal.quiet_below is None else signal.quiet_below
        self.noise_limit = max(_NOISE_MARGIN * signal.roughest, _MIN_NOISE_LIMIT * signal.std)
        self._max_step = min(max(1.5 * signal.leap, _SMALL * self._span), self._span)
        self._excess_decay = exp(-1 / (_EXCESS_MEMORY * rate))
        self._spike_decay = exp(-1 / (_SPIKE_MEMORY * rate))
        self._fast_gain, self._slow_gain = (1 - exp(-1 / (lag * rate)) for lag in LAGS)
        self._smoothing = _SMOOTHING * (signal.quiet_below is None)  # only inputs have that level
        self._coasting = max(_COASTING * rate, 1)
        self.reset()

    def reset(self) -> None:
        """Forget every reading."""
        self.value = self.substitute = self.fast = self.slow = nan
        """The accepted reading or NaN, its extrapolation after a spike, and its two `LAGS`."""
        self.held = self.signal.rest
        self.position = nan
        """The corrected reading over the range, which shows a reference channel's motion."""
        self.frozen_count = 0
        """At the sample that shows a freeze: how many frozen samples were accepted before it."""
        self.noise = NoiseMeter(self.signal.jitter, self.signal.std)
        self._freeze = FreezeDetector(self._rate)
        self._rejected_count = 0
        self._spikes = self._excess = 0.0
        self._accepted = self._earlier = nan
        self._jumped = self._lost = self._noisy = False

    def screen(self, value: float, corrected: float, reference_position: float) -> ChannelStatus:
        """Classify a reading. `corrected` is the same reading without its known bias."""
        self.frozen_count = 0
        if not isfinite(value):
            self.noise.update(nan)
            self._accepted, self._excess = nan, 0.0
            return self._reject(Health.MISSING)
        freeze, span = self._freeze, self._span
        was_frozen = freeze.frozen
        frozen = freeze.update(value, reference_position, value < self._quiet_below)
        if frozen and not was_frozen:
            self.frozen_count = freeze.repeats
        # A pressure that switches fast looks like noise to the meter, but excuses nothing.
        excused = 4 * self.noise.level
        if excused > _SMALL * span and not self._noisy:
            excused = _SMALL * span
        steady = abs(value - self._accepted) <= self._max_step + excused
        if self._low <= corrected <= self._high:
            excess, self._lost = 0.0, False
        else:
            excess = (max(self._low - corrected, corrected - self._high) - excused) / span
            is_open = excess > _SMALL and abs(value - self._open_wire) < _SMALL * span
            # What creeps out of range is drift or a real bend, and still tells something.
            self._lost = (is_open or excess > _FAR_OUT) and (self._lost or not steady)
            if self._lost:
                # A rail never flickers, while a live reading repeats only now and then.
                flat = freeze.repeats >= max(min(self._rejected_count, _RAIL_REPEATS), 2)
                return self._reject(Health.DISCONNECTED if is_open or flat else Health.OUT_OF_RANGE)
        if frozen:
            return self._reject(Health.STUCK)

        self._spikes = spikes = self._spikes * self._spike_decay + (self._jumped and steady)
        limit = _HYSTERESIS if self._noisy else 1
        level = self.noise.update(value)
        self._noisy = noisy = level > limit * self.noise_limit or spikes > 2 * limit
        # A jump is a spike unless the next reading confirms it.
        self._jumped = not (steady or self._rejected_count or isnan(self._accepted))
        if self._jumped:
            trend = self._accepted - self._earlier  # of a noisy sensor, it would add more noise
            clear = level < self.noise_limit and abs(trend) < self._max_step
            return self._reject(_NOISY if noisy else _OK, self._accepted + (trend if clear else 0))
        if self.fast != self.fast:  # the first reading
            self.fast = self.slow = value
        self.fast += self._fast_gain * (value - self.fast)
        self.slow += self._slow_gain * (value - self.slow)
        if not (noisy and self._smoothing):
            now, before = corrected / span, self.position
            self.position = now if isnan(before) else now + self._smoothing * (before - now)
        self._earlier, self._rejected_count = self._accepted, 0
        self.value = self.held = self._accepted = value
        if not (excess or self._excess or noisy):
            return HEALTHY
        excess = max(excess, self._excess * self._excess_decay)
        self._excess = excess if excess > _NEGLIGIBLE else 0.0
        is_out = excess > RANGE_MARGIN
        health = Health.OUT_OF_RANGE if is_out else _NOISY if noisy else _OK
        return ChannelStatus(health, is_out, False, self._weight * self._excess)

    def _reject(self, health: Health, substitute: float = nan) -> ChannelStatus:
        self.value, self.substitute = nan, substitute
        self._rejected_count += 1
        absence = min(self._rejected_count / self._coasting, 1.0)
        failed = absence == 1 or health not in (_OK, _NOISY, Health.MISSING)
        return ChannelStatus(health, failed, True, self.signal.loss_doubt * absence)


def screen_constant(channel: FlatChannel, value: float) -> ChannelStatus:
    """Classify a channel that never changed in training. At another value, an input has failed."""
    if isnan(value):
        return ChannelStatus(Health.MISSING)
    if abs(value - channel.value) <= _FLAT_TOLERANCE * abs(channel.value) + 1e-9:
        return HEALTHY
    return ChannelStatus(Health.OUT_OF_RANGE, channel.is_input)
