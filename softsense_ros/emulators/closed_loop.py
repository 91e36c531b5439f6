"""The controller, the regulator's guard and a simulated gripper together, in simulated time."""

from collections import deque
from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple

from softsense_ros.devices.regulator.guard import Guard, Limits
from softsense_ros.emulators.gripper import Moment, SimulatedGripper
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.controller import GraspController
from softsense_ros.gripper.state import State


class Supply:
    """A regulator behind its guard. Change the attributes to make trouble."""

    def __init__(self, fingers: list[str]) -> None:
        self.fingers = fingers
        self.guard = Guard(Limits(), fingers)
        self.air = inf
        """The most that the air supply gives, in Pa gauge."""
        self.leak = 0.0
        """The share of the pressure that does not reach the fingers."""
        self.monitor: Callable[[float], float | None] = lambda outlet: outlet
        self.rival: float | None = None
        """What a second commander asks for, just after each of the controller's commands."""
        self.outlet = 0.0


class Record(NamedTuple):
    """One sample of a run."""

    time: float
    state: State
    commands: dict[str, float]
    moment: Moment


class ClosedLoop:
    """Passes on what the nodes' topics would. Give `controller` an order, and `run`."""

    def __init__(
        self,
        gripper: SimulatedGripper,
        settings: ControlSettings | None = None,
        regulators: Mapping[str, str] | None = None,
        delay: int = 0,
    ) -> None:
        """By default all fingers share the "regulator". Estimates come `delay` samples late."""
        names = [finger.name for finger in gripper.gripper.fingers]
        regulators = regulators or dict.fromkeys(names, "regulator")
        self.gripper, self.time = gripper, 0.0
        self.controller = GraspController(settings or ControlSettings(), regulators)
        self.supplies = {
            name: Supply([finger for finger in names if regulators[finger] == name])
            for name in regulators.values()
        }
        self._names = names
        self._on_their_way: deque[Moment] = deque(maxlen=delay + 1)

    def run(self, seconds: float) -> list[Record]:
        """Let time pass."""
        return [self._step() for _ in range(round(seconds / self.gripper.period))]

    def restart_estimators(self, seconds: float) -> list[Record]:
        """Let time pass without estimates, and start each estimator afresh from its memory."""
        estimators = [finger.estimator for finger in self.gripper.fingers.values()]
        memories = [estimator.memory() for estimator in estimators]
        records = [self._step(heard=False) for _ in range(round(seconds / self.gripper.period))]
        for estimator, memory in zip(estimators, memories, strict=True):
            estimator.recall(memory, seconds)
        return records

    def _step(self, heard: bool = True) -> Record:
        controller, period = self.controller, self.gripper.period
        pressures: dict[str, float] = {}
        for name, supply in self.supplies.items():
            command = controller.pressures[name] if controller.state.grasping else None
            supply.guard.limit(command, 0.0, self.time)
            for pressure in (command, supply.rival):
                if pressure is not None:
                    supply.guard.command(pressure, self.time)
            supply.outlet = min(supply.guard.step(self.time) or 0.0, supply.air)
            pressures |= dict.fromkeys(supply.fingers, supply.outlet * (1 - supply.leak))
        for simulated in self.gripper.fingers.values():
            if simulated.estimator.knows_free_bending:
                simulated.estimator.set_free(controller.state is State.CHECKING)
        moment = self.gripper.step(pressures)
        self.time += period
        samples = dict(zip(self._names, moment.samples, strict=True))
        for name, supply in self.supplies.items():
            for finger in supply.fingers:
                supply.guard.observe(finger, samples[finger].pressure, self.time)
            refusal = next((found.message for found in supply.guard.refusals(self.time)), "")
            controller.note_regulator(name, supply.monitor(supply.outlet), refusal, period)
        self._on_their_way.append(moment)
        age = period * (len(self._on_their_way) - 1)
        if heard:
            controller.update(self._on_their_way[0].grasp, period, age)
        return Record(self.time, controller.state, controller.pressures, moment)
