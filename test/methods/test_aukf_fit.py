import numpy as np
import pytest
import torch

from softsense_ros.methods.aukf import FORCE_FROM_STATE
from softsense_ros.models.folder import BUNDLED, read_model
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.training.dataset import prepare
from softsense_ros.training.loop import seeded
from softsense_ros.training.options import TrainingOptions, silent
from softsense_ros.training.published import aukf
from softsense_ros.training.published.networks import Recurrent
from softsense_ros.training.published.rollout import ClosedLoopRollout
from softsense_ros.training.published.tables import Signals
from softsense_ros.training.published.tuning import with_settings


@pytest.fixture(scope="module")
def prepared():
    return prepare([simulate(100, "contact", "random")], TrainingOptions(method="aukf"))


def test_the_dynamics_learn_from_a_filter_round_themselves():
    """With f = 0 and h = x, each state is the reading times the strength, after a first of 1."""
    f = Recurrent("lstm", 2, 1)
    torch.nn.init.zeros_(f.mean.weight)
    torch.nn.init.zeros_(f.mean.bias)
    sensors, truth = torch.tensor([[[2.0], [4.0], [np.nan], [1.0], [0.0]]]), torch.rand(1, 5, 1)
    signals = Signals(torch.ones(1, 5, 1), sensors, truth, truth[..., :0], truth)
    rows, targets = ClosedLoopRollout(torch.eye(1), lambda x: (x,), None)(f, signals, False)
    assert rows[0].tolist() == [[2, 1], [2, 1], [0, 1], [0.5, 1]]
    assert torch.equal(targets, truth[:, 1:])


def test_the_whole_filter_chooses_g_x(prepared):
    model = read_model(BUNDLED / "aukf")
    with seeded(0):
        untrained = Recurrent("lstm", 9 + len(model.manifest.inputs), 2, 2)
    candidates = {name: [network] for name, network in model.networks.items()}
    candidates[FORCE_FROM_STATE].insert(0, untrained.exported(19))
    distrustful = with_settings(model, switch=1e-3)  # so that g_x gives the force
    assert aukf._tuned(distrustful, candidates, prepared, silent).networks == model.networks


def test_force_from_flex_meets_sudden_changes_only_in_training():
    steady = torch.arange(400.0)[:, None, None].expand(-1, 50, 1)
    signals = Signals(*[steady] * 5)
    with seeded(0):
        inputs, force = aukf._g_y(None, signals, True)
    assert torch.equal(inputs[..., :1], force)
    assert np.mean((force[:, 0] != force[:, -1]).numpy()) == pytest.approx(0.2, abs=0.06)
    assert torch.equal(aukf._g_y(None, signals, False)[1], steady)
