"""A signal's values at other times than its own."""

from math import nan

import numpy as np

from softsense_ros.core.arrays import Array

GAP_INTERVALS = 1.6
"""An interval this many times the usual one has lost a sample."""
LONGEST_HOLD = 0.25
"""Seconds for which a link may hold readings back, to hand them over in a burst."""


def usual_interval(time: Array) -> float:
    """The seconds from one reading to the next, or from one burst of readings to the next."""
    intervals = np.diff(time)
    short = np.sort(intervals[intervals <= LONGEST_HOLD])
    elapsed = np.cumsum(short)
    pause = short[np.searchsorted(elapsed, elapsed[-1] / 2)] if len(short) else 0.0
    return float(max(pause, np.median(intervals)))


def window_means(values: Array, starts: Array, stops: Array) -> Array:
    """The mean of the finite rows in each non-empty `starts[i]:stops[i]`."""
    sizes = stops - starts
    if (sizes == 1).all():
        return np.where(np.isfinite(values[starts]), values[starts], nan)
    windows = np.repeat(np.arange(len(starts)), sizes)
    rows = np.arange(len(windows)) + (stops - np.cumsum(sizes))[windows]
    means = np.full((len(starts), *values.shape[1:]), nan)
    for index in np.ndindex(values.shape[1:]):
        column, window = values[:, *index][rows], windows
        if not (finite := np.isfinite(column)).all():
            column, window = column[finite], window[finite]
        counts = np.bincount(window, minlength=len(starts))
        seen = counts > 0
        # Summed about the first value, so that the mean of a stuck reading is exactly that reading.
        first = column[(np.cumsum(counts) - counts)[seen]]
        column = column - np.repeat(first, counts[seen])
        means[seen, *index] = first + np.bincount(window, column, len(starts))[seen] / counts[seen]
    return means


def blend(values: Array, rows: Array, share: Array) -> Array:
    """The values at `share` of the way from each of `rows` to the row after it."""
    share = share.reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray(values[rows] + share * (values[rows + 1] - values[rows]))


def onto(time: Array, signal_time: Array, values: Array) -> Array:
    """Another device's signal at `time`: averaged where faster, NaN in its gaps and outside it."""
    result = np.full((len(time), *values.shape[1:]), nan)
    if len(signal_time) < 2 or len(time) < 2:
        return result
    half, interval = usual_interval(time) / 2, usual_interval(signal_time)
    rows = np.clip(np.searchsorted(signal_time, time) - 1, 0, len(signal_time) - 2)
    width = signal_time[rows + 1] - signal_time[rows]
    share = (time - signal_time[rows]) / width
    near = (share >= 0) & (share <= 1) & (width <= max(GAP_INTERVALS * interval, half))
    result[near] = blend(values, rows[near], share[near])
    nearest = rows + (share > 0.5)
    same = np.abs(signal_time[nearest] - time) < 1e-6
    result[same] = values[nearest[same]]
    if interval < half:
        starts, stops = np.searchsorted(signal_time, [time - half, time + half])
        if (filled := stops > starts).any():
            result[filled] = window_means(values, starts[filled], stops[filled])
    return result
