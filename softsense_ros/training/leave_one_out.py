"""A network that looks at each channel in the light of all the others, at a linear cost.

Each channel adds a term to one hidden layer. Channel c sees that sum without its own term:

    h[c] = Σ_j W[j] context[j] - W[c] context[c] + V[c] own[c]

There is one such network for each fold of the training data, which it never learns from. So the
errors on unseen time are known for every row, and in use the networks are averaged.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from softsense_ros.training.loop import sometimes
from softsense_ros.training.readings import FOLDS, Readings

_GIVE, _GIVE_SHARE = 0.4, 0.6


class LeaveOneOut(nn.Module):
    """(FOLDS or 1, channels, rows, features) to (FOLDS, channels, rows, outputs)."""

    def __init__(self, channels: int, context: int, own: int, outputs: int) -> None:
        super().__init__()
        units = 32 if channels <= 16 else 48
        self.context = _weights(context * min(channels, 4), channels, context, units)
        self.own = _weights(own, channels, own, units)
        self.hidden, self.hidden_bias = (
            _weights(units, 1, units, units),
            _weights(units, 1, 1, units),
        )
        self.head = _weights(10 * units, channels, units, outputs)
        self.head_bias = _weights(100, channels, 1, outputs)

    def forward(self, context: Tensor, own: Tensor) -> Tensor:
        """`own` must hold a constant, which gives each channel its bias."""
        terms = context @ self.context
        states = silu(terms.sum(1, keepdim=True) - terms + own @ self.own)
        mixed = states.flatten(1, 2) @ self.hidden[:, 0] + self.hidden_bias[:, 0]
        return (states + silu(mixed).view(states.shape)) @ self.head + self.head_bias


def batch_rows(channels: int) -> int:
    """How many rows a training step takes, so that its cost hardly grows with the channels."""
    return min(max(640 // channels, 20), 192)


def common_gain(readings: Readings, *shape: int) -> Tensor:
    """Random factors on the motion of all sensors together, to train with.

    A load lets a body give way more or less than in training. Sensors that agree on that are sound.
    """
    if readings.sensors < 2 or not readings.inputs:
        return torch.ones(shape)
    return (_GIVE * sometimes(_GIVE_SHARE, *shape) * torch.randn(shape)).exp()


def trust(deviation: Tensor) -> Tensor:
    """How much of its level a channel with this standardised deviation may tell the others."""
    return 1 / (1 + 16 * deviation * deviation)


def _weights(fan_in: int, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(FOLDS, *shape).uniform_(-1, 1) * fan_in**-0.5)
