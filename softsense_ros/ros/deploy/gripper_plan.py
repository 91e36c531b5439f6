"""The nodes that the `gripper` section of a configuration starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings
from softsense_ros.devices.rig import RigSettings
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.mounts import GRIPPER_FRAME, Finger, Mount, mounts_of
from softsense_ros.models.folder import read_model
from softsense_ros.ros.deploy.gripper_config import FramePrefix, GripperConfig
from softsense_ros.ros.deploy.rig_plan import command_topic
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.deploy.topic_names import frame_of, get_frame_prefix, within


class GripperSettings(Settings):
    """The gripper node's parameters."""

    models: dict[str, str] = Field(min_length=1)
    """Each finger's model, by its namespace."""
    mounts: dict[str, Mount] = Field(default_factory=dict)
    """One for each finger, or none for slots evenly round the axis."""
    frame_prefix: FramePrefix | None = None
    """Precedes `gripper` in the palm's frame and the gap's joint. By default, the namespace."""

    def get_palm_frame(self, namespace: str) -> str:
        """Return the palm's TF frame for a gripper node in `namespace`."""
        prefix = get_frame_prefix(namespace) if self.frame_prefix is None else self.frame_prefix
        return prefix + GRIPPER_FRAME

    def read_fingers(self) -> list[Finger]:
        """The mounted fingers, with what their models can tell."""
        mounts = mounts_of(list(self.models), self.mounts)
        return [
            Finger.of(name, mounts[name], read_model(Path(model)).manifest)
            for name, model in self.models.items()
        ]


def name_by_frame(fingers: Sequence[Finger], namespace: str) -> list[Finger]:
    """Rename each finger to the TF frame that its estimator has within `namespace`."""
    return [replace(finger, name=frame_of(within(namespace, finger.name))) for finger in fingers]


class ControllerSettings(ControlSettings):
    """The controller node's parameters."""

    commands: dict[str, str] = Field(min_length=1)
    """The topic that commands each finger's regulator, relative to the node's namespace."""


class BallSettings(Ball):
    """The ball node's parameters."""

    mounts: dict[str, Mount]
    """The emulated fingers."""


def gripper_nodes(
    gripper: GripperConfig, models: Mapping[str, str], rig: RigSettings
) -> list[NodeSpec]:
    """`models` gives each finger's model folder."""
    fingers = list(models)
    for finger, model in models.items():
        if rig.chambers_of(finger) > 1:
            raise SoftSenseError(f"fingers.{finger}: a gripper's finger has only one chamber")
        if not model:
            raise SoftSenseError(f"fingers.{finger}: a gripper's finger needs a `model`")
    mounts = mounts_of(fingers, gripper.mounts)
    settings = GripperSettings(
        models=dict(models), mounts=mounts, frame_prefix=gripper.frame_prefix
    )
    nodes = [NodeSpec("gripper", settings)]
    if control := gripper.controller:
        # Beyond a regulator's cap the controller would only wind itself up.
        caps = [line.regulator.cap for line in rig.air_lines(fingers)]
        values = control.model_dump() | {"max_pressure": min([control.max_pressure, *caps])}
        commands = {finger: command_topic(rig, fingers, finger)[1:] for finger in fingers}
        nodes.append(NodeSpec("controller", ControllerSettings(commands=commands, **values)))
    if gripper.ball and rig.emulate:
        nodes.append(NodeSpec("ball", BallSettings(mounts=mounts, **gripper.ball.model_dump())))
    return nodes
