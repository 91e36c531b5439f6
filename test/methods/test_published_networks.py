import numpy as np
import pytest
import torch

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import Model
from softsense_ros.models.network import Network
from softsense_ros.training.export import export
from softsense_ros.training.loop import masked_mean, optimise, seeded
from softsense_ros.training.published.networks import Recurrent


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_exported_steps_equal_pytorchs_own_layer(cell):
    with seeded(0), torch.no_grad():
        trained, rows = Recurrent(cell, 4, 3, 2), torch.randn(12, 5, 4)
        # Every row continues the history of the first rows.
        histories = [torch.stack([*rows[:-1, 0], last]) for last in rows[-1]]
        means, variances = trained(torch.stack(histories))
    network = Network(Model(None, {"a.onnx": trained.exported(5)}), "a.onnx")
    for step in rows.numpy():
        network.ports["rows"][:] = step
        network.run()
    np.testing.assert_allclose(network.ports["means"], means[:, -1], atol=1e-5)
    np.testing.assert_allclose(network.ports["variances"], variances[:, -1], atol=1e-5)
    memory = None
    for step in torch.stack(histories, 1):
        stepped, memory = trained.advance(step, memory)
    np.testing.assert_allclose(stepped.detach(), means[:, -1], atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_tracing_a_recurrent_layer_warns_of_nothing():
    assert export(Recurrent("lstm", 4, 3), {"rows": torch.zeros(1, 2, 4)}, ["means"])


def test_an_export_that_froze_a_value_is_refused():
    class Frozen(torch.nn.Module):
        def forward(self, x):
            return x + x.sum().item()

    with (
        pytest.warns(torch.jit.TracerWarning),
        pytest.raises(SoftSenseError, match="y differs from PyTorch's"),
    ):
        export(Frozen(), {"x": torch.zeros(8)}, ["y"])


def test_optimising_finds_the_mean_of_valid_values_despite_bad_batches():
    guess, progress = torch.nn.Parameter(torch.zeros(())), []
    values, valid = torch.tensor([1.0, 2.0, 99.0]), torch.tensor([True, True, False])

    def loss():
        spoil = np.nan if len(progress) % 10 == 3 else 1.0
        return spoil * masked_mean((guess - values) ** 2, valid)

    optimise([guess], loss, 200, progress.append, rate=0.1, decay=0)
    assert guess.item() == pytest.approx(1.5, abs=0.01)
    assert progress[-1] == 1
