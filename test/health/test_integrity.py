"""An estimate is right, or it says that it is not: the bundled model under troubles."""

import numpy as np
import pytest

from softsense_ros import Estimator
from softsense_ros.evaluation.scores import score
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.simulation.simulator import FingerSimulator

ONSET, REST = 600, 1.16


@pytest.fixture(scope="module")
def recording():
    return simulate(360, seed=21)


@pytest.fixture
def joint():
    return Estimator.load("joint")


def hiss(size):
    return np.random.default_rng(0).normal(0, size, 3600)


TROUBLES = {
    "weak flex": lambda r: {"flex": REST + 0.5 * (r.flex - REST)},
    "loose flex": lambda r: {"flex": REST + hiss(0.006)},
    "reversed flex": lambda r: {"flex": 3.2 - r.flex},
    "another finger's flex": lambda r: {"flex": np.roll(r.flex, 1200)},
    "pressure at half": lambda r: {"pressure": r.pressure / 2},
    "pressure in kPa": lambda r: {"pressure": r.pressure / 1e3},
    "pressure 8 kPa high": lambda r: {"pressure": r.pressure + 8e3},
    "tube off": lambda r: {"pressure": hiss(150)},
}


def test_sound_sensors_are_familiar_and_usable(joint, recording):
    found = estimate_recording(joint, recording)
    assert found.usable.mean() > 0.99
    assert "unfamiliar" not in found.health


@pytest.mark.parametrize("actuation", ["oscillatory", "random"])
def test_twenty_minutes_of_free_motion_stay_familiar(joint, actuation):
    found = joint.run(simulate(1200, "free", actuation, seed=22))
    assert "unfamiliar" not in found.health
    assert found.usable.mean() > 0.99


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_trouble_seldom_misleads(joint, recording, trouble):
    ((name, values),) = TROUBLES[trouble](recording).items()
    readings = np.r_[getattr(recording, name)[:ONSET], values[ONSET:]]
    found = estimate_recording(joint, recording.with_finger(**{name: readings}))
    late = slice(ONSET + 100, None)
    assert score([recording[late]], [found[late]])["misleading"] < 15
    assert (found.health[late] != "ok").mean() > 0.5


def test_a_push_from_behind_is_not_trusted_as_a_drift(joint):
    noise = hiss(0.006)
    found = [
        joint.step(150 * noise[row] / 0.006, REST + noise[-row] + 0.3 * (row > 200))
        for row in range(1200)
    ]
    assert not any(estimate.usable for estimate in found[300:])
    assert found[-1].health == "unfamiliar"


def known_shortfall(value, reason):
    return pytest.param(value, marks=pytest.mark.xfail(reason=reason, strict=True))


@pytest.mark.parametrize(
    "tilt", [45, 90, known_shortfall(-120, "1.32 times"), known_shortfall(180, "1.43 times")]
)
def test_a_turned_finger_is_estimated_as_well_as_a_hanging_one(joint, tilt):
    hanging, turned = (simulate(240, seed=5, tilt_deg=angle) for angle in (0, tilt))
    usual, scores = (score([r], [joint.run(r)]) for r in (hanging, turned))
    assert scores["angle_rmse_rad"] < 1.3 * usual["angle_rmse_rad"]
    assert scores["angle_coverage"] > 90


def test_a_model_of_one_pose_widens_in_another(stored_models):
    estimator, turned = Estimator.load(stored_models / "joint"), simulate(120, seed=5, tilt_deg=90)
    blind = turned.without(["gravity_x_mps2", "gravity_z_mps2"])
    told, untold = (estimator.run(r).angle_std for r in (turned, blind))
    assert (told**2 - untold**2).min() > np.radians(8) ** 2


def bend(estimator, finger, commands, pressure=lambda p: p, flex=lambda v: v, compare=False):
    for command in commands:
        sample = finger.step(command)
        estimate = estimator.step(pressure(sample.pressure), flex(sample.flex))
        if compare:
            estimator.compare("pressure", sample.true_pressure)
    return estimate, sample


@pytest.mark.parametrize("model", ["joint", "direct"])
@pytest.mark.parametrize("gain", [0.5, 0.75, 1.4])
def test_a_free_bend_of_a_few_seconds_finds_the_gain(model, gain):
    estimator, finger = Estimator.load(model), FingerSimulator(seed=2)
    estimator.set_free(True)
    commands = np.r_[np.zeros(10), np.linspace(0, 28e3, 30), np.full(15, 28e3)]
    estimate, truth = bend(estimator, finger, commands, flex=lambda v: REST + gain * (v - REST))
    assert estimate.flex_gain == pytest.approx(gain, rel=0.08)
    assert estimate.angle == pytest.approx(truth.angle, abs=0.15)


def test_a_free_bend_leaves_a_sound_sensor_alone(joint):
    joint.set_free(True)
    bend(joint, FingerSimulator(seed=2), np.linspace(0, 35e3, 60))
    assert not joint.memory().channels


def test_another_view_of_the_pressure_removes_its_fault(joint):
    commands = np.repeat([0, 10e3, 25e3, 15e3], 25)
    estimate, truth = bend(
        joint, FingerSimulator(seed=2), commands, lambda p: 0.7 * p + 3e3, compare=True
    )
    report = estimate.channel("pressure")
    assert (report.gain, report.offset) == pytest.approx((0.7, 3e3), rel=0.1)
    assert estimate.angle == pytest.approx(truth.angle, abs=0.08)
    assert estimate.usable


def test_a_memory_ages_and_fits_only_its_own_model(joint, recording):
    shift = 0.3 * joint.manifest.flex.span
    estimate_recording(
        joint, recording.with_finger(flex=recording.flex + shift * recording.time / 360)
    )
    memory, fresh = joint.memory(), Estimator.load("joint")
    assert not Estimator.load("direct").recall(memory)

    def first(age):
        assert fresh.recall(memory, age)
        return fresh.step(0.0, recording.flex[0] + shift)

    soon, next_day = first(1.0), first(86_400.0)
    assert soon.angle == pytest.approx(recording.angle[0], abs=0.1)
    assert (soon.usable, soon.flex_health) == (True, "drifting")
    assert (next_day.usable, next_day.flex_health) == (False, "unfamiliar")
    later = recording[:1200].with_finger(flex=recording.flex[:1200] + shift)
    assert [fresh.step(*row) for row in zip(later.pressure, later.flex, strict=True)][-1].usable


def test_a_long_gap_in_a_file_keeps_what_was_learned(joint, recording):
    shift = 0.3 * joint.manifest.flex.span * np.minimum(recording.time / 200, 1)
    drifting = recording.with_finger(flex=recording.flex + shift)
    found = estimate_recording(joint, drifting[np.r_[:3000, 3100:3600]])
    assert found.flex_offset[3000] == pytest.approx(shift[-1], rel=0.15)
