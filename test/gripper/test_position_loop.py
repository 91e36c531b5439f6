"""The position loop on a first-order finger with exact but delayed estimates."""

from collections import deque
from math import asin, exp

import numpy as np
import pytest

from softsense_ros.core.estimate import finger_estimate
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.grasp import Gripper
from softsense_ros.gripper.mounts import Finger, Mount
from softsense_ros.gripper.state import State
from softsense_ros.gripper.targets import Gap

GRIPPER = Gripper([Finger("a", Mount(azimuth_deg=0, tilt_deg=0), segment_lengths=(0.1,))])
PERIOD, TIME_CONSTANT = 0.1, 0.28  # s
OPEN_GAP, COMPLIANCE = 0.06, 2.2e-6  # m, m/Pa


class DelayedLoop:
    def __init__(self, delay_steps):
        self.controller = GraspController(ControlSettings(), {"a": "air"})
        self.pressure, self.age = 0.0, delay_steps * PERIOD
        self.samples = deque([0.0] * delay_steps)

    def simulate_gaps(self, step_count):
        gaps = []
        for _ in range(step_count):
            command = self.controller.pressures["air"]
            self.pressure += (command - self.pressure) * (1 - exp(-PERIOD / TIME_CONSTANT))
            self.samples.append(self.pressure)
            angles = np.array([asin(COMPLIANCE * self.samples.popleft() / 0.2)])
            estimate = finger_estimate(angles, np.eye(1) * 1e-6, np.zeros(2), np.eye(2) * 1e-6)
            self.controller.update(GRIPPER.combine([estimate], {"a": command}), PERIOD, self.age)
            gaps.append(OPEN_GAP - COMPLIANCE * self.pressure)
        return np.array(gaps)


@pytest.mark.parametrize("delay_steps", [0, 1, 2])
@pytest.mark.parametrize(("start", "goal"), [(0.06, 0.0), (0.015, 0.06)])
def test_a_halt_stops_the_fingers_without_oscillation(delay_steps, start, goal):
    loop = DelayedLoop(delay_steps)
    loop.controller.move(Gap(start), 0.3)
    loop.simulate_gaps(40)
    loop.controller.move(Gap(goal), 0.3)
    assert abs(loop.simulate_gaps(3)[-1] - start) > 0.002
    loop.controller.halt()
    gaps = loop.simulate_gaps(60)
    assert (np.sign(goal - start) * np.diff(gaps)).min() > -1e-6  # it never reverses
    assert np.ptp(gaps[1:]) < 1e-6  # the force loop may spread the braking over two steps
    assert loop.controller.state is State.POSITIONED


@pytest.mark.parametrize("delay_steps", [0, 1, 2])
def test_the_delay_of_the_estimates_causes_no_overshoot(delay_steps):
    loop = DelayedLoop(delay_steps)
    loop.controller.move(Gap(0.04), 0.3)
    gaps = loop.simulate_gaps(60)
    assert gaps.min() > 0.04 - 3e-4
    assert gaps[30:] == pytest.approx(0.04, abs=1e-4)
