"""A whole recording at a model's rate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, repeat
from math import nan
from typing import NamedTuple, Self

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.recordings.recording import Recording
from softsense_ros.streams.interpolation import GAP_INTERVALS, blend, window_means
from softsense_ros.streams.resampling import Beat, Sample

_BATCH = 2000  # samples that exist as Python objects at one time


class Steps(NamedTuple):
    """A recording's samples as arrays, with one entry for each. `Sample` explains the fields."""

    row: Array
    """The row that completed the sample."""
    stamp: Array
    """Nanoseconds from the first row."""
    missed: Array
    restart: Array
    rows: Array
    readings: Array
    """(samples, channels)."""

    @classmethod
    def of(cls, recording: Recording, rate: float, names: Sequence[str]) -> Self:
        """The samples that a live `Resampler` gives for these channels."""
        stamps = np.rint((recording.time - recording.time[:1]) * SECOND).astype(np.int64)
        rising = np.flatnonzero(np.diff(np.maximum.accumulate(stamps), prepend=-1))
        stamps = stamps[rising]
        steps = chain.from_iterable(Beat(rate).steps(stamps.data))
        row, stamp, missed, restart, rows = np.fromiter(steps, np.int64).reshape(-1, 5).T
        between = rows == 0
        before = row[between] - 1
        share = (stamp[between] - stamps[before]) / (stamps[before + 1] - stamps[before])
        readings = np.empty((len(row), len(names)))
        for index, name in enumerate(names):
            values = recording[name][rising]
            values = np.where(np.isfinite(values), values, nan)
            readings[:, index] = window_means(values, row + 1 - np.maximum(rows, 1), row + 1)
            readings[between, index] = blend(values, before, share)
        return cls(rising[row], stamp, missed, restart.astype(bool), rows, readings)

    def part(self, start: int, stop: int) -> Self:
        """The samples from `start` up to `stop`."""
        return type(self)(*(field[start:stop] for field in self))


def samples(
    recording: Recording, rate: float, names: Sequence[str]
) -> Iterator[tuple[int, Sample]]:
    """Each sample of the named channels, with the row that completed it.

    Stamps count from the first row.
    """
    steps = Steps.of(recording, rate, names)
    batches = (steps.part(start, start + _BATCH) for start in range(0, len(steps.row), _BATCH))
    return chain.from_iterable(map(_as_samples, batches))


def _as_samples(steps: Steps) -> Iterator[tuple[int, Sample]]:
    row, stamp, missed, restart, rows = (field.tolist() for field in steps[:-1])
    readings = zip(*steps.readings.T.tolist(), strict=True)
    fields = zip(stamp, readings, missed, restart, repeat(None), rows)
    # A named tuple's own constructor is three times slower.
    return zip(row, map(tuple.__new__, repeat(Sample), fields), strict=True)


def sample_rate(recording: Recording) -> float:
    """The rows per second, gaps apart, to three digits or a whole number within half a percent."""
    intervals = np.diff(recording.time)
    intervals = intervals[intervals > 0]
    if not len(intervals):
        raise SoftSenseError(f"{recording.source}: too little data; it needs two times at least")
    steady = intervals[intervals <= GAP_INTERVALS * np.percentile(intervals, 75, method="lower")]
    rate = 1 / float(steady.mean())
    return float(round(rate)) if abs(round(rate) - rate) < 0.005 * rate else float(f"{rate:.3g}")


def resample(recording: Recording, rate: float) -> list[Recording]:
    """The pieces between long gaps, each with one row a step. A short gap is rows of NaN."""
    steps = Steps.of(recording, rate, list(recording.channels))
    edges = [*np.flatnonzero(steps.restart), len(steps.row)]
    return [_piece(recording, steps.part(start, stop)) for start, stop in pairwise(edges)]


def _piece(recording: Recording, steps: Steps) -> Recording:
    places = np.cumsum(steps.missed + 1) - 1
    between = recording.time[0] + steps.stamp / SECOND
    time = np.where(steps.rows == 0, between, recording.time[steps.row])
    filled = np.full((len(recording.channels), places[-1] + 1), nan)
    filled[:, places] = steps.readings.T
    return replace(
        recording,
        time=np.interp(np.arange(places[-1] + 1), places, time),
        channels=dict(zip(recording.channels, filled, strict=True)),
    )
