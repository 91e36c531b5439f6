"""One sample through all the readouts, with results in the outputs' own units, as one graph."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from softsense_ros.training.export import export
from softsense_ros.training.joint.features import Features
from softsense_ros.training.joint.readout import UNITS, Readout, SideBySide, deviation
from softsense_ros.training.joint.targets import Targets


class Ensemble(nn.Module):
    """Gives the estimate's values, and then the outputs' variances.

    A variance is the members' own, averaged, plus their disagreement.
    """

    def __init__(self, members: Sequence[Readout], targets: Targets, features: Features) -> None:
        super().__init__()
        self.features, self.network = features, SideBySide(members)
        count, head = len(members), self.network.head
        values, logits, spreads = targets.split(head.view(len(head), count, -1))
        mean = values.mean(1, keepdim=True)
        parts = [mean, logits, spreads, (values - mean)[..., targets.rated]]
        self.sizes = [part[0].numel() for part in parts]
        folded = torch.hstack([part.flatten(1) for part in parts])
        self.weights, self.biases = folded[:-1], folded[-1]
        # Its rows are the `terms` of `forward`, and its columns the results.
        scales = block_diag(
            targets.stds[:, None] * targets.differences,
            np.full((count * targets.has_contact, int(targets.has_contact)), 1 / count),
            np.tile(np.diag(targets.stds[targets.rated] ** 2) / count, (2 * count, 1)),
        )
        zero = np.pad(targets.means @ targets.differences, (0, scales.shape[1] - targets.size))
        self.scales, self.zero = torch.tensor(scales).float(), torch.tensor(zero).float()

    def forward(
        self, readings: Tensor, sums: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, ...]:
        """The readings to a row of results, and the next memory."""
        features, sums = self.features(readings, sums)
        mixed, *memory = self.network(features, hidden, cell)
        outputs = torch.addmm(self.biases, mixed, self.weights)
        mean, logits, spreads, apart = outputs.split_with_sizes(self.sizes, -1)
        own = deviation(spreads)
        terms = torch.cat([mean, logits.sigmoid(), own * own, apart * apart], 1)
        return torch.addmm(self.zero, terms, self.scales), sums, *memory

    def exported(self) -> bytes:
        """The ONNX network that `methods.joint` runs."""
        units = self.network.members, 1, UNITS
        memories = {"sums": (1, 2 * self.features.lagged), "hidden": units, "cell": units}
        shapes = {"readings": (1, self.features.told)} | memories
        inputs = {name: torch.zeros(shape) for name, shape in shapes.items()}
        return export(self, inputs, ["results", *(f"next_{name}" for name in memories)])
