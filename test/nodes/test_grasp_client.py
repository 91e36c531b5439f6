"""examples/grasp_client.py, as a process of its own, on the shipped emulated gripper."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from std_msgs.msg import String

from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.gripper_plan import ControllerSettings
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.nodes.controller_node import ControllerNode

EXAMPLE = Path(__file__).parents[2] / "examples/grasp_client.py"


@contextmanager
def start_client(log, *options):
    with log.open("w") as output:
        command = [sys.executable, EXAMPLE, "--namespace", "left", *map(str, options)]
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    with process:
        try:
            yield process
        finally:
            process.kill()


def test_it_holds_the_ball_releases_it_and_reports_its_loss(ros, tmp_path):
    ros.start(plan(load_config(Path("gripper.yaml"))), quiet=True, namespace="left")
    states, log = ros.collect(String, "/left/grasp_state", latched=True), tmp_path / "log"
    ros.until(lambda: states and ros.node.count_publishers("/left/finger_c/emulated/obstacle"))

    with start_client(log, "--force", 0.4, "--duration", 0.5, "--timeout", 50) as client:
        ros.until(lambda: client.poll() is not None)
    assert client.returncode == 0, log.read_text()
    match = re.search(r"Holding with (\S+) N at a gap of (\d+) mm\nReleased", log.read_text())
    assert float(match[1]) == pytest.approx(0.4, rel=0.11)
    assert int(match[2]) == pytest.approx(64, abs=15)  # the ball's diameter
    ros.until(lambda: states[-1].data == "open" and "holding" in [s.data for s in states])

    with start_client(log, "--duration", 600, "--timeout", 50) as client:
        ros.until(lambda: "Holding" in log.read_text() or client.poll() is not None)
        ros.call("/left/ball/remove")
        ros.until(lambda: client.poll() is not None)
    assert client.returncode == 1
    assert "Error: the hold ended as lost" in log.read_text()


def test_it_prints_the_reason_for_a_rejection(ros, tmp_path):
    ros.add(ControllerNode, ControllerSettings(commands={"a": "command"}), namespace="left")
    with start_client(log := tmp_path / "log", "--timeout", 5) as client:
        ros.until(lambda: client.poll() is not None)
    assert client.returncode == 1
    assert "hold failed: cannot move: no estimate arrives" in log.read_text()
