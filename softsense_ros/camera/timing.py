"""The time base of footage and of tracks."""

import logging
from pathlib import Path

import numpy as np

from softsense_ros.core.arrays import Array

MIN_GAP_PERIODS = 2.5  # a variable frame rate may halve in dim light
RATE_HINT = (
    "give the frames per second as --rate of `softsense track`, or in a --map as "
    "`video: {rate: 30}`"
)


def rescale_times(times: Array, rate: float) -> Array:
    """Return seconds from the first of increasing `times`, at one frame period per 1 / `rate` s.

    `times` may be in any unit. The gap of a skipped frame is preserved.
    """
    if len(times) < 2:
        return np.zeros(len(times))
    intervals = np.diff(times)
    median = np.quantile(intervals, 0.5, method="lower")
    # The mean removes the rounding of the timestamps, which the median keeps.
    period = intervals[np.abs(intervals / median - 1) <= 0.5].mean()
    return np.asarray((times - times[0]) / (period * rate))


def report_gap(path: Path, times: Array) -> None:
    """Log the longest gap between frames. An MPEG stream shows a loss of whole frames only so."""
    intervals = np.diff(times)
    if len(intervals) and intervals.max() > MIN_GAP_PERIODS * np.median(intervals):
        logging.getLogger(__name__).warning(
            f"{path}: no frames for {intervals.max():.2f} s after {times[intervals.argmax()]:.1f} "
            "s; the camera dropped them, or the file is damaged"
        )
