"""How a channel has moved lately, in features that no offset changes and that a gain scales.

They are the differences of ever slower averages, and how far the extremes of two windows lie from
the present reading. A sensor's extremes are those of a smoothed copy, so that noise adds to them
almost as it does to the others.
"""

from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor, nn

from softsense_ros.core.arrays import Array, trailing
from softsense_ros.core.lags import lag_responses
from softsense_ros.health.evidence import block_length

LAGS = 0.15, 0.4, 1.0, 2.5, 6.0, 15.0  # s
WINDOWS = 4, 12  # blocks
FEATURES = len(LAGS) + 2 * len(WINDOWS)
POINTS = 4  # in each block, at which the features are taken
_JOB_SECONDS = 6.0, 30.0
_SMOOTH = 1 + LAGS.index(1.0)
RAMP_SECONDS = torch.tensor([*np.diff(LAGS, prepend=0), *np.repeat(WINDOWS, 2) * -0.7]).float()
"""Roughly what a drift of 1 a second adds to each feature."""


def motion_of(values: Array, rate: float, inputs: int) -> Array:
    """(rows, channels, FEATURES) for a whole run. A window ends half a block after its row."""
    lagged = [values, *(trailing(values, seconds, rate) for seconds in LAGS)]
    features = [fast - slow for fast, slow in pairwise(lagged)]
    block, smooth = block_length(rate), np.hstack([values[:, :inputs], lagged[_SMOOTH][:, inputs:]])
    for size in block * np.array(WINDOWS):
        window = {"axis": 0, "mode": "nearest", "origin": (size - 1) // 2 - block // 2}
        features += [
            sign * maximum_filter1d(sign * smooth, size, **window) - values for sign in (1, -1)
        ]
    return np.stack(features, -1).astype(np.float32)


def get_looped_motion(values: Array, rate: float, inputs: int) -> Array:
    """As `motion_of`, if each clip of the run were a job that the robot repeats."""
    shortest, longest = (max(round(seconds * rate), 1) for seconds in _JOB_SECONDS)
    smooth, start, parts = trailing(values, 1.0, rate), 0, []
    while start < len(values):
        # It ends nearest to its first state, so that the loop has no jump.
        distances = np.square(smooth[start + shortest : start + longest] - smooth[start]).sum(
            axis=1
        )
        clip = values[start : start + shortest + (int(distances.argmin()) if len(distances) else 0)]
        repeated = np.tile(clip, (2 + longest // len(clip), 1))
        parts.append(motion_of(repeated, rate, inputs)[-len(clip) :])
        start += len(clip)
    return np.concatenate(parts)


def white_noise(rate: float) -> Tensor:
    """(rows, 1 + FEATURES): a long run of noise with a deviation of 1, and its features."""
    noise = torch.randn(20_000, 1)
    return torch.cat([noise, torch.from_numpy(motion_of(noise.numpy(), rate, 0))[:, 0]], 1)[1000:]


class BlockMotion(nn.Module):
    """The same, a block at a time."""

    def __init__(self, rate: float, is_sensor: Tensor) -> None:
        super().__init__()
        block = self.block = block_length(rate)
        signals = np.stack(lag_responses(block, rate, LAGS), -1)
        points = np.ceil(np.arange(1, POINTS + 1) * block / POINTS).astype(int) - 1
        looks = np.concatenate([signals[..., :1], -np.diff(signals)], -1)[:, points]
        response = np.hstack(
            [looks.reshape(len(looks), -1), signals[:, -1, 1:], signals[..., _SMOOTH]]
        )
        self.response = torch.tensor(response).float()
        self.is_sensor = is_sensor[:, None] > 0
        self.signs = torch.tensor([[1.0], [-1.0]])

    def forward(
        self, readings: Tensor, lags: Tensor, extremes: Tensor, fresh: Tensor
    ) -> tuple[Tensor, ...]:
        """From (channels, block) readings: the looks' levels and features, and the next memories.

        The memories are (channels, LAGS) and (channels, 2, the longest window); 0 if `fresh` is 1.
        """
        history = torch.cat([readings, lags + fresh * readings[:, :1]], 1) @ self.response
        sizes = [POINTS * (1 + len(LAGS)), len(LAGS), self.block]
        looks, lags, smooth = history.split_with_sizes(sizes, -1)
        level, bands = looks.reshape(-1, POINTS, 1 + len(LAGS)).split_with_sizes([1, len(LAGS)], -1)
        newest = (smooth.where(self.is_sensor, readings).unsqueeze(1) * self.signs).amax(
            -1, keepdim=True
        )
        extremes = torch.cat([newest, extremes[..., :-1] + fresh * newest], -1)
        peaks = [extremes[..., :size].amax(-1, keepdim=True) * self.signs for size in WINDOWS]
        reach = torch.cat(peaks, 1).transpose(1, 2) - level
        return level, torch.cat([bands, reach], -1), lags, extremes
