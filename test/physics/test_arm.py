import runpy
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from softsense_ros.physics import arm
from softsense_ros.physics.arm_scenario import arm_sensors, follow, record_trial
from softsense_ros.physics.horizon import MovingHorizon
from softsense_ros.physics.kalman import LinearisedFilter, UnscentedFilter

BOTH = ("encoders", "markers")


@pytest.fixture(scope="module")
def plant():
    return arm.arm_plant()


@pytest.fixture(scope="module")
def trial():
    return record_trial(0)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def misses(estimates, trial):
    return np.array([estimate.mean[:9] for estimate in estimates]) - trial.states[:, :9]


@pytest.mark.parametrize("bend", [1e-4, 0.3, 3.0])
def test_section_is_a_circular_arc(bend):
    toward = np.array([0.6, -0.8])
    frames = arm.frames(ca.SX(ca.DM(np.r_[arm.RADIUS * bend * toward, 0.01, np.zeros(6)])))
    end = 0.3 / bend * np.r_[(1 - np.cos(bend)) * toward, np.sin(bend)]
    turn = Rotation.from_rotvec(bend * np.array([0.8, 0.6, 0]))
    assert ca.evalf(frames.ends[0]).full().ravel() == pytest.approx(end, abs=1e-9)
    assert ca.evalf(frames.ends[2]).full().ravel() == pytest.approx(end + turn.apply([0, 0, 0.29]))


@pytest.mark.parametrize(
    ("sensors", "limit"),
    [
        (("encoders",), 0.33e-3),
        (("encoders", "imus"), 0.28e-3),
        (BOTH, 0.09e-3),
        ((*BOTH, "imus"), 0.09e-3),
    ],
)
def test_error_is_small_and_as_stated(plant, sensors, limit):
    estimator = LinearisedFilter(plant, arm_sensors(plant))
    for trial in map(record_trial, (1, 2)):
        estimates = follow(estimator, trial, sensors)
        error = rms(misses(estimates, trial)[330:])
        assert error < limit / 10
        assert 1 / 1.5 < rms([estimate.std[:9] for estimate in estimates[330:]]) / error < 1.5


@pytest.mark.parametrize("kind", [LinearisedFilter, UnscentedFilter, MovingHorizon])
def test_marker_jump_is_rejected_and_a_dropout_reported(plant, trial, kind):
    markers = {
        k: m + 0.1 * (700 <= k <= 705) for k, m in trial.markers.items() if not 300 <= k < 400
    }
    estimates = follow(kind(plant, arm_sensors(plant)), replace(trial, markers=markers), BOTH)
    outcomes = [estimate.outcomes["markers"] for estimate in estimates]
    assert outcomes[699:712:3] == ["used", "rejected", "rejected", "used", "used"]
    assert outcomes[::3].count("missing") == 34
    assert np.abs(misses(estimates, trial)[330:]).max() < 0.05e-3


def test_slack_is_found(plant, trial):
    found = follow(LinearisedFilter(plant, arm_sensors(plant)), trial, BOTH)[-1].biases["encoders"]
    slack = (trial.encoders[:, 0] - trial.states[:, :9] @ arm.TRANSMISSION.T).mean(axis=0)
    assert arm.TRANSMISSION @ found[:9] == pytest.approx(slack, abs=0.005)


def test_example_draws_its_plots(tmp_path):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "soft_arm.py")["main"](tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"fusion", "outlier", "dropout"}
