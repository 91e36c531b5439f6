import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.devices.rig import RigSettings
from softsense_ros.ros.deploy.gripper_config import GripperConfig
from softsense_ros.ros.deploy.gripper_plan import gripper_nodes

MODELS = {"left": "joint", "right": "joint"}
SUPPLY = {"input": "0-10V"}


def nodes(gripper, rig, models=MODELS):
    gripper, rig = validate(GripperConfig, gripper, "test"), validate(RigSettings, rig, "test")
    return {spec.kind: spec.settings for spec in gripper_nodes(gripper, models, rig)}


def test_by_default_nothing_commands_a_regulator_and_a_real_rig_gets_no_ball():
    found = nodes({"ball": {}}, {"regulator": SUPPLY})
    assert list(found) == ["gripper"]
    assert [mount.azimuth_deg for mount in found["gripper"].mounts.values()] == [0, 180]


def test_the_controller_follows_the_regulators_and_their_lowest_cap():
    shared = nodes({"controller": {}}, {"regulator": SUPPLY})["controller"]
    assert set(shared.commands.values()) == {"pressure_command"}
    regulators = {"left": SUPPLY, "right": SUPPLY | {"cap_kpa": 25}}
    separate = nodes({"controller": {}}, {"regulators": regulators})["controller"]
    assert separate.commands["right"] == "right/pressure_command"
    assert separate.max_pressure == 25_000


def test_a_finger_without_a_mount_or_a_model_is_refused():
    with pytest.raises(SoftSenseError, match="'right' is not in both"):
        nodes({"mounts": {"left": {"azimuth_deg": 0}}}, {})
    with pytest.raises(SoftSenseError, match="needs a `model`"):
        nodes({}, {}, MODELS | {"right": ""})
