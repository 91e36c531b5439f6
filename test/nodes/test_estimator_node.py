import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import FluidPressure, JointState
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from softsense_ros import Estimator, SoftSenseError
from softsense_ros.core.units import SECOND
from softsense_ros.models.folder import BUNDLED
from softsense_ros.msg import FingerEstimate, Flex
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.messages import header, nanoseconds, read_estimate
from softsense_ros.ros.nodes.estimator_node import EstimatorNode
from softsense_ros.simulation.scenarios import simulate

SETTINGS = EstimatorSettings(model="joint")
START, STEP = 1000 * SECOND, SECOND // 10


@pytest.fixture(scope="module")
def readings():
    recording = simulate(10, seed=5)
    return list(zip(recording.pressure.tolist(), recording.flex.tolist(), strict=True))


class Finger:
    """Feeds /finger_a, and gathers what its estimator says."""

    def __init__(self, ros):
        self.ros = ros
        self.estimates = ros.collect(FingerEstimate, "/finger_a/estimate")
        self.reports = ros.collect(DiagnosticArray, "/diagnostics")
        self._flex = ros.publisher(Flex, "/finger_a/flex")
        self._pressure = ros.publisher(FluidPressure, "/finger_a/pressure")

    def flex(self, stamp, volts):
        self._flex.publish(Flex(header=header(stamp), voltage=volts))

    def pressure(self, stamp, gauge):
        self._pressure.publish(FluidPressure(header=header(stamp), fluid_pressure=gauge + 101325))

    def send(self, readings, start=START):
        for row, (pressure, flex) in enumerate(readings):
            self.flex(start + row * STEP, flex)
            self.pressure(start + row * STEP, pressure)

    def wait(self, count):
        self.ros.until(lambda: len(self.estimates) >= count)
        return [estimate.angle for estimate in self.estimates]

    def says(self, text):
        self.ros.until(lambda: self.reports and text in self.reports[-1].status[0].message)
        return self.reports[-1].status[0]

    @property
    def stamps(self):
        return [nanoseconds(estimate.header) for estimate in self.estimates]


@pytest.fixture
def finger(ros):
    ros.add(EstimatorNode, SETTINGS, namespace="finger_a")
    return Finger(ros)


def stepped(readings):
    estimator = Estimator.load(BUNDLED / "joint")
    return [estimator.step(*reading) for reading in readings]


def angles(readings):
    return pytest.approx([estimate.angle for estimate in stepped(readings)], abs=1e-5)


def test_each_topic_carries_the_estimate_and_the_samples_stamp(ros, finger, readings):
    joints = ros.collect(JointState, "/finger_a/joint_states")
    wrenches = ros.collect(WrenchStamped, "/finger_a/contact_wrench")
    shapes = ros.collect(MarkerArray, "/finger_a/shape")
    transforms = ros.collect(TFMessage, "/tf")
    finger.send(readings[:30])
    ros.until(lambda: len(joints) == len(wrenches) == len(shapes) == len(transforms) == 30)
    finger.wait(30)

    assert finger.stamps == [START + row * STEP for row in range(30)]
    message, expected = finger.estimates[-1], stepped(readings[:30])[-1]
    found, axes = read_estimate(message)
    assert axes == ("x", "z")
    names = ["angle", "angle_std", "angles", "angle_covariance", "force", "force_covariance"]
    names += ["contact_probability", "contact_position", "measurement_variance", "flex_offset"]
    for name in [*names, "flex_gain", "flex_health", "pressure_health", "health", "usable"]:
        value = getattr(expected, name)
        numeric = isinstance(value, float | np.ndarray)
        assert getattr(found, name) == (pytest.approx(value, 1e-4) if numeric else value), name
    assert message.force_covariance[2] == pytest.approx(expected.force_covariance[0, 1], rel=1e-4)
    threshold = Estimator.load(BUNDLED / "joint").variance_threshold
    assert message.measurement_variance_threshold == threshold
    assert message.header == joints[-1].header == wrenches[-1].header
    assert message.header.frame_id == "finger_a"
    assert joints[-1].position == message.angles
    assert wrenches[-1].wrench.force == message.force
    assert shapes[-1].markers[0].points[-1] == message.tip


def test_diagnostics_carry_the_offset_and_the_noise(finger, readings):
    shifted = [(pressure, flex - 0.05) for pressure, flex in readings]
    finger.send(shifted)
    finger.wait(len(shifted))
    finger.reports.clear()
    values = {pair.key: pair.value for pair in finger.says("silent").values}
    last = stepped(shifted)[-1]
    assert float(values["flex offset, V"]) == pytest.approx(last.flex_offset, rel=0.01)
    noise = float(values["measurement variance, V^2"])
    assert noise == pytest.approx(last.measurement_variance, rel=0.01)


def test_late_doubled_and_non_finite_messages_reset_nothing(finger, readings):
    finger.send(readings[:40])
    finger.flex(START + 39 * STEP, 9.0)
    finger.pressure(START + 5 * STEP, 9e4)
    rest = [(math.inf, 1.5), (1e4, math.nan), *readings[42:60]]
    finger.send(rest, START + 40 * STEP)

    assert finger.wait(60) == angles(readings[:40] + rest)
    assert np.all(np.diff(finger.stamps) == STEP)
    assert [estimate.health for estimate in finger.estimates[40:42]] == ["missing"] * 2
    assert finger.estimates[41].advice
    assert all(np.isfinite(estimate.angle_covariance).all() for estimate in finger.estimates)


def test_a_jump_back_and_the_reset_service_start_afresh(ros, finger, readings):
    finger.send(readings[:40])
    finger.send(readings[:40])
    finger.wait(80)
    assert ros.call("/finger_a/estimator/reset").success
    finger.send(readings[:40], START + 40 * STEP)
    found = finger.wait(120)
    assert found[:40] == found[40:80] == found[80:] == angles(readings[:40])


def test_silence_is_a_diagnostic_and_never_an_estimate(finger, readings):
    finger.send(readings[:10])
    finger.wait(10)
    finger.reports.clear()
    assert finger.says("flex and pressure are silent").level == DiagnosticStatus.ERROR
    assert len(finger.estimates) == 10


def test_its_parameters_are_described_and_it_leaves_the_graph_when_destroyed(ros):
    node = EstimatorNode(SETTINGS, context=ros.node.context)
    assert "softsense train" in node.describe_parameter("model").description
    ros.until(lambda: "estimator" in ros.node.get_node_names())
    node.destroy_node()
    ros.until(lambda: "estimator" not in ros.node.get_node_names())


def test_inputs_with_no_stamps_are_named(ros, finger):
    def send_and_listen():
        finger.send([(1e4, 1.5)], start=0)
        return any("do not pair" in report.status[0].message for report in finger.reports)

    ros.until(send_and_listen)
    assert len(finger.estimates) == 1


def test_it_waits_for_the_simulated_clock(ros, readings):
    overrides = [Parameter("use_sim_time", value=True)]
    ros.add(EstimatorNode, SETTINGS, namespace="finger_a", parameter_overrides=overrides)
    finger = Finger(ros)
    finger.send([(3e4, 2.0)], start=0)
    finger.send(readings[:10])
    finger.says("waiting for /clock")
    assert not finger.estimates
    ros.publisher(Clock, "/clock").publish(Clock(clock=header(START).stamp))
    assert finger.wait(10) == angles(readings[:10])
    finger.says("/clock has stopped")


def test_a_stalled_node_still_pairs_inputs_of_different_rates(finger):
    for tick in range(301):  # the node runs no callback before `wait`
        finger.flex(START + tick * STEP // 10, 1.3 + 1e-3 * tick)
        if tick % 10 == 0:
            finger.pressure(START + tick * STEP // 10, 1e4 + 20.0 * tick)
    finger.wait(31)
    assert finger.stamps == [START + row * STEP for row in range(31)]
    assert "missing" not in {estimate.health for estimate in finger.estimates}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "set `model`"),
        ({"model": "nowhere"}, "no manifest.yaml"),
        ({"model": "joint", "fuse": ["imu"]}, "`fuse` needs a model"),
    ],
)
def test_it_refuses_a_model_that_cannot_do_the_job(ros, values, message):
    with pytest.raises(SoftSenseError, match=message):
        ros.add(EstimatorNode, EstimatorSettings(**values))
