from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from softsense_ros.cli.collection.setup import set_up
from softsense_ros.cli.collection.verdict import judge
from softsense_ros.core.severity import Severity
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.simulation.scenarios import simulate

WARN, ERROR = Severity.WARN, Severity.ERROR


def setup_of(name, **options):
    config = load_config(Path(name))
    return set_up(config.rig, list(config.fingers), seconds=120, **options)


PLAN = setup_of("emulated_rig.yaml")


@pytest.fixture(scope="module")
def sound():
    recording = simulate(120, "mixed", "random", seed=1)
    flex = recording.flex.copy()
    flex[:100] = np.resize(flex[:10], 100)  # the still period
    return recording.with_finger(flex=flex)


def faults(recording, plan=PLAN, **delays):
    return {c.name: c.severity for c in judge(recording, delays, plan) if c.severity}


def during(values, rows, value):
    values = values.copy()
    values[rows] = value
    return values


def test_a_sound_recording_passes_even_with_a_pause_between_stages(sound):
    assert faults(replace(sound, time=sound.time + 300 * (sound.time > 60)), markers=-0.04) == {}


def test_each_fault_fails_its_own_check(sound):
    assert faults(sound[np.r_[:500, 560:1200]]) == {"gaps": WARN}
    railed = during(sound.flex, slice(300, 400), 5.0)
    assert faults(sound.with_finger(flex=railed)) == {"saturation": ERROR}
    assert faults(sound.with_finger(pressure=sound.pressure / 2)) == {"pressure range": WARN}
    assert faults(sound.with_finger(flex=np.full(1200, 1.2))) == {"flex range": ERROR}
    assert faults(
        sound.with_finger(
            markers=sound.markers * [0.002, 1] + np.outer(range(len(sound.markers[0])), [0, 1])
        )
    ) == {"bend range": ERROR}
    assert faults(sound.with_finger(force=0 * sound.force)) == {"contact": ERROR}
    assert faults(sound.with_finger(markers=None, angles=None)) == {"occlusion": ERROR}
    assert faults(sound, load_cell=0.4) == {"load cell delay": WARN}


def test_a_finger_that_is_seen_from_the_wrong_side_fails(sound):
    assert faults(sound.with_finger(markers=sound.markers * [-1, 1])) == {"bend range": ERROR}


def test_a_hand_that_passed_the_cap_is_told(sound):
    by_hand = PLAN._replace(by_hand=True, caps={"pressure_pa": 45e3})
    assert faults(sound, by_hand) == {}
    assert faults(sound, by_hand._replace(caps={"pressure_pa": 35e3})) == {"pressure peak": WARN}


@pytest.mark.parametrize(("done", "found"), [((90, -90), None), ((0, 0), WARN), ((-90, 90), ERROR)])
def test_a_finger_that_was_not_turned_as_asked_is_found_out(done, found):
    parts = [simulate(60, "free", "oscillatory", tilt_deg=tilt) for tilt in done]
    channels = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].channels}
    channels["gravity_x_mps2"] = np.repeat([-9.81, 9.81], 600)
    turned = replace(parts[0], time=np.arange(1200) / 10, channels=channels)
    assert faults(turned).get("tilts") == found


def test_each_chamber_and_sensor_of_a_body_is_judged_by_name():
    plan = setup_of("three_chamber_rig.yaml")
    body = simulate(600, "contact", "random", three_chambers=True)
    rows = np.r_[np.resize(np.arange(10), 100), 100:6000]  # the still period
    body = replace(body[rows], time=body.time)
    assert faults(body, plan) == {}
    broken = {"flex_2_v": np.full(6000, 2.5), "pressure_3_pa": body["pressure_3_pa"] / 4}
    found = faults(body.with_channels(broken), plan)
    assert found == {"flex_2 range": ERROR, "pressure_3 range": ERROR}


def test_the_marker_to_look_at_is_named(sound):
    hidden = sound.with_finger(markers=during(sound.markers, np.s_[:300, 7], np.nan))
    (check,) = (check for check in judge(hidden, {}, PLAN) if check.severity)
    assert check.measured == "25.0% of rows lack a marker, most often number 7 from the base"
