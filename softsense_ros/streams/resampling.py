"""Rows at any rate to samples at a model's rate, one at a time."""

from collections.abc import Iterable, Sequence
from math import isfinite, nan
from typing import NamedTuple

from softsense_ros.core.estimate import Aids
from softsense_ros.core.units import SECOND
from softsense_ros.streams.interpolation import GAP_INTERVALS

RESTART_GAP = 5 * SECOND
"""After a longer silence, what an estimator knew of the robot is worthless."""
RATE_TOLERANCE = 0.02
"""The beat follows an input whose clock is off by up to this share."""
_REACH = 0.47  # of an interval; just under a half, so that round rates never tie


class Sample(NamedTuple):
    """What an estimator takes in one step. NaN is a missing value."""

    stamp: int
    """Nanoseconds."""
    readings: tuple[float, ...]
    """One for each measured channel."""
    missed: int = 0
    """How many steps a gap has swallowed since the sample before."""
    restart: bool = False
    """Whether this sample has no usable past: the first, or the first after a break in time."""
    aids: Aids | None = None
    rows: int = 1
    """How many rows it is the mean of; 0 if it lies between two."""


Step = tuple[int, int, int, bool, int]
"""The row that completes a sample, and the sample's `stamp`, `missed`, `restart` and `rows`."""


class Beat:
    """Keeps the model's beat, and places a step on the row that is nearest to each beat.

    It sees only stamps, so that a live stream and a whole file get their steps from the same code.
    """

    def __init__(self, rate: float) -> None:
        self._period = round(SECOND / rate)
        self._state: tuple[int | None, int, float, int, int] = None, 0, 0.0, 0, 0

    def steps(self, stamps: Iterable[int]) -> list[Step]:
        """The steps that these further, rising stamps complete. Rows count from 0 in each call."""
        # This loop sets the pace on a long file, so its usual path calls no min or max.
        last, due, usual, missed, rows = self._state
        period, steps = self._period, list[Step]()
        half, slack, reach = period // 2, round(RATE_TOLERANCE * period), _REACH * period
        for row, stamp in enumerate(stamps):
            if last is None or (interval := stamp - last) > RESTART_GAP:
                steps.append((row, stamp, 0, True, 1))
                last, due, usual, missed, rows = stamp, stamp + period, 0.0, 0, 0
                continue
            last = stamp
            while (early := due - stamp) < -half:  # this beat fell between two rows
                if interval <= GAP_INTERVALS * usual:
                    steps.append((row, due, missed, False, 0))
                    missed = 0
                else:
                    missed += 1
                due, rows = due + period, 0
            if not usual:
                usual = min(interval, SECOND)
            elif interval <= period or interval <= 2 * usual:
                usual += 0.1 * (interval - usual)
            else:  # capped, so that a gap does not pass for a change of rate
                usual += 0.1 * (max(2 * usual, period) - usual)
            rows += 1
            if early <= 0 or (early <= reach and early <= _REACH * usual):
                steps.append((row, stamp, missed, False, rows))
                due += period - (slack if early > slack else -slack if early < -slack else early)
                missed = rows = 0
        self._state = last, due, usual, missed, rows
        return steps


class Resampler:
    """Gives a sample at each step of the model's beat.

    A sample is the mean of the rows since the last one, so data at the model's rate passes
    through unchanged. Steps between the rows of a steadily slower input are interpolated.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.reset()

    def reset(self) -> None:
        """Forget every row."""
        self._beat = Beat(self._rate)
        self._stamp = 0
        self._rows: list[Sequence[float]] = []

    def add(self, stamp: int, readings: Sequence[float]) -> list[Sample]:
        """Take one row. A stamp that does not advance is ignored."""
        rows, before = self._rows, self._stamp
        if rows and stamp <= before:
            return []
        rows.append(readings)
        self._stamp, samples = stamp, []
        for _, at, missed, restart, count in self._beat.steps((stamp,)):
            if count:
                means = _means(rows[-count:])
                del rows[:-1]
            else:
                share = (at - before) / (stamp - before)
                means = _means([[a + share * (b - a) for a, b in zip(*rows[-2:], strict=True)]])
            samples.append(Sample(at, means, missed, restart, None, count))
        return samples


def _means(rows: list[Sequence[float]]) -> tuple[float, ...]:
    if len(rows) == 1 and isfinite(sum(rows[0])):
        return tuple(rows[0])
    return tuple(map(finite_mean, zip(*rows, strict=True)))


def finite_mean(values: Sequence[float]) -> float:
    """The mean of the finite values, or NaN. It equals that of `window_means` to the last bit."""
    first, total, count = nan, 0.0, 0
    for value in filter(isfinite, values):
        if not count:
            first = value
        total += value - first
        count += 1
    return first + total / count if count else nan
