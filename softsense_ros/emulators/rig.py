"""Simulated fingers behind emulators of all of a rig's devices."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.spatial.transform import Rotation

from softsense_ros.camera import require_opencv
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import FLEX
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.layout import is_numbered
from softsense_ros.devices.camera.pictures import PictureFeed
from softsense_ros.devices.rig import RigSettings
from softsense_ros.emulators.addresses import with_emulated_addresses
from softsense_ros.emulators.bodies import command_for, emulated_body
from softsense_ros.emulators.device import EmulatedDevice
from softsense_ros.emulators.load_cell import LoadCellEmulator
from softsense_ros.emulators.mocap import MocapEmulator
from softsense_ros.emulators.regulator import RegulatorEmulator
from softsense_ros.emulators.sampler import SamplerEmulator
from softsense_ros.evaluation.faults import Fault, Injector, Scale
from softsense_ros.gripper.mounts import Mount
from softsense_ros.simulation.gripper import GripperBody
from softsense_ros.simulation.simulator import FingerSample, Obstacle
from softsense_ros.simulation.three_chambers import BodySample

if TYPE_CHECKING:
    from softsense_ros.emulators.camera import CameraEmulator

PERIOD = 0.01  # s; the sampler's and motion capture's too
HAND_LAG = 0.3  # s by which a person with a syringe trails what is asked
LONGEST_STALL = 1.0  # s
FLEX_SCALE = Scale(1.15, 2.1, 0.25)  # V; with the next, it sets the size of a fault
PRESSURE_SCALE = Scale(0.0, 40_000.0, 12_000.0)


class EmulatedRig:
    """Runs in real time, in a thread, while it is entered.

    `rig` comes from `with_emulated_addresses`.
    """

    def __init__(
        self, rig: RigSettings, fingers: Sequence[str], mounts: Mapping[str, Mount] | None = None
    ) -> None:
        """A finger with no mount hangs straight down, unless the emulation tilts it."""
        self.settings = rig
        self.fingers = fingers
        self._mounts = mounts
        self.syringes = {name: [0.0] * rig.chambers_of(name) for name in fingers}
        """The pressures that a person aims for in each finger that has no regulator."""
        self._pumped = {name: np.zeros(rig.chambers_of(name)) for name in fingers}
        self.obstacles: dict[str, Obstacle | None] = dict.fromkeys(fingers)
        for name, disc in rig.emulation.obstacles.items():
            self.obstacles[name] = Obstacle(**disc.model_dump())
        self.weights = dict.fromkeys(fingers, 0.0)
        """Newtons that lie on each finger's bar load cell."""
        self.turn(rig.emulation.tilt_deg)
        vented = {name: command_for(pressures) for name, pressures in self.syringes.items()}
        self.truth = self._body.step(vented, PERIOD)
        self._ticks = 0
        self.devices: dict[str, EmulatedDevice] = {}
        self._faults: dict[str, tuple[int, Injector]] = {}
        self._resources = ExitStack()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="EmulatedRig", daemon=True)

    @property
    def running(self) -> bool:
        """Whether the simulation goes on."""
        return self._thread.is_alive()

    def turn(self, tilt_deg: float) -> None:
        """Turn the gripper or the lone finger about +y from pointing down. It is then vented."""
        bodies = {
            name: emulated_body(self.settings, self.fingers, name, self._mounts, tilt_deg)
            for name in self.fingers
        }
        body = GripperBody[FingerSample | BodySample](bodies)
        body.obstacles = self.obstacles
        self._body = body

    def set_faults(self, finger: str, faults: Sequence[Fault]) -> None:
        """Replace the faults of a finger's sensors. Their seconds count from now."""
        channels = sorted(self.truth[finger].readings)  # a fault that names none strikes the first
        scales = {c: FLEX_SCALE if is_numbered(c, FLEX) else PRESSURE_SCALE for c in channels}
        injector = Injector(faults, scales, seed=self.settings.emulation.seed)
        self._faults[finger] = self._ticks, injector

    def __enter__(self) -> Self:
        try:
            self._build()
        except OSError as error:
            self._resources.close()
            raise SoftSenseError(f"cannot emulate the rig: {error}; start it again") from error
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._resources.close()

    def _build(self) -> None:
        rig, seed = self.settings, self.settings.emulation.seed
        self.sampler = rig.sampler and self._add("sampler", SamplerEmulator(rig.sampler, seed))
        self.regulators: dict[str, RegulatorEmulator] = {}
        """By the finger that each feeds, or such as `arm/chamber_2` by its chamber."""
        self._supplies: dict[str, list[RegulatorEmulator]] = {}
        for line in rig.air_lines(self.fingers):
            name = rig.supply_name(line).replace(" ", "_")
            regulator = self._add(name, RegulatorEmulator(line.regulator, seed))
            regulator.leak = rig.emulation.leak
            for finger in line.fingers:
                self.regulators[line.namespace if line.chamber else finger] = regulator
                self._supplies.setdefault(finger, []).append(regulator)
        self.camera: CameraEmulator | None = None
        if rig.camera:
            from softsense_ros.emulators import camera  # it needs OpenCV

            self.camera = self._add("camera", camera.CameraEmulator(seed))
        self.mocap = rig.mocap and self._add("mocap", MocapEmulator(rig.mocap, seed))
        if self.mocap:
            self.mocap.occlusion = rig.emulation.occlusion
        cell = rig.load_cell
        self.load_cell = cell and self._add("load_cell", LoadCellEmulator(cell, seed))
        bars = rig.sampler.load_cells if rig.sampler else {}
        cells = {**bars, rig.loaded_finger(self.fingers): cell} if cell else bars
        self._into_cell = {n: Rotation.from_quat(c.orientation).inv() for n, c in cells.items()}

    def _add[DeviceT: EmulatedDevice](self, name: str, device: DeviceT) -> DeviceT:
        self.devices[name] = self._resources.enter_context(closing(device))
        device.loss, device.garbling = (
            self.settings.emulation.loss,
            self.settings.emulation.garbling,
        )
        return device

    def _run(self) -> None:
        # Hardware keeps its beat however busy the host is, so late ticks are made up for.
        due = monotonic()
        while not self._stopping.wait(due - monotonic()):
            self._tick(due)
            due = max(due + PERIOD, monotonic() - LONGEST_STALL)

    def _tick(self, now: float) -> None:
        self.truth |= self._body.step({name: self._supply(name) for name in self.fingers}, PERIOD)
        self._ticks += 1
        for regulator in dict.fromkeys(self.regulators.values()):
            regulator.tick(now)
        loads = {name: self._load(name, now) for name in self._into_cell}
        if self.sampler:
            pushes = {name: load[0] + self.weights[name] for name, load in loads.items()}
            self.sampler.tick(now, {name: self._readings(name) for name in self.fingers}, pushes)
        if self.load_cell:
            load = loads[self.settings.loaded_finger(self.fingers)]
            self.load_cell.tick(now, np.concatenate([load, np.zeros(3)]))
        if self.mocap:
            self.mocap.tick(now, {name: in_space(s.markers) for name, s in self.truth.items()})
        if self.camera and (filmed := self.settings.filmed_finger(self.fingers)):
            self.camera.tick(now, self.truth[filmed].markers)

    def _supply(self, finger: str) -> object:
        if finger in self._supplies:
            return command_for([regulator.supply for regulator in self._supplies[finger]])
        pumped = self._pumped[finger]
        pumped += PERIOD / HAND_LAG * (self.syringes[finger] - pumped)
        return command_for(pumped.tolist())

    def _readings(self, finger: str) -> Mapping[str, float]:
        readings, sensors = self.truth[finger].readings, self.settings.sensors_of(finger)
        if finger in self._faults:
            start, injector = self._faults[finger]
            seconds = (self._ticks - start) * PERIOD
            readings = {c: injector.read(c, seconds, value) for c, value in readings.items()}
        if sensors and len(sensors.flex) == 1 and FLEX not in readings:
            return readings | {FLEX: readings["flex_1_v"]}
        return readings

    def _load(self, finger: str, now: float) -> Array:
        """The force in the cell's axes. Without markers, they are taken to be the finger's."""
        force, mocap = in_space(self.truth[finger].force), self.settings.mocap
        if self.mocap and mocap and finger in mocap.fingers:
            force = self.mocap.base_orientation(finger, now).apply(force)
        elif self.settings.filmed_finger(self.fingers) != finger:
            return force
        return np.asarray(self._into_cell[finger].apply(force))


def in_space(vectors: Array) -> Array:
    """(..., 3) x, y and z, also from a planar finger's x and z."""
    return vectors if vectors.shape[-1] == 3 else np.insert(vectors, 1, 0.0, axis=-1)


@contextmanager
def reachable(
    rig: RigSettings, fingers: Sequence[str], pictures: PictureFeed
) -> Iterator[tuple[RigSettings, EmulatedRig | None]]:
    """The settings at which drivers find the rig, and the emulation that runs for the while.

    An emulated camera's pictures go to `pictures`.
    """
    rig.check(fingers)
    if rig.camera:
        require_opencv()
    if not rig.emulate:
        yield rig, None
        return
    with EmulatedRig(with_emulated_addresses(rig, fingers), fingers) as emulated:
        if emulated.camera:
            emulated.camera.show = lambda time, image: pictures.put(time, lambda: image)
        yield emulated.settings, emulated
