"""Checks that (frames, dots) pixels are ordered from the base to the tip."""

import numpy as np

from softsense_ros.core.arrays import Array

MIN_TIP_TRAVEL = 0.02  # standard deviation, as a fraction of the finger's length
MAX_BASE_TRAVEL = 0.3  # fraction of the tip's


def find_reversal(shapes: Array) -> int | None:
    """Return the index of a dot at which the line turns by over 90° in every frame, or None."""
    links = np.diff(shapes)
    is_reversed = ((links[:, 1:] * links[:, :-1].conj()).real < 0).all(axis=0)
    return int(is_reversed.argmax()) + 1 if is_reversed.any() else None


def is_tip_first(shapes: Array) -> bool:
    """Return whether the first dot moves as a tip does, while the last is stationary."""
    first_travel, last_travel = shapes[:, [0, -1]].std(axis=0)
    length = np.median(np.abs(np.diff(shapes)).sum(axis=1))
    return bool(
        first_travel > MIN_TIP_TRAVEL * length and last_travel < MAX_BASE_TRAVEL * first_travel
    )
