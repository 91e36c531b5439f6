"""Runs the rig through the collection protocol, and records it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Protocol

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from softsense_ros.cli.collection import wording
from softsense_ros.cli.collection.bench_readings import BenchReadings
from softsense_ros.cli.collection.checklist import Checklist
from softsense_ros.cli.collection.coverage import Coverage, Standing
from softsense_ros.cli.collection.emulated_person import EmulatedPerson
from softsense_ros.cli.collection.protocol import COMMAND_RATE, Stage, rehearsal
from softsense_ros.cli.collection.setup import Setup
from softsense_ros.cli.collection.verdict import Check, judge
from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.bags.channels import read_bag
from softsense_ros.recordings.bags.topics import CHANNELS, topic_of
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.deploy.rig_plan import command_topics, rig_nodes
from softsense_ros.ros.device_messages import channels_message
from softsense_ros.ros.messages import header
from softsense_ros.ros.neighbours import refuse_second_rig
from softsense_ros.ros.programs.recorder import Recorder
from softsense_ros.ros.programs.rig_monitor import RigMonitor
from softsense_ros.ros.session import session, spin_until
from softsense_ros.ros.topics import qos
from softsense_ros.simulation.gripper import HANGING, gravity_at

READY_DEADLINE = 60.0  # s


class Guide(Protocol):
    """The person at the bench."""

    def ask(self, instruction: str) -> None:
        """Return once it has been done."""

    def show(self, standing: Standing) -> None:
        """Tell how far a stage is. The last call of a stage has a `fraction` of 1."""


class Outcome(NamedTuple):
    """How a collection went. Its bag is kept in any case."""

    checks: list[Check]
    stopped: str | None
    """Why it ended early."""


def collect(
    setup: Setup, fingers: Sequence[str], out: Path, guide: Guide, seed: int | None = None
) -> Outcome:
    """Start the drivers that one finger needs, play the stages, vent, and judge the bag."""
    if out.exists():
        raise SoftSenseError(
            f"{out}: already exists, and a bag is never replaced; choose a new name"
        )
    rig, nodes = setup.rig, rig_nodes(setup.rig, fingers)
    if rig.camera and rig.camera.topic and not rig.emulate:
        refuse_second_rig(nodes)  # the lab's camera driver could not be heard from elsewhere
    else:
        isolate()  # no controller can interfere, and an emulated run cannot reach a real regulator
    with Supervisor(nodes, quiet=True) as running, session("collect") as node:
        run = _Run(node, running, setup, command_topics(rig, fingers, setup.finger), guide)
        stopped = run.record(out, np.random.default_rng(seed))
    if len(run.finished) < 2:  # the finger has hardly moved
        return Outcome([], stopped)
    done = setup._replace(stages=run.finished)
    return Outcome(judge(*read_bag(out), done, run.checklist.lacking), stopped)


class _Run:
    """The commander. When it stops for any reason, the regulator's own timeout is behind it."""

    def __init__(
        self, node: Any, running: Supervisor, setup: Setup, commanded: Sequence[str], guide: Guide
    ) -> None:
        self.finished: list[Stage] = []
        self.checklist = Checklist(setup)
        self._node, self._setup, self._guide = node, setup, guide
        self._coverage = Coverage()
        self._readings = BenchReadings(node, setup)
        self._monitor = RigMonitor(node, running, commanded)
        self._commands = [node.create_publisher(Float64, topic, qos(1)) for topic in commanded]
        self._person = EmulatedPerson(node, setup) if setup.rig.emulate else None
        names = {topic_of(channel)[0] for channel in setup.sensors.sensors}
        names |= {*["markers"] * setup.markers, *["load_cell"] * setup.contact}
        self._awaited = [f"/{setup.finger}/{name}" for name in names]
        self._topics = [*self._awaited, *commanded, "/tf_static", "/diagnostics"]
        if setup.stages[0].tilt_deg is not None:
            self._topics.append(f"/{setup.finger}/{CHANNELS}")
            self._gravity = node.create_publisher(JointState, self._topics[-1], qos())

    def record(self, out: Path, rng: np.random.Generator) -> str | None:
        """Play all stages into a bag, or say what stopped them."""
        stages = self._setup.stages
        if not self._person:  # before a camera looks for the dots where they were clicked
            self._guide.ask(wording.instruction(self._setup, stages[0], None))
        self._monitor.wait_until_ready(READY_DEADLINE)
        with ExitStack() as recording:
            try:
                self._wait_for(lambda: not np.isnan(self._readings.get_pressures()).any())
                if self._setup.rig.camera:
                    self._rehearse(rng)
                recorder = recording.enter_context(Recorder(self._node, out, self._topics))
                self._wait_for(lambda: all(recorder.counts[topic] for topic in self._awaited))
                for stage in stages:
                    recorder.paused = bool(self.finished)  # hands on the load cell are no contact
                    self._prepare(stage)
                    recorder.paused = False
                    self._play(stage, rng)
                    self.finished.append(stage)
            except SoftSenseError as error:
                return str(error)
            except KeyboardInterrupt:
                return "interrupted"
            finally:
                for commands in self._commands:
                    commands.publish(Float64(data=0.0))
        return None

    def _rehearse(self, rng: np.random.Generator) -> None:
        """Bend the finger before the bag begins, so that the camera has measured its lens."""
        self._play(rehearsal(self._setup.stages), rng)
        self.checklist, self._coverage = Checklist(self._setup), Coverage()

    def _prepare(self, stage: Stage) -> None:
        before = self.finished[-1] if self.finished else stage
        if not self._person and (words := wording.instruction(self._setup, stage, before)):
            self._guide.ask(words)
        elif self._person and stage.tilt_deg is not None and stage.tilt_deg != before.tilt_deg:
            self._person.turn(stage.tilt_deg)
        else:
            return
        self._monitor.wait_until_ready(READY_DEADLINE)

    def _wait_for(self, heard: Callable[[], bool]) -> None:
        def all_heard() -> bool:
            self._monitor.check()
            return heard()

        if not spin_until(self._node, all_heard, READY_DEADLINE):
            raise SoftSenseError("the drivers run, but their topics do not arrive")

    def _play(self, stage: Stage, rng: np.random.Generator) -> None:
        plan = stage.shares(rng, len(self._setup.caps)) * self._setup.reaches
        start, last = monotonic(), 0
        while (index := int((monotonic() - start) * COMMAND_RATE)) < len(plan):
            self._monitor.check()
            targets = plan[index].tolist()
            self._drive(stage, index / COMMAND_RATE, targets)
            spin_until(self._node, lambda: False, start + (index + 1) / COMMAND_RATE - monotonic())
            pressures = self._note(stage, (index - last) / COMMAND_RATE)
            self._show(stage, index / len(plan), pressures, targets)
            last = index
        self._show(stage, 1.0, self._readings.get_pressures(), plan[-1].tolist())

    def _drive(self, stage: Stage, seconds: float, targets: list[float]) -> None:
        for commands, target in zip(self._commands, targets, strict=False):
            commands.publish(Float64(data=target))
        if self._person:
            self._person.follow(stage, seconds, targets)
        if stage.tilt_deg is not None:
            gravity = dict(zip(GRAVITY_CHANNELS, gravity_at(HANGING, stage.tilt_deg), strict=True))
            stamped = header(self._node.get_clock().now().nanoseconds, self._setup.finger)
            self._gravity.publish(channels_message(stamped, gravity))

    def _note(self, stage: Stage, seconds: float) -> list[float]:
        pressures = self._readings.get_pressures()
        force = self._readings.get_force(max(pressures))
        self.checklist.add(stage, seconds, pressures, force)
        for pressure in pressures:
            self._coverage.add("pressure", pressure)
        self._coverage.add("bend", self._readings.get_bend())
        self._coverage.add("force", force)
        return pressures

    def _show(
        self, stage: Stage, fraction: float, pressures: list[float], targets: list[float]
    ) -> None:
        standing = Standing(stage, fraction, str(self._coverage), self.checklist.lacking)
        if self._setup.by_hand:
            aim = wording.aim(self._setup, pressures, targets)
            standing = standing._replace(aim=aim, alarm=wording.alarm(self._setup, pressures))
        self._guide.show(standing)
