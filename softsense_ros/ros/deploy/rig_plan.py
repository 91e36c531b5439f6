"""The `rig` section of a configuration to its driver nodes."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from softsense_ros.camera import require_opencv
from softsense_ros.core.channels import parse_name
from softsense_ros.core.settings import Settings
from softsense_ros.devices.camera.settings import CameraSettings
from softsense_ros.devices.regulator.driver import RegulatorSettings
from softsense_ros.devices.rig import AirLine, RigSettings
from softsense_ros.emulators.addresses import with_emulated_addresses
from softsense_ros.gripper.mounts import Mount
from softsense_ros.ros.deploy.namespaces import absolute
from softsense_ros.ros.deploy.spec import NodeSpec


class SupplySettings(RegulatorSettings):
    """A regulator node."""

    chambers: tuple[str, ...] = Field(default=("pressure",), min_length=1)
    """The `pressure` topic of each finger that it feeds. `../` leaves the node's namespace."""


class FilmingSettings(CameraSettings):
    """The camera node."""

    finger: str = "finger_a"
    """The namespace of its `markers`."""


class EmulatorSettings(Settings):
    """The emulator node."""

    rig: RigSettings
    """The devices to stand in for, with the addresses at which to do so."""
    fingers: tuple[str, ...]
    """The fingers to simulate."""
    mounts: dict[str, Mount] = Field(default_factory=dict)
    """Where they sit in a gripper, which decides how gravity pulls on each."""


def rig_nodes(
    rig: RigSettings, fingers: Sequence[str], mounts: Mapping[str, Mount] | None = None
) -> list[NodeSpec]:
    """A driver for each device, and their emulator if the rig is emulated."""
    rig.check(fingers)
    if rig.camera:
        require_opencv()
    if rig.emulate:
        rig = with_emulated_addresses(rig, fingers, mounts)
    nodes = []
    if rig.sampler:
        nodes.append(NodeSpec("sampler", rig.sampler))
    for line in rig.air_lines(fingers):
        settings = SupplySettings(**line.regulator.model_dump(), chambers=_chamber_topics(line))
        nodes.append(NodeSpec("regulator", settings, namespace=line.namespace))
    if rig.load_cell:
        nodes.append(NodeSpec("load_cell", rig.load_cell, namespace=rig.loaded_finger(fingers)))
    if rig.mocap:
        nodes.append(NodeSpec("mocap", rig.mocap))
    if rig.camera:
        filming = rig.camera.model_dump() | {"finger": rig.filmed_finger(fingers)}
        nodes.append(NodeSpec("camera", FilmingSettings.model_validate(filming)))
    if rig.emulate and nodes:
        world = EmulatorSettings(rig=rig, fingers=tuple(fingers), mounts=dict(mounts or {}))
        nodes.insert(0, NodeSpec("emulator", world))
    return nodes


def _chamber_topics(line: AirLine) -> tuple[str, ...]:
    """The names are relative, so that the whole rig can be moved into a namespace."""
    topic = parse_name(line.channel).stem
    if len(line.fingers) > 1:
        return tuple(f"{finger}/{topic}" for finger in line.fingers)
    return (f"../{topic}" if line.chamber else topic,)


def command_topics(rig: RigSettings, fingers: Sequence[str], finger: str) -> list[str]:
    """Where the regulator of each of a finger's chambers listens."""
    lines = (line for line in rig.air_lines(fingers) if finger in line.fingers)
    return [absolute(line.namespace, "pressure_command") for line in lines]


def command_topic(rig: RigSettings, fingers: Sequence[str], finger: str) -> str:
    """The same for a finger with one chamber, whose regulator may be a lab's own."""
    return next(iter(command_topics(rig, fingers, finger)), f"/{finger}/pressure_command")
