"""What three estimators, the gripper node and the controller cost, as real processes over DDS.

The controller is in a grasp throughout. To find the highest rate, 10 Hz samples are published
faster than their stamps advance. A rate holds if 99 % of the rounds come back as a grasp, and the
median delay is under 20 ms. With --rig it measures all of gripper.yaml, sampled at 100 Hz.
"""

import argparse
import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import monotonic, time_ns

import numpy as np
import psutil
from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64

from softsense_ros.core.settings import validate
from softsense_ros.core.share import share_folder
from softsense_ros.core.units import SECOND
from softsense_ros.msg import Flex, GraspEstimate
from softsense_ros.ros.deploy.config import Config, load_config
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.messages import header, nanoseconds, pressure_message
from softsense_ros.ros.session import session, spin_until
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.srv import Hold

FINGERS = "finger_a", "finger_b", "finger_c"
STAND_INS = "/emulator", "/ball"
RATES = 50, 100, 150, 200, 250, 300, 400, 500, 700, 1000


def cpu_seconds(pid: int) -> float:
    """Of all a process's threads, from Linux's scheduler."""
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / SECOND


class Load:
    """Publishes every finger's samples, and times the grasps that come back."""

    def __init__(self, node) -> None:
        self._node, self._recording, self._row = node, simulate(600, "contact"), 0
        self._sent: dict[int, int] = {}
        self.delays: list[float] = []
        self._flexes = [node.create_publisher(Flex, f"{f}/flex", qos()) for f in FINGERS]
        self._pressures = [
            node.create_publisher(FluidPressure, f"{f}/pressure", qos()) for f in FINGERS
        ]
        node.create_subscription(GraspEstimate, "grasp", self._note, qos())
        node.create_subscription(Float64, "finger_a/pressure_command", self._note_command, qos())
        self._rounds: list[tuple[int, int]] = []
        self._commands: list[int] = []

    def _note(self, grasp, info) -> None:
        sent = self._sent.get(nanoseconds(grasp.header))
        if sent and "missing" not in grasp.finger_health:
            self.delays.append((time_ns() - sent) / SECOND)
            self._rounds.append((sent, info["source_timestamp"]))

    def _note_command(self, _command, info) -> None:
        self._commands.append(info["source_timestamp"])

    def command_delays(self) -> list[float]:
        """From each sample of the last run to the first command after its grasp, in ms."""
        answers = ((sent, bisect(self._commands, grasped)) for sent, grasped in self._rounds)
        return [(self._commands[n] - sent) / 1e6 for sent, n in answers if n < len(self._commands)]

    def run(self, rate: float, seconds: float) -> tuple[float, float]:
        """The share of rounds that came back, and the rate that was really sent."""
        self._sent, self.delays, self._rounds, start = {}, [], [], monotonic()
        for count in range(1, round(rate * seconds) + 1):
            self._row += 1
            stamp, row = self._row * SECOND // 10, self._row % len(self._recording)
            self._sent[stamp] = time_ns()
            for flex, pressure in zip(self._flexes, self._pressures, strict=True):
                flex.publish(Flex(header=header(stamp), voltage=float(self._recording.flex[row])))
                pressure.publish(pressure_message(header(stamp), self._recording.pressure[row]))
            self._node.executor.spin_once(timeout_sec=0)
            spin_until(self._node, lambda: False, start + count / rate - monotonic())
        sent_rate = len(self._sent) / (monotonic() - start)
        spin_until(self._node, lambda: len(self.delays) == len(self._sent), 0.5)
        return len(self.delays) / len(self._sent), sent_rate


def start_grasp(node, refresh_estimates: Callable[[], object] = lambda: None) -> None:
    client = node.create_client(Hold, "hold")
    ready = spin_until(node, client.service_is_ready, 60)
    refresh_estimates()
    reply = client.call_async(Hold.Request(force=0.3))
    if not (ready and spin_until(node, reply.done, 60)):
        raise SystemExit("the controller did not start")
    if not reply.result().success:
        raise SystemExit(reply.result().message)


def print_shares(running: Supervisor, work: Callable[[], object]) -> None:
    """Each process's CPU time during `work`."""
    names = defaultdict(list)
    for name, pid in running.pids.items():
        names[pid].append(name)
    before, start = {pid: cpu_seconds(pid) for pid in names}, monotonic()
    work()
    elapsed = monotonic() - start
    shares = {", ".join(names[pid]): (cpu_seconds(pid) - before[pid]) / elapsed for pid in names}
    # The proportional set size counts a library that several processes share only once.
    sizes = {", ".join(names[p]): psutil.Process(p).memory_full_info().pss / 1e6 for p in names}
    for table in (shares, sizes):
        table["all but the emulators"] = sum(v for k, v in table.items() if k not in STAND_INS)
    for name, share in shares.items():
        print(f"{share:6.2%} of a core, {sizes[name]:4.0f} MB: {name}")
    print(f"load average {os.getloadavg()[0]:.1f}")


def measure_rig(config: Config, seconds: float) -> None:
    with Supervisor(plan(config), quiet=True) as running, session("load") as node:
        grasps = []
        node.create_subscription(GraspEstimate, "grasp", grasps.append, qos())
        if not spin_until(node, lambda: sum(all(g.finger_usable) for g in grasps) > 50, 90):
            raise SystemExit("the nodes did not start")
        start_grasp(node)
        print_shares(running, lambda: spin_until(node, lambda: False, seconds))


def measure(config: Config, seconds: float, rates: tuple[int, ...]) -> None:
    with Supervisor(plan(config), quiet=True) as running, session("load") as node:
        load = Load(node)
        if not any(load.run(10, 2)[0] == 1 for _ in range(30)):
            raise SystemExit("the nodes did not start")
        start_grasp(node, lambda: load.run(10, 1))
        print_shares(running, lambda: load.run(10, seconds))
        print(f"sample to grasp: median {1e3 * median(load.delays):.1f} ms")
        usual, slow = np.percentile(load.command_delays(), [50, 99])
        print(f"sample to pressure command: median {usual:.1f} ms, 99th percentile {slow:.1f} ms")
        for rate in rates:
            returned, sent = load.run(rate, 4)
            delay = median(load.delays or [float("inf")])
            holds = returned >= 0.99 and sent >= 0.98 * rate and delay < 0.02
            verdict = "holds" if holds else "fails"
            print(f"{rate:5} Hz {verdict}: {returned:.1%} came back, median {1e3 * delay:.1f} ms")
            if not holds:
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="joint")
    parser.add_argument("--seconds", type=float, default=20.0, help="at 10 Hz")
    parser.add_argument("--separate", action="store_true", help="a process for each node")
    parser.add_argument("--rig", action="store_true", help="with the drivers and their emulator")
    parser.add_argument("--only-10-hz", action="store_true", help="seek no highest rate")
    options = parser.parse_args()
    # The stamps are not the clock's, and the samples do not answer the pressure.
    controller = {} if options.rig else {"max_age": 1e12, "patience": 1e12}
    config = load_config(share_folder("config") / "gripper.yaml", model=options.model)
    gripper = config.gripper.model_dump() | {"separate_processes": options.separate}
    values = {"fingers": config.fingers, "gripper": gripper | {"controller": controller}}
    isolate()
    if options.rig:
        measure_rig(validate(Config, values | {"rig": config.rig}, "benchmark"), options.seconds)
    else:
        rates = () if options.only_10_hz else RATES
        measure(validate(Config, values, "benchmark"), options.seconds, rates)


if __name__ == "__main__":
    main()
