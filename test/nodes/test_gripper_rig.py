"""The whole emulated gripper, steered as MoveIt and as `softsense control` do."""

from pathlib import Path
from xml.etree.ElementTree import parse

import pytest
import yaml
from action_msgs.msg import GoalStatus
from control_msgs.action import GripperCommand
from rclpy.action import ActionClient
from sensor_msgs.msg import FluidPressure, JointState
from std_msgs.msg import String

from softsense_ros.core.share import share_folder
from softsense_ros.msg import GraspEstimate
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.messages import gauge
from softsense_ros.ros.session import spin_until

CONFIG = share_folder("config")


@pytest.fixture
def gripper(ros):
    ros.start(plan(load_config(Path("gripper.yaml"), emulate=True)), quiet=True)
    grasps = ros.collect(GraspEstimate, "/grasp", depth=1)
    states = ros.collect(String, "/grasp_state", latched=True)
    ros.until(lambda: states and sum(all(grasp.finger_usable) for grasp in grasps) > 10)
    return grasps, states


class MoveIt:
    """Sends a named pose's joint value, and allows 1.1 times the planned time plus a margin."""

    def __init__(self, ros):
        settings = yaml.safe_load((CONFIG / "gripper_moveit.yaml").read_text())
        manager = settings["moveit_simple_controller_manager"]
        (name,) = manager["controller_names"]
        self.ros, self.handle = ros, manager[name]
        (self.joint,) = self.handle["joints"]
        self.limit = parse(CONFIG / "gripper.urdf").find(f"joint[@name='{self.joint}']/limit")
        self.client = ActionClient(ros.node, GripperCommand, f"{name}/{self.handle['action_ns']}")
        self.states = ros.collect(JointState, "/joint_states", depth=1)
        ros.until(lambda: self.states and self.client.server_is_ready())

    @property
    def position(self):
        return self.states[-1].position[self.states[-1].name.index(self.joint)]

    def go(self, pose):
        path = f"group_state[@name='{pose}']/joint[@name='{self.joint}']"
        target = float(parse(CONFIG / "gripper.srdf").find(path).get("value"))
        for value in (self.position, target):
            assert float(self.limit.get("lower")) <= value <= float(self.limit.get("upper"))
        planned = abs(target - self.position) / float(self.limit.get("velocity"))
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = target, self.handle["max_effort"]
        result = self.ros.ask(lambda: self.client.send_goal_async(goal)).get_result_async()
        allowed = 1.1 * planned + self.handle["allowed_goal_duration_margin"]
        assert spin_until(self.ros.node, result.done, allowed), "MoveIt would have cancelled"
        assert result.result().status == GoalStatus.STATUS_SUCCEEDED
        return result.result().result


def test_moveit_and_the_command_line_open_grasp_release_and_stop(ros, gripper):
    grasps, states = gripper
    moveit = MoveIt(ros)
    moveit.go("open")
    held = moveit.go("closed")
    assert (held.stalled, held.reached_goal) == (True, False)
    assert held.effort == pytest.approx(0.3, rel=0.15)
    assert moveit.position == pytest.approx(0.06, abs=0.015)  # the ball is 64 mm wide

    def control(*arguments, status=0):
        process = ros.command("control", *arguments)
        ros.until(lambda: process.poll() is not None)
        assert process.returncode == status, process.stdout.read()
        return process.stdout.read()

    shown = control("status")
    assert "holding" in shown
    assert "squeeze 0." in shown
    moveit.go("open")
    assert not any(grasps[-1].finger_in_contact)
    assert moveit.position > 0.09

    pressures = ros.collect(FluidPressure, "/finger_a/pressure", depth=1)
    control("pressure", 8, "--seconds", 1)
    assert max(map(gauge, pressures)) == pytest.approx(8_000, abs=1_000)
    assert "no finger 'thumb'" in control("bend", "thumb", 30, status=1)
    control("gap", 80)
    ros.until(lambda: states[-1].data == "positioned")
    assert control("ball", "remove") == "/ball: removed\n"
    assert control("--namespace", "finger_b", "forget").startswith("/finger_b/estimator: the next")
    assert "venting" in control("stop")
    ros.until(lambda: states[-1].data == "stopped")
    assert "stopped on request" in control("hold", 0.3, status=1)
