import subprocess
import sys

import numpy as np
import pytest

from softsense_ros import Estimator, SoftSenseError
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.estimate import Aids
from softsense_ros.core.method import Reading
from softsense_ros.emulators.gripper import SimulatedFinger, SimulatedGripper
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.methods.physics.run import PhysicsMethod
from softsense_ros.models.folder import Model
from softsense_ros.recordings.formats import write_recording
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.simulation.simulator import FingerSimulator, obstacle_at, sister
from softsense_ros.training.dataset import prepare
from softsense_ros.training.options import TrainingOptions, silent
from softsense_ros.training.physics.fit import fit
from softsense_ros.training.train import train

FINGER, SENSOR = sister(1)


def trained(recording, steps):
    options = TrainingOptions(method="physics", steps=steps)
    return train([recording], options)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def run(model, recording, aids=lambda row: None):
    estimator = Estimator(model)
    samples = enumerate(zip(recording.pressure, recording.flex, strict=True))
    return [estimator.step(*sample, aids(row)) for row, sample in samples]


def errors(estimates, recording):
    angle = rms([estimate.angle for estimate in estimates] - recording.angle)
    return angle, rms([estimate.force for estimate in estimates] - recording.force)


def with_filter(model, **changes):
    return Model(model.manifest.model_copy(update={"filter": model.manifest.filter | changes}))


@pytest.fixture(scope="module")
def model():
    return trained(simulate(180, seed=3, finger=FINGER, sensor=SENSOR), steps=11)


@pytest.fixture(scope="module")
def unseen():
    return simulate(90, seed=1, finger=FINGER, sensor=SENSOR)


def test_identification_recovers_the_simulated_finger(model):
    finger, sensor = model.manifest.filter["finger"], model.manifest.filter["sensor"]
    assert finger["stiffness"] == pytest.approx(FINGER.stiffness, rel=0.15)
    assert finger["ballooning"] == pytest.approx(FINGER.ballooning, rel=0.25)
    assert finger["creep_time"] == pytest.approx(FINGER.creep_time, rel=0.3)
    assert sensor["flex_gain"] == pytest.approx(SENSOR.flex_gain, rel=0.05)
    assert sensor["flex_taper"] == pytest.approx(SENSOR.flex_taper, abs=0.05)


@pytest.mark.parametrize("estimator", ["linearised", "unscented", "horizon"])
def test_each_estimator_follows_unseen_motion(model, unseen, estimator):
    angle, force = errors(run(with_filter(model, estimator=estimator), unseen), unseen)
    assert angle < 0.25 * unseen.angle.std()
    assert force < 0.7 * rms(unseen.force)


def test_a_long_free_hold_does_not_creep_against_the_force_s_bound(model):
    simulator, method, misses = FingerSimulator(FINGER, SENSOR), Estimator(model), []
    for step in range(2000):
        sample = simulator.step(25e3 * (step > 20))
        misses.append(method.step(sample.pressure, sample.flex, None).angle - sample.angle)
    assert abs(np.mean(misses[1000:])) < 0.015


def test_aids_help_and_may_vanish(model, unseen):
    alone = errors(run(model, unseen), unseen)
    marked = run(model, unseen, lambda row: Aids(markers=unseen.markers[row]))
    assert errors(marked, unseen)[0] < alone[0] / 2
    touching = np.hypot(*unseen.force.T) > 0.15
    position = np.array([estimate.contact_position for estimate in marked], float)
    assert np.median(np.abs(position - unseen.contact_position)[touching]) < 0.01
    weighed = run(model, unseen, lambda row: Aids(force=unseen.force[row]))
    assert errors(weighed, unseen)[1] < alone[1] / 2

    def vanishing(row):
        if row < 300:
            return Aids(unseen.markers[row], unseen.force[row], unseen.angle[row] - 0.1)
        return Aids(np.full((10, 2), np.nan), None, np.nan)

    estimates = run(model, unseen, vanishing)
    assert errors(estimates, unseen)[0] < 1.2 * alone[0]
    assert estimates[-1].contact_position is None


def test_imu_stands_in_for_a_lost_flex_sensor(model, unseen):
    blind = unseen.with_finger(flex=np.where(unseen.time < 10, unseen.flex, np.nan))
    aided = run(model, blind, lambda row: Aids(angle=unseen.angle[row] - 0.3))
    assert errors(aided, unseen)[0] < errors(run(model, blind), unseen)[0] / 2


def test_sudden_contact_is_not_locked_out(model):
    simulator, method = FingerSimulator(FINGER, SENSOR), Estimator(model)
    for step in range(110):
        sample = simulator.step(
            30e3, 0.1, obstacle_at(0.09, np.interp(step, [97, 100], [1.7, 0.4]), 0.03)
        )
        estimate = method.step(sample.pressure, sample.flex, None)
    assert estimate.contact_probability > 0.9
    assert estimate.angle == pytest.approx(sample.angle, abs=0.2)


def test_a_gripper_of_physics_models_feels_a_ball(model):
    fingers = {
        name: SimulatedFinger(mount, FingerSimulator(FINGER, SENSOR), Estimator(model))
        for name, mount in mounts_of("abc").items()
    }
    gripper = SimulatedGripper(fingers, Ball())
    for pressure in np.interp(np.arange(80), [10, 50], [0, 22e3]):
        moment = gripper.step(dict.fromkeys(fingers, pressure))
    assert moment.truth.squeeze > 0.1
    assert moment.grasp.squeeze == pytest.approx(moment.truth.squeeze, rel=0.5)


def test_noise_raises_the_measurement_variance(model, unseen):
    noise = np.random.default_rng(0).normal(0, 0.06, len(unseen))
    estimates = run(model, unseen.with_finger(flex=unseen.flex + noise))
    variances = [estimate.measurement_variance for estimate in estimates[200:]]
    assert np.sqrt(np.median(variances)) == pytest.approx(0.06, rel=0.25)


def test_what_the_model_lacks_is_not_called_drift_but_drift_is():
    def real(seconds, seed):
        """With a slow error that comes and goes, as what a model lacks does on a real finger."""
        recording = simulate(seconds, "free", "random", seed)
        quirk = 0.12 * np.ptp(recording.flex) * np.sin(recording.time / 20) ** 3
        return recording.with_finger(flex=recording.flex + quirk, angles=recording.angle[:, None])

    model, unseen = trained(real(200, 0).with_finger(markers=None), steps=5), real(200, 1)

    def drifting(model, recording):
        return np.array([estimate.health == "drifting" for estimate in run(model, recording)])

    assert drifting(with_filter(model, sound_offset=0.0), unseen).mean() > 0.1
    assert drifting(model, unseen).mean() < 0.01
    drift = 0.003 * np.ptp(unseen.flex) * unseen.time
    assert drifting(model, unseen.with_finger(flex=unseen.flex - drift))[-500:].all()


def test_an_offset_that_markers_have_shown_stays_known(model, unseen):
    shifted = unseen.with_finger(flex=unseen.flex + 0.05)
    estimates = run(
        with_filter(model, sound_offset=0.2),
        shifted,
        lambda row: Aids(markers=unseen.markers[row]) if row < 600 else None,
    )
    assert estimates[-1].flex_offset == pytest.approx(0.05, abs=0.015)


def bare_run(model, samples, gravity=None):
    """(rows, values) from the method alone, with no monitor to withhold a reading."""
    method = PhysicsMethod(model)
    method.reset()
    if gravity:
        method.correct_for_pose(*gravity)
    return np.array([method.step(list(map(Reading, row, row)), None).values for row in samples])


def test_wild_input_leaves_the_state_sound(model, unseen):
    wild = [(1e12, 1e9), (-1e7, np.nan), (0, -1e200), (9e4, 0)] * 10
    values = bare_run(model, [*wild, *zip(unseen.pressure, unseen.flex, strict=True)])
    assert np.isfinite(values[:, :11]).all()
    assert rms((values[len(wild) :, :9].sum(axis=1) - unseen.angle)[300:]) < 0.15


def test_a_finger_that_was_identified_hanging_allows_for_another_gravity(model):
    turned = simulate(30, "free", seed=4, finger=FINGER, sensor=SENSOR, tilt_deg=270)
    samples = turned.table(["pressure_pa", "flex_v"]).tolist()
    untold, told = (
        rms(bare_run(model, samples, gravity)[:, :9].sum(axis=1) - turned.angle)
        for gravity in (None, (9.81, 0.0))
    )
    assert told < untold / 2


def test_a_finger_is_identified_from_several_poses():
    options = TrainingOptions(method="physics", steps=5)
    poses = [simulate(40, "free", seed=tilt, tilt_deg=tilt) for tilt in (0, 90, 270)]
    estimator = Estimator(fit(prepare(poses, options), options, silent).model)
    turned = simulate(30, "free", seed=4, tilt_deg=270)
    told, untold = (
        rms(estimator.run(recording).angle - turned.angle)
        for recording in (turned, turned.without(GRAVITY_CHANNELS))
    )
    assert told < untold / 2


@pytest.mark.parametrize("rate", [5, 25])
def test_one_angle_no_force_and_another_rate(rate):
    def bare(recording):
        angles = recording.angle[:, None]
        angles[::17] = np.nan
        return recording.with_finger(
            angles=angles, markers=None, force=None, force_axes=(), contact_position=None
        )

    model = trained(bare(simulate(130, "free", rate=rate)), steps=11)
    unseen = simulate(40, "free", seed=1, rate=rate)
    estimates = run(model, unseen)
    assert rms([estimate.angle for estimate in estimates] - unseen.angle) < 0.06
    assert (estimates[-1].force.size, estimates[-1].contact_probability) == (0, None)


def test_damaged_settings_and_wrong_markers_name_their_cause(model):
    with pytest.raises(SoftSenseError, match="filter: estimator"):
        Estimator(with_filter(model, estimator="particle"))
    with pytest.raises(SoftSenseError, match="fuses 10 markers"):
        Estimator(model).step(0, 1.2, Aids(markers=np.zeros((4, 2))))


def test_command_trains_without_torch(tmp_path):
    write_recording(simulate(90), tmp_path / "finger.csv")
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('torch')")
    arguments = ["train", "finger.csv", "--out", "model", "--method", "physics", "--steps", "2"]
    subprocess.run(
        [sys.executable, "-m", "softsense_ros", *arguments], cwd=tmp_path, check=True, timeout=600
    )
    assert Estimator.load(tmp_path / "model").step(0, 1.17).angle == pytest.approx(0.1, abs=0.1)
