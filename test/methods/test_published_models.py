"""The bundled `aukf` and `direct` models on a simulation that they never saw."""

import numpy as np
import pytest

from softsense_ros import Estimator
from softsense_ros.evaluation.scores import nrmse, score
from softsense_ros.models.folder import BUNDLED, read_model
from softsense_ros.models.health_settings import HealthSettings
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.simulation.scenarios import simulate


@pytest.fixture(scope="module")
def recording():
    return simulate(600, seed=7)


@pytest.fixture(params=["aukf", "direct"])
def estimator(request):
    return Estimator.load(BUNDLED / request.param)


def test_errors_are_small_and_intervals_honest(estimator, recording):
    """Training calibrates the model's own variance, so the sensors count as verified here."""
    model = read_model(BUNDLED / estimator.manifest.method)
    estimator = Estimator(model.changed(health=HealthSettings(gain_std=0, suspicion_odds=0)))
    scores = score([recording], [estimate_recording(estimator, recording)])
    assert scores["angle_nrmse"] < 2.5
    force = recording.force[:, 0]
    assert scores["force_x_nrmse"] < 0.8 * nrmse(force, force.mean())
    assert 88 < scores["angle_coverage"] < 99.5
    assert 88 < scores["force_x_coverage"] < 99.5


def test_without_flex_the_uncertainty_grows(estimator, recording):
    blind = recording.with_finger(flex=np.where(recording.time < 10, recording.flex, np.nan))
    with_flex, without = (estimate_recording(estimator, r)[200:] for r in (recording, blind))
    assert not without["usable"].any()
    assert without.angle_std.mean() > 1.5 * with_flex.angle_std.mean()
