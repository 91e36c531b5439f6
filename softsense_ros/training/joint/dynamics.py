"""What a sound sensor would read: learned, recurrent, and unsure of itself.

    z[k] = z[k-1] + gate · (target - z[k-1]) + noise

The first of a sensor's states z is its sound reading, less what its peers predict if it has any.
The others come to stand for what the inputs do not show, such as where an object is. Gate, target
and noise are functions of z, of the inputs' recent past and of the peers' prediction. One step is
a block of about two seconds. Now and then the noise is a *jolt* instead, as when an object slips
away: its direction and its odds are learned too.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from softsense_ros.core.lags import lag_responses
from softsense_ros.health.hypotheses import STATES

MEMBERS = 2  # for a lone sensor; peers are an ensemble already
HIDDEN = 32
INPUT_LAGS = (0.7, 2.0, 6.0, 20.0)  # s
SUMMARY = 1 + len(INPUT_LAGS)
_OUTPUTS = STATES, STATES, STATES, STATES, STATES + 1


class InputMemory(nn.Module):
    """Sums a block of an input up as its mean and the means of a few lagged copies."""

    response: Tensor

    def __init__(self, block: int, rate: float) -> None:
        super().__init__()
        samples, *lagged = lag_responses(block, rate, INPUT_LAGS)
        means = [signal.mean(axis=1) for signal in (samples, *lagged)]
        response = np.column_stack([*means, *(signal[:, -1] for signal in lagged)])
        self.register_buffer("response", torch.tensor(response, dtype=torch.float32))

    def forward(self, samples: Tensor, memory: Tensor) -> list[Tensor]:
        """(..., block) samples and (..., lags) memory to the summary and the next memory."""
        lags = len(INPUT_LAGS)
        both = torch.cat([samples, memory], -1) @ self.response
        return list(both.split_with_sizes([1 + lags, lags], -1))


class Layer(nn.Module):
    """A linear layer for each member, on (members, rows, inputs)."""

    def __init__(self, members: int, inputs: int, outputs: int, scale: float = 1.0) -> None:
        super().__init__()
        bound = scale * inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight + self.bias


class Dynamics(nn.Module):
    """Independently trained networks. Each runs its own filter, and their errors partly cancel."""

    def __init__(self, sensors: int, inputs: int) -> None:
        super().__init__()
        self.members = members = MEMBERS if sensors == 1 else 1
        told = inputs * SUMMARY + 2 * (sensors > 1) + 1
        bound = (STATES + told) ** -0.5
        self.first = nn.Parameter(torch.empty(members, 1, STATES, HIDDEN).uniform_(-bound, bound))
        self.told = nn.Parameter(
            torch.empty(members, sensors, told, HIDDEN).uniform_(-bound, bound)
        )
        """Each sensor has its own weights for what it is told: the summary, the peers and a 1."""
        self.second = Layer(members, HIDDEN, HIDDEN)
        self.last = Layer(members, HIDDEN, sum(_OUTPUTS), scale=0.3)
        gates, _, own_noise, _, jolt = self.last.bias.data.split_with_sizes(_OUTPUTS, -1)
        gates[...] = torch.linspace(0, -4, STATES)  # memories from two blocks to fifty
        own_noise[...] = -2
        jolt[..., 0], jolt[..., -1] = 1, -2

    def forward(self, states: Tensor, drive: Tensor) -> tuple[Tensor, ...]:
        """(members, rows, points, STATES) states, and what is told times `told`, for each row.

        Returns the next states, each state's own noise, a noise that they share, and the jolt.
        """
        first = (states.flatten(1, 2) @ self.first[:, 0]).view(*states.shape[:-1], -1) + drive
        outputs = self.last(silu(self.second(silu(first).flatten(1, 2))))
        outputs = outputs.view(*states.shape[:-1], -1)
        gate, target, own, shared, jolt = outputs.split_with_sizes(_OUTPUTS, -1)
        return states + gate.sigmoid() * (target - states), softplus(own), 0.2 * shared, jolt
