"""The `gripper` section of a configuration."""

from typing import Annotated

from pydantic import Field

from softsense_ros.core.settings import Settings
from softsense_ros.core.units import GRAVITY
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.control_settings import ControlSettings
from softsense_ros.gripper.mounts import Mount
from softsense_ros.ros.deploy.gravity_settings import GravitySettings

FramePrefix = Annotated[str, Field(pattern=r"^([A-Za-z][A-Za-z0-9_]*)?$")]


class GripperConfig(Settings):
    """Makes one gripper of all the fingers."""

    mounts: dict[str, Mount] = Field(default_factory=dict)
    """One for each finger, or none for slots evenly round the axis."""
    gravity: GravitySettings = GravitySettings(vector=(0.0, 0.0, GRAVITY))
    """Which way is down, for each finger that does not say. By default the gripper hangs."""
    controller: ControlSettings | None = None
    """Without it no controller starts, and `pressure_command` is left to your own."""
    ball: Ball | None = None
    """What an emulated rig has to grasp."""
    frame_prefix: FramePrefix | None = None
    """Precedes `gripper` in the palm's frame and the gap's joint. By default, the namespace."""
    separate_processes: bool = False
    """A process for each estimator and for the gripper node, which takes more CPU than one."""

    def gravity_at(self, mount: Mount) -> GravitySettings:
        """That of a finger. TF knows the mounts, so only a fixed vector has to be turned."""
        if vector := self.gravity.vector:
            return GravitySettings(vector=(vector @ mount.rotation).tolist())
        if (imu := self.gravity.imu) and not imu.startswith("/"):
            return GravitySettings(imu=f"../{imu}")
        return self.gravity
