"""The published method's networks."""

import torch
from torch import Tensor, nn

from softsense_ros.training.export import export

HIDDEN = 128
_LOG_VARIANCES = -10.0, 4.0


class Recurrent(nn.Module):
    """One LSTM or GRU layer with a linear output, and optionally one for its error's variance."""

    def __init__(self, cell: str, inputs: int, outputs: int, variances: int = 0) -> None:
        super().__init__()
        self.layer = (nn.LSTM if cell == "lstm" else nn.GRU)(inputs, HIDDEN, batch_first=True)
        self.mean = nn.Linear(HIDDEN, outputs)
        self.log_variance = nn.Linear(HIDDEN, variances) if variances else None

    def forward(self, sequences: Tensor) -> tuple[Tensor, ...]:
        """(batch, time, inputs) to the means and variances at every time."""
        return self.read(self.layer(sequences)[0])

    def advance(self, rows: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """One time step of a batch: the means, and the memory for the next step."""
        weights = list(self.layer.parameters())
        memory = torch.zeros(2, len(rows), HIDDEN) if memory is None else memory
        if isinstance(self.layer, nn.LSTM):
            memory = torch.stack(torch.lstm_cell(rows, memory.unbind(), *weights))
        else:
            memory = torch.gru_cell(rows, memory[0], *weights)[None]
        return self.mean(memory[0]), memory

    def read(self, hidden: Tensor) -> tuple[Tensor, ...]:
        """The outputs for a hidden state."""
        if self.log_variance is None:
            return (self.mean(hidden),)
        # Detached, so that learning the variance costs the mean no accuracy.
        return self.mean(hidden), self.log_variance(hidden.detach()).clamp(*_LOG_VARIANCES).exp()

    def exported(self, rows: int) -> bytes:
        """One step as ONNX, for this many rows at once."""
        layers = 2 if isinstance(self.layer, nn.LSTM) else 1
        inputs = {
            "rows": torch.zeros(rows, self.layer.input_size),
            "memory": torch.zeros(layers, HIDDEN),
        }
        outputs = ["means"] if self.log_variance is None else ["means", "variances"]
        return export(OneStep(self), inputs, [*outputs, "next_memory"])


class OneStep(nn.Module):
    """One time step of a `Recurrent`, for several sigma points that share one memory.

    The method takes the memory as deterministic. So the large recurrent product is needed once
    rather than for each point, and the first row, the filter's mean, writes the next memory.
    """

    def __init__(self, network: Recurrent) -> None:
        super().__init__()
        self.network = network

    def forward(self, rows: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """The means, the variances and the next memory, by the equations of `torch.nn.LSTM`."""
        layer = self.network.layer
        input_weight, memory_weight, input_bias, memory_bias = layer.parameters()
        last = memory[:1]
        fresh = nn.functional.linear(rows, input_weight, input_bias)
        recalled = nn.functional.linear(last, memory_weight, memory_bias)
        if isinstance(layer, nn.LSTM):
            input_gate, forget_gate, candidate, output_gate = (fresh + recalled).chunk(4, 1)
            cell = forget_gate.sigmoid() * memory[1:] + input_gate.sigmoid() * candidate.tanh()
            hidden = output_gate.sigmoid() * cell.tanh()
            memory = torch.cat([hidden[:1], cell[:1]])
        else:
            gates = 2 * HIDDEN
            reset, update = (fresh[:, :gates] + recalled[:, :gates]).sigmoid().chunk(2, 1)
            candidate = (fresh[:, gates:] + reset * recalled[:, gates:]).tanh()
            hidden = candidate + update * (last - candidate)
            memory = hidden[:1]
        return *self.network.read(hidden), memory


class Static(nn.Module):
    """One hidden layer, and no memory."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.layer, self.mean = nn.Linear(inputs, HIDDEN), nn.Linear(HIDDEN, outputs)

    def forward(self, rows: Tensor) -> tuple[Tensor, ...]:
        """(..., inputs) to the means."""
        return (self.mean(self.layer(rows).tanh()),)

    def exported(self, rows: int) -> bytes:
        """The network as ONNX, for this many rows at once."""
        return export(self, {"rows": torch.zeros(rows, self.layer.in_features)}, ["means"])
