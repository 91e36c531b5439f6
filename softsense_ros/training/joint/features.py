"""What a readout sees of each sample: the readings, and their recent past."""

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor, nn

from softsense_ros.training.export import with_constant

LAGS = 0.2, 0.5, 1.2, 3.0, 9.0  # s
_LEAST_WEIGHT = 1e-4


class Features(nn.Module):
    """Takes the readout's port, which `methods.joint` describes.

    A lag is an exponentially weighted mean of the readings that were not missing. A reading and
    its lags are 0 while it is missing.
    """

    def __init__(self, inputs: int, sensors: int, rate: float) -> None:
        super().__init__()
        self.channels = count = inputs + sensors
        self.told = 2 * count + 2 * sensors
        self.lagged = len(LAGS) * count
        self.size = self.lagged + self.told
        self.seconds = torch.tensor([*np.repeat(LAGS, count), *np.zeros(self.told)])
        """For each feature, how far back it looks."""
        self.fading = np.exp(-1 / (rate * np.array(LAGS)))
        self.kept = torch.tensor(self.fading).float().repeat_interleave(count).repeat(2)
        # One product gives all the terms, since here an operation costs more than its arithmetic.
        unit, fresh = torch.eye(self.told), 1 - self.kept[: self.lagged]
        values, missing = (
            unit[:, start : start + count].repeat(1, len(LAGS)) for start in (0, count)
        )
        self.slopes = torch.cat([fresh * values, -fresh * missing, -missing], 1)
        self.zeros = torch.cat([0 * fresh, fresh * (1 + _LEAST_WEIGHT), torch.ones(self.lagged)])

    def forward(self, readings: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
        """One sample's (1, told) readings to its features and a 1, and the next memory."""
        terms = torch.addmm(self.zeros, readings, self.slopes)
        fresh, present = terms.split_with_sizes([2 * self.lagged, self.lagged], -1)
        sums = torch.addcmul(fresh, self.kept, sums)
        total, weight = sums.split_with_sizes([self.lagged] * 2, -1)
        return with_constant(present * total / weight, readings), sums

    def throughout(self, readings: Tensor) -> Tensor:
        """The features of (time, batch, told) readings."""
        values, missing = np.split(readings[..., : 2 * self.channels].numpy(), 2, -1)
        drive, lags = np.stack([values, 1 + _LEAST_WEIGHT - missing]), []
        for kept in self.fading:
            total, weight = lfilter(
                np.ones(1, np.float32), np.array([1, -kept], np.float32), drive, 1
            )
            lags.append((1 - missing) * total / weight)
        return torch.from_numpy(np.concatenate([*lags, readings.numpy()], -1))
