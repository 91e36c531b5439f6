"""Channels that each have their own stamps, as the rows of one recording."""

import logging
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import merge
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.recordings.names import is_truth, standard_kind
from softsense_ros.recordings.recording import Recording
from softsense_ros.streams.interpolation import GAP_INTERVALS, onto, usual_interval
from softsense_ros.streams.pairing import Pairer, Row
from softsense_ros.streams.resampling import RESTART_GAP

_BATCH = 10_000

_log = logging.getLogger(__name__)


class Series(NamedTuple):
    """Stamped values, in the order of their arrival."""

    received: Array
    """Nanoseconds."""
    stamps: Array
    """Nanoseconds: a message's header's, or the receive time where there is none."""
    values: Array
    """(readings,) or (readings, numbers)."""
    frame: str = ""

    def in_order(self) -> tuple[Array, Array]:
        """Strictly rising seconds, and their values."""
        if (self.stamps[1:] > self.stamps[:-1]).all():
            return self.stamps / SECOND, self.values
        stamps, rows = np.unique(self.stamps, return_index=True)
        return stamps / SECOND, self.values[rows]


def on_shared_rows(channels: Mapping[str, Series], source: str) -> Recording:
    """Sensors and inputs are paired as in the estimator node. Truth is put on their rows."""
    measured = [name for name in channels if not is_truth(name)] or list(channels)
    measured.sort(key=lambda name: len(channels[name].stamps))
    flexes = [name for name in measured if standard_kind(name) == "flex"]
    # Without a flex sensor, a channel of middling rate is least likely to be a command or a truth.
    lead = flexes[-1] if flexes else measured[len(measured) // 2]
    names = [*(name for name in measured if name != lead), lead]
    stamps, table = _paired({name: channels[name] for name in names}, source)
    time, paired = stamps / SECOND, dict(zip(names, table.T, strict=True))
    values = {
        name: paired[name] if name in paired else onto(time, *series.in_order())
        for name, series in channels.items()
    }
    return Recording(time, values, source)


def _paired(channels: Mapping[str, Series], source: str) -> tuple[Array, Array]:
    first, *others = channels.values()
    intervals = np.diff(first.stamps)
    steady = ((intervals > 0) & (intervals <= RESTART_GAP)).all()
    if steady and all(np.array_equal(series.stamps, first.stamps) for series in others):
        return first.stamps, np.column_stack([series.values for series in channels.values()])
    pairer = Pairer(list(channels))
    stamps, values = array("q"), array("d")
    for row in _rows(pairer, channels):
        if stamps and row.stamp <= stamps[-1]:
            raise SoftSenseError(
                f"{source}: time runs backwards, from {stamps[-1] / SECOND:.3f} to "
                f"{row.stamp / SECOND:.3f} s; split the recording there"
            )
        stamps.append(row.stamp)
        values.extend(row.readings)
    table = np.frombuffer(values).reshape(-1, len(channels))
    with_values = sum(np.isfinite(series.values).any() for series in channels.values())
    if not stamps or (with_values > 1 and np.isfinite(table).sum(axis=1).max() < 2):
        raise SoftSenseError(
            f"{source}: {' and '.join(list(channels)[-2:])} share no time; record them together"
        )
    if pairer.dropped:
        _log.warning(
            "%s: dropped %d readings with a late, doubled or wild stamp", source, pairer.dropped
        )
    return np.frombuffer(stamps, np.int64), table


def _rows(pairer: Pairer, channels: Mapping[str, Series]) -> Iterator[Row]:
    for _, name, stamp, value in merge(*map(_arrivals, channels.items())):
        yield from pairer.add(name, stamp, value)
    yield from pairer.flush()


def _arrivals(channel: tuple[str, Series]) -> Iterator[tuple[int, str, int, float]]:
    name, series = channel
    for start in range(0, len(series.stamps), _BATCH):
        columns = (column[start : start + _BATCH].tolist() for column in series[:3])
        for received, stamp, value in zip(*columns, strict=True):
            yield received, name, stamp, value


def is_sparse(recording: Recording) -> bool:
    """Whether channels take turns in the rows, as in an export with one row for each message."""
    known = [np.isfinite(values) for values in recording.channels.values()]
    fullest = max(known, key=np.count_nonzero, default=np.zeros(0, bool))
    if fullest.all() or fullest.sum() < 3:
        return False
    time = recording.time[fullest]
    around = np.diff(time)[np.clip(np.searchsorted(time, recording.time) - 1, 0, len(time) - 2)]
    inside = (time[0] <= recording.time) & (recording.time <= time[-1])
    between = inside & ~fullest & (around <= GAP_INTERVALS * usual_interval(time))
    return any(2 * np.count_nonzero(rows & between) > rows.sum() > 2 for rows in known)


def joined_rows(recording: Recording) -> Recording:
    """Sparse rows made whole. Each is replaced by the nearest paired row, so that none is lost."""
    start = recording.time[0]
    stamps = np.rint((recording.time - start) * SECOND).astype(np.int64)
    channels = {}
    for name, values in recording.channels.items():
        if (known := np.isfinite(values)).any():
            channels[name] = Series(stamps[known], stamps[known], values[known])
    whole = on_shared_rows(channels, recording.source)
    places = np.interp(stamps / SECOND, whole.time, np.arange(len(whole)))
    nearest: Array = np.rint(places).astype(int)
    whole = whole[nearest]
    return replace(
        whole, time=start + whole.time, channels={**recording.channels, **whole.channels}
    )
