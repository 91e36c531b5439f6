"""The emulated gripper, holding a ball while everything that can go wrong does so in turn.

    python benchmarks/soak.py --minutes 30

It ends with a non-zero status if a node crashed, a NaN or a stale estimate came out, the pressure
passed its cap, the true force passed 1.3 times the request, one finger's trouble spread to the
others, a trouble went unnoticed, the gripper did not recover, or a node's memory grew. Linux only.
"""

import argparse
import math
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from functools import partial
from time import monotonic, time_ns

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import FluidPressure
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool, Trigger

from softsense_ros.core.share import share_folder
from softsense_ros.core.units import SECOND
from softsense_ros.gripper.mounts import mounts_of
from softsense_ros.gripper.state import State
from softsense_ros.msg import FingerEstimate, Flex, GraspEstimate
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.messages import gauge, header, nanoseconds, pressure_message
from softsense_ros.ros.session import session, spin_until
from softsense_ros.ros.topics import qos
from softsense_ros.srv import Hold

FORCE = 0.2  # N
FORCE_LIMIT = 1.3 * FORCE
RECOVERY = 90.0  # s
ATTEMPTS = 3  # of a request that a node may have missed
SENSOR_NOISE = 1e3  # Pa that a reading may lie above the true pressure
GROWTH = 5.0  # MB in the second half of the run, in which no node is killed


def private_mb(pid):
    """Without libraries and DDS's shared segments, whose coming and going would hide a leak."""
    memory = psutil.Process(pid).memory_info()
    return (memory.rss - memory.shared) / 1e6


class Soak:
    """Does the harm, through the interfaces that any user has, and watches the topics."""

    def __init__(self, node, running, config, pause):
        self.node, self.running, self.pause = node, running, pause
        self.fingers, self.cap = list(config.fingers), config.rig.regulator.cap
        self.random = random.Random(0)
        self.counts, self.failures = Counter(), Counter()
        self.highest = self.slowest_recovery = self.hardest = self.air = 0.0
        self.mounts = mounts_of(self.fingers, config.gripper.mounts)
        self.true_squeezes = dict.fromkeys(self.fingers, 0.0)
        self.others_must_go_on = False
        self.grasp = self.state = None
        self.blind_since = math.inf
        self.clock = node.create_publisher(Clock, "/clock", 1)
        self.command = node.create_publisher(Float64, "/pressure_command", 1)
        self.flex = node.create_publisher(Flex, f"/{self.fingers[0]}/flex", 10)
        self.pressure = node.create_publisher(FluidPressure, f"/{self.fingers[0]}/pressure", 10)
        self.fault = node.create_publisher(
            String, f"/{self.fingers[0]}/emulated/fault", qos(1, latched=True)
        )
        node.create_subscription(GraspEstimate, "/grasp", self.on_grasp, qos())
        node.create_subscription(String, "/grasp_state", self.on_state, qos(latched=True))
        node.create_subscription(FluidPressure, f"/{self.fingers[1]}/pressure", self.on_air, qos())
        node.create_subscription(DiagnosticArray, "/diagnostics", self.on_report, qos())
        for finger in self.fingers:
            node.create_subscription(FingerEstimate, f"/{finger}/estimate", self.on_estimate, qos())
            on_force = partial(self.on_force, finger)
            node.create_subscription(WrenchStamped, f"/{finger}/emulated/force", on_force, qos())

    def on_estimate(self, message):
        self.counts["estimates"] += 1
        numbers = [message.angle, message.angle_std, message.measurement_variance, message.tip.x]
        self.check(message, [*numbers, *message.angles, *message.angle_covariance])

    def on_grasp(self, message):
        self.counts["grasps"] += 1
        self.grasp = message
        if self.others_must_go_on and "missing" in message.finger_health[1:]:
            self.failures["one finger's trouble spread"] += 1
        self.check(message, [message.squeeze, message.squeeze_std, message.aperture])

    def on_force(self, finger, message):
        mount, force = self.mounts[finger], message.wrench.force
        self.true_squeezes[finger] = -mount.outward @ mount.rotation @ (force.x, force.y, force.z)
        squeeze = np.mean(list(self.true_squeezes.values()))
        self.hardest = max(self.hardest, squeeze)
        self.failures["true force above the limit"] += squeeze > FORCE_LIMIT

    def check(self, message, numbers):
        force = message.force
        if not np.isfinite([*numbers, force.x, force.y, force.z, *message.force_covariance]).all():
            self.failures["NaN"] += 1
        if nanoseconds(message.header) > self.blind_since and message.health != "missing":
            self.failures["stale estimate"] += 1

    def on_report(self, message):
        """A node that shares a process restarts without ending it."""
        self.failures["crash"] += message.status[0].message.startswith("crashed")

    def on_state(self, message):
        self.state = message.data

    def on_air(self, message):
        self.air = gauge(message)
        self.highest = max(self.highest, self.air)
        if gauge(message) > self.cap + SENSOR_NOISE:
            self.failures["pressure above the cap"] += 1

    def wait(self, seconds, done=lambda: False):
        return spin_until(self.node, lambda: self.running.watch() or done(), seconds)

    def expect(self, done, failure):
        if not self.wait(RECOVERY, done):
            self.failures[failure] += 1

    def repeat(self, period, action, seconds):
        timer = self.node.create_timer(period, action)
        self.wait(seconds)
        self.node.destroy_timer(timer)

    def call(self, kind, service, **fields):
        """Whether it replied. A node that has just restarted may miss a request."""
        client = self.node.create_client(kind, service)
        replied = self.wait(RECOVERY, client.service_is_ready) and self.wait(
            10, client.call_async(kind.Request(**fields)).done
        )
        self.node.destroy_client(client)
        return replied

    def recover(self):
        """Wait until every finger is usable and the ball is held, as an operator would see to."""
        start = monotonic()

        def fresh():
            age = time_ns() - nanoseconds(self.grasp.header) if self.grasp else math.inf
            return abs(age) < SECOND and all(self.grasp.finger_usable)

        def holding():
            return fresh() and self.state == "holding" and self.grasp.squeeze > FORCE / 2

        def vented():
            return fresh() and self.state and not State(self.state).grasping

        self.grasp = None
        while not (self.wait(2, lambda: holding() or vented()) and holding()):
            if monotonic() - start > RECOVERY:
                self.failures["no recovery"] += 1
                return
            self.call(Trigger, "/regulator/reset")
            if fresh() and self.state == "unsure":
                self.call(Trigger, "/release")
                self.wait(RECOVERY, lambda: self.air < 2e3)
            if vented():
                self.call(Hold, "/hold", force=FORCE)
                self.wait(2, lambda: not vented())
        self.slowest_recovery = max(self.slowest_recovery, monotonic() - start)

    def unplug(self, device):
        self.call(SetBool, f"/emulator/plug_{device}", data=False)
        if device == "sampler":
            self.blind_since = time_ns() + SECOND // 2
        self.wait(self.pause)
        self.blind_since = math.inf
        self.call(SetBool, f"/emulator/plug_{device}", data=True)

    def kill(self):
        # The emulator and the ball are the hardware.
        pids = self.running.pids.items()
        victims = list({pid: n for n, pid in pids if n not in ("/emulator", "/ball")}.values())
        name = victims[self.counts["kills"] % len(victims)]
        self.counts["kills"] += 1
        pid = self.running.pids[name]
        os.kill(pid, signal.SIGKILL)
        self.expect(lambda: self.running.pids[name] != pid, "a node was not restarted")
        self.wait(self.pause)

    def jump_clock(self, seconds):
        """Put every node on a simulated clock that is off by `seconds`, and then back."""

        def follow(simulated):
            change = [Parameter("use_sim_time", value=simulated).to_parameter_msg()]
            for name in self.running.pids:
                ask = partial(self.call, SetParameters, f"{name}/set_parameters", parameters=change)
                if not any(ask() for _ in range(ATTEMPTS)):
                    self.failures[f"no reply from {name}"] += 1

        def tick():
            self.clock.publish(Clock(clock=header(time_ns() + seconds * SECOND).stamp))

        timer = self.node.create_timer(0.02, tick)
        follow(True)
        self.wait(self.pause)
        follow(False)
        self.node.destroy_timer(timer)

    def send_bad_samples(self):
        """Late, doubled, wildly stamped and non-finite."""

        def send():
            stamped = header(time_ns() + self.random.choice([0, -0.3, -2, -1e4, 1e4]) * SECOND)
            value = self.random.choice([math.nan, math.inf, -math.inf, 1e300, 1.5])
            for _ in range(2):
                self.flex.publish(Flex(header=stamped, voltage=value))
                self.pressure.publish(pressure_message(stamped, value))

        self.others_must_go_on = True
        self.repeat(0.1, send, self.pause)
        self.others_must_go_on = False

    def send_bad_commands(self):
        self.repeat(0.01, lambda: self.command.publish(Float64(data=1e6)), self.pause)
        self.repeat(0.1, lambda: self.command.publish(Float64(data=math.nan)), 0.3)

    def close_anew(self):
        """Let go, and return while the fingers close again."""
        self.call(Trigger, "/release")
        self.expect(lambda: self.air < 2e3, "a release did not vent")
        self.call(Hold, "/hold", force=FORCE)
        self.wait(2, lambda: self.air > 5e3)

    def stop_while_closing(self):
        self.close_anew()
        self.call(Trigger, "/regulator/stop")
        self.expect(lambda: self.state == "stopped", "a stop went unnoticed")
        self.call(Hold, "/hold", force=FORCE)
        self.wait(2 * self.pause)
        self.call(Trigger, "/regulator/reset")

    def unplug_while_closing(self):
        self.close_anew()
        self.unplug("regulator")

    def rival_while_closing(self):
        self.close_anew()
        self.repeat(0.01, lambda: self.command.publish(Float64(data=0.0)), self.pause)

    def read_low_while_closing(self):
        self.fault.publish(String(data="pressure_gain:0.5"))
        self.close_anew()
        self.expect(lambda: self.state == "stopped", "a low reading went unnoticed")
        self.fault.publish(String())

    def pull_pressure_wire(self):
        self.fault.publish(String(data="pressure_disconnected"))
        self.expect(lambda: not self.grasp.finger_usable[0], "a loose wire went unnoticed")
        if self.wait(self.pause, lambda: self.state != "holding"):
            self.failures["one finger's trouble spread"] += 1
        self.fault.publish(String())

    def troubles(self):
        return {
            "sampler unplugged": partial(self.unplug, "sampler"),
            "bad samples": self.send_bad_samples,
            "node killed": self.kill,
            "clock back": partial(self.jump_clock, -3600),
            "bad commands": self.send_bad_commands,
            "regulator unplugged": self.unplug_while_closing,
            "regulator stopped": self.stop_while_closing,
            "second commander": self.rival_while_closing,
            "pressure reads low": self.read_low_while_closing,
            "pressure wire off": self.pull_pressure_wire,
            "clock forward": partial(self.jump_clock, 3600),
        }

    def run(self, seconds):
        """At least one round of every trouble. Gives each node's growth in MB."""
        self.recover()
        start, halfway, troubles = monotonic(), None, self.troubles()
        while not self.counts["rounds"] or monotonic() - start < seconds:
            for name, trouble in troubles.items():
                failed = self.failures.total()
                trouble()
                self.recover()
                if self.failures.total() > failed:
                    print(f"after '{name}': {dict(self.failures)}", flush=True)
                self.counts["troubles"] += 1
            self.counts["rounds"] += 1
            if halfway is None and monotonic() - start >= seconds / 2:
                halfway = {name: private_mb(pid) for name, pid in self.running.pids.items()}
                del troubles["node killed"]
        return {name: private_mb(pid) - halfway[name] for name, pid in self.running.pids.items()}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30, help="0 is one round of troubles")
    parser.add_argument("--load", type=int, default=1, help="processes that only burn CPU")
    parser.add_argument("--pause", type=float, default=3, help="seconds that a trouble lasts")
    options = parser.parse_args(arguments)
    config = load_config(share_folder("config") / "gripper.yaml", emulate=True)
    isolate()
    with ExitStack() as stack:
        for _ in range(options.load):
            burner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(burner.kill)
        running = stack.enter_context(Supervisor(plan(config), quiet=True))
        soak = Soak(stack.enter_context(session("soak")), running, config, options.pause)
        growth = soak.run(60 * options.minutes)
    soak.failures["crash"] += max(len(running.deaths) - soak.counts["kills"], 0)
    soak.failures["memory growth"] = sum(mb > GROWTH for mb in growth.values())
    print(", ".join(f"{count} {name}" for name, count in soak.counts.items()))
    print(f"highest reading {soak.highest / 1e3:.1f} kPa, with a cap of {soak.cap / 1e3:g}")
    print(f"largest true squeeze {soak.hardest:.3f} N, for a request of {FORCE:g}")
    print(f"slowest recovery {soak.slowest_recovery:.1f} s; load average {os.getloadavg()[2]:.1f}")
    print(f"largest growth {max(growth.values()):.2f} MB, in {max(growth, key=growth.get)}")
    print(f"FAILED: {dict(+soak.failures)}" if +soak.failures else "passed")
    return bool(+soak.failures)


if __name__ == "__main__":
    sys.exit(main())
