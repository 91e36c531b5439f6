"""Outputs whose names coincide with those of derived columns and scores."""

import shutil

import numpy as np
import pytest

from softsense_ros import Estimator
from softsense_ros.evaluation.scores import score
from softsense_ros.models.folder import BUNDLED, MANIFEST
from softsense_ros.simulation.scenarios import simulate


@pytest.fixture(scope="module")
def recording():
    return simulate(10, "contact", "random")


def run_renamed_model(directory, recording, first_name, second_name):
    """Run the bundled model with these names for its two forces."""
    path = shutil.copytree(BUNDLED / "joint", directory / "model") / MANIFEST
    text = path.read_text().replace("force_x_n", first_name).replace("force_z_n", second_name)
    path.write_text(text)
    return Estimator.load(path.parent).run(recording)


@pytest.mark.parametrize("name", ["reach_std_mm", "tip_x_m", "flex_gain", "usable"])
def test_no_column_overwrites_another(tmp_path, recording, name):
    original = Estimator.load("joint").run(recording)
    renamed = run_renamed_model(tmp_path, recording, "reach_mm", name)
    assert len(renamed.columns) == len(original.columns)
    np.testing.assert_array_equal(renamed[name], original["force_z_n"])
    np.testing.assert_array_equal(
        renamed[f"{name}_"], renamed.std("reach_mm") if name == "reach_std_mm" else original[name]
    )


def test_each_output_keeps_its_scores(tmp_path, recording):
    estimates = run_renamed_model(tmp_path, recording, "tip_mm", "tip_n")
    ramp = np.linspace(0, 1, len(recording))
    truth = {"tip_mm": estimates["tip_mm"] + 2, "tip_n": ramp}
    scores = score([recording.with_channels(truth)], [estimates])
    assert scores["tip_rmse_mm"] == pytest.approx(2)
    assert scores["tip_mm_nrmse"] == pytest.approx(200 / np.ptp(truth["tip_mm"]))
    errors = estimates["tip_n"] - ramp
    assert scores["tip_n_nrmse"] == pytest.approx(100 * np.sqrt(np.mean(errors**2)))
