import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from softsense_ros import Estimator, SoftSenseError
from softsense_ros.cli.main import main
from softsense_ros.evaluation.scores import coverage, nrmse
from softsense_ros.models.folder import read_model
from softsense_ros.models.health_settings import HealthSettings
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.recordings.formats import write_recording
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.training.loop import optimise
from softsense_ros.training.options import TrainingOptions
from softsense_ros.training.train import train

QUICK = ["--method", "direct", "--steps", "3", "--seeds", "1"]


@pytest.fixture(scope="module")
def recording():
    return simulate(240, seed=1)


@pytest.fixture(scope="module")
def file(recording, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "finger.csv"
    write_recording(recording, path)
    return path


def softsense_train(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("method", "cell", "state"),
    [("aukf", "lstm", "segments"), ("aukf", "gru", "resultant"), ("direct", "gru", "segments")],
)
def test_a_short_training_already_follows_an_unseen_finger(recording, method, cell, state):
    options = TrainingOptions(method=method, cell=cell, state=state, steps=40, seeds=1)
    model, unseen = train([recording], options), simulate(120, seed=2)
    estimator = Estimator(model)
    found = estimate_recording(estimator, unseen)
    assert found.angles.shape[1] == (9 if state == "segments" else 1)
    assert nrmse(unseen.angle, found.angle) < 0.5 * nrmse(unseen.angle, unseen.angle.mean())
    assert coverage(unseen.angle, found.angle, found.angle_std) > 85
    # Training calibrates the model's own variance, so that part alone must not be too wide.
    health = HealthSettings(gain_std=0, suspicion_odds=0, extrapolation_slope=0)
    own_std = estimate_recording(Estimator(model.changed(health=health)), unseen).angle_std
    assert coverage(unseen.angle, found.angle, own_std) < 99.9
    assert "angle_coverage" not in estimator.manifest.validation


@pytest.mark.parametrize("method", ["aukf", "direct"])
def test_one_patchy_angle_at_another_rate_with_no_force_is_enough(method):
    whole = simulate(120, seed=3, rate=25)
    angles = whole.angle[:, None]
    angles[np.random.default_rng(0).random(len(whole)) < 0.2] = np.nan
    angles[500:700] = whole.flex[900:910] = np.nan
    patchy = whole.with_finger(angles=angles, markers=None, force=None, force_axes=())
    model = train([patchy], TrainingOptions(method=method, steps=40, seeds=1))
    found = estimate_recording(Estimator(model), whole)
    assert (model.manifest.sample_rate, found.force.shape[1], found.tip) == (25, 0, None)
    assert nrmse(whole.angle, found.angle) < 0.3 * nrmse(whole.angle, whole.angle.mean())


def test_the_best_of_several_seeds_is_kept(recording):
    def network(**options):
        return train([recording], TrainingOptions(method="direct", steps=5, **options))

    one, several = network(seeds=1), network(seeds=5)
    assert several.networks != one.networks
    assert several.manifest.validation["angle_nrmse"] < one.manifest.validation["angle_nrmse"]


def test_the_command_is_repeatable_and_reports_its_scores(file, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        result = softsense_train(file, "--out", tmp_path / name, "--seed", seed, *QUICK)
        assert result.exit_code == 0, result.output
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    manifest = read_model(tmp_path / "c").manifest
    assert re.search(rf"angle_rad +{manifest.validation['angle_nrmse']:.1f} ", result.output)
    assert "angle_rad, force_x_n, force_z_n from pressure_pa, flex_v" in result.output
    assert manifest.trained_on == ("finger.csv",)
    assert not any(b"softsense_ros/" in data for data in contents(tmp_path / "c").values())


def test_an_interrupted_training_leaves_the_earlier_model_whole(file, tmp_path):
    out = tmp_path / "model"
    softsense_train(file, "--out", out, *QUICK)
    before = contents(out)
    command = [sys.executable, "-m", "softsense_ros", "train", file, "--out", out]
    longer = "--steps", "200", "--seeds", "4"
    with subprocess.Popen([*command, *QUICK, *longer], stderr=subprocess.PIPE) as process:
        assert any(b"25%" in line for line in process.stderr)
        process.terminate()
    assert process.returncode != 0
    assert contents(out) == before
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    ("out", "arguments", "message"),
    [
        (".", [], "notes.txt, which is not part of a model"),
        ("notes.txt", [], "this is a file"),
        ("notes.txt/model", [], "cannot write"),
        ("model", ["--steps", "0"], "steps: Input should be greater"),
        ("model", ["--rate", "nan"], "rate: "),
    ],
)
def test_bad_arguments_are_refused_before_training(file, tmp_path, out, arguments, message):
    (tmp_path / "notes.txt").write_text("mine")
    result = softsense_train(file, "--out", tmp_path / out, *QUICK, *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert len(result.output.splitlines()) == 1
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_without_pytorch_the_message_gives_the_cure(file, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    command = [sys.executable, "-m", "softsense_ros", "train", file, "--out", "model", *QUICK]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert "needs torch: run `pip install '.[train]'`" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_with_several_sensors_the_intervals_allow_for_another_run(recording):
    two = recording.with_channels({"second_v": recording.flex**2})
    roles = {"inputs": "pressure_pa", "sensors": "flex_v,second_v", "outputs": "angle_rad"}
    model = train([two], TrainingOptions(**roles, method="direct", steps=3, seeds=1))
    angle = model.manifest.angle
    same_run = model.changed(outputs={"angle_rad": angle.model_copy(update={"run_to_run": 0})})
    wide, narrow = (Estimator(each).run(two[:100]).angle_std for each in (model, same_run))
    np.testing.assert_allclose(wide**2 - narrow**2, (0.015 * np.ptp(two.angle)) ** 2, rtol=1e-3)


def test_a_training_whose_gradients_are_not_numbers_is_refused():
    weight = torch.nn.Parameter(torch.ones(1))
    with pytest.raises(SoftSenseError, match="did not converge"):
        optimise([weight], lambda: (weight * np.nan).sum(), 4)
