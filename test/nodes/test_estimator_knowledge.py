"""What the estimator node knows besides its channels: a free finger, a monitor, gravity, memory."""

import json
import os
import signal
from functools import partial
from pathlib import Path
from time import time, time_ns

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.node import Node
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import FluidPressure, Imu, JointState
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from softsense_ros import Estimator
from softsense_ros.core.units import SECOND
from softsense_ros.models.folder import BUNDLED, read_model
from softsense_ros.msg import FingerEstimate, Flex, RegulatorState
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.messages import header, pressure_message
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.simulator import FingerSimulator, obstacle_at

FLEX = read_model(BUNDLED / "joint").manifest.flex
BALL = obstacle_at(0.1, 0.6)
LONG_AGO = 1000 * SECOND


class Rig:
    """A simulated finger on /finger_a's topics, which runs as fast as its estimator.

    `sound` is the estimate that faultless sensors and an unbroken run would have given.
    """

    def __init__(self, ros, stamp=LONG_AGO):
        self.ros, self.stamp, self.finger = ros, stamp, FingerSimulator()
        self.estimates = ros.collect(FingerEstimate, "/finger_a/estimate")
        self._flex = ros.publisher(Flex, "/finger_a/flex")
        self._pressure = ros.publisher(FluidPressure, "/finger_a/pressure")
        self.flex_gain = self.pressure_gain = 1.0
        self.flex_offset = 0.0
        self.readings, self._sound = [], Estimator.load(BUNDLED / "joint")

    def run(self, commands, obstacle=None, drift=0.0, each=lambda command: None):
        """`drift` is the share of the flex sensor's range that it gains in this time."""
        count = len(self.estimates) + len(commands)
        for command in commands:
            self.true = self.finger.step(command, obstacle=obstacle)
            self.sound = self._sound.step(self.true.pressure, self.true.flex)
            self.stamp += SECOND // 10
            self.flex_offset += drift * FLEX.span / len(commands)
            flex = FLEX.rest + self.flex_gain * (self.true.flex - FLEX.rest) + self.flex_offset
            self.readings.append((self.pressure_gain * self.true.pressure, flex))
            each(command)
            self._pressure.publish(pressure_message(header(self.stamp), self.readings[-1][0]))
            self._flex.publish(Flex(header=header(self.stamp), voltage=flex))
        self.ros.until(lambda: len(self.estimates) == count)
        return self.estimates[-1]


def start(ros, parameters=(), **settings):
    settings = EstimatorSettings(model="joint", **settings)
    return ros.add(EstimatorNode, settings, namespace="finger_a", parameter_overrides=[*parameters])


def bends(seconds):
    return 15e3 * (1 - np.cos(np.arange(10 * seconds) / 8))


def memories():
    return list(Path(os.environ["XDG_STATE_HOME"]).glob("softsense/*.json"))


def set_free(ros, free=True):
    return ros.call("/finger_a/estimator/set_free", SetBool, data=free)


def test_a_free_bend_finds_a_weak_sensors_gain(ros):
    start(ros, free_timeout=120)
    rig = Rig(ros)
    rig.flex_gain = 0.5
    assert set_free(ros).success
    estimate = rig.run(bends(8))
    assert estimate.flex_gain == pytest.approx(0.5, abs=0.05)
    assert estimate.angle == pytest.approx(rig.true.angle, abs=0.08)


@pytest.mark.parametrize("ending", ["call", "timeout", "reset"])
def test_a_contact_after_a_free_period_is_not_taken_for_a_fault(ros, ending):
    start(ros, free_timeout=2 if ending == "timeout" else 120)
    rig = Rig(ros)
    set_free(ros)
    rig.run([0.0] * 25)
    if ending != "timeout":
        assert set_free(ros, False) if ending == "call" else ros.call("/finger_a/estimator/reset")
    estimate = rig.run(bends(8) * 1.2, obstacle_at(0.1, 0.05))
    assert estimate.force.x == pytest.approx(rig.sound.force[0], rel=0.1)
    assert estimate.flex_gain == pytest.approx(1, abs=0.1)


def test_the_regulators_monitor_mends_a_pressure_sensor_that_changes(ros):
    node = start(ros, monitors={"pressure": "../regulator_state"})
    rig, states = Rig(ros), ros.publisher(RegulatorState, "/regulator_state")

    def report(command):  # 20 kPa off, as the data sheet allows
        states.publish(RegulatorState(has_monitor=True, monitor=1.05 * command + 20e3))

    def hold(command, seconds, obstacle=None):
        for _ in range(10 * seconds):
            estimate = rig.run([command], obstacle, each=report)
        return estimate

    hold(0.0, 3)
    assert hold(25e3, 4).pressure_health == "ok"
    assert node.diagnose().values["checked by a monitor"] == "pressure_pa"
    hold(0.0, 4)
    rig.pressure_gain = 1.25
    hold(0.0, 10)  # until the comparison holds nothing from before the change
    estimate = hold(28e3, 6, BALL)
    assert node.diagnose().values["pressure gain"] == pytest.approx(1.25, abs=0.04)
    assert estimate.pressure_health == "drifting"
    assert estimate.force.x == pytest.approx(rig.sound.force[0], rel=0.1)


def test_a_crash_in_a_grasp_does_not_forget_a_drift_of_30_percent(ros):
    running = ros.start([NodeSpec("estimator", EstimatorSettings(model="joint"), "finger_a")])
    rig = Rig(ros)
    rig.stamp = time_ns()
    rig.run(bends(120), drift=0.3)
    rig.run([30e3] * 40, BALL)
    last_sample = time()
    before = rig.run([30e3], BALL)
    ros.until(lambda: any(json.loads(p.read_text())["time"] >= last_sample for p in memories()))

    os.kill(running.pids["/finger_a/estimator"], signal.SIGKILL)
    reports = ros.collect(DiagnosticArray, "/diagnostics")

    def has_restarted():
        running.watch()
        return any(
            v.key == "estimates" and v.value == "0" for r in reports for v in r.status[0].values
        )

    ros.until(has_restarted)
    rig.stamp = time_ns()
    after = rig.run([30e3] * 30, BALL)

    forgetful = Estimator.load(BUNDLED / "joint")
    unaware = [forgetful.step(*reading) for reading in rig.readings[-30:]][-1]
    true = rig.true.force[0]
    assert abs(unaware.force[0] - true) > 0.4 * true
    assert after.force.x == pytest.approx(rig.sound.force[0], rel=0.1)
    assert abs(after.force.x - true) < 3 * after.force_covariance[0] ** 0.5
    assert after.flex_offset == pytest.approx(0.3 * FLEX.span, rel=0.15)
    assert (before.flex_health, after.flex_health, after.usable) == ("drifting", "drifting", True)

    assert ros.call("/finger_a/estimator/reset").success
    assert not memories()
    assert abs(rig.run([30e3], BALL).flex_offset) < 0.05 * FLEX.span


def learn_a_fault(ros, rig):
    rig.flex_gain = 0.5
    set_free(ros)
    assert rig.run(bends(5)).flex_gain < 0.6


@pytest.mark.parametrize("kind", ["old stamps", "simulated time", "bag", "switched off"])
def test_a_run_that_is_not_live_leaves_no_memory(ros, kind, request):
    simulated = Parameter("use_sim_time", value=kind == "simulated time")
    node = start(ros, [simulated], free_timeout=120, remember=False if "off" in kind else None)
    rig = Rig(ros, LONG_AGO if kind == "old stamps" else time_ns())
    if kind == "bag":
        player = Node("rosbag2_player", context=ros.node.context)
        request.addfinalizer(player.destroy_node)
        player.create_publisher(Flex, "/finger_a/flex", 1)
        publishers = partial(node.get_publishers_info_by_topic, "/finger_a/flex")
        ros.until(lambda: "rosbag2_player" in [each.node_name for each in publishers()])
    if simulated.value:
        ros.publisher(Clock, "/clock").publish(Clock(clock=header(rig.stamp).stamp))
    learn_a_fault(ros, rig)
    node.trigger_deactivate()
    assert not memories()


@pytest.mark.parametrize(
    ("other", "recalled"),
    [
        ({}, True),
        ({"stamp": LONG_AGO}, False),
        ({"node_name": "other"}, False),
        ({"calibration": {"flex_offset": 0.001}}, False),
        ({"channels": {"flex": {"name": "flex", "scale": 1.001}}}, False),
    ],
)
def test_a_memory_reaches_only_the_same_node_model_and_wiring_in_a_live_run(ros, other, recalled):
    first = start(ros, free_timeout=120)
    rig = Rig(ros, time_ns())
    learn_a_fault(ros, rig)
    first.trigger_deactivate()
    ros.until(lambda: not rig._flex.get_subscription_count())
    (kept,) = memories()

    settings = dict(other)
    rig.stamp, name = settings.pop("stamp", time_ns()), settings.pop("node_name", "estimator")
    arguments = ["--ros-args", "-r", f"__node:={name}"]
    settings = EstimatorSettings(model="joint", **settings)
    second = ros.add(EstimatorNode, settings, namespace="finger_a", cli_args=arguments)
    ros.until(lambda: rig._flex.get_subscription_count() and rig._pressure.get_subscription_count())
    assert (rig.run([0.0] * 3).flex_gain < 0.6) == recalled
    if not recalled:
        assert ros.call(f"/finger_a/{name}/reset").success
    second.trigger_deactivate()
    assert kept.exists()


SIDEWAYS = -9.80665, 0.0
QUARTER_TURN = Quaternion(y=-(0.5**0.5), w=0.5**0.5)  # the finger's x points up


def link(parent, child, turn=None):
    made = TransformStamped(header=header(1, parent), child_frame_id=child)
    made.transform.rotation = turn or Quaternion(w=1.0)
    return TFMessage(transforms=[made])


@pytest.mark.parametrize("source", ["vector", "frame", "imu", "channels"])
def test_gravity_comes_from_a_setting_tf_an_imu_or_a_recording(ros, source):
    given = {"vector": (SIDEWAYS[0], 0, 0), "frame": "world", "imu": "/imu"}.get(source)
    node = start(ros, gravity=given and {source: given})
    rig, each = Rig(ros), lambda _command: None
    if source in ("frame", "imu"):
        unknown = rig.run([0.0])
        assert not unknown.usable
        assert "Gravity is unknown" in unknown.advice
        ros.call("/finger_a/estimator/reset")
        static = ros.node.create_publisher(TFMessage, "/tf_static", qos(1, latched=True))
        static.publish(link("wrist", "finger_a", QUARTER_TURN))
        message = link("world", "wrist") if source == "frame" else Imu(header=header(1, "wrist"))
        if source == "imu":
            message.linear_acceleration.z = 9.80665
        publisher = ros.publisher(type(message), "/tf" if source == "frame" else "/imu")

        def each(_command):
            publisher.publish(message)

        ros.until(lambda: each(0) or node._gravity.read(0, node.now()))
    elif source == "channels":
        publisher = ros.publisher(JointState, "/finger_a/channels")

        def each(_command):
            names = ["gravity_x_mps2", "gravity_z_mps2"]
            publisher.publish(JointState(header=header(rig.stamp), name=names, position=SIDEWAYS))

    found = rig.run(bends(2), each=each)
    turned, hanging = Estimator.load(BUNDLED / "joint"), Estimator.load(BUNDLED / "joint")
    turned.set_gravity(*SIDEWAYS)
    expected, other = ([e.step(*r) for r in rig.readings[-20:]][-1] for e in (turned, hanging))
    assert (found.angle, found.angle_std) == pytest.approx(
        (expected.angle, expected.angle_std), 1e-4
    )
    assert (found.angle, found.angle_std) != pytest.approx((other.angle, other.angle_std), 1e-2)
