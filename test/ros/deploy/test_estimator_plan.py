import json
import os
import re
from math import cos, radians, sin
from pathlib import Path

import pytest
import yaml

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.models.folder import BUNDLED
from softsense_ros.ros.deploy.config import Config, load_config
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.gravity_settings import GravitySettings
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.deploy.programs import write_programs

FINGER = {"model": str(BUNDLED / "joint")}
G, LEAN = 9.80665, radians(15)


def estimators(fingers=None, **sections):
    fingers = fingers or {"left": FINGER, "right": FINGER}
    nodes = plan(validate(Config, {"fingers": fingers, **sections}, "test"))
    return [node for node in nodes if node.kind == "estimator"]


def test_a_grippers_fingers_get_gravity_through_their_mounts():
    hanging = [node.settings.gravity.vector for node in estimators(gripper={})]
    assert hanging == [pytest.approx((G * sin(LEAN), 0, G * cos(LEAN)))] * 2
    outer, inner = estimators(gripper={"gravity": {"vector": [G, 0, 0]}})
    assert outer.settings.gravity.vector == pytest.approx((-G * cos(LEAN), 0, G * sin(LEAN)))
    assert inner.settings.gravity.vector == pytest.approx((G * cos(LEAN), 0, -G * sin(LEAN)))


def test_a_fingers_own_settings_come_before_what_the_installation_implies():
    own = FINGER | {"gravity": {"frame": "map"}, "monitors": {}}
    rig = {"regulator": {"input": "0-10V"}, "emulate": True}
    sections = {"gripper": {"gravity": {"imu": "imu"}}, "rig": rig}
    left, right = (node.settings for node in estimators({"a": FINGER, "b": own}, **sections))
    assert (left.gravity.imu, left.monitors) == ("../imu", {"pressure_pa": "../regulator_state"})
    assert (right.gravity.frame, right.monitors) == ("map", {})


@pytest.mark.parametrize("gravity", [{}, {"frame": "a", "imu": "b"}, {"vector": [0, 0, 1]}])
def test_gravity_needs_one_source_in_si_units(gravity):
    with pytest.raises(SoftSenseError, match=r"exactly one|m/s²"):
        validate(GravitySettings, gravity, "test")


def test_an_emulated_rig_and_these_tests_stay_out_of_the_users_state_folder(tmp_path):
    write_programs(estimators(rig={"emulate": True}), tmp_path, use_sim_time=False)
    parameters = json.loads((tmp_path / "left.estimator.yaml").read_text())["/**"]
    assert Path(parameters["ros__parameters"]["state_folder"]).parent == tmp_path.resolve()
    assert Path(os.environ["XDG_STATE_HOME"]).name.startswith("softsense.")


@pytest.mark.parametrize(("name", "rate"), [("gripper.yaml", 20), ("emulated_rig.yaml", None)])
def test_the_sampler_publishes_means_unless_the_rig_measures_the_truth(name, rate):
    nodes = plan(load_config(Path(name), model="joint"))
    assert [node.settings.publish_hz for node in nodes if node.kind == "sampler"] == [rate]


def test_the_manuals_settings_are_valid():
    manual = (Path(__file__).parents[3] / "docs" / "estimator-node.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert [validate(Config, yaml.safe_load(text), "manual") for text in examples]
    assert all(f"| `{name}` |" in manual for name in EstimatorSettings.model_fields)
