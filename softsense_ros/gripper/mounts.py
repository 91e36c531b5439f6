"""Where the fingers sit.

In the gripper frame the origin is the middle of the palm, and +z is the axis along which the
fingers reach. Each finger bends toward that axis.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import atan2, cos, degrees, hypot, radians, sin
from typing import Self

import numpy as np
from pydantic import Field

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings
from softsense_ros.geometry.poses import Pose
from softsense_ros.models.manifest import Manifest

GRIPPER_FRAME = "gripper"


class Mount(Settings):
    """A finger's slot."""

    azimuth_deg: float = Field(ge=-360, le=360)
    """Where it is round the axis, from +x toward +y."""
    radius: float = Field(default=0.03, ge=0, le=1)
    """Metres from the axis to the finger's base."""
    height: float = Field(default=0.0, ge=-1, le=1)
    """Metres along the axis from the palm to the finger's base."""
    tilt_deg: float = Field(default=15.0, ge=-90, le=90)
    """How far the straight finger leans outward."""

    @property
    def outward(self) -> Array:
        """The unit vector from the axis to this slot."""
        azimuth = radians(self.azimuth_deg)
        return np.array([cos(azimuth), sin(azimuth), 0.0])

    @property
    def position(self) -> Array:
        """The finger's base in the gripper frame."""
        return np.array([*self.radius * self.outward[:2], self.height])

    @property
    def rotation(self) -> Array:
        """The finger's x, y and z axes, as columns, in the gripper frame."""
        tilt, (east, north, _) = radians(self.tilt_deg), self.outward.tolist()
        x = -cos(tilt) * east, -cos(tilt) * north, sin(tilt)
        z = sin(tilt) * east, sin(tilt) * north, cos(tilt)
        return np.array([x, (north, -east, 0.0), z]).T

    @property
    def roll_pitch_yaw(self) -> tuple[float, float, float]:
        """`rotation` as turns about the fixed x, y and z axes."""
        return 0.0, -radians(self.tilt_deg), radians(self.azimuth_deg % 360 - 180)

    @property
    def pose(self) -> Pose:
        """The finger frame in the gripper's. It spares every gripper's process SciPy's start-up."""
        _, pitch, yaw = (turn / 2 for turn in self.roll_pitch_yaw)
        x, y = -sin(yaw) * sin(pitch), cos(yaw) * sin(pitch)
        return Pose(self.position.tolist(), (x, y, sin(yaw) * cos(pitch), cos(yaw) * cos(pitch)))

    @classmethod
    def at(cls, pose: Pose) -> Self:
        """The mount that has this `pose`."""
        from scipy.spatial.transform import Rotation

        x, y, z = Rotation.from_quat(pose.quaternion).as_matrix().T
        return cls(
            azimuth_deg=degrees(atan2(y[0], -y[1])) % 360,  # y is level, whatever the tilt
            radius=hypot(*pose.position[:2]),
            height=pose.position[2],
            tilt_deg=degrees(atan2(x[2], abs(z[2]))),
        )


def mounts_of(fingers: Sequence[str], given: Mapping[str, Mount] | None = None) -> dict[str, Mount]:
    """The `given` mounts in the fingers' order or, with none, slots evenly round the axis."""
    if given:
        if odd := set(given) ^ set(fingers):
            raise SoftSenseError(
                f"gripper.mounts: {min(odd)!r} is not in both `fingers` and `mounts`; "
                "give a mount for each finger, or for none"
            )
        return {name: given[name] for name in fingers}
    return {name: Mount(azimuth_deg=360 * n / len(fingers)) for n, name in enumerate(fingers)}


@dataclass(frozen=True)
class Finger:
    """A mounted finger, and what its model can tell."""

    name: str
    mount: Mount
    force_axes: tuple[str, ...] = ("x", "z")
    segment_lengths: tuple[float, ...] = ()
    """Empty when the model cannot give the shape."""
    segments: int = 0
    """How many angles its estimates have."""
    sample_rate: float = 10.0

    @classmethod
    def of(cls, name: str, mount: Mount, manifest: Manifest) -> Self:
        """The finger that runs this model."""
        return cls(
            name,
            mount,
            manifest.force_axes,
            manifest.segment_lengths,
            manifest.segments,
            manifest.sample_rate,
        )

    @cached_property
    def plane(self) -> Array:
        """(3, 2): turns an x and z of the bending plane into the gripper frame."""
        return self.mount.rotation[:, ::2]
