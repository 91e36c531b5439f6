"""Replacing the numbers that instruments write in place of a reading."""

import logging

import numpy as np

from softsense_ros.core.arrays import Array

MIN_OVERLOAD = 1e30
"""No reading is this large. SCPI has ±9.9E+37 for an overload and 9.91E+37 for an invalid one."""
_NINES = {sign * (10.0**digits - 1) for digits in range(3, 11) for sign in (1, -1)}
_INTEGER_LIMITS = {limit for n in (15, 23, 31) for limit in (-(2**n), 2**n - 1, 2 ** (n + 1) - 1)}
_ERROR_CODES = _NINES | _INTEGER_LIMITS | {-127, -999.9, -999.25, -9999.9, 1e9, -1e9}
"""Each could also be a reading, so it counts only if it lies far from all the other readings."""
_MIN_DISTANCE = 10  # in ranges of the other readings
_MIN_DISTINCT_READINGS = 5  # fewer may be the levels of a command

_log = logging.getLogger(__name__)


def mask_error_codes(readings: Array, location: str) -> Array:
    """Return `readings` with NaN for each overload or error code, and log those at `location`."""
    if readings.ndim == 2 and readings.shape[1] > 1:
        return np.column_stack([mask_error_codes(column, location) for column in readings.T])
    low, high = (f.reduce(readings, None, float, initial=np.nan) for f in (np.fmin, np.fmax))
    if not (max(-low, high) >= MIN_OVERLOAD or low in _ERROR_CODES or high in _ERROR_CODES):
        return readings
    is_code = np.abs(readings) >= MIN_OVERLOAD
    is_candidate = np.isin(readings, list(_ERROR_CODES))
    others = np.unique(readings[~(is_code | is_candidate | np.isnan(readings))])
    if len(others) >= _MIN_DISTINCT_READINGS:
        margin = _MIN_DISTANCE * (others[-1] - others[0])
        is_code |= is_candidate & (
            (readings < others[0] - margin) | (readings > others[-1] + margin)
        )
    if is_code.any():
        _log.warning(
            "%s: %d readings are an overload or error code such as %g, and count as missing",
            *(location, is_code.sum(), readings[is_code][0]),
        )
    return np.where(is_code, np.nan, readings)
