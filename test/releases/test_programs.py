"""The programs and settings that 0.2.0 showed. test/nodes/test_manual.py runs its commands."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from softsense_ros import Estimator
from softsense_ros.core.settings import validate
from softsense_ros.emulators.gripper import SimulatedFinger, SimulatedGripper, mounted
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.recordings.formats import write_recording
from softsense_ros.recordings.mapping import RecordingMap
from softsense_ros.ros.deploy.config import Config, load_config
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.simulation.scenarios import simulate

RELEASE = Path(__file__).parent / "0.2.0"


def blocks(language):
    manual = (RELEASE / "manual.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)


def test_its_python_programs_run_on_its_model(stored_models, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("my_finger", "model"):
        shutil.copytree(stored_models / "joint_0.2.0", name)
    write_recording(simulate(31), tmp_path / "test.csv")
    step, evaluation, pendulum = results = [{}, {}, {}]
    for program, names in zip(blocks("python"), results, strict=True):
        exec(program, names)
    assert 0 < step["estimate"].angle < 2
    assert evaluation["result"].scores["angle_nrmse"] < 50
    assert "mine stuck@20-30" in capsys.readouterr().out
    assert pendulum["result"].biases["encoder"] == pytest.approx(0.1, abs=0.01)


def test_its_maps_and_its_settings_are_valid():
    *maps, settings = map(yaml.safe_load, blocks("yaml"))
    mat, bag, motive = (validate(RecordingMap, values, "map") for values in maps)
    assert (mat.rate, bag.namespace, motive.motive.body) == (10, "finger_b", "holder")
    assert list(validate(Config, settings, "settings").fingers) == ["finger_a"]


@pytest.mark.parametrize(
    ("name", "estimators"), [("estimator", 1), ("emulated_rig", 1), ("gripper", 3)]
)
def test_the_files_that_it_shipped_still_plan_their_nodes(name, estimators):
    config = load_config(RELEASE / f"{name}.yaml", model="joint")
    assert len(config.fingers) == estimators
    assert plan(config)


def test_its_simulated_gripper_closes_the_loop(stored_models):
    fingers = {
        name: SimulatedFinger(mount, mounted(mount), Estimator.load(stored_models / "joint_0.2.0"))
        for name, mount in mounts_of(["finger_a", "finger_b", "finger_c"]).items()
    }
    gripper = SimulatedGripper(fingers)
    *_, last = (gripper.step(dict.fromkeys(fingers, 20_000.0)) for _ in range(40))
    for sample, estimate in zip(last.samples, last.estimates, strict=True):
        assert estimate.angle == pytest.approx(sample.angles.sum(), abs=0.1)
