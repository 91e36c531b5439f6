"""A bounded, even share of the training data, so that a fit's time does not grow with it."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from softsense_ros.core.channels import ANGLE
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import truth_table


def excerpts(
    pieces: Sequence[Recording], length: int, rows: int, output: str = ANGLE
) -> list[Recording]:
    """About `rows` rows, in stretches of at most `length` that have some truth of `output`."""
    stretches = [
        piece[indices[0] : indices[-1] + 1]
        for piece in pieces
        for indices in np.array_split(np.arange(len(piece)), ceil(len(piece) / length))
    ]
    stretches = [s for s in stretches if np.isfinite(truth_table(s, [output])).any()]
    count = min(ceil(len(stretches) * rows / sum(map(len, stretches))), len(stretches))
    return [stretches[int((index + 0.5) * len(stretches) / count)] for index in range(count)]
