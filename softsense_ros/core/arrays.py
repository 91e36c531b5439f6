"""The array type of every annotation, and small operations on columns of samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def finite(values: Array) -> Array:
    """Only the finite values."""
    return np.asarray(values[np.isfinite(values)])


def held(values: Array) -> Array:
    """Each row that is not all finite, replaced by the last one that was, if any."""
    whole = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    return np.asarray(values[np.maximum.accumulate(np.where(whole, np.arange(len(values)), 0))])


def bridged(table: Array) -> Array:
    """Each column with its gaps interpolated; zero where it has no value at all."""
    rows, filled = np.arange(len(table)), np.zeros_like(table)
    for index, column in enumerate(table.T):
        if (seen := np.isfinite(column)).any():
            filled[:, index] = np.interp(rows, rows[seen], column[seen])
    return filled


def trailing(values: Array, seconds: float, rate: float) -> Array:
    """Evenly sampled values through a first-order lag that starts at rest."""
    from scipy.signal import lfilter  # slow to import, and most runs never need it

    kept = np.exp(-1 / (seconds * rate))
    return np.asarray(lfilter([1 - kept], [1, -kept], values - values[0], axis=0) + values[0])
