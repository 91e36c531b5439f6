from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from softsense_ros import geometry
from softsense_ros.cli.main import main
from softsense_ros.core.share import share_folder
from softsense_ros.gripper.mounts import Finger, Mount, mounts_of
from softsense_ros.gripper.urdf import joint_names, planning_urdf, urdf, widest_gap


def numbers(element, name):
    return np.array(element.get(name).split(), dtype=float)


def test_the_joints_carry_the_tip_to_where_the_shape_ends():
    mount = Mount(azimuth_deg=-100, radius=0.04, height=0.01, tilt_deg=25)
    finger = Finger("left", mount, segment_lengths=(0.01, 0.03, 0.02))
    angles = np.array([0.3, -0.2, 0.9])
    turns = dict(zip(joint_names("left", 3), angles, strict=True))
    robot = fromstring(urdf([finger, Finger("shapeless", Mount(azimuth_deg=0))]))

    poses = {"gripper": (np.zeros(3), Rotation.identity())}
    for joint in robot.iter("joint"):
        position, turn = poses[joint.find("parent").get("link")]
        position = position + turn.apply(numbers(joint.find("origin"), "xyz"))
        turn = turn * Rotation.from_euler("xyz", numbers(joint.find("origin"), "rpy"))
        if joint.get("type") == "revolute":
            axis = numbers(joint.find("axis"), "xyz")
            turn = turn * Rotation.from_rotvec(turns[joint.get("name")] * axis)
        poses[joint.find("child").get("link")] = position, turn

    assert set(poses) == {link.get("name") for link in robot.iter("link")}
    tip = finger.mount.position + finger.plane @ geometry.tip(angles, finger.segment_lengths)
    assert poses["left_tip"][0] == pytest.approx(tip)


def test_the_shipped_description_is_that_of_the_shipped_gripper():
    described = CliRunner().invoke(main, ["describe", "gripper.yaml"]).output
    assert described == (share_folder("config") / "gripper.urdf").read_text()
    assert (
        "no `gripper` section" in CliRunner().invoke(main, ["describe", "emulated_rig.yaml"]).output
    )


@pytest.mark.parametrize("gap", [0.0, 0.04, 0.11])
def test_the_bars_tips_are_as_far_apart_as_the_gap_says(gap):
    fingers = [
        Finger(name, mount, segment_lengths=(0.108,)) for name, mount in mounts_of("abc").items()
    ]
    robot = fromstring(planning_urdf(fingers))
    free = [j for j in robot.iter("joint") if j.get("type") != "fixed" and j.find("mimic") is None]
    assert [joint.get("name") for joint in free] == ["gripper_gap_joint"]
    for joint in robot.findall("joint[mimic]"):
        origin, mimic = joint.find("origin"), joint.find("mimic")
        angle = float(mimic.get("multiplier")) * gap + float(mimic.get("offset"))
        turn = Rotation.from_euler("xyz", numbers(origin, "rpy"))
        turn *= Rotation.from_rotvec(angle * numbers(joint.find("axis"), "xyz"))
        tip = numbers(origin, "xyz") + turn.apply([0, 0, 0.108])
        assert 2 * np.hypot(*tip[:2]) == pytest.approx(gap, abs=0.001)


@pytest.mark.parametrize("tilt_deg", range(5, 30, 4))
def test_the_published_gap_is_clamped_exactly_to_the_joint_limit(tilt_deg):
    fingers = [Finger("a", Mount(azimuth_deg=0, tilt_deg=tilt_deg), segment_lengths=(0.108,))]
    limit = fromstring(planning_urdf(fingers)).find("joint[@name='gripper_gap_joint']/limit")
    assert widest_gap(fingers) == float(limit.get("upper"))
    expected = 2 * (0.03 + 0.108 * np.sin(np.radians(tilt_deg)))
    assert widest_gap(fingers) == pytest.approx(expected, abs=1e-9)


def test_the_descriptions_of_two_grippers_share_no_name():
    def read_names(namespace):
        text = (
            CliRunner().invoke(main, ["describe", "gripper.yaml", "--namespace", namespace]).output
        )
        robot = fromstring(text)
        defined = {element.get("name") for element in robot}
        references = {e.get(key) for e in robot.iter() for key in ("link", "joint")} - {None}
        assert references | {e.get("name") for e in robot.iter("material")} <= defined
        return defined

    left, right = read_names("left"), read_names("/cell/right")
    assert "cell_right_gripper_gap_joint" in right
    assert not left & right


@pytest.mark.parametrize("command", ["describe", "run"])
@pytest.mark.parametrize("namespace", ["left hand", "2nd", "a//b", "left-hand", "../a"])
def test_an_invalid_namespace_is_rejected(command, namespace):
    if command == "run":
        pytest.importorskip("rclpy")
    result = CliRunner().invoke(main, [command, "gripper.yaml", "--namespace", namespace])
    assert result.exit_code == 1
    assert f"{namespace!r} is not a valid ROS namespace" in result.output
