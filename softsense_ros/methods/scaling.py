"""The standardised units that the published methods' networks work in."""

from collections.abc import Sequence
from itertools import takewhile
from math import isnan
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import parse_name
from softsense_ros.core.method import Belief, Reading
from softsense_ros.core.settings import Settings
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Manifest
from softsense_ros.models.network import FARTHEST


class NetworkSettings(Settings):
    """What `aukf` and `direct` both keep in the manifest's `filter`."""

    cell: Literal["lstm", "gru"]
    means: tuple[float, ...]
    """The mean of each of the outputs' parts in the training data."""
    stds: tuple[PositiveFloat, ...]


def state_and_force_sizes(manifest: Manifest) -> tuple[int, int]:
    """How many of the outputs' parts are the body's state, and how many forces follow them."""
    later = reversed(list(manifest.outputs)[1:])
    forces = len(list(takewhile(lambda name: parse_name(name).si_unit == "n", later)))
    return manifest.layout.members.shape[1] - forces, forces


def readings_size(manifest: Manifest) -> int:
    """How many values a network reads: the inputs, the sensors, and a flag for each sensor."""
    return len(manifest.inputs) + 2 * len(manifest.sensors)


class Scaling:
    """Converts readings into standardised units, and results back."""

    def __init__(self, model: Model, settings: NetworkSettings) -> None:
        manifest = model.manifest
        self._members = manifest.layout.members
        if not len(settings.means) == len(settings.stds) == self._members.shape[1]:
            raise model.misfit(f"means and stds need {self._members.shape[1]} values each")
        self._means, self._stds = np.array(settings.means), np.array(settings.stds)
        self._scales = np.outer(self._stds, self._stds)
        scaling = [(i, s.mean, s.std) for i, s in enumerate(manifest.channels.values())]
        self._inputs, self._sensors = (
            scaling[: len(manifest.inputs)],
            scaling[len(manifest.inputs) :],
        )

    def standardise(
        self, readings: Sequence[Reading]
    ) -> tuple[list[float], list[float], list[bool]]:
        """The inputs, held where missing; the sensors, 0 where missing; and which are missing."""
        missing = [isnan(readings[index].value) for index, _, _ in self._sensors]
        inputs = [_bounded((readings[i].held - mean) / std) for i, mean, std in self._inputs]
        sensors = [
            0.0 if gone else _bounded((readings[index].value - mean) / std)
            for gone, (index, mean, std) in zip(missing, self._sensors, strict=True)
        ]
        return inputs, sensors, missing

    def belief(
        self, mean: Array, covariance: Array, noise_variances: Sequence[float] = ()
    ) -> Belief:
        """From the standardised mean and covariance of the outputs' parts."""
        covariance = covariance * self._scales
        variances = (self._members.dot(covariance) * self._members).sum(axis=1).tolist()
        values = (mean * self._stds + self._means).tolist()
        return Belief(
            values, [max(variance, 0.0) for variance in variances], covariance, noise_variances
        )


def _bounded(value: float) -> float:
    return -FARTHEST if value < -FARTHEST else FARTHEST if value > FARTHEST else value
