"""`softsense demo --fingers N`: an emulated gripper holds a ball while a flex sensor fails."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from string import ascii_lowercase
from time import monotonic
from typing import Any, NamedTuple

from geometry_msgs.msg import WrenchStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from softsense_ros.calibration.bench import bench_calibration
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import validate
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.mounts import Finger, mounts_of
from softsense_ros.models.folder import Model, read_model
from softsense_ros.msg import GraspEstimate
from softsense_ros.plots.live_view import LiveView
from softsense_ros.plots.playback import play_events
from softsense_ros.plots.screen import LONGEST_ANIMATION, has_display, show
from softsense_ros.plots.view import View
from softsense_ros.ros.deploy.config import Config
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.plan import plan
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.programs.live_robots import Listener
from softsense_ros.ros.session import session, spin_until
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.gripper import mounted
from softsense_ros.srv import Hold

SECONDS, SHORTEST = 20.0, 10.0
FORCE = 0.3  # N
BALL = Ball(centre=(0.002, 0.001, 0.095))
START_UP = 90.0  # s for every node to be ready
STAGES = (
    (0.42, "hold", "sound"),
    (0.62, "noise:5", "noise"),
    (0.85, "disconnected", "wire cut"),
    (1.0, "release", "released"),
)
"""The share of the run at which each ends, what starts it, and its name."""


class Stage(NamedTuple):
    """How a stage ended. The squeezes are means over its last second, in N."""

    name: str
    state: str
    health: str
    usable_fingers: int
    squeeze: float
    true_squeeze: float


def demo_config(count: int, model: Model) -> Config:
    """Sister fingers on one regulator, each calibrated on the simulated bench."""
    seeds = {f"finger_{letter}": n for n, letter in enumerate(ascii_lowercase[:count], 1)}
    fingers, channels = {}, {}
    for n, (name, mount) in enumerate(mounts_of(list(seeds)).items()):
        calibration = bench_calibration(model, mounted(mount, seeds[name]))
        fingers[name] = {"model": model.source, "calibration": calibration}
        pressure = {"channel": 2 * n + 1, "zero_v": 0.2, "kpa_per_v": 22.22}
        channels[name] = {"flex": {"channel": 2 * n}, "pressure": pressure}
    rig = {"sampler": {"fingers": channels}, "regulator": {"input": "0-10V"}}
    rig_values = rig | {"emulate": True, "emulation": {"sisters": seeds}}
    gripper = {"controller": {}, "ball": BALL}
    return validate(Config, {"fingers": fingers, "rig": rig_values, "gripper": gripper}, "demo")


def run_gripper_demo(
    count: int, model_folder: Path, seconds: float | None, animation: Path, headless: bool
) -> list[Stage]:
    """Run the real nodes on an emulated rig, and save an animation of what they published."""
    seconds = SECONDS if seconds is None else seconds
    if not SHORTEST <= seconds <= LONGEST_ANIMATION:
        raise SoftSenseError(f"--seconds: a grasp takes {SHORTEST:g} to {LONGEST_ANIMATION:g}")
    model = read_model(model_folder)
    config = demo_config(count, model)
    mounts = mounts_of(list(config.fingers))
    fingers = [Finger.of(name, mount, model.manifest) for name, mount in mounts.items()]
    isolate()
    with Supervisor(plan(config), quiet=True) as running, session("demo") as node:
        script = _Script(node, fingers, seconds)
        node.create_timer(0.5, running.watch)
        if not spin_until(node, script.ready, START_UP):
            raise SoftSenseError(f"the demo's nodes were not ready after {START_UP:g} s")
        script.begin()
        if not headless and has_display():
            show(partial(View, fingers=fingers, ball=BALL), script.feed)
        spin_until(node, script.advance, 2 * seconds)
    events = sorted(script.listener.events, key=lambda event: event.time)
    feed = partial(play_events, events, events[0].time)
    show(partial(View, fingers=fingers, ball=BALL), feed, animation, seconds)
    return script.stages


class _Script:
    """Plays `STAGES` through the topics and services that any user has."""

    def __init__(self, node: Any, fingers: list[Finger], seconds: float) -> None:
        self._node, self._fingers, self._seconds = node, fingers, seconds
        self.stages: list[Stage] = []
        self._grasps: deque[Any] = deque(maxlen=10)
        self._states: list[str] = []
        self._true: list[deque[float]] = [deque(maxlen=20) for _ in fingers]
        self._hold_reply: Any = None
        self._hold = node.create_client(Hold, "hold")
        self._release = node.create_client(Trigger, "release")
        self._fault = node.create_publisher(
            String, f"{fingers[1].name}/emulated/fault", qos(1, latched=True)
        )
        node.create_subscription(GraspEstimate, "grasp", lambda g: self._grasps.append(g), qos())
        node.create_subscription(
            String, "grasp_state", lambda state: self._states.append(state.data), qos(latched=True)
        )
        for n, finger in enumerate(fingers):
            topic = f"{finger.name}/emulated/force"
            node.create_subscription(WrenchStamped, topic, partial(self._note_truth, n), qos())
        self.listener = Listener(node, [finger.name for finger in fingers])

    def _note_truth(self, n: int, message: Any) -> None:
        finger, force = self._fingers[n], message.wrench.force
        self._true[n].append(float(-finger.mount.outward @ finger.plane @ [force.x, force.z]))

    def ready(self) -> bool:
        """Whether every finger has been usable for a second, and every node is listening."""
        sound = sum(all(grasp.finger_usable) for grasp in self._grasps) == self._grasps.maxlen
        served = self._hold.service_is_ready() and self._release.service_is_ready()
        regulated = self._node.count_subscribers("pressure_command")
        placed = self._node.count_publishers(f"{self._fingers[-1].name}/emulated/obstacle")
        return all([sound, served, regulated, placed, self._states, *self._true])

    def begin(self) -> None:
        self.listener.forget()
        self._start = monotonic()
        self._do(STAGES[0][1])

    def advance(self) -> bool:
        """End the present stage if it is due, and say whether the last one has ended."""
        reply = self._hold_reply and self._hold_reply.result()
        if reply and not reply.success and not self.stages:  # the regulator may still be connecting
            self._do("hold")
        if len(self.stages) < len(STAGES):
            end, _, name = STAGES[len(self.stages)]
            if monotonic() - self._start >= end * self._seconds:
                last = self._grasps[-1]
                found = fmean(grasp.squeeze for grasp in self._grasps)
                true = fmean(map(fmean, self._true))
                stage = Stage(
                    name, self._states[-1], last.health, sum(last.finger_usable), found, true
                )
                self.stages.append(stage)
                if len(self.stages) < len(STAGES):
                    self._do(STAGES[len(self.stages)][1])
        return len(self.stages) == len(STAGES)

    def feed(self, view: LiveView) -> Iterator[float]:
        for now in self.listener.feed(view):
            if self.advance():
                return
            yield now

    def _do(self, action: str) -> None:
        if action == "hold":
            self._hold_reply = self._hold.call_async(Hold.Request(force=FORCE))
        elif action == "release":
            self._release.call_async(Trigger.Request())
        else:
            self._fault.publish(String(data=action))
