"""The controller's GripperCommand action, on a finger that follows the pressure at once."""

from math import asin, nan

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from control_msgs.action import GripperCommand
from rclpy.action import ActionClient
from std_msgs.msg import Float64

from softsense_ros.core.estimate import finger_estimate
from softsense_ros.gripper.grasp import Gripper
from softsense_ros.gripper.mounts import Finger, Mount
from softsense_ros.msg import GraspEstimate
from softsense_ros.ros.deploy.gripper_plan import ControllerSettings
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.grasp_messages import grasp_message
from softsense_ros.ros.messages import header
from softsense_ros.ros.nodes.controller_node import ControllerNode

GRIPPER = Gripper([Finger("a", Mount(azimuth_deg=0, tilt_deg=0), segment_lengths=(0.1,))])
SLOPE = 2e-5  # N/Pa against the object
OPEN, CLOSING, TOUCH = 0.06, 3e-6, 5e3  # m, m/Pa, and the Pa at which it meets the object
QUICK = {
    "closing_rate": 4e4,
    "gain": 2e5,
    "patience": 0.3,
    "max_age": 20,
    "pressure_per_metre": 4e5,
}


class Bench:
    def __init__(self, ros, **settings):
        self.ros, self.object, self.usable, self.feedback = ros, True, True, []
        self.deviation = 0.01
        settings = ControllerSettings(commands={"a": "/pressure_command"}, **QUICK | settings)
        self.node = ros.add(ControllerNode, settings)
        self._commands = ros.collect(Float64, "/pressure_command")
        self._grasps = ros.publisher(GraspEstimate, "/grasp")
        self.timer = ros.node.create_timer(0.05, self._sense)
        self.client = ActionClient(ros.node, GripperCommand, "/controller/gripper_cmd")
        ros.until(lambda: self.client.server_is_ready() and self.node.grasp)

    def stop_estimates(self):
        """Return once the node has the last estimate, which stays valid for `max_age`."""
        self.timer.cancel()
        self.deviation *= 2
        expected = self._sense().squeeze_std
        self.ros.until(lambda: self.node.grasp.squeeze_std == expected)

    def set_usable(self, usable):
        self.usable = usable
        self.ros.until(lambda: self.node.grasp.usable == usable)

    @property
    def pressure(self):
        return self._commands[-1].data if self._commands else 0.0

    def _sense(self):
        pressure = self.node.controller.pressures["/pressure_command"]
        bending = min(pressure, TOUCH) if self.object else pressure
        force, angle = np.array([SLOPE * (pressure - bending), 0]), asin(CLOSING * bending / 0.2)
        angles, spread = np.array([angle]), self.deviation**2 * np.eye(2)
        estimate = finger_estimate(angles, spread[:1, :1], force, spread, usable=self.usable)
        grasp = GRIPPER.combine([estimate], {"a": pressure})
        self._grasps.publish(grasp_message(header(self.node.now()), grasp))
        return grasp

    def reply(self, future):
        self.ros.until(future.done)
        return future.result()

    def send(self, position=0.0, effort=0.0):
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, effort
        return self.reply(self.client.send_goal_async(goal, self.feedback.append))

    def end(self, goal, status):
        reply = self.reply(goal.get_result_async())
        assert reply.status == status
        return reply.result


@pytest.mark.parametrize(("effort", "force"), [(0.5, 0.5), (0.0, 0.3)])
def test_it_grasps_keeps_holding_and_opens(ros, effort, force):
    bench = Bench(ros)
    held = bench.end(bench.send(0.0, effort), GoalStatus.STATUS_SUCCEEDED)
    assert (held.stalled, held.reached_goal) == (True, False)
    assert (held.position, held.effort) == (pytest.approx(0.045), pytest.approx(force, rel=0.1))
    assert bench.feedback[-1].feedback.position == pytest.approx(0.045)
    assert bench.node.controller.state == "holding"

    opened = bench.end(bench.send(OPEN, effort), GoalStatus.STATUS_SUCCEEDED)
    assert (opened.stalled, opened.reached_goal, opened.effort) == (False, True, 0)
    assert opened.position == pytest.approx(OPEN, abs=0.002)


def test_a_force_beyond_the_pressure_ends_stalled_with_what_it_reached(ros):
    bench = Bench(ros, max_pressure=1e4)
    held = bench.end(bench.send(effort=0.9), GoalStatus.STATUS_SUCCEEDED)
    assert held.effort == pytest.approx(SLOPE * (1e4 - TOUCH))


def test_a_goal_is_a_gap_and_one_that_is_out_of_reach_is_not_called_reached(ros):
    bench = Bench(ros, max_pressure=1e4)
    bench.object = False
    moved = bench.end(bench.send(0.04), GoalStatus.STATUS_SUCCEEDED)
    assert (moved.reached_goal, moved.position) == (True, pytest.approx(0.04, abs=0.002))
    opened = bench.end(bench.send(0.1), GoalStatus.STATUS_SUCCEEDED)
    assert (opened.reached_goal, opened.stalled, opened.position) == (False, True, OPEN)
    bench.end(bench.send(0.0), GoalStatus.STATUS_ABORTED)
    assert bench.node.controller.state == "empty"


def test_an_object_can_be_let_go_without_usable_estimates(ros):
    bench = Bench(ros)
    bench.end(bench.send(), GoalStatus.STATUS_SUCCEEDED)
    bench.set_usable(False)
    bench.end(bench.send(OPEN), GoalStatus.STATUS_ABORTED)
    ros.until(lambda: bench.pressure == 0)


def test_a_cancel_in_mid_move_keeps_the_gap(ros):
    bench = Bench(ros, closing_rate=2e3)
    bench.object, goal = False, bench.send()
    ros.until(lambda: bench.pressure > 2e3)
    bench.reply(goal.cancel_goal_async())
    gap = bench.end(goal, GoalStatus.STATUS_CANCELED).position
    ros.until(lambda: bench.node.controller.state == "positioned")
    assert bench.node.grasp.aperture == pytest.approx(gap, abs=0.003)


def test_bad_goals_are_rejected_and_move_nothing(ros):
    bench = Bench(ros)
    for position, effort in (0.0, 50.0), (0.0, 0.01), (0.0, nan), (nan, 0.3):
        assert not bench.send(position, effort).accepted
    assert bench.node.controller.state == "open"


def test_an_opening_goal_may_exceed_max_force(ros):
    bench = Bench(ros)
    bench.end(bench.send(), GoalStatus.STATUS_SUCCEEDED)
    assert not bench.send(0.02, 100.0).accepted
    assert bench.end(bench.send(OPEN, 100.0), GoalStatus.STATUS_SUCCEEDED).reached_goal


def test_a_closing_goal_is_rejected_without_usable_estimates(ros):
    bench = Bench(ros)
    bench.set_usable(False)
    assert not bench.send().accepted
    assert (bench.node.controller.state, bench.pressure) == ("open", 0)


def test_if_the_estimates_cease_it_times_out_unpressurised(ros):
    bench = Bench(ros, goal_timeout=0.5)
    bench.stop_estimates()
    bench.end(bench.send(), GoalStatus.STATUS_ABORTED)
    assert (bench.node.controller.state, bench.pressure) == ("open", 0)


def test_a_cancel_stops_closing_but_drops_nothing(ros):
    bench = Bench(ros)
    bench.stop_estimates()
    bench.reply((goal := bench.send()).cancel_goal_async())
    bench.end(goal, GoalStatus.STATUS_CANCELED)
    assert bench.node.controller.state == "open"

    bench.timer.reset()
    bench.end(bench.send(), GoalStatus.STATUS_SUCCEEDED)
    bench.stop_estimates()
    goal = bench.send(effort=0.6)
    bench.usable = False
    bench.timer.reset()
    bench.reply(goal.cancel_goal_async())
    bench.end(goal, GoalStatus.STATUS_CANCELED)
    ros.until(lambda: bench.node.controller.state == "unsure")
    assert SLOPE * (bench.pressure - TOUCH) == pytest.approx(0.3, rel=0.1)


def test_a_force_that_cannot_be_known_aborts_the_goal_and_keeps_the_object(ros):
    bench = Bench(ros)
    bench.deviation = 0.15
    held = bench.end(bench.send(), GoalStatus.STATUS_ABORTED)
    assert held.effort == pytest.approx(1.3 * 0.3 - 0.15, abs=0.015)
    assert bench.node.controller.state == "unsure"


def test_a_newer_goal_a_service_and_a_deactivation_each_abort_a_goal(ros):
    bench = Bench(ros, goal_timeout=1e3)
    bench.stop_estimates()
    first, second = bench.send(), bench.send()
    bench.end(first, GoalStatus.STATUS_ABORTED)
    assert bench.node.controller.state == "moving"
    ros.call("/release")
    bench.end(second, GoalStatus.STATUS_ABORTED)

    third = bench.send()
    bench.node.trigger_deactivate()
    bench.end(third, GoalStatus.STATUS_ABORTED)
    assert not bench.send().accepted
    bench.node.trigger_activate()
    assert bench.send(OPEN).accepted


def test_a_controller_in_a_process_of_its_own_sends_the_result(ros):
    settings = ControllerSettings(commands={"a": "/pressure_command"}, goal_timeout=0.5)
    ros.start([NodeSpec("controller", settings)], quiet=True)
    client = ActionClient(ros.node, GripperCommand, "/controller/gripper_cmd")
    ros.until(client.server_is_ready)
    request = GripperCommand.Goal()
    request.command.position = OPEN
    goal = ros.ask(lambda: client.send_goal_async(request))
    assert ros.ask(goal.get_result_async).status == GoalStatus.STATUS_ABORTED
