"""Checking a table's time column, and mending what rounding did to it."""

import logging
from collections.abc import Iterable

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.table import Table

MIN_RATE, MAX_RATE = 0.9, 20_000.0
MAX_SPAN = 9e9  # s; stamps must fit 64 bits of nanoseconds
_SPREADSHEET_DAYS = 36_526, 73_051  # the years 2000 and 2100
_COUNTER_PERIODS = (2**32 / 1e3, 2**32 / 1e6, 2**16 / 1e3)
"""Seconds after which a board's millis(), its micros() and a 16-bit millis() start again."""

_log = logging.getLogger(__name__)


def rising_time(time: Array, table: Table) -> Array:
    """Times that never fall. An empty one between two others is placed evenly."""
    known = np.isfinite(time)
    if not (known[0] and known[-1]):
        row = len(time) - 1 if known[0] else 0
        raise SoftSenseError(f"{table.place(row)}: no time; fill it in or remove the row")
    if not known.all():
        _log.warning("%s: placed %d rows without a time evenly", table.source, (~known).sum())
        rows = np.arange(len(time))
        time = np.interp(rows, rows[known], time[known])
    time = _unwrapped(time, table)
    if (falls := np.diff(time) < 0).any():
        row = int(falls.argmax()) + 1
        raise SoftSenseError(
            f"{table.place(row)}: time runs backwards, from {time[row - 1]:.12g} to "
            f"{time[row]:.12g} s; split the file there if the clock restarted, or sort the rows"
        )
    return time


def _unwrapped(time: Array, table: Table) -> Array:
    """Count on where a board's counter overflowed."""
    intervals = np.diff(time)
    if not (intervals < 0).any():
        return time
    usual = np.median(np.abs(intervals))
    for period in _COUNTER_PERIODS:
        wraps = (intervals + period >= 0) & (intervals + period <= 10 * usual) & (intervals < 0)
        if wraps.any() and 100 * usual < period:
            place = table.place(int(wraps.argmax()) + 1)
            _log.warning("%s: the clock's counter overflows, and time counts on from there", place)
            return np.asarray(time + period * np.cumsum(np.r_[False, wraps]))
    return time


def paced_time(time: Array, sensors: Iterable[Array], source: str, min_rate: float) -> Array:
    """Rising times at a plausible rate, with the rows of a coarse clock spread out."""
    if len(time) < 2:
        return time
    repeated = np.diff(time) == 0
    # Doubled rows repeat their readings too. A coarse clock stamps new readings alike.
    if any(np.mean(repeated & (np.abs(np.diff(values)) > 0)) > 0.1 for values in sensors):
        time = _spread_repeats(time)
    _check_rate(time, source, min_rate)
    return time


def _spread_repeats(time: Array) -> Array:
    """Space rows evenly between the ticks of a clock that is coarser than they are."""
    starts = np.flatnonzero(np.diff(time, prepend=-np.inf))
    if len(starts) < 2:
        return time
    counts = np.diff(starts, append=len(time))
    tick = np.median(np.diff(time[starts]))
    room = np.minimum(np.diff(time[starts], append=np.inf), tick)
    intervals = room / counts
    # The first and last ticks are only partly recorded, so they take their neighbours' pace.
    intervals[[0, -1]] = np.minimum(intervals[[0, -1]], np.median(intervals))
    origins = time[starts].copy()
    origins[0] += room[0] - counts[0] * intervals[0]
    within = np.arange(len(time)) - np.repeat(starts, counts)
    return np.asarray(np.repeat(origins, counts) + within * np.repeat(intervals, counts))


def _check_rate(time: Array, source: str, min_rate: float) -> None:
    intervals = np.diff(time)
    if not intervals.any():
        raise SoftSenseError(f"{source}: time never advances; export it with more digits")
    usual = float(np.median(intervals[intervals > 0]))
    if not 1 / MAX_RATE <= usual <= 1 / min_rate or time[-1] - time[0] > MAX_SPAN:
        cure = "end the time column's name in its true unit, such as time_ms"
        if usual < 1 / MAX_RATE and _SPREADSHEET_DAYS[0] < time[0] < _SPREADSHEET_DAYS[1]:
            cure += ". If these are a spreadsheet's days, format them as dates with seconds"
        raise SoftSenseError(
            f"{source}: rows are {usual:.3g} s apart and span {time[-1] - time[0]:.3g} s, which no "
            f"recording does; {cure}"
        )
