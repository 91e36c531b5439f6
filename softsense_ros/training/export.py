"""A PyTorch module as an ONNX network that is known to give the same numbers."""

import warnings
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.network import open_session

OPSET = 17
TOLERANCE = 1e-3  # absolute and relative, on standardised values


def with_constant(*parts: Tensor) -> Tensor:
    """The parts and a 1 in a row, so that a product adds its bias too and spares an operation."""
    return torch.cat([*parts, torch.ones(*parts[0].shape[:-1], 1)], -1)


def export(module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> bytes:
    """Trace `module(*inputs.values())`, with fixed shapes, and check it against PyTorch."""
    file = BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter warns of its retirement. Its successor is many times slower, and
        # writes this machine's source paths into the file.
        warnings.simplefilter("ignore", DeprecationWarning)
        # The recurrent layers check their shapes, which are fixed.
        warnings.filterwarnings("ignore", ".*batch_size other than 1")
        warnings.filterwarnings("ignore", ".*to a Python boolean", module="torch.nn.modules.rnn")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=OPSET,
            dynamo=False,
        )
    network = file.getvalue()
    onnx.checker.check_model(network)
    _check(network, module, inputs)
    return network


@torch.no_grad()
def _check(network: bytes, module: nn.Module, examples: Mapping[str, Tensor]) -> None:
    """Compare on other inputs than the traced ones, which shows values frozen into the graph."""
    session = open_session(network)
    rng = torch.Generator().manual_seed(0)
    inputs = {
        name: example + 0.05 * torch.rand(example.shape, generator=rng)
        for name, example in examples.items()
    }
    expected = module(*inputs.values())
    expected = [expected] if isinstance(expected, Tensor) else expected
    found = session.run(
        None, {node.name: inputs[node.name].numpy() for node in session.get_inputs()}
    )
    for node, ours, theirs in zip(session.get_outputs(), found, expected, strict=True):
        if not np.allclose(ours, theirs.numpy(), rtol=TOLERANCE, atol=TOLERANCE):
            raise SoftSenseError(
                f"the exported network's {node.name} differs from PyTorch's, so no model was "
                "written; train with another --seed, or reinstall with `pip install '.[train]'`"
            )
