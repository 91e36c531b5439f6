import os
import signal
from functools import partial
from itertools import count
from math import radians, sin
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import FluidPressure, JointState
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from softsense_ros.core.estimate import finger_estimate
from softsense_ros.core.units import SECOND
from softsense_ros.gripper.grasp import Gripper
from softsense_ros.gripper.mounts import Finger, Mount, mounts_of
from softsense_ros.msg import FingerEstimate, GraspEstimate
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.gripper_plan import BallSettings, ControllerSettings, GripperSettings
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.grasp_messages import grasp_message
from softsense_ros.ros.messages import estimate_message, header, nanoseconds, pressure_message
from softsense_ros.ros.nodes.ball_node import BallNode
from softsense_ros.ros.nodes.controller_node import ControllerNode
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.ros.nodes.gripper_node import GripperNode
from softsense_ros.ros.programs.live_robots import discover
from softsense_ros.srv import Hold, MoveToGap

NAMES = "finger_a", "finger_b", "finger_c"
MOUNTS = {
    name: Mount(azimuth_deg=120 * n, tilt_deg=20, radius=0.04) for n, name in enumerate(NAMES)
}
LONG_TIMEOUTS = {"max_age": 20, "patience": 100}


def publish_grasps(ros, force):
    gripper = Gripper([Finger(name, mount) for name, mount in mounts_of(NAMES).items()])
    grasp = gripper.combine([pushing(force)] * 3, dict.fromkeys(NAMES, 0.0))
    publisher, clock = ros.publisher(GraspEstimate, "/grasp"), ros.node.get_clock()
    ros.node.create_timer(
        0.05, lambda: publisher.publish(grasp_message(header(clock.now().nanoseconds), grasp))
    )


def pushing(force, usable=True):
    certain = 1e-6 * np.eye(9)
    return finger_estimate(
        np.zeros(9), certain, np.array([force, 0]), certain[:2, :2], usable=usable
    )


def messages_of(diagnostics):
    return [status.message for array in diagnostics for status in array.status]


@pytest.fixture
def fingers(ros):
    """A gripper node, and a function that publishes one sample of its first fingers."""
    ros.add(GripperNode, GripperSettings(models=dict.fromkeys(NAMES, "joint"), mounts=MOUNTS))
    publishers = [ros.publisher(FingerEstimate, f"/{name}/estimate") for name in NAMES]
    stamps = count(SECOND, SECOND // 10)

    def publish(estimates, axes="xz"):
        stamp = next(stamps)
        for name, publisher, estimate in zip(NAMES, publishers, estimates, strict=False):
            publisher.publish(estimate_message(header(stamp, name), estimate, axes))
        return stamp

    return publish


def test_grasp_is_the_vector_sum_and_outlives_a_finger(ros, fingers):
    grasps = ros.collect(GraspEstimate, "/grasp")
    diagnostics = ros.collect(DiagnosticArray, "/diagnostics")

    def until_a_grasp_has(usable, estimates):
        ros.until(lambda: fingers(estimates) and grasps and grasps[-1].finger_usable == usable)
        return grasps[-1]

    grasp = until_a_grasp_has([True] * 3, [pushing(0.3)] * 3)
    force = grasp.force.x, grasp.force.y, grasp.force.z
    assert force == pytest.approx((0, 0, 0.9 * sin(radians(20))))
    assert grasp.aperture == pytest.approx(2 * (0.04 + 0.108 * sin(radians(20))))
    assert (grasp.header.frame_id, grasp.health, grasp.usable) == ("gripper", "ok", True)

    grasp = until_a_grasp_has([True, True, False], [pushing(0.3)] * 2)
    assert (grasp.health, grasp.usable, any(grasp.force_known)) == ("missing", True, False)
    assert np.all(np.diff([nanoseconds(grasp.header) for grasp in grasps]) > 0)
    ros.until(lambda: any("no estimates" in text for text in messages_of(diagnostics[-1:])))


def test_estimates_of_another_model_are_refused_by_name(ros, fingers):
    diagnostics = ros.collect(DiagnosticArray, "/diagnostics")
    fingers([finger_estimate(np.zeros(9), np.eye(9), np.zeros(1), np.eye(1))], axes="x")
    ros.until(lambda: any("finger_a: the estimates" in text for text in messages_of(diagnostics)))


def test_the_description_and_the_static_frames_agree(ros, fingers):
    descriptions = ros.collect(String, "/gripper/robot_description", latched=True)
    frames = ros.collect(TFMessage, "/tf_static", latched=True)
    ros.until(lambda: descriptions and frames)
    assert not ros.node.count_publishers("/robot_description")  # that one is the arm's
    robot = fromstring(descriptions[0].data)
    assert len(robot.findall("joint[@type='revolute']")) == 27
    for link in frames[0].transforms:
        origin = robot.find(f"joint[@name='{link.child_frame_id}_mount']/origin")
        turn = Rotation.from_euler("xyz", np.array(origin.get("rpy").split(), dtype=float))
        q, place = link.transform.rotation, link.transform.translation
        assert Rotation.from_quat([q.x, q.y, q.z, q.w]).approx_equal(turn)
        assert [place.x, place.y, place.z] == pytest.approx(
            list(map(float, origin.get("xyz").split()))
        )


@pytest.mark.parametrize(("prefix", "palm_frame"), [(None, "left_gripper"), ("", "gripper")])
def test_in_a_namespace_the_mounts_lead_to_the_estimators_frames(ros, prefix, palm_frame):
    settings = GripperSettings(models={"finger_a": "joint"}, frame_prefix=prefix)
    ros.add(GripperNode, settings, namespace="/left")
    estimator = ros.add(EstimatorNode, EstimatorSettings(model="joint"), namespace="/left/finger_a")
    frames = ros.collect(TFMessage, "/tf_static", latched=True)
    ros.until(lambda: frames)
    (link,) = frames[0].transforms
    assert link.child_frame_id == estimator.frame == "left_finger_a"
    assert link.header.frame_id == palm_frame


def test_a_viewer_finds_the_fingers_and_their_mounts(ros, fingers):
    ros.node.create_timer(0.05, lambda: fingers([pushing(0)] * 3))
    found = discover(ros.node)[0].keywords["fingers"]
    assert [finger.name for finger in found] == list(NAMES)
    for finger in found:
        assert finger.mount.rotation == pytest.approx(MOUNTS[finger.name].rotation)
        assert finger.mount.position == pytest.approx(MOUNTS[finger.name].position)


def test_the_controller_raises_pressure_only_on_fresh_usable_grasps(ros):
    commands = dict.fromkeys(NAMES, "/pressure_command")
    node = ros.add(ControllerNode, ControllerSettings(commands=commands, max_age=20))
    gripper = Gripper([Finger(name, mount) for name, mount in mounts_of(NAMES).items()])
    pressures = ros.collect(Float64, "/pressure_command")
    states = ros.collect(String, "/grasp_state", latched=True)
    publisher = ros.publisher(GraspEstimate, "/grasp")

    def publish(estimate, age=0):
        stamp = node.now() - age * SECOND
        measured = dict.fromkeys(NAMES, node.controller.pressures["/pressure_command"])
        publisher.publish(grasp_message(header(stamp), gripper.combine([estimate] * 3, measured)))
        return True

    refused = ros.call("/hold", Hold, force=50.0)
    assert not refused.success
    assert "max_force" in refused.message
    assert not pressures  # idle, it leaves the regulator to others

    for estimate, age, expected in (
        (pushing(0), 60, "no estimate arrives within max_age"),
        (pushing(0, usable=False), 0, "finger_a is too uncertain"),
    ):
        node.grasp = None
        publish(estimate, age)
        ros.until(lambda: node.grasp)
        rejected = ros.call("/hold", Hold, force=0.3)
        assert not rejected.success
        assert expected in rejected.message
        assert expected in ros.call("/move_to_gap", MoveToGap, gap=0.02).message
    assert node.controller.state == "open"

    publish(pushing(0))
    ros.until(lambda: node.grasp.usable)
    assert ros.call("/hold", Hold, force=0.3).success
    ros.until(lambda: publish(pushing(0), age=60) and len(pressures) > 20)
    ros.until(lambda: publish(pushing(0, usable=False)) and len(pressures) > 40)
    assert {pressure.data for pressure in pressures} == {0}

    ros.until(lambda: publish(pushing(0.1)) and pressures[-1].data > 0)
    ros.until(lambda: publish(pushing(0.1)) and states[-1].data == "holding")
    ros.until(lambda: publish(pushing(0)) and states[-1].data == "lost")
    ros.until(lambda: pressures[-1].data == 0)

    ros.call("/hold", Hold, force=0.3)
    ros.until(lambda: publish(pushing(0.1)) and pressures[-1].data > 0)
    node.trigger_deactivate()
    ros.until(lambda: pressures[-1].data == 0)


def test_a_check_tells_each_estimator_when_its_finger_is_free_and_when_no_longer(ros):
    commands = dict.fromkeys(NAMES, "pressure_command")
    node = ros.add(ControllerNode, ControllerSettings(commands=commands, **LONG_TIMEOUTS))
    assert "finger_a/estimator/set_free" in ros.call("/check_sensors").message
    publish_grasps(ros, force=0.0)
    told = {name: [] for name in NAMES}

    def note(name, request, response):
        told[name].append(request.data)
        return SetBool.Response(success=True)

    for name in NAMES:
        ros.node.create_service(SetBool, f"/{name}/estimator/set_free", partial(note, name))
    ros.until(lambda: all(client.service_is_ready() for client in node.clients) and node.grasp)
    assert ros.call("/check_sensors").success
    ros.until(lambda: all(told.values()))
    assert ros.call("/hold", Hold, force=0.3).success
    ros.until(lambda: list(told.values()) == [[True, False]] * 3)


def test_grasp_state_becomes_stopped_when_the_controller_hangs_or_is_killed(ros, fingers):
    settings = ControllerSettings(commands=dict.fromkeys(NAMES, "command"), **LONG_TIMEOUTS)
    running = ros.start([NodeSpec("controller", settings)], quiet=True)
    states = ros.collect(String, "/grasp_state", latched=True)
    diagnostics = ros.collect(DiagnosticArray, "/diagnostics")
    ros.until(lambda: ros.node.count_publishers("/grasp_state") == 2)
    publish_grasps(ros, force=0.3)
    ros.until(lambda: ros.call("/hold", Hold, force=0.3).success)
    ros.until(lambda: states and states[-1].data == "holding")
    heartbeats = ros.collect(String, "/controller_heartbeat")
    ros.until(lambda: len(heartbeats) > 10)

    pid = running.pids["/controller"]
    os.kill(pid, signal.SIGSTOP)
    try:
        ros.until(lambda: states[-1].data == "stopped")
    finally:
        os.kill(pid, signal.SIGCONT)
    ros.until(lambda: states[-1].data == "holding")
    ros.until(lambda: any("heartbeat timed out" in text for text in messages_of(diagnostics)))
    diagnostics.clear()
    ros.until(lambda: any("no estimates" in text for text in messages_of(diagnostics)))

    os.kill(pid, signal.SIGKILL)
    ros.until(lambda: states[-1].data == "stopped")
    late_states = ros.collect(String, "/grasp_state", latched=True)
    ros.until(lambda: late_states)
    assert [state.data for state in late_states] == ["stopped"]
    ros.until(lambda: running.watch() or states[-1].data == "open")


def test_the_ball_can_be_taken_away(ros):
    mounts = {"finger_a": Mount(azimuth_deg=0, tilt_deg=0)}
    ros.add(BallNode, BallSettings(mounts=mounts, radius=0.025, centre=(0.0, 0.015, 0.09)))
    obstacles = ros.collect(Float64MultiArray, "/finger_a/emulated/obstacle", latched=True)
    ros.until(lambda: obstacles)
    assert list(obstacles[0].data) == pytest.approx([0.03, 0.09, 0.02, 500])
    ros.call("/ball/remove")
    ros.until(lambda: not obstacles[-1].data)


def test_the_gap_is_a_joint_and_each_finger_carries_its_chambers_reading(ros, fingers):
    joints, grasps = ros.collect(JointState, "/joint_states"), ros.collect(GraspEstimate, "/grasp")
    chambers = [ros.publisher(FluidPressure, f"/{name}/pressure") for name in NAMES]

    def sample():
        stamp = fingers([pushing(0)] * 3)
        readings = (stamp, 7e3), (stamp, np.nan), (stamp + 60 * SECOND, 7e3)
        for chamber, (at, pressure) in zip(chambers, readings, strict=True):
            chamber.publish(pressure_message(header(at), pressure))

    ros.node.create_timer(0.05, sample)
    ros.until(lambda: joints and grasps and grasps[-1].finger_pressure_known[0])
    assert grasps[-1].finger_pressure_known == [True, False, False]
    assert list(grasps[-1].finger_pressure) == pytest.approx([7e3, 0, 0])
    assert joints[-1].name == ["gripper_gap_joint"]
    assert joints[-1].position[0] == pytest.approx(2 * (0.04 + 0.108 * sin(radians(20))))
