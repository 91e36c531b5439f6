"""A dataset's standardised readings as one table, with what is known of each channel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from softsense_ros.core.arrays import Array, bridged, trailing
from softsense_ros.health.noise import NoiseMeter
from softsense_ros.training.dataset import Dataset, joined, truth_table
from softsense_ros.training.free_bending import free_rows

FOLDS = 4
ADDED_NOISE = 0.04, 1.3
"""The least and the most noise that training adds to a sensor, in its deviations."""
_WANDER_TIME = 30.0  # s
_MOST_REGRESSORS = 12


@dataclass(frozen=True)
class Readings:
    """All values are in each channel's standard deviations. Inputs come before sensors."""

    pieces: list[Array]
    """(rows, channels) for each unbroken piece, with its gaps bridged."""
    missing: Tensor
    """(rows, channels) over all the pieces, end to end."""
    free: Tensor
    """(rows,) whether the robot touches nothing, as far as the truth shows."""
    rate: float
    inputs: int
    exact: int
    """How many of the first inputs are known, not measured: gravity."""
    jitter: Tensor
    rest: Tensor
    span: Tensor
    wander: Tensor
    """How far each sensor drifted by itself in training, as far as the truth shows."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Those of the training pieces."""
        manifest, tables = data.manifest, [data.readings(piece) for piece in data.train]
        signals, pieces = manifest.channels.values(), list(map(bridged, tables))
        truth = joined(data.train, lambda piece: truth_table(piece, list(manifest.outputs)))
        inputs = len(manifest.inputs)
        wander = _wander(np.concatenate(pieces), inputs, bridged(truth), manifest.sample_rate)
        return cls(
            pieces,
            torch.from_numpy(np.isnan(np.concatenate(tables))),
            torch.from_numpy(joined(data.train, lambda p: free_rows(p, manifest.sample_rate))),
            manifest.sample_rate,
            inputs,
            2 * manifest.takes_gravity,
            torch.tensor([NoiseMeter(s.jitter, s.std).floor / s.std for s in signals]),
            torch.tensor([(s.rest - s.mean) / s.std for s in signals]),
            torch.tensor([s.span / s.std for s in signals]),
            torch.tensor(wander).float(),
        )

    @property
    def table(self) -> Tensor:
        """(rows, channels), end to end."""
        return torch.tensor(np.concatenate(self.pieces)).float()

    @property
    def seconds(self) -> float:
        """How much data there is."""
        return len(self.missing) / self.rate

    @property
    def channels(self) -> int:
        """How many inputs and sensors there are."""
        return len(self.rest)

    @property
    def sensors(self) -> int:
        """How many sensors there are."""
        return self.channels - self.inputs

    @property
    def failing_share(self) -> float:
        """How many of the sensors fail together in training."""
        return max(1 / max(self.sensors, 1), 0.35)

    @property
    def is_sensor(self) -> Tensor:
        """(channels,) 1 or 0."""
        return (torch.arange(self.channels) >= self.inputs).float()

    @property
    def folds(self) -> Tensor:
        """Each row's fold. A fold is two long stretches, so it differs as another day might."""
        rows = len(self.missing)
        return torch.arange(rows) * 2 * FOLDS // rows % FOLDS

    def draw_rows(self, count: int) -> Tensor:
        """(FOLDS, count) random rows, each fold's from outside that fold."""
        rows = len(self.missing)
        stretch = torch.arange(FOLDS)[:, None] + torch.randint(1, FOLDS, (FOLDS, count))
        stretch = stretch % FOLDS + FOLDS * torch.randint(2, (FOLDS, count))
        places = (stretch + torch.rand(FOLDS, count)) * (rows / (2 * FOLDS))
        return places.long().clamp(max=rows - 1)


def _wander(table: Array, inputs: int, truth: Array, rate: float) -> Array:
    """The slow part of each sensor that the inputs and the true outputs do not explain."""
    causes = np.column_stack([truth, table[:, :inputs]])
    causes = (causes - causes.mean(axis=0)) / (causes.std(axis=0) + 1e-12)
    causes = np.linalg.svd(causes, full_matrices=False)[0][:, :_MOST_REGRESSORS] * len(table) ** 0.5
    lags = [trailing(causes, seconds, rate) for seconds in (1.0, 5.0)]
    terms = np.column_stack([np.ones(len(table)), causes, causes**2, abs(causes), *lags])
    left = table - terms @ np.linalg.lstsq(terms, table, rcond=1e-4)[0]
    wander = uniform_filter1d(left, round(_WANDER_TIME * rate), axis=0).std(axis=0)
    wander[:inputs] = 0
    return np.asarray(wander)
