"""Each launch file, under the real launch system. `colcon test` runs this."""

# ruff: noqa: E402

import unittest
from collections import deque

import pytest

launch_testing = pytest.importorskip("launch_testing", reason="needs a system install of ROS 2")

from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64

from launch import LaunchDescription
from softsense_ros.core.units import SECOND
from softsense_ros.msg import FingerEstimate, Flex, GraspEstimate
from softsense_ros.ros.messages import header, pressure_message
from softsense_ros.ros.session import session, spin_until
from softsense_ros.srv import Hold

DEADLINE = 90  # s
ARGUMENTS = {
    "estimator": {"model": "joint"},
    "rig": {"emulate": "true", "model": "joint"},
    "gripper": {"emulate": "true"},
}


@pytest.mark.launch_test
@launch_testing.parametrize("name", list(ARGUMENTS))
@launch_testing.ready_to_test_action_timeout(DEADLINE)  # planning counts as startup
def generate_test_description(name):
    file = get_package_share_path("softsense_ros") / f"launch/{name}.launch.py"
    source = AnyLaunchDescriptionSource(str(file))
    include = IncludeLaunchDescription(source, launch_arguments=ARGUMENTS[name].items())
    return LaunchDescription([include, ReadyToTest()])


def newest(node, kind, topic):
    message = deque(maxlen=1)
    node.create_subscription(kind, topic, lambda new: message.append(new), 10)
    return message


def check_estimator(node):
    estimate = newest(node, FingerEstimate, "/finger_a/estimate")
    flex = node.create_publisher(Flex, "/finger_a/flex", 10)
    pressure = node.create_publisher(FluidPressure, "/finger_a/pressure", 10)

    def sample():
        stamped = header(node.get_clock().now().nanoseconds // (SECOND // 10) * (SECOND // 10))
        flex.publish(Flex(header=stamped, voltage=1.2))
        pressure.publish(pressure_message(stamped, 0.0))

    node.create_timer(0.1, sample)
    assert spin_until(node, lambda: estimate, DEADLINE)
    assert estimate[0].header.frame_id == "finger_a"


def check_rig(node):
    estimate = newest(node, FingerEstimate, "/finger_a/estimate")
    command = node.create_publisher(Float64, "/finger_a/pressure_command", 1)
    assert spin_until(node, lambda: estimate and estimate[0].angle < 0.5, DEADLINE)
    node.create_timer(0.1, lambda: command.publish(Float64(data=25e3)))
    assert spin_until(node, lambda: estimate[0].angle > 1 and estimate[0].usable, DEADLINE)


def check_gripper(node):
    grasp, hold = newest(node, GraspEstimate, "/grasp"), node.create_client(Hold, "/hold")
    assert spin_until(node, lambda: hold.service_is_ready() and grasp and grasp[0].usable, DEADLINE)
    # The order is rejected until the regulator has connected.
    node.create_timer(0.5, lambda: hold.call_async(Hold.Request(force=0.2)))
    assert spin_until(node, lambda: grasp[0].squeeze > 0.15, DEADLINE)


class TestRunning(unittest.TestCase):
    def test_one_launch_command_gives_estimates(self, name):
        checks = {"estimator": check_estimator, "rig": check_rig, "gripper": check_gripper}
        with session("probe") as node:
            checks[name](node)


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        assertExitCodes(proc_info)
