"""The topics of a lab's own sketch, and a camera on another driver's topic."""

import math

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import CompressedImage, Image, JointState

from softsense_ros.devices.rig import RigSettings
from softsense_ros.emulators.sampler import HX711_OWN_WEIGHT
from softsense_ros.msg import Flex
from softsense_ros.ros.deploy.rig_plan import FilmingSettings, rig_nodes
from softsense_ros.ros.nodes.emulator_node import EmulatorNode
from softsense_ros.ros.nodes.sampler_node import SamplerNode


def test_plain_lines_give_numbered_flex_other_channels_and_a_one_axis_force(ros):
    sensors = {
        "flex": [{"channel": 0}, {"channel": 1}],
        "others": {"tendon_mm": {"channel": 2, "scale": 4, "offset": 1}},
        "load_cell": {"channel": 3, "counts_per_n": -5e4},
    }
    rig = RigSettings(emulate=True, sampler={"fingers": {"a": sensors}})
    for kind, spec in zip((EmulatorNode, SamplerNode), rig_nodes(rig, ["a"]), strict=True):
        ros.add(kind, spec.settings)
    flex, others = ros.collect(Flex, "/a/flex_2"), ros.collect(JointState, "/a/channels")
    cell = ros.collect(WrenchStamped, "/a/load_cell")
    ros.until(lambda: flex and others and cell)
    assert flex[-1].voltage == pytest.approx(1.16, abs=0.05)
    assert (others[-1].name, others[-1].position[0]) == (["tendon_mm"], pytest.approx(11, abs=0.02))
    assert cell[-1].wrench.force.x == pytest.approx(HX711_OWN_WEIGHT, abs=0.01)
    assert math.isnan(cell[-1].wrench.force.z)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_doctor_shows_the_view_of_a_camera_on_a_topic(ros, tmp_path, is_compressed):
    cv2 = pytest.importorskip("cv2")
    camera = {"topic": "/lab/image_raw", "length_mm": 100, "bends_to": "left"}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump({"rig": {"camera": camera}}))
    red = np.full((60, 80, 3), [200, 0, 0], np.uint8)
    image = Image(width=80, height=60, step=240, encoding="rgb8", data=red.tobytes())
    if is_compressed:
        image = CompressedImage(
            format="png", data=cv2.imencode(".png", red[..., ::-1])[1].tobytes()
        )
    images = ros.node.create_publisher(type(image), camera["topic"], 1)
    ros.node.create_timer(0.05, lambda: images.publish(image))
    doctor = ros.command("doctor", tmp_path / "rig.yaml", "--picture", tmp_path / "view.png")
    ros.until(lambda: doctor.poll() is not None)
    assert doctor.returncode == 0, doctor.stdout.read()
    assert cv2.imread(str(tmp_path / "view.png"))[-1, -1].tolist() == [0, 0, 200]


def test_a_camera_topic_of_another_type_is_named(ros):
    pytest.importorskip("cv2")
    from softsense_ros.ros.nodes.camera_node import CameraNode

    ros.node.create_publisher(JointState, "/view", 1)
    ros.add(CameraNode, FilmingSettings(topic="/view", length_mm=100, bends_to="left"))
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.until(lambda: reports and "JointState" in reports[-1].status[0].message)
    assert "sensor_msgs/msg/CompressedImage" in reports[-1].status[0].message
