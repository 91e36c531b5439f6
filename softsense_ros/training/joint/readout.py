"""From the corrected readings to the outputs: a few small LSTMs, which remember more or less."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import torch
from scipy.linalg import block_diag
from torch import Tensor, nn
from torch.nn.functional import linear, silu, softplus

from softsense_ros.training.export import with_constant

UNITS = 32

Memory = tuple[Tensor, Tensor]


class Recipe(NamedTuple):
    """How much of the past a readout may go by. A long memory learns little data by heart."""

    memory: float
    """The longest that its cells start with, in seconds; 0 for a readout without any."""
    lags: float
    """The longest lag that it sees, in seconds."""
    splice: float
    """The mean seconds after which its training jumps to another time."""


RECIPES = Recipe(10.0, 100.0, 120.0), Recipe(3.0, 100.0, 20.0), Recipe(0.0, 1.5, 1e9)


class Readout(nn.Module):
    """One member of the ensemble."""

    def __init__(self, seen: Tensor, outputs: int, memory: float) -> None:
        """`seen` says which features it may use, and `memory` is in samples."""
        super().__init__()
        self.seen, self.remembers = seen, memory > 0
        encoded = UNITS // 2 if len(seen) < 40 else UNITS
        self.encoder = nn.Linear(len(seen), encoded)
        self.lstm = nn.LSTM(encoded, UNITS)
        self.hidden = nn.Linear(UNITS, UNITS)
        self.bypass = nn.Linear(len(seen), UNITS)
        self.head = nn.Linear(UNITS, outputs)
        # Gates start with memories of every length (Tallec and Ollivier, 2018).
        keep = torch.rand(UNITS) * log(max(memory, 1))
        self.lstm.get_parameter("bias_hh_l0").data[: 2 * UNITS] = torch.cat([-keep, keep])
        self.lstm.get_parameter("weight_ih_l0").data.normal_(0, 0.2)

    def forward(self, features: Tensor, memory: Memory | None = None) -> tuple[Tensor, Memory]:
        """(time, batch, features) to (time, batch, outputs)."""
        both = torch.cat([self.encoder.weight, self.bypass.weight]) * self.seen
        encoded, bypassed = (features @ both.T).split_with_sizes([self.lstm.input_size, UNITS], -1)
        encoded = (encoded + self.encoder.bias).tanh()
        if self.remembers:
            states, following = self.lstm(encoded, memory)
        else:
            weight, _, *biases = self.lstm.parameters()
            enter, _, candidate, show = linear(encoded, weight, sum(biases[1:], biases[0])).chunk(
                4, -1
            )
            states = show.sigmoid() * (enter.sigmoid() * candidate.tanh()).tanh()
            following = states[-1], states[-1]
        mixed = self.hidden(states) + bypassed + self.bypass.bias
        return self.head(silu(mixed)), following

    @torch.no_grad()
    def settle(self) -> None:
        """Put what it may not see or remember into its weights, so that it runs as any other."""
        self.encoder.weight *= self.seen
        self.bypass.weight *= self.seen
        if not self.remembers:
            self.lstm.get_parameter("weight_hh_l0").zero_()
            self.lstm.get_parameter("weight_ih_l0")[UNITS : 2 * UNITS] = 0
            self.lstm.get_parameter("bias_hh_l0")[UNITS : 2 * UNITS] = -30  # the forget gate


def deviation(output: Tensor) -> Tensor:
    """The standardised deviation that an output stands for."""
    return softplus(output) + 0.01


class SideBySide(nn.Module):
    """One sample through many readouts in the operations of one. `nn.LSTM` cannot stack them.

    It stops before their last layer, `head`, so that the caller can fold its own products into it.
    """

    def __init__(self, members: Sequence[Readout]) -> None:
        super().__init__()
        self.members = len(members)
        stacked, _ = torch.func.stack_module_state(list(members))

        def merged(*layers: str) -> Tensor:
            """The weights of layers whose outputs add up, over one row for all their biases."""
            weights = [stacked[layer.format("weight")].mT for layer in layers]
            bias = torch.stack([stacked[layer.format("bias")] for layer in layers], 1)
            return torch.cat([*weights, bias.sum(1, keepdim=True)], 1).detach()

        enter, keep, candidate, show = merged("lstm.{}_ih_l0", "lstm.{}_hh_l0").chunk(4, -1)
        self.gates = torch.cat([enter, keep, show, candidate], -1)
        mixer, head = merged("hidden.{}", "bypass.{}"), merged("head.{}")
        self.recalled = mixer[:, :UNITS]
        # One wide product is three times faster than a stack of narrow ones.
        self.encoder, self.bypass = (
            torch.hstack(list(layer)) for layer in (merged("encoder.{}"), mixer[:, UNITS:])
        )
        weights = torch.from_numpy(block_diag(*head[:, :-1].numpy()))
        self.head = torch.vstack([weights, head[:, -1].flatten()])
        """From `forward`'s result and a 1, to each member's outputs in turn."""

    def forward(self, features: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        """(1, features and a 1) and two (members, 1, UNITS) memories, to a row and the memories."""
        encoded = (features @ self.encoder).tanh().view(self.members, 1, -1)
        gates = with_constant(encoded, hidden) @ self.gates
        valves, candidate = gates.split_with_sizes([3 * UNITS, UNITS], -1)
        enter, keep, show = torch.split(valves.sigmoid(), UNITS, -1)
        cell = keep * cell + enter * candidate.tanh()
        hidden = show * cell.tanh()
        mixed = torch.addmm((hidden @ self.recalled).view(1, -1), features, self.bypass)
        return silu(mixed), hidden, cell
