"""A healthy robot gets a usable estimate, and what is unknown is not taken to be nominal."""

from math import inf

import numpy as np
import pytest

from softsense_ros import Estimator, SoftSenseError
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.evaluation.scores import score
from softsense_ros.simulation.grasps import grasps
from softsense_ros.simulation.scenarios import simulate

REST = 1.16


@pytest.fixture
def joint():
    return Estimator.load("joint")


@pytest.fixture(scope="module")
def mixed():
    return simulate(300, seed=41)


@pytest.fixture(scope="module")
def level():
    return simulate(120, seed=42, tilt_deg=90)


@pytest.fixture(scope="module")
def picks():
    return grasps(600, seed=43, hold_seconds=6)


def run_steps(estimator, pressure, flex):
    return list(map(estimator.step, pressure, flex))


def get_misleading(estimates, angles):
    """Return the fraction of rows that are usable with an angle error above three stds."""
    pairs = zip(estimates, angles, strict=True)
    return np.mean([e.usable and abs(e.angle - angle) > 3 * e.angle_std for e, angle in pairs])


def get_run_misleading(estimator, recording, angles):
    actual = estimator.run(recording)
    return np.mean(actual.usable & (np.abs(actual.angle - angles) > 3 * actual.angle_std))


@pytest.mark.parametrize("seed", [1, 2])
def test_ten_minutes_of_contact_are_usable(joint, seed):
    assert joint.run(simulate(600, "contact", seed=seed)).usable.mean() > 0.99


@pytest.mark.parametrize("rate", [0.0, 2e-4, -2e-3])
def test_repeated_picks_stay_usable_and_show_their_drift(joint, picks, rate):
    span = joint.manifest.flex.span
    drift = rate * span * np.minimum(picks.time, 0.5 / max(abs(rate), 1e-9))
    actual = joint.run(picks.with_finger(flex=picks.flex + drift))
    assert actual.usable.mean() > 0.99
    assert np.sqrt(np.mean((actual.flex_offset - drift) ** 2)) < 0.04 * span


@pytest.mark.parametrize(
    "fault", [lambda v: REST + 0 * v, lambda v: REST + 0.4 * (v - REST), lambda v: v + 0.35]
)
def test_the_estimate_recovers_when_a_fault_ends(joint, mixed, fault):
    noise = np.random.default_rng(0).normal(0, 0.005, len(mixed))
    is_faulty = (mixed.time > 30) & (mixed.time < 180)
    actual = joint.run(
        mixed.with_finger(flex=np.where(is_faulty, fault(mixed.flex) + noise, mixed.flex))
    )
    assert np.abs(actual.angle - mixed.angle)[is_faulty].max() > 0.3
    scores = score([mixed[2400:]], [actual[2400:]])
    assert min(scores["usable"], scores["health_ok"]) > 99
    assert scores["angle_rmse_rad"] < 0.05


def test_correcting_the_pressure_leaves_the_flex_sensors_alarm(joint, mixed):
    detached = REST + np.random.default_rng(0).normal(0, 0.006, len(mixed))
    estimates = []
    for row, (pressure, flex) in enumerate(zip(mixed.pressure, mixed.flex, strict=True)):
        estimates.append(
            joint.step(pressure + 3e3 * (row >= 1800), detached[row] if row > 300 else flex)
        )
        joint.compare("pressure", pressure)
    assert estimates[-1].channel("pressure").offset == pytest.approx(3e3, rel=0.15)
    assert {estimate.flex_health for estimate in estimates[1790:2100]} == {"unfamiliar"}


@pytest.mark.parametrize("factor", [None, -1, 1 / 9.81], ids=["absent", "negated", "in g"])
def test_an_unknown_or_wrong_gravity_does_not_mislead(joint, level, factor):
    changed = {name: level[name] * factor for name in GRAVITY_CHANNELS} if factor else {}
    recording = level.without(GRAVITY_CHANNELS).with_channels(changed)
    assert get_run_misleading(joint, recording, level.angle) < 0.05


def test_gravity_bridges_an_outlier_and_expires_when_stale(joint, level):
    x = level[GRAVITY_CHANNELS[0]].copy()
    x[100], x[300:600] = 160, np.nan
    actual = joint.run(level.with_channels({GRAVITY_CHANNELS[0]: x}))
    assert np.flatnonzero(~actual.usable).tolist() == list(range(320, 600))
    assert "Gravity" in actual.advice
    assert joint.step(0, REST).usable  # a recording's gravity does not outlast it


def test_gravity_needs_both_axes_in_any_spelling(joint, level):
    with pytest.raises(SoftSenseError, match="gravity_z_mps2"):
        joint.run(level.without(GRAVITY_CHANNELS[1:]))
    row = {"pressure_pa": 9e3, "flex_v": 1.3, "Gravity X (mps2)": -9.81}
    with pytest.raises(SoftSenseError, match="gravity_z_mps2"):
        joint.step(row)
    expected = Estimator("joint")
    expected.set_gravity(-9.81, 0)
    assert Estimator("joint").step(row | {"GRAVITY_Z": 0}).values == expected.step(9e3, 1.3).values


@pytest.mark.parametrize("seed", [3, 4])
def test_set_free_during_a_contact_does_not_mislead(joint, seed):
    recording = simulate(120, "contact", seed=seed)
    joint.set_free(True)
    assert (
        get_misleading(run_steps(joint, recording.pressure, recording.flex), recording.angle) < 0.05
    )


@pytest.mark.parametrize("age", [0.0, 600.0])
def test_the_memory_of_a_replaced_sensor_does_not_mislead_and_is_dropped(joint, mixed, age):
    free = simulate(30, "free", seed=2)
    joint.set_free(True)
    weak = run_steps(joint, free.pressure, REST + 0.6 * (free.flex - REST))[-1]
    assert weak.flex_gain == pytest.approx(0.6, rel=0.1)
    assert joint.recall(joint.memory(), age)
    estimates = run_steps(joint, mixed.pressure[:1200], mixed.flex[:1200])
    assert get_misleading(estimates, mixed.angle[:1200]) < 0.05
    assert estimates[-1].flex_gain == pytest.approx(1, abs=0.03)


def test_a_start_is_uncertain_until_a_free_approach_verifies_it(joint):
    free = simulate(30, "free", "oscillatory", seed=2)
    estimates = run_steps(joint, free.pressure, free.flex)
    first, last = (estimate.variance_budget("angle") for estimate in (estimates[0], estimates[-1]))
    assert first.largest == "sensor_bias"
    assert last.sensor_bias < first.sensor_bias / 10
    assert sum(estimates[-1].variance_budget("angle_deg")) == pytest.approx(
        estimates[-1].std("angle_deg") ** 2
    )


def test_extrapolation_shows_at_the_first_sample_and_ends(joint):
    first = joint.step(0.0, 2.1)  # fully bent while vented, though each reading is in range
    assert not first.usable
    assert first.variance_budget("angle").largest == "extrapolation"
    assert "softsense train" in joint.explain(first)
    free = simulate(20, "free", seed=2)
    assert (
        run_steps(joint, free.pressure, free.flex)[-1].variance_budget("angle").extrapolation == 0
    )


def test_max_std_decides_usable_and_is_named(mixed):
    estimator = Estimator("joint", max_std={"force_x_n": 0.05, "force_z_n": inf, "angle_rad": inf})
    actual = estimator.run(mixed)
    np.testing.assert_array_equal(actual.usable, actual.std("force_x_n") <= 0.05)
    assert 0.1 < actual.usable.mean() < 0.9
    assert actual.advice.startswith("force_x_n is too uncertain")
