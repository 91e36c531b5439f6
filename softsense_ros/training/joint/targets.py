"""What the readout learns to give, and in which columns."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from softsense_ros.core.channels import ANGLE, CONTACT_PROBABILITY
from softsense_ros.training.dataset import Dataset, joined, truth_table
from softsense_ros.training.joint.readout import deviation
from softsense_ros.training.loop import masked_mean

_ANGLE_WEIGHT, _PARTS_WEIGHT, _POSITION_WEIGHT = 2.0, 0.6, 1.5  # beside any other output's 1
_CONTACT_WEIGHT, _DEVIATION_WEIGHT = 0.2, 0.05
_KNEE = 0.03


def smooth_abs(errors: Tensor) -> Tensor:
    """The absolute value, rounded off near zero. A few large errors would rule a square."""
    return (errors.square() + _KNEE**2).sqrt()


class Targets:
    """Columns: the outputs, the other extras, whether there is contact, and then the deviations.

    An output with parts is learned as their running sum, which for a finger is each segment's
    heading. The last of these is the output itself, and is one of the `rated` columns.
    """

    def __init__(self, data: Dataset) -> None:
        manifest, layout = data.manifest, data.manifest.layout
        self.has_contact = CONTACT_PROBABILITY in layout.extras
        table = joined(data.train, lambda piece: truth_table(piece, layout.names))
        self.size = len(layout.names) - self.has_contact
        self.rated = [layout.rows[name].stop - 1 for name in layout.outputs]
        self.outputs = self.size + self.has_contact + len(self.rated)
        self.differences = np.eye(self.size)
        """From the running sums back to the parts."""
        self.stds = np.ones(self.size)
        weights = np.full(self.size, _POSITION_WEIGHT)
        for name, output in manifest.outputs.items():
            rows = layout.rows[name]
            table[:, rows] = table[:, rows].cumsum(axis=1)
            self.differences[rows, rows] -= np.eye(rows.stop - rows.start, k=1)
            self.stds[rows] = output.std
            weights[rows] = _PARTS_WEIGHT / max(len(output.parts) - 1, 1)
            weights[rows.stop - 1] = _ANGLE_WEIGHT if name == ANGLE else 1.0
        values, extras = table[:, : self.size], slice(self.rated[-1] + 1, self.size)
        self.means = np.nan_to_num(np.ma.masked_invalid(values).mean(axis=0).filled(0))
        self.stds[extras] = np.maximum(
            np.ma.masked_invalid(values[:, extras]).std(axis=0).filled(1), 1e-3
        )
        values[:] = (values - self.means) / self.stds
        self.table = table
        """The standardised truth of the training pieces, and whether there is contact."""
        self.probed = values[:, [*self.rated, *range(extras.start, extras.stop)]]
        self._weights = torch.tensor(weights).float()

    def split(self, outputs: Tensor) -> Sequence[Tensor]:
        """A readout's standardised values, its logit of contact, and what `deviation` takes."""
        return outputs.split_with_sizes([self.size, int(self.has_contact), len(self.rated)], -1)

    def loss(self, outputs: Tensor, truth: Tensor) -> Tensor:
        """Errors of the values, and the surprise of contact and of the errors' size."""
        values, logit, spreads = self.split(outputs)
        known, truth, deviations = truth.isfinite(), truth.nan_to_num(), deviation(spreads)
        errors, valid = values - truth[..., : self.size], known[..., : self.size]
        sizes = (smooth_abs(errors) * valid).sum((0, 1))
        loss = (self._weights * sizes / valid.sum((0, 1)).clamp(min=1)).sum()
        surprise = deviations.log() + errors.detach()[..., self.rated].abs() / deviations
        loss = loss + _DEVIATION_WEIGHT * masked_mean(surprise, valid[..., self.rated])
        if self.has_contact:
            misses = binary_cross_entropy_with_logits(logit, truth[..., -1:], reduction="none")
            loss = loss + _CONTACT_WEIGHT * masked_mean(misses, known[..., -1:])
        return loss
