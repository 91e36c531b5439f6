"""A device's counters and clock, as seen from the host."""

import math
from collections.abc import Sequence

DRIFT = 0.01  # how much slower than the host's a device's clock may run; resonators are 0.5 % off
MAX_LAG = 0.25  # s; a longer lag that lasts is a change of the clock, not a backlog
LASTING = 1.0  # s
MAX_REORDER = 100  # messages; a counter that falls further back has restarted


class DeviceClock:
    """Maps a device's time to the host's, free of the jitter and backlog of the link.

    The message that arrives soonest after it was stamped gives the offset between the clocks.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._newest = -math.inf
        self._lagging_since = math.inf

    def observe(self, device_time: float, arrival: float) -> None:
        """Learn from one message. Of several that arrive together, give the last."""
        offset = arrival - device_time
        if offset - self._offset > MAX_LAG:
            self._lagging_since = min(self._lagging_since, arrival)
        else:
            self._lagging_since = math.inf
        if device_time < self._newest or arrival - self._lagging_since > LASTING:
            self._offset = offset
        else:
            self._offset = min(offset, self._offset + DRIFT * (device_time - self._newest))
        self._newest = device_time

    def host_time(self, device_time: float) -> float:
        """When the device's clock showed `device_time`, on the clock of the arrivals."""
        return device_time + self._offset


class Counter:
    """Follows a counter that wraps, such as a sequence number or a microsecond clock."""

    def __init__(self, bits: int, max_reorder: int = MAX_REORDER) -> None:
        self._half = 1 << (bits - 1)
        self._max_reorder = max_reorder
        self._last: int | None = None

    def distance(self, value: int) -> int:
        """How far `value` is ahead of the newest, the short way round. The first is 1 ahead."""
        if self._last is None:
            return 1
        return (value - self._last + self._half) % (2 * self._half) - self._half

    def step(self, value: int) -> int:
        """Move on, and say how far: 0 for a late or doubled value, and 1 after a restart."""
        distance = self.distance(value)
        if -self._max_reorder <= distance <= 0:
            return 0
        self._last = value
        return max(distance, 1)


class BoardClock:
    """A serial board's 32-bit count of ticks of `tick` seconds. A step back is a restart."""

    def __init__(self, tick: float) -> None:
        self._tick, self._ticks = tick, Counter(32, max_reorder=0)
        self._time, self._clock = 0.0, DeviceClock()

    def host_times(self, counts: Sequence[int], arrival: float) -> list[float]:
        """When the board showed each of some counts that arrived together."""
        times = []
        for count in counts:
            self._time += self._ticks.step(count) * self._tick
            times.append(self._time)
        self._clock.observe(self._time, arrival)
        return [self._clock.host_time(time) for time in times]
