"""A dataset as the standardised tensors that the published method's networks learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softsense_ros.core.arrays import Array, bridged
from softsense_ros.core.channels import ANGLE
from softsense_ros.methods.scaling import NetworkSettings, state_and_force_sizes
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.batches import Windows
from softsense_ros.training.dataset import Dataset, joined, truth_table

WINDOW_SECONDS = 10.0
WINDOW_ROWS = 50, 200  # the least and the most, whatever the rate
BATCH_ROWS = 1600
ANGLE_WEIGHT = 3.0
_LEAST_PART_STD = 0.01  # of its output's deviation, so that a rigid segment has a scale


class Signals(NamedTuple):
    """(batch, time, columns) tensors. NaN is a missing value."""

    inputs: Tensor
    sensors: Tensor
    state: Tensor
    force: Tensor
    filled_state: Tensor
    """The state with its gaps interpolated, to serve as an input."""


class Tables:
    """Random training batches, and all of the validation data as one batch."""

    def __init__(self, data: Dataset, cell: str) -> None:
        self.manifest, self._data = data.manifest, data
        manifest, members = data.manifest, data.manifest.layout.members
        self._state_size, self._force_size = state_and_force_sizes(manifest)
        self._names = manifest.layout.names[: members.shape[1]]
        truth = joined(data.train, lambda piece: truth_table(piece, self._names))
        totals = np.array([output.std for output in manifest.outputs.values()])
        stds = np.maximum(np.nanstd(truth, axis=0), _LEAST_PART_STD * totals @ members)
        self.settings = NetworkSettings.model_validate(
            {"cell": cell, "means": np.nanmean(truth, axis=0).tolist(), "stds": stds.tolist()}
        )
        self.shares = torch.tensor(stds[members[0] > 0] / totals[0], dtype=torch.float32)
        """What a unit of each standardised part adds to the standardised first output."""
        self.sum_weight = ANGLE_WEIGHT if ANGLE in manifest.layout.outputs[:1] else 0.1
        """The weight of that output's error in the loss. Its parts together weigh 1."""
        self._train = [self._table(piece) for piece in data.train]
        self.validation = self._signals(_padded([self._table(piece) for piece in data.validation]))

    def batches(self, seed: int, count: int) -> Iterator[Signals]:
        """Endless random windows, `count` batches at a time."""
        length = int(np.clip(WINDOW_SECONDS * self.manifest.sample_rate, *WINDOW_ROWS))
        windows = Windows(self._train, length, np.random.default_rng(seed))
        while True:
            yield self._signals(windows.draw(count * (BATCH_ROWS // windows.length)))

    def _table(self, piece: Recording) -> Array:
        truth = (truth_table(piece, self._names) - self.settings.means) / self.settings.stds
        state = truth[:, : self._state_size]
        return np.column_stack([self._data.readings(piece), truth, bridged(state)])

    def _signals(self, batch: Array) -> Signals:
        measured = [len(self.manifest.inputs), len(self.manifest.sensors)]
        sizes = [*measured, self._state_size, self._force_size, self._state_size]
        return Signals(*torch.from_numpy(batch).split_with_sizes(sizes, -1))


def _padded(tables: Sequence[Array]) -> Array:
    """The tables as one batch, the shorter ones ending in missing rows."""
    batch = np.full((len(tables), max(map(len, tables)), tables[0].shape[1]), np.nan, np.float32)
    for row, table in zip(batch, tables, strict=True):
        row[: len(table)] = table
    return batch
