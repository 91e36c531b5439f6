"""Runs the learned drift filter: each sensor's offset, drift rate and gain, block by block."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.bias import SensorBias
from softsense_ros.health.hypotheses import get_prior_ports
from softsense_ros.health.monitor import RANGE_MARGIN
from softsense_ros.models.folder import Model
from softsense_ros.models.network import Network

DRIFT = "sensor.onnx"
GAINS = 0.25, 4.0
"""Beyond these a sensor is broken, not changed."""
MAX_MISSING = 0.3
"""The fraction of a block that a channel may lack and still count as present."""
_UNSEEN_VARIANCE = 0.01  # what the missing part of a block may differ by
_NO_READING = 1e6  # a variance
_HISTORY = 30  # blocks; a sensor that froze earlier stayed right while the robot kept still


class Block(NamedTuple):
    """The samples that the filter takes at once. Faults are slow, and the step stays fast."""

    samples: int
    rate: float

    @property
    def seconds(self) -> float:
        """Its duration."""
        return self.samples / self.rate

    def get_variance(self, noise_std: Any, count: Any) -> Any:
        """Return the variance of the mean of `count` samples. For arrays and tensors alike."""
        unseen = 1 - count / self.samples
        return (
            noise_std**2 / (count + 1e-6) + _UNSEEN_VARIANCE * unseen + _NO_READING * (count == 0)
        )


class DriftFilter:
    """Feeds the exported bank of filters.

    The network's ports have standardised values: `pressures` has the inputs of each sample,
    `readings` each sensor's mean, its variance and whether to learn from it, and `sensor` the
    result. With several sensors, `trusted` says which may predict the others.
    """

    def __init__(self, model: Model, block: Block) -> None:
        manifest, self._block = model.manifest, block
        self._stds = [signal.std for signal in manifest.sensors.values()]
        self._input_count, sensors = len(manifest.inputs), len(self._stds)
        shapes = {"readings": (3 * sensors,), "sensor": (7 * sensors,)}
        shapes |= {"pressures": (block.samples * self._input_count,)} if manifest.inputs else {}
        shapes |= {"trusted": (sensors,)} if sensors > 1 else {}
        self._network = network = Network(model, DRIFT, **shapes)
        spans = np.array([signal.span / signal.std for signal in manifest.sensors.values()])
        network.set_constants(get_prior_ports(manifest.health.drift, block.seconds, spans))
        # Where the dynamics never were, their errors would pass for drift.
        self._centres, self._reaches = np.reshape(
            [
                (((s.low + s.high) / 2 - s.mean) / s.std, (1 + RANGE_MARGIN) * s.span / 2 / s.std)
                for s in manifest.inputs.values()
            ],
            (-1, 2),
        ).T
        self.reset()

    def reset(self) -> None:
        """Take the sensors to be nominal again."""
        self._network.reset()
        self._history: deque[dict[str, Array]] = deque(maxlen=_HISTORY)
        self._last_inputs = np.zeros(self._input_count)
        self._frozen: set[int] = set()
        self.biases = [SensorBias()] * len(self._stds)
        """For the coming block, in each sensor's own unit."""
        self.rates = [0.0] * len(self._stds)

    def update(
        self, block: Array, noise_stds: Sequence[float], trusted: Sequence[bool], learn: bool
    ) -> None:
        """Take (samples, channels) standardised readings, with NaN for the missing ones."""
        ports, samples = self._network.ports, self._block.samples
        inputs, sensors = block[:, : self._input_count], block[:, self._input_count :]
        if self._input_count:
            valid = np.abs(inputs - self._centres) <= self._reaches
            if not valid.all():
                learn &= bool((~valid).any(axis=1).mean() <= MAX_MISSING)
                rows = np.maximum.accumulate(valid * np.arange(1, samples + 1)[:, None])
                inputs = np.take_along_axis(np.vstack([self._last_inputs, inputs]), rows, 0)
            ports["pressures"][:], self._last_inputs = inputs.ravel(), inputs[-1]
        means, variances, learning = [], [], []
        for index, column in enumerate(sensors.T.tolist()):
            values = [value for value in column if value == value]
            means.append(sum(values) / max(len(values), 1))
            variances.append(self._block.get_variance(noise_stds[index], len(values)))
            learning.append(learn and bool(values) and index not in self._frozen)
        if len(trusted) > 1:
            ports["trusted"][:] = trusted
        ports["readings"][:] = means + variances + learning
        self._frozen = set()
        self._run()

    def stop_extrapolating(self) -> None:
        """Keep the offsets constant while nothing is learned, whatever rate was found."""
        self._network.ports["carried"].fill(0)

    def retract(self, block_count: int, sensors: Sequence[int]) -> None:
        """Run the last blocks again, and learn nothing from these sensors."""
        ports = self._network.ports
        count = min(block_count, len(self._history))
        blocks = [self._history.pop() for _ in range(count)][::-1]
        if blocks:
            self._network.restore(blocks[0])
        for inputs in blocks:
            self._network.restore({k: v for k, v in inputs.items() if f"next_{k}" not in ports})
            ports["readings"].reshape(3, -1)[:, sensors] = [[0.0], [_NO_READING], [0.0]]
            self._run()
        self._frozen.update(sensors)

    def _run(self) -> None:
        ports, count = self._network.ports, len(self._stds)
        self._history.append(self._network.inputs())
        self._network.run()
        result = ports["sensor"].tolist()
        if (total := sum(result)) != total:
            return self.reset()
        learning = ports["readings"].tolist()[2 * count :]
        self.biases, self.rates = [], []
        for index, std in enumerate(self._stds):
            offset, rate, gain_error, variance, _, gain_variance, carried = result[index::count]
            rate *= 1 if learning[index] else carried
            # The block's middle lies one block before the middle of the one that this corrects.
            offset += rate * self._block.seconds
            gain = min(max(1 + gain_error, GAINS[0]), GAINS[1])
            self.biases.append(
                SensorBias(offset * std, gain, max(variance + gain_variance, 0) * std**2)
            )
            self.rates.append(rate * std)
        return None
