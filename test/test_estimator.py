"""The estimator that users call, with the bundled default model on an unseen simulation."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from softsense_ros import Estimator, SoftSenseError
from softsense_ros.evaluation.faults import inject, parse_fault
from softsense_ros.models.folder import read_model
from softsense_ros.models.manifest import Calibration
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.simulation.scenarios import simulate


@pytest.fixture(scope="module")
def recording():
    return simulate(240, actuation="random", seed=11)


def run(recording, *faults, model="joint"):
    estimator = Estimator.load(model)
    faulty = inject(recording, [parse_fault(fault) for fault in faults], estimator.manifest)
    return estimate_recording(estimator, faulty)


def test_a_sound_finger_is_ok_and_usable(recording):
    found = run(recording)
    assert (found.health == "ok").mean() > 0.99
    assert found.usable.mean() > 0.99


@pytest.mark.parametrize("model", ["joint", "aukf"])
@pytest.mark.parametrize("sensor", ["flex", "pressure"])
@pytest.mark.parametrize("word", ["stuck", "disconnected", "missing", "out_of_range"])
def test_a_dead_sensor_is_named_within_two_seconds_and_clears(recording, model, sensor, word):
    start = 300 + int(np.argmax(recording.pressure[300:] > 20_000))
    prefix = "pressure_" if sensor == "pressure" else ""
    found = run(recording, f"{prefix}{word}@{start / 10}-{start / 10 + 20}", model=model)
    health, during = getattr(found, f"{sensor}_health"), slice(start + 20, start + 200)
    assert (health[during] == word).all()
    assert not found.usable[during].any()
    assert (health[start + 300 :] == "ok").all()


@pytest.mark.parametrize("model", ["joint", "aukf"])
def test_a_pressure_that_sticks_while_vented_is_named_once_the_finger_moves(recording, model):
    start = 300 + int(np.argmax(recording.pressure[300:] < 2000))
    found = run(recording, f"pressure_stuck@{start / 10}", model=model)
    swing = np.abs(recording.angle[start + 30 :] - recording.angle[start + 30])
    moved = start + 30 + int(np.argmax(swing > 0.5 * np.ptp(recording.angle)))
    assert (found.pressure_health[moved + 20 :] == "stuck").all()


def test_a_pressure_clamped_at_zero_is_not_stuck_while_the_finger_relaxes(recording):
    clamped = recording.with_finger(pressure=recording.pressure * (recording.pressure > 3000))
    assert (clamped.pressure == 0).sum() > 50
    assert "stuck" not in run(clamped).pressure_health


@pytest.mark.parametrize("pressure", [0.0, 21_000.0])
def test_quiet_sensors_on_a_still_finger_are_not_stuck(pressure):
    estimator = Estimator.load("joint")
    assert "stuck" not in {estimator.step(pressure, 1.31).health for _ in range(300)}


def test_noise_is_named_within_five_seconds_measured_and_clears(recording):
    found = run(recording, "noise:10@60-120")
    assert (found.flex_health[650:1200] == "noisy").all()
    assert (found.health[1350:] == "ok").mean() > 0.99
    added = recording.flex.var() / 10
    assert found.measurement_variance[700:1200].mean() == pytest.approx(added, rel=0.3)


def test_spikes_do_not_reach_the_estimate(recording):
    assert np.abs(run(recording, "spikes").angle - run(recording).angle).max() < 0.25


def test_a_pressure_beyond_training_widens_the_uncertainty(recording):
    over = recording.with_finger(pressure=1.4 * recording.pressure)
    beyond = over.pressure > 50_000
    found = run(over)
    assert (found.pressure_health[beyond] == "out_of_range").mean() > 0.9
    assert found.angle_std[beyond].mean() > 3 * run(recording).angle_std[beyond].mean()


def test_a_pressure_sensor_that_sinks_below_vented_is_named(recording):
    found = run(recording, "pressure_drift:-0.005")
    assert (found.pressure_health[1200:] == "out_of_range").mean() > 0.8


def test_a_calibration_undoes_another_sensor_and_reports_in_its_units(recording):
    other = Calibration(flex_gain=-0.5, flex_offset=3.0, force_scale=2.0)
    same = run(recording)
    found = estimate_recording(
        Estimator.load("joint", other), recording.with_finger(flex=3.0 - 0.5 * recording.flex)
    )
    np.testing.assert_allclose(found.angle, same.angle, atol=1e-3)
    np.testing.assert_allclose(found.force, 2 * same.force, atol=1e-3)
    np.testing.assert_allclose(found.flex_offset, -0.5 * same.flex_offset, atol=1e-3)


def test_it_runs_without_ros_torch_or_casadi():
    script = """
import sys
from pathlib import Path
sys.modules.update(dict.fromkeys(["rclpy", "torch", "casadi"]))
from softsense_ros import Estimator, SoftSenseError
print(Estimator.load("joint").step(21_000.0, 1.31).health)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "ok\n", done.stderr


@pytest.mark.parametrize("readings", [[20_000.0], [20_000.0, 1.3, 0.0]])
def test_another_number_of_readings_is_refused(readings):
    with pytest.raises(SoftSenseError, match="takes 2: pressure_pa, flex_v"):
        Estimator.load("joint").advance(readings)


def test_a_tables_row_gives_what_its_readings_give(recording):
    table = recording[:30].to_pandas()
    table["Pressure (kPa)"], table["note"], table[7] = table.pop("pressure_pa") / 1e3, "text", 0
    by_row, by_value = Estimator("joint"), Estimator.load(read_model(Path("joint")))
    for (_, row), *readings in zip(
        table.iterrows(), recording.pressure, recording.flex, strict=False
    ):
        assert by_row.step(row).values == pytest.approx(by_value.step(*readings).values, abs=1e-5)
    with pytest.raises(SoftSenseError, match="flex_v is not given"):
        by_row.step(row.drop("flex_v"))


def test_a_notebook_shows_each_thing_in_one_line(recording):
    estimator = Estimator("joint")
    found = estimator.run(recording[:50])
    assert list(found.to_pandas()) == list(found)
    for shown in map(repr, (estimator, found, estimator.step(9000.0, 1.25))):
        assert "angle_rad" in shown
        assert len(shown) < 160
