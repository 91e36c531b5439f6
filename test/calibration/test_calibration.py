from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from joblib import parallel_config

from softsense_ros import Estimator, SoftSenseError
from softsense_ros.calibration.flex_fit import fit_flex
from softsense_ros.calibration.procedure import Press, calibrate
from softsense_ros.calibration.reference import Protractor, Reference
from softsense_ros.cli.main import main
from softsense_ros.evaluation.scores import rmse, score
from softsense_ros.models.folder import BUNDLED, Model, read_model
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.recordings.formats import write_recording
from softsense_ros.recordings.recording import finger_recording
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.simulation.simulator import FingerSimulator, obstacle_at
from softsense_ros.training.dataset import prepare
from softsense_ros.training.options import TrainingOptions
from softsense_ros.training.train import train

NOMINAL = FingerParameters()


@pytest.fixture(scope="module")
def model():
    return read_model(BUNDLED / "direct")


@pytest.fixture(scope="module")
def free():
    return signals_only(simulate(120, "free", seed=11))


def signals_only(recording):
    return finger_recording(recording.time, recording.pressure, recording.flex, source="new.csv")


def rewired(recording, gain, offset):
    return recording.with_finger(flex=gain * recording.flex + offset)


def errors(model, recording):
    scores = score([recording], [estimate_recording(Estimator(model), recording)])
    return np.array([scores["angle_nrmse"], scores["force_x_nrmse"]])


def hold(finger, pressure, obstacle=None):
    """A rest and then ten seconds at one pressure: the recording, and the last truth."""
    simulator = FingerSimulator(finger)
    samples = [simulator.step(p, 0.1, obstacle) for p in [0.0] * 20 + [pressure] * 100]
    signals = np.array([(sample.time, sample.pressure, sample.flex) for sample in samples])
    return finger_recording(*signals.T, source="press.csv"), samples[-1]


@pytest.mark.parametrize("method", ["joint", "aukf", "direct"])
def test_a_changed_sensor_gets_its_accuracy_back(method, free):
    model, test = read_model(BUNDLED / method), simulate(300, seed=12)
    fitted = calibrate(model, rewired(free, 0.7, 0.4)).model
    original = errors(model, test)
    assert errors(model, rewired(test, 0.7, 0.4))[0] > 1.5 * original[0]
    assert (errors(fitted, rewired(test, 0.7, 0.4)) < 1.25 * original).all()


@pytest.mark.parametrize(("gain", "offset", "rate"), [(-1.0, 5.0, 10), (2.1, -1.5, 100)])
def test_gain_and_offset_are_found_despite_noise_and_gaps(model, gain, offset, rate):
    recording = signals_only(simulate(90, "free", "random", seed=13, rate=rate))
    recording.flex[:] += np.random.default_rng(0).normal(0, 0.02, len(recording))
    recording.flex[30 * rate : 33 * rate] = recording.pressure[50 * rate] = np.nan
    result = calibrate(model, rewired(recording, gain, offset))
    found = result.model.manifest.calibration
    assert found.flex_gain == pytest.approx(gain, rel=0.03)
    assert 1.5 * found.flex_gain + found.flex_offset == pytest.approx(1.5 * gain + offset, abs=0.02)
    assert found.deviations["flex_v"] < 0.02


def test_a_stiffer_sister_takes_a_protractor_and_a_scale(model, tmp_path):
    stiffer = NOMINAL.model_copy(update={"stiffness": 1.2 * NOMINAL.stiffness})
    bending = signals_only(simulate(120, "free", seed=14, finger=stiffer))
    press, pressed = hold(stiffer, 30e3, obstacle_at(0.1, 0.2, 0.04))
    write_recording(rewired(bending, 0.7, 0.4), tmp_path / "free.csv")
    write_recording(rewired(press, 0.7, 0.4), tmp_path / "press.csv")
    arguments = [
        *(tmp_path / "free.csv", "--model", BUNDLED / "direct", "--out", tmp_path / "sister"),
        *("--protractor", 30, np.degrees(hold(stiffer, 30e3)[1].angle)),
        *("--scale", tmp_path / "press.csv", np.linalg.norm(pressed.force) / 9.80665e-3),
    ]
    result = CliRunner().invoke(main, ["calibrate", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    sister = read_model(tmp_path / "sister")
    found = sister.manifest.calibration
    assert found.flex_gain == pytest.approx(0.7, rel=0.04)
    assert found.pressure_scale == pytest.approx(1 / 1.2, rel=0.04)
    assert f"{found.flex_gain:.4f}" in result.output
    assert sister.networks == model.networks

    test = rewired(simulate(300, seed=12, finger=stiffer), 0.7, 0.4)
    sensor_only = calibrate(model, rewired(bending, 0.7, 0.4)).model
    assert (errors(sister, test) < [0.25, 1] * errors(sensor_only, test)).all()

    again = calibrate(sister, bending).model.manifest.calibration
    assert (again.pressure_scale, again.force_scale) == (found.pressure_scale, found.force_scale)
    assert again.flex_gain == pytest.approx(1, rel=0.04)


def noise(recording):
    return np.random.default_rng(0).normal(0, 0.01, len(recording))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda r: r[:200], "too little data: 20 s"),
        (lambda r: r.with_finger(pressure=r.pressure + 101_325), "gauge pressure up to 40 kPa"),
        (lambda r: rewired(r, 0, 1.3), "flex_v is constant"),
        (lambda r: rewired(r, np.nan, 0), "flex_v is constant or empty"),
        (lambda r: rewired(r, 0, noise(r)), "flex does not follow the pressure"),
        (lambda r: r.with_finger(pressure=0 * r.pressure), "pressure_pa is constant"),
        (lambda r: r.with_finger(pressure=r.pressure / 5), "too little range"),
        (lambda r: rewired(r, 1, -0.003 * r.time), "not free bending"),
        (lambda r: signals_only(simulate(90, "contact", "random")), "not free bending"),
        (lambda r: signals_only(simulate(120, "mixed", seed=1)), "not free bending"),
        (lambda r: replace(simulate(90, "contact"), source="new.csv"), "force shows contact"),
    ],
)
def test_a_recording_that_cannot_give_a_fit_is_refused(model, free, spoil, message):
    with pytest.raises(SoftSenseError, match=f"new.csv: .*{message}"):
        calibrate(model, spoil(free))


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        ({"protractor": Protractor(30e3, 0.03)}, "repeat at a higher pressure"),
        ({"protractor": Protractor(30e3, np.nan)}, "repeat at a higher pressure"),
        ({"protractor": Protractor(30e3, 5.0)}, "repeat at a lower pressure"),
        ({"protractor": Protractor(131e3, 1.5)}, "give gauge kPa"),
        ({"protractor": Protractor(0.0, 1.5)}, "give gauge kPa"),
        ({"press": Press(hold(NOMINAL, 30e3)[0], 0.3)}, "press.csv: the model finds"),
        ({"press": Press(hold(NOMINAL, 30e3, obstacle_at(0.1, 0.2))[0], 0.003)}, "give grams"),
    ],
)
def test_an_implausible_reading_is_refused(model, free, readings, message):
    with pytest.raises(SoftSenseError, match=message):
        calibrate(model, free, **readings)


def test_a_model_that_never_saw_free_bending_says_so(free):
    pressing = simulate(100, "contact")
    pressing = pressing.with_finger(force=pressing.force + 0.1)
    manifest = prepare([pressing], TrainingOptions()).manifest
    with pytest.raises(SoftSenseError, match="too little free bending"):
        calibrate(Model(manifest), free)


def test_a_finger_that_bends_in_another_way_is_doubted_and_not_refused(model, free):
    ballooning = NOMINAL.model_copy(update={"ballooning": 0.5 * NOMINAL.ballooning})
    alike = calibrate(model, free).model
    unlike = calibrate(model, signals_only(simulate(120, "free", seed=11, finger=ballooning))).model
    calibration = unlike.manifest.calibration
    assert calibration.deviations["flex_v"] > 3 * alike.manifest.calibration.deviations["flex_v"]
    sure = calibration.model_copy(update={"deviations": {}})
    widths = [Estimator(unlike, each).run(free[:100]).angle_std for each in (calibration, sure)]
    assert (widths[0] > widths[1]).all()


def test_gravity_is_not_taken_for_an_offset(model):
    turned = [simulate(60, "free", seed=tilt, tilt_deg=tilt) for tilt in (0, 90, 180, 270)]
    manifest = prepare(turned, TrainingOptions()).manifest
    sideways = simulate(60, "free", seed=5, tilt_deg=90)
    reference = Reference(Model(manifest), np.zeros(2))

    def error(recording):
        fit = fit_flex([recording], manifest, reference, manifest.calibration)
        return abs(1.3 * fit.gain + fit.offset - 1.3)

    assert error(sideways) < 0.5 * error(signals_only(sideways))


def test_a_pose_that_the_model_never_learned_adds_doubt(model):
    hanging = model.changed(poses=model.manifest.poses[:1])
    recordings = (simulate(60, "free", seed=5, tilt_deg=tilt) for tilt in (0, 180))
    found = [calibrate(hanging, each).model.manifest.calibration for each in recordings]
    assert found[1].deviations["flex_v"] > 5 * found[0].deviations["flex_v"]


def test_every_real_clip_of_free_bending_is_taken_and_no_clip_of_contact(model, real_finger):
    sweeps = signals_only(real_finger("sweeps"))
    for start in range(0, 16_800, 2000):
        found = calibrate(model, sweeps[start : start + 1200]).model.manifest.calibration
        assert 0.01 < found.deviations["flex_v"] < 0.1
        with pytest.raises(SoftSenseError, match=r"not free bending|does not follow"):
            calibrate(model, sweeps[18_000 + start : 19_200 + start])


def test_on_another_day_free_bending_makes_the_angle_beat_a_straight_line(real_finger):
    first, second = real_finger("random")[:10_800], real_finger("sweeps")
    with parallel_config(backend="sequential"):
        model = train([first], TrainingOptions(method="direct", steps=150, seeds=1))
    tests = [second[12_000:13_500], second[30_000:31_500]]
    true = np.concatenate([test.angle for test in tests])
    line = np.polyval(np.polyfit(first.flex, first.angle, 1), np.hstack([t.flex for t in tests]))

    def error(model):
        return rmse(true, np.concatenate([Estimator(model).run(test).angle for test in tests]))

    result = calibrate(model, signals_only(second[6000:7200]))
    assert error(result.model) < rmse(true, line) < error(model)
    assert "only its offset was fitted" in str(result)
