"""The simulated gripper: fingers on their mounts, under gravity, round a ball."""

from collections.abc import Mapping
from math import cos, radians, sin
from typing import Any, Protocol

from softsense_ros.core.units import GRAVITY
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.mounts import Mount
from softsense_ros.physics.finger import FingerParameters
from softsense_ros.physics.finger_sensors import SensorParameters
from softsense_ros.simulation.simulator import FingerSimulator, Obstacle, sister

HANGING = Mount(azimuth_deg=180, radius=0, tilt_deg=0)
"""The mount of a finger that is in no gripper: its frame is the gripper frame."""


def gravity_at(mount: Mount, tilt_deg: float = 0.0) -> tuple[float, float]:
    """Gravity's x and z in the finger frame.

    The gripper points down, and is then turned by `tilt_deg` about its own +y.
    """
    tilt = radians(tilt_deg)
    x, _, z = ((-GRAVITY * sin(tilt), 0.0, GRAVITY * cos(tilt)) @ mount.rotation).tolist()
    return x, z


def mounted_make(
    mount: Mount, make: int | None, tilt_deg: float
) -> tuple[FingerParameters, SensorParameters]:
    """The nominal finger or a sister of it, under the gravity of its mount."""
    finger, sensor = (FingerParameters(), SensorParameters()) if make is None else sister(make)
    return finger.model_copy(update={"gravity": gravity_at(mount, tilt_deg)}), sensor


def mounted(
    mount: Mount, make: int | None = None, seed: int = 0, tilt_deg: float = 0.0
) -> FingerSimulator:
    """A finger under the gravity of its mount. `make` picks a sister of the nominal finger."""
    return FingerSimulator(*mounted_make(mount, make, tilt_deg), seed)


def ball_in_plane(ball: Ball | None, mount: Mount) -> Obstacle | None:
    """The part of a ball that lies in a finger's bending plane."""
    disc = ball.cut(mount) if ball else None
    return Obstacle(*disc) if disc else None


class Steppable[SampleT](Protocol):
    """A simulated finger, or a body that takes one pressure for each chamber."""

    def reset(self) -> None: ...
    def step(self, command: Any, dt: float, obstacle: Obstacle | None, /) -> SampleT: ...


class GripperBody[SampleT]:
    """Fingers from `mounted`, by name, that move together. They start vented and at rest."""

    def __init__(self, fingers: Mapping[str, tuple[Mount, Steppable[SampleT]]]) -> None:
        self._fingers = fingers
        self.obstacles: dict[str, Obstacle | None] = dict.fromkeys(fingers)
        """What is in each finger's way."""
        for _, simulator in fingers.values():
            simulator.reset()

    def place(self, ball: Ball | None) -> None:
        """Put a ball between the fingers, or take away what is there."""
        for name, (mount, _) in self._fingers.items():
            self.obstacles[name] = ball_in_plane(ball, mount)

    def step(self, supplies: Mapping[str, Any], dt: float) -> dict[str, SampleT]:
        """Feed each finger its pressure, in Pa gauge, for `dt` seconds."""
        return {
            name: simulator.step(supplies[name], dt, self.obstacles[name])
            for name, (_, simulator) in self._fingers.items()
        }
