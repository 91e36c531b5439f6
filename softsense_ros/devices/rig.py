"""The `rig` section of a configuration: which devices there are, and where."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from softsense_ros.core.channels import PRESSURE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.numbering import numbered
from softsense_ros.core.settings import Settings
from softsense_ros.devices.camera.settings import CameraSettings
from softsense_ros.devices.load_cell.driver import LoadCellSettings
from softsense_ros.devices.mocap.driver import MocapSettings
from softsense_ros.devices.regulator.driver import RegulatorSettings
from softsense_ros.devices.sampler.settings import FingerChannels, SamplerSettings
from softsense_ros.devices.shorthand import MAY_BE_EMPTY, OneOrSeveral

Share = Annotated[float, Field(ge=0, le=1)]


class Disc(Settings):
    """A springy obstacle in a finger's bending plane, in metres and the finger frame."""

    x: float
    z: float
    radius: PositiveFloat = 0.01
    stiffness: PositiveFloat = 500.0
    """N/m."""


class Emulation(Settings):
    """The simulated world behind emulated devices."""

    seed: NonNegativeInt = 0
    """Of the sensors' noise."""
    sisters: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """For each finger that is to differ from the nominal one, the seed of its differences."""
    tilt_deg: float = Field(default=0.0, ge=-360, le=360)
    """How far the gripper, or a lone finger, is turned from pointing down, about its +y."""
    obstacles: dict[str, Disc] = Field(default_factory=dict)
    """What each finger has in its way at the start."""
    loss: Share = 0.0
    """The share of each device's messages that never arrive."""
    garbling: Share = 0.0
    """The share that arrive cut short."""
    occlusion: Share = 0.0
    """The chance that a marker is unseen in a frame."""
    leak: Share = 0.0
    """The share of the pressure that does not reach the fingers."""


class HandPump(Settings):
    """A syringe or a pump that a person works, where there is no regulator."""

    cap_kpa: float = Field(default=40.0, gt=0, le=500)
    """The gauge pressure at which `collect` warns the person to let go."""


class AirLine(NamedTuple):
    """A regulator, and what it feeds."""

    regulator: RegulatorSettings
    fingers: tuple[str, ...]
    channel: str = PRESSURE
    """The fingers' channel that measures it."""
    chamber: str = ""
    """Such as `chamber_2`, if it feeds one chamber of several."""

    @property
    def namespace(self) -> str:
        """That of its node and its topics. One that feeds several fingers is at the root."""
        return (
            "/".join(filter(None, (*self.fingers, self.chamber))) if len(self.fingers) == 1 else ""
        )


Regulators = Annotated[OneOrSeveral[RegulatorSettings], Field(min_length=1, max_length=32)]


class RigSettings(Settings):
    """The hardware. Every device is optional."""

    emulate: bool = False
    """Whether emulators stand in for all devices. Their addresses are then ignored."""
    sampler: SamplerSettings | None = None
    regulator: RegulatorSettings | None = None
    """One regulator that feeds all fingers."""
    regulators: Annotated[dict[str, Regulators], Field(max_length=32)] = Field(default_factory=dict)
    """Or one for each finger, or for a body a list with one for each chamber."""
    hand_pump: Annotated[HandPump, MAY_BE_EMPTY] = HandPump()
    load_cell: LoadCellSettings | None = None
    mocap: MocapSettings | None = None
    camera: CameraSettings | None = None
    emulation: Annotated[Emulation, MAY_BE_EMPTY] = Emulation()

    def sensors_of(self, finger: str) -> FingerChannels | None:
        """What the sampler measures of a finger."""
        return self.sampler.fingers.get(finger) if self.sampler else None

    def chambers_of(self, finger: str) -> int:
        """How many chambers a body has, going by its pressure sensors and its regulators."""
        sensors = self.sensors_of(finger)
        return max(len(sensors.pressure) if sensors else 1, len(self.regulators.get(finger, ())), 1)

    def air_lines(self, fingers: Sequence[str]) -> list[AirLine]:
        """Each regulator, with what it feeds."""
        if self.regulator:
            return [AirLine(self.regulator, tuple(fingers))]
        return [
            AirLine(regulator, (finger,), channel, f"chamber_{index + 1}" if len(lines) > 1 else "")
            for finger, lines in self.regulators.items()
            for index, (regulator, channel) in enumerate(
                zip(lines, numbered(PRESSURE, len(lines)), strict=True)
            )
        ]

    def supply_name(self, line: AirLine) -> str:
        """What people call a line's regulator."""
        return "regulator" if self.regulator else f"{line.namespace.replace('/', ' ')} regulator"

    def filmed_finger(self, fingers: Sequence[str]) -> str | None:
        """The finger that the camera watches, if there is a camera."""
        return (self.camera.finger or fingers[0]) if self.camera else None

    def loaded_finger(self, fingers: Sequence[str]) -> str:
        """The finger that presses on the load cell."""
        return (self.load_cell and self.load_cell.finger) or fingers[0]

    def check(self, fingers: Sequence[str]) -> None:
        """Refuse a finger that the configuration lacks, and a real device with no address."""
        for place, finger in self._named_fingers():
            if finger not in fingers:
                known = ", ".join(fingers) or "none"
                raise SoftSenseError(f"rig.{place}: {finger!r} is not in `fingers` ({known})")
        if (self.regulator or self.load_cell or self.camera) and not fingers:
            raise SoftSenseError("rig: its devices serve no finger; list one in `fingers`")
        for finger in fingers:
            self._check_body(finger, fingers)
        taken = set()
        for place, address in () if self.emulate else self._addresses():
            if not address:
                raise SoftSenseError(
                    f"rig.{place}: say where the device is, or set `emulate: true`"
                )
            if place.endswith("port") and address in taken:
                raise SoftSenseError(f"rig.{place}: {address} is another board's port too")
            taken.add(address)

    @model_validator(mode="after")
    def _refuse_two_kinds_of_supply(self) -> Self:
        if self.regulator and self.regulators:
            raise ValueError("give `regulator` for all fingers or `regulators` for each, not both")
        return self

    def _check_body(self, finger: str, fingers: Sequence[str]) -> None:
        sensors, tracked = self.sensors_of(finger), self.mocap and self.mocap.fingers.get(finger)
        supplies = sum(finger in line.fingers for line in self.air_lines(fingers))
        if sensors and sensors.pressure and supplies not in (0, len(sensors.pressure)):
            raise SoftSenseError(
                f"rig.regulators.{finger}: list one regulator for each of its "
                f"{len(sensors.pressure)} pressure sensors, in the same order"
            )
        if tracked and self.filmed_finger(fingers) == finger:
            raise SoftSenseError(f"rig: `mocap` and `camera` both track {finger}; keep one")
        if (
            sensors
            and sensors.load_cell
            and self.load_cell
            and self.loaded_finger(fingers) == finger
        ):
            raise SoftSenseError(f"rig: {finger} has a `load_cell` on the sampler too; keep one")

    def _named_fingers(self) -> Iterator[tuple[str, str]]:
        places: dict[str, Iterable[str]] = {
            "sampler.fingers": self.sampler.fingers if self.sampler else (),
            "regulators": self.regulators,
            "load_cell.finger": [cell.finger] if (cell := self.load_cell) and cell.finger else (),
            "mocap.fingers": self.mocap.fingers if self.mocap else (),
            "camera.finger": [self.camera.finger] if self.camera and self.camera.finger else (),
            "emulation.sisters": self.emulation.sisters,
            "emulation.obstacles": self.emulation.obstacles,
        }
        return ((place, finger) for place, fingers in places.items() for finger in fingers)

    def _addresses(self) -> Iterator[tuple[str, str]]:
        if self.sampler:
            yield "sampler.port", self.sampler.port
        if self.regulator:
            yield "regulator.port", self.regulator.port
        for finger, regulators in self.regulators.items():
            for regulator in regulators:
                yield f"regulators.{finger}.port", regulator.port
        if self.load_cell:
            yield "load_cell.host", self.load_cell.host
        if self.mocap:
            yield "mocap.server", self.mocap.server
        if self.camera:
            yield "camera.device", self.camera.address
