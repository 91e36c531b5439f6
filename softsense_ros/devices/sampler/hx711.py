"""Validates an HX711's readings, and stamps each with the time of the load that it measured."""

import math
from collections import deque
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

from softsense_ros.devices.sampler.lines import HX711_MIDDLE
from softsense_ros.devices.sampler.settings import BarLoadCell

SLOW_PERIOD, FAST_PERIOD = 1 / 10, 1 / 80  # s; its RATE pin selects one
# Its data sheet gives a settling time of four periods. A symmetric filter delays by half of that.
DELAY_PERIODS = 2
RATE_WINDOW = 8  # conversions
STUCK_TIMEOUT = 1.0  # s; raw counts have tens of counts of noise, so they never repeat this long
MIN_RAW_COUNTS_PER_N = 1000  # a coarser number is scaled by the sketch, and may be constant
MIN_SPIKE = 0.02  # N
UNCALIBRATED_MIN_SPIKE = 2000  # counts
NOISE_WINDOW, NOISE_FACTOR, SLOPE_FACTOR = 16, 8, 3
CONFIRMING_CHANGES = 2  # that must follow a jump before it is classified
CONFIRMATION_TIMEOUT = 0.35  # s; for a scaled number, which need not change again
RETURN_FRACTION = 0.25  # of a jump; a later reading this near to the baseline makes it a spike


class LoadReading(NamedTuple):
    """One conversion."""

    time: float
    value: float
    """In counts, or NaN if the converter is saturated or stuck."""


class Hx711Filter:
    """Drops bit errors, which the chip's protocol has no checksum for.

    The chip spreads a change of load over four conversions. A jump that returns to the baseline
    within two is therefore no load. Only a jump waits for those two; other readings pass at once.
    """

    def __init__(self, cell: BarLoadCell, start_time: float) -> None:
        self.arrival_time = start_time
        """Of the newest reading."""
        self.count = 0.0
        """The newest reading, unfiltered. NaN if saturated."""
        self.is_stuck = False
        self.spike_count, self.spike_time = 0, -math.inf
        self._delay, self._period = cell.delay_s, SLOW_PERIOD
        # A plain line repeats the last conversion until there is a new one.
        self._is_polled = cell.channel != "hx711"
        counts_per_n = abs(cell.counts_per_n or 0)
        self._is_raw = not self._is_polled or counts_per_n >= MIN_RAW_COUNTS_PER_N
        self._min_spike = MIN_SPIKE * counts_per_n or UNCALIBRATED_MIN_SPIKE
        self._change_times = deque[float](maxlen=RATE_WINDOW + 1)
        self._steps = deque([0.0, 0.0], maxlen=NOISE_WINDOW)
        self._pending = deque[LoadReading]()
        self._baseline: float | None = None
        self._queued_time = -math.inf

    def update(self, time: float, count: float) -> list[LoadReading]:
        """Add the count that arrived at `time`, and return the readings that are now validated."""
        is_repeat = bool(self._change_times) and count == self.count
        self.arrival_time = time
        if not abs(count + 0.5) < HX711_MIDDLE - 1:  # either end of its 24 bits
            self.count, self.is_stuck = math.nan, False
            return self._invalidate(time)
        self.count = count
        if not is_repeat:
            self._note_change(time)
        self.is_stuck = self._is_raw and time - self._change_times[-1] > STUCK_TIMEOUT
        if self.is_stuck:
            return self._invalidate(time)
        if not (is_repeat and self._is_polled and time - self._queued_time < 1.2 * self._period):
            self._pending.append(LoadReading(time, count))
            self._queued_time = time
        return self._release(time)

    def _note_change(self, time: float) -> None:
        times = self._change_times
        times.append(time)
        if len(times) > RATE_WINDOW and time - times[0] < RATE_WINDOW * SLOW_PERIOD / 2:
            self._period = FAST_PERIOD

    def _invalidate(self, time: float) -> list[LoadReading]:
        self._pending.clear()
        return [self._stamp(LoadReading(time, math.nan))]

    def _release(self, now: float) -> list[LoadReading]:
        readings = []
        while self._pending:
            first = self._pending[0]
            jump = math.inf if self._baseline is None else abs(first.value - self._baseline)
            if jump > self._get_tolerance():
                later = list(dict.fromkeys(reading.value for reading in self._pending))[1:]
                has_expired = not self._is_raw and now - first.time > CONFIRMATION_TIMEOUT
                if len(later) < CONFIRMING_CHANGES and not has_expired:
                    break
                if self._baseline is None:
                    counts = sorted([first.value, *later[:CONFIRMING_CHANGES]])
                    self._baseline = median_low(counts)
                    self._steps.append(min((b - a for a, b in pairwise(counts)), default=0))
                    continue
                if any(abs(count - self._baseline) < RETURN_FRACTION * jump for count in later):
                    self._pending.popleft()
                    self.spike_count, self.spike_time = self.spike_count + 1, now
                    continue
            self._steps.append(jump)
            self._baseline = first.value
            readings.append(self._stamp(self._pending.popleft()))
        return readings

    def _get_tolerance(self) -> float:
        """Return the largest step that the noise or the current slope explains."""
        noise = NOISE_FACTOR * median(self._steps)
        return max(self._min_spike, noise, SLOPE_FACTOR * self._steps[-1])

    def _stamp(self, reading: LoadReading) -> LoadReading:
        delay = DELAY_PERIODS * self._period if self._delay is None else self._delay
        return reading._replace(time=reading.time - delay)
