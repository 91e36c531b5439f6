from dataclasses import replace

import numpy as np
import pytest

from softsense_ros import SoftSenseError
from softsense_ros.evaluation.faults import FAULT_NAMES, Fault, inject
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.checks import check_plausible, check_pressure
from softsense_ros.recordings.formats import read_recording, write_recording

PSI = 6.894757
MISTAKES = {
    "absolute": lambda p: p + 101_325,
    "absolute at altitude": lambda p: p + 83_000,
    "gauge taken for absolute": lambda p: p - 101_325,
    "Pa as kPa": lambda p: p * 1e3,
    "kPa as Pa": lambda p: p / 1e3,
    "bar as kPa": lambda p: p / 100,
}
SUBTLE = {"psi as kPa": lambda p: p / PSI, "kPa as psi": lambda p: p * PSI, "hPa": lambda p: p * 10}


def trained_on(recording):
    pressure, flex = (
        {"mean": v.mean(), "std": v.std(), "low": v.min(), "high": v.max()}
        for v in (recording.pressure, recording.flex)
    )
    return Manifest(
        method="direct",
        sample_rate=10,
        inputs={"pressure_pa": pressure | {"rest": 0}},
        sensors={"flex_v": flex | {"rest": 0}},
        outputs={"angle_rad": flex},
    )


def verdict(recording, manifest=None):
    try:
        check_plausible(recording)
        if manifest:
            check_pressure(recording, manifest)
    except SoftSenseError:
        return "refused"
    return "passed"


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_gross_mistake_is_caught_without_a_model(recording, mistake):
    assert (
        verdict(recording.with_finger(pressure=MISTAKES[mistake](recording.pressure))) == "refused"
    )


@pytest.mark.parametrize("mistake", SUBTLE)
def test_a_subtle_mistake_is_caught_against_the_model(recording, mistake):
    wrong = recording.with_finger(pressure=SUBTLE[mistake](recording.pressure))
    assert (verdict(wrong), verdict(wrong, trained_on(recording))) == ("passed", "refused")


@pytest.mark.parametrize("start", [None, 0.0, 3.0])
@pytest.mark.parametrize("name", FAULT_NAMES)
def test_a_failed_sensor_is_left_for_the_estimator_to_name(recording, name, start):
    if name == "pressure_out_of_range" and start == 0:
        start = 2.0  # 80 kPa too much throughout is what an absolute pressure looks like
    faulty = inject(recording, [Fault(name, start=start)])
    assert verdict(faulty, trained_on(recording)) == "passed"


def test_rest_gentle_use_and_a_push_by_hand_pass(recording):
    noise = np.random.default_rng(0).normal(size=(2, len(recording)))
    rest = recording.with_finger(pressure=50 * noise[0], flex=1.2 + 0.003 * noise[1])
    gentle = recording.with_finger(pressure=recording.pressure / 6, flex=1 + recording.flex / 6)
    pushed = rest.with_finger(flex=recording.flex)
    assert {verdict(r, trained_on(recording)) for r in (rest, gentle, pushed)} == {"passed"}


def test_a_map_vouches_for_an_unusual_pressure(recording, tmp_path, text_file):
    write_recording(recording.with_finger(pressure=recording.pressure + 100e3), tmp_path / "a.csv")
    mapping = text_file("pressure: {name: pressure_kpa, unit: kPa, absolute: false}", "map.yaml")
    found = read_recording(tmp_path / "a.csv", mapping)
    check_pressure(found, trained_on(recording))
    assert found.pressure.min() == 100e3


@pytest.mark.parametrize("name", ["random", "sweeps"])
def test_real_recordings_pass_and_their_mistakes_do_not(data, text_file, name):
    mapping = "{rate: 10, flex: Flex, pressure: {name: Pressure, unit: kPa, absolute: true}}"
    real = read_recording(data / f"finger_{name}.mat", text_file(mapping, "map.yaml"))
    real = replace(real, pressure_confirmed=False)
    manifest = trained_on(real)
    for start in range(0, len(real) - 3000, 3000):
        part = real[start : start + 3000]
        assert {verdict(part[i : i + 300], manifest) for i in range(0, 3000, 300)} == {"passed"}
        for mistake, change in (MISTAKES | SUBTLE).items():
            # A blocked finger at 35 kPa reads like a free one at 5.
            if mistake != "psi as kPa" or part.flex.std() > real.flex.std() / 3:
                wrong = part.with_finger(pressure=change(part.pressure))
                assert verdict(wrong, manifest) == "refused", (mistake, start)


@pytest.mark.parametrize("start_time", [-0.5, 0.0, 0.3, 1.0])
def test_a_clip_that_starts_as_the_finger_is_vented_passes(recording, start_time):
    time = start_time + np.arange(150) / 10
    trickle = 400 * (1 - np.cos(time / 2))  # Pa
    pressure = 30e3 * np.exp(-np.maximum(time, 0) / 0.1) + trickle
    flex = 1.2 + 0.4 * np.exp(-np.maximum(time, 0) / 0.8) + 1.5e-5 * trickle
    clip = recording[:150].with_finger(pressure=pressure, flex=flex)
    assert verdict(clip, trained_on(recording)) == "passed"
