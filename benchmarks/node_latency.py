"""The estimator node from outside: delay from sample to estimate, CPU time and memory.

    python benchmarks/node_latency.py [--model MODEL]

The delay runs from publishing a sample's second message to the estimate's arrival at another
process's DDS reader. Linux only.
"""

import argparse
from pathlib import Path
from time import monotonic, time_ns

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import FluidPressure

from softsense_ros.core.units import SECOND
from softsense_ros.msg import FingerEstimate, Flex
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.messages import header, nanoseconds, pressure_message
from softsense_ros.ros.session import session, spin_until
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.scenarios import simulate


def peak_mb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(model, rate, seconds):
    recording = simulate(seconds, rate=rate, seed=1)
    sent, delays, alarms = {}, [], []
    nodes = [NodeSpec("estimator", EstimatorSettings(model=model), "finger_a")]
    with session("bench") as node, Supervisor(nodes, quiet=True) as running:
        (pid,) = running.pids.values()

        def arrived(message, info):
            delays.append(info["received_timestamp"] - sent[nanoseconds(message.header)])

        def reported(message):
            if "silent" in message.status[0].message:
                alarms.append(nanoseconds(message.header))

        node.create_subscription(FingerEstimate, "/finger_a/estimate", arrived, qos())
        node.create_subscription(DiagnosticArray, "/diagnostics", reported, qos())
        flex = node.create_publisher(Flex, "/finger_a/flex", qos())
        pressure = node.create_publisher(FluidPressure, "/finger_a/pressure", qos())
        spin_until(node, lambda: running.watch() or alarms, 60)
        process = psutil.Process(pid)
        process.cpu_percent()
        start, first = monotonic(), time_ns()
        for row in range(len(recording)):
            spin_until(node, lambda: False, start + row / rate - monotonic())
            stamp = first + round(row * SECOND / rate)
            second = pressure_message(header(stamp), recording.pressure[row])
            flex.publish(Flex(header=header(stamp), voltage=recording.flex[row]))
            sent[stamp] = time_ns()
            pressure.publish(second)
        share = process.cpu_percent() / 100
        spin_until(node, lambda: alarms[-1] > sent[stamp], 10)
        median, p99 = np.percentile(delays, [50, 99]) / 1e6
        print(
            f"{rate:5} Hz in: {len(delays)} estimates, delay {median:.2f} ms (median) and "
            f"{p99:.2f} ms (99 %), {share:.1%} of a core, {peak_mb(pid):.0f} MB at most, "
            f"silence reported after {(alarms[-1] - sent[stamp]) / SECOND:.2f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="joint")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    isolate()
    for rate in (10, 100):
        measure(options.model, rate, options.seconds)


if __name__ == "__main__":
    main()
