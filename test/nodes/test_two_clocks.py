"""A controller whose clock differs from the drivers', at the far end of a slow, lossy link."""

from collections import deque
from pathlib import Path
from random import Random
from time import monotonic

import numpy as np
from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import finger_estimate
from softsense_ros.gripper.grasp import Gripper
from softsense_ros.gripper.mounts import Finger, Mount
from softsense_ros.msg import GraspEstimate, PressureLimit, RegulatorState
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.gripper_plan import ControllerSettings
from softsense_ros.ros.deploy.rig_plan import rig_nodes
from softsense_ros.ros.grasp_messages import grasp_message
from softsense_ros.ros.messages import gauge
from softsense_ros.ros.nodes.controller_node import ControllerNode
from softsense_ros.ros.nodes.emulator_node import EmulatorNode
from softsense_ros.ros.nodes.regulator_node import RegulatorNode
from softsense_ros.ros.nodes.sampler_node import SamplerNode

GRIPPER = Gripper([Finger("finger_a", Mount(azimuth_deg=0, tilt_deg=0))])
CLASSES = {node.kind: node for node in (EmulatorNode, SamplerNode, RegulatorNode)}
SLOPE = 3e-5  # N/Pa against the object


class TwoComputers:
    """The real drivers on an emulated rig. The far side's topics are under /far."""

    def __init__(self, ros, ahead, delay):
        self.ros, self.delay, self.slope = ros, delay, SLOPE
        self._random, self._in_flight = Random(0), deque()
        rig = load_config(Path("emulated_rig.yaml")).rig
        rig = rig.model_copy(update={"mocap": None, "load_cell": None})
        for spec in rig_nodes(rig, ["finger_a"]):
            ros.add(CLASSES[spec.kind], spec.settings, namespace=spec.namespace)

        class Far(ControllerNode):
            def now(self):
                return super().now() + ahead * 10**9

        settings = ControllerSettings(commands={"finger_a": "pressure_command"})
        self.far = ros.add(Far, settings, namespace="far")
        self._relay(RegulatorState, "regulator_state", "/finger_a", "/far")
        self._relay(PressureLimit, "pressure_limit", "/far", "/finger_a")
        self._relay(Float64, "pressure_command", "/far", "/finger_a")
        self.readings = ros.collect(FluidPressure, "/finger_a/pressure", depth=1)
        self._grasps = ros.publisher(GraspEstimate, "/far/grasp")
        ros.until(lambda: self.readings)
        ros.node.create_timer(0.1, self._estimate)
        ros.node.create_timer(0.01, self._deliver)

    def request_hold(self):
        """Return the reason for a rejection, or an empty string."""
        try:
            self.far.hold(0.3)
        except SoftSenseError as error:
            return str(error)
        return ""

    def _relay(self, kind, name, source, target):
        publisher = self.ros.publisher(kind, f"{target}/{name}")
        self.ros.node.create_subscription(
            kind, f"{source}/{name}", lambda message: self._send(publisher, message), 10
        )

    def _send(self, publisher, message):
        if self._random.random() > 0.1:
            self._in_flight.append((monotonic() + self.delay, publisher, message))

    def _deliver(self):
        while self._in_flight and self._in_flight[0][0] <= monotonic():
            _, publisher, message = self._in_flight.popleft()
            publisher.publish(message)

    def _estimate(self):
        reading = self.readings[-1]
        force = np.array([self.slope * gauge(reading), 0])
        estimate = finger_estimate(np.zeros(1), np.eye(1), force, 0.01**2 * np.eye(2))
        grasp = GRIPPER.combine([estimate], {"finger_a": gauge(reading)})
        self._send(self._grasps, grasp_message(reading.header, grasp))


def test_it_grasps_with_a_clock_that_is_seconds_off_and_logs_each_state(ros, capfd):
    rig = TwoComputers(ros, ahead=7, delay=0.04)
    ros.until(lambda: not rig.request_hold())
    ros.until(lambda: rig.far.controller.settled)
    assert 0.24 < SLOPE * gauge(rig.readings[-1]) < 0.39
    rig.slope = 0
    ros.until(lambda: rig.far.controller.state == "lost")
    ros.until(lambda: not rig.request_hold())
    rig.far.release()
    ros.until(lambda: gauge(rig.readings[-1]) < 1000)
    lines = [line for line in capfd.readouterr().err.splitlines() if "[far.controller]" in line]
    states = [line.split("]: ")[1].split()[0].strip(",:") for line in lines]
    changes = [
        state for state, before in zip(states, ["", *states], strict=False) if state != before
    ]
    # A force that vanishes at a steady pressure is first doubted, and then given up.
    assert [state for state in changes if state != "unsure"] == [
        *("open", "closing", "holding", "lost", "closing", "open")
    ]


def test_a_delay_that_the_clocks_hide_inflates_nothing_and_is_named(ros):
    rig = TwoComputers(ros, ahead=-1, delay=1.0)
    rig.far.controller.hold(0.3)  # as if the delay had begun after the order was accepted
    ros.until(lambda: "network" in rig.far.diagnose().message)
    seen = len(rig.readings)
    ros.until(lambda: len(rig.readings) > seen + 150)
    assert max(map(gauge, rig.readings)) < 1000
