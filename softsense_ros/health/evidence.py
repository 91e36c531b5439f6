"""Runs the integrity classifier: each block's evidence for each fault on each channel."""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.arrays import Array, bridged
from softsense_ros.health.drift import MAX_MISSING
from softsense_ros.health.status import ChannelStatus
from softsense_ros.models.folder import Model
from softsense_ros.models.health_settings import FAULT_COUNT
from softsense_ros.models.network import FARTHEST, Network

INTEGRITY = "integrity.onnx"
BLOCK_SECONDS = 2.0
KNOWN = "offset", "rate", "gain", "deviation", "noise", "present"
"""The input features of each channel, beside its readings. All is standardised."""
GAINS = 1.0, 0.0, 0.33, 0.52, 0.75, 1.33, 1.9, 1.0, 1.0, 1.0, 1.0, 1.0
OFFSETS = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.4, -0.55, 0.55, 1.4, 0.0
"""The classes: healthy, dead, five gains, four offsets, and unrelated to the robot."""
UNRELATED = len(GAINS) - 1
_MIN_TRAVEL = 0.35  # standard deviations; while nothing moves, a block holds no new evidence
_SETTLING = 4  # blocks after a start or a gap, in which the classifier's features are transient
_BEING_CORRECTED = 0.3  # a standardised bias std


def block_length(rate: float) -> int:
    """The samples in one block."""
    return max(round(BLOCK_SECONDS * rate), 2)


class EvidenceSource:
    """Runs a model's classifier, and normalises its evidence."""

    def __init__(self, model: Model) -> None:
        manifest = model.manifest
        signals = manifest.channels.values()
        shapes: dict[str, tuple[int, ...]] = {
            "readings": (block_length(manifest.sample_rate), len(signals))
        }
        shapes |= {"known": (len(signals), len(KNOWN)), "chances": (len(signals),)}
        scaling = manifest.evidence
        self._port = "evidence" if scaling else "sums"
        shapes[self._port] = shape = len(signals), FAULT_COUNT
        self._network = Network(model, INTEGRITY, **shapes)
        self._scaling: Array | None = None
        if scaling:
            self._scaling = np.array([scaling.margins, scaling.weights]).reshape(2, 2, *shape)
        self._first, self._input_count = 2 * manifest.takes_gravity, len(manifest.inputs)
        self._noisy = [2 * max(s.jitter / s.std, 0.01) + 0.05 for s in manifest.sensors.values()]
        # What noise adds to a window's range. A sensor's range is that of a smoothed copy.
        self._noise_reach = [5.0] * self._input_count + [1.5] * len(manifest.sensors)
        self.reset()

    def reset(self) -> None:
        """Forget every reading."""
        self._network.reset()
        self._present_blocks = [0] * len(self._noise_reach)

    def run(
        self, block: Array, known: Sequence[Sequence[float]], statuses: Sequence[ChannelStatus]
    ) -> Array:
        """Return the measured channels' evidence, for finite standardised readings."""
        ports = self._network.ports
        block.clip(-FARTHEST, FARTHEST, ports["readings"])
        ports["known"][:] = known
        ports["chances"][:, 0, 0] = [False] * self._first + [s.failed for s in statuses]
        if self._scaling is None:  # format 2 normalises in its graph, and adds that to its `sums`
            ports["sums"].fill(1)
            self._network.run()
            return np.asarray(ports["sums"][self._first :] - 1)
        self._network.run()
        *_, stds, noises, present = zip(*known, strict=True)
        self._present_blocks = [
            (n + 1) * p for n, p in zip(self._present_blocks, present, strict=True)
        ]
        travels = zip(ports["travel"].tolist(), self._noise_reach, noises, strict=True)
        has_moved = any(travel - reach * noise > _MIN_TRAVEL for travel, reach, noise in travels)
        is_degraded = any(
            noises[i] > limit or stds[i] > _BEING_CORRECTED or not present[i]
            for i, limit in enumerate(self._noisy, self._input_count)
        )
        margins, weights = self._scaling[:, int(is_degraded)]
        gates = [[has_moved and count > _SETTLING] for count in self._present_blocks]
        return np.asarray(((ports["evidence"] - margins) * weights * gates)[self._first :])


def fill_gaps(block: Array, held: Sequence[float]) -> tuple[Array, list[bool]]:
    """Return the block without NaN, and whether each channel was present enough."""
    missing = np.isnan(block)
    if not missing.any():
        return block, [True] * len(held)
    filled = np.where(missing.all(axis=0), held, bridged(block))
    return filled, (missing.mean(axis=0) <= MAX_MISSING).tolist()
